"""Expands one word as bash would: quotes, variables, substitutions, braces, `~` and field splitting.

Quoted characters that would otherwise be special are swapped for stand-ins until the last step.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from timonel.actions.limits import MAX_LISTED, check_size
from timonel.actions.model import UNKNOWN, is_known, shown
from timonel.actions.shell.syntax import closing
from timonel.actions.workspace import Workspace, locate
from timonel.util.immutable import immutable

Variables = Mapping[str, tuple[str, ...]]  # a scalar is an array of one

_SPECIAL = "{},~*?[ \t\n"
_STAND_INS = "".join(chr(0xFDE0 + index) for index in range(len(_SPECIAL)))
_EMPTY = "\ufdef"  # keeps `""` a word
_PROTECT = str.maketrans(_SPECIAL, _STAND_INS)
_PROTECT_BRACES = str.maketrans(_SPECIAL[:4], _STAND_INS[:4])
_RESTORE = str.maketrans(_STAND_INS, _SPECIAL, _EMPTY)
_AS_GLOB = _RESTORE | {_PROTECT[ord(wildcard)]: f"[{wildcard}]" for wildcard in "*?["}

_DOLLAR = (
    r"(?P<substitution>\$\()|`(?P<backticks>(?:\\.|[^`\\])*+)`"
    r"|\$(?P<name>[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!])|\$\{(?P<braced>(?:[^{}]|\{[^{}]*+\})*+)\}"
)
_BARE = re.compile(
    rf"""\\(?P<escaped>.)|'(?P<single>[^']*+)'|\$'(?P<ansi>(?:\\.|[^'\\])*+)'|(?P<quote>\$?")"""
    rf"|(?P<process>[<>]\()|{_DOLLAR}",
    re.DOTALL,
)
_QUOTED = re.compile(rf"""\\(?P<escaped>[$`"\\\n])|(?P<quote>")|{_DOLLAR}""", re.DOTALL)
_HEREDOC = re.compile(rf"\\(?P<escaped>[$`\\\n])|{_DOLLAR}", re.DOTALL)
_PARAMETER = re.compile(r"(\w+|[@*])(\[[@*]\])?(?:(:?[-=?]|%%?|##?)(.*))?", re.DOTALL)
_PLAIN = re.compile(r"[\w./:=+@%-]+")
_BRACES = re.compile(r"\{([^{}]*+)\}")
_RANGE = re.compile(r"([0-9]{1,9})\.\.([0-9]{1,9})")
_HOME = re.compile(r"^((?:of=|if=)?)~(?=/|$)")

_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|(0[0-7]{0,3}|[1-7][0-7]{0,2})|(.))", re.DOTALL
)
_LETTERS = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))

_LONGEST_GLOB = 1000


@immutable
class Word:
    text: str
    glob: str = ""  # for fnmatch, when the word holds an unquoted wildcard


@immutable
class Expander:
    workspace: Workspace
    variables: Variables
    substitute: Callable[[str], str]  # a script's output
    pipe: Callable[[str], str]  # a file name from which that output can be read
    checked: set[str]  # gains the variables that `${A:?}` shows not to be empty

    def words(self, raw: str) -> list[Word]:
        if _PLAIN.fullmatch(raw):
            return [Word(raw)]
        fields = (
            field for each in self._braces(self._expand(raw, _BARE)) for field in re.split("[ \t\n]", each)
        )
        return [_word(self._with_home(field)) for field in fields if field]

    def value(self, raw: str) -> str:
        """Expands a word without splitting or globs, as in an assignment."""
        return self._with_home(self._expand(raw, _BARE)).translate(_RESTORE)

    def heredoc(self, body: str) -> str:
        return self._expand(body, _HEREDOC).translate(_RESTORE)

    def _with_home(self, field: str) -> str:
        return _HOME.sub(lambda found: found[1] + _protect(self.workspace.user_home.as_posix()), field)

    def _expand(self, raw: str, syntax: re.Pattern[str]) -> str:
        parts = []
        position = size = 0
        while token := syntax.search(raw, position):
            literal = raw[position : token.start()]
            text, position = self._token(token, is_quoted=syntax is not _BARE)
            parts += [_protect(literal) if syntax is _QUOTED else literal, text]
            size += len(text)
            check_size(size)
            if token.lastgroup == "quote":
                syntax = _BARE if syntax is _QUOTED else _QUOTED
        self.workspace.spend(size + len(raw))
        return "".join(parts) + raw[position:]

    def _token(self, token: re.Match[str], *, is_quoted: bool) -> tuple[str, int]:
        kind, end = token.lastgroup or "", token.end()
        inside = token[kind]
        if kind == "quote":
            return _EMPTY, end
        if kind in ("escaped", "single", "ansi"):
            text = "" if token[0] == "\\\n" else unescape(inside) if kind == "ansi" else inside
            return _EMPTY + _protect(text), end
        if kind in ("substitution", "process"):
            end = closing(token.string, end)
            inside = token.string[token.end() : end].removesuffix(")")
        source = token.string[token.start() : end]
        values = self._parameter(inside) if kind in ("name", "braced") else self._output(kind, inside)
        if values is None:
            return _protect(UNKNOWN + source), end
        return " ".join(_field(value, is_quoted) for value in values), end

    def _output(self, kind: str, script: str) -> tuple[str, ...] | None:
        is_arithmetic = kind == "substitution" and script.startswith("(") and script.endswith(")")
        output = UNKNOWN if is_arithmetic else self.substitute(script)
        if kind == "process":
            return (self.pipe(output),)
        return (output.rstrip("\n"),) if is_known(output) or shown(output).strip() else None

    def _parameter(self, inside: str) -> tuple[str, ...] | None:
        parts = _PARAMETER.fullmatch(inside)
        if not parts:
            return None
        name, every, operator, operand = parts.groups("")
        values = self.variables.get(name.replace("*", "@"))
        if operator.endswith("?"):
            self.checked.add(name)
        if operator.endswith(("-", "=")) and not any(values or ()):
            return (self.value(operand),)
        if values is None or every or name in "@*":
            return values
        value = values[0] if values else ""
        trimmed = _trim(value, operator, operand) if operator.startswith(("%", "#")) else value
        return None if trimmed is None else (trimmed,)

    def _braces(self, word: str) -> list[str]:
        done: list[str] = []
        waiting = [word]
        while waiting and len(done) < MAX_LISTED:
            word = waiting.pop()
            self.workspace.spend(len(word) + 50 * word.count("{"))
            if expanded := _first_braces(word):
                waiting += reversed(expanded)
            else:
                done.append(word)
        if waiting:
            self.workspace.cut_short(
                f"braces expand to more than {MAX_LISTED:,} words; the rest were not audited"
            )
        return list(dict.fromkeys(done))


def _protect(text: str) -> str:
    return text.translate(_PROTECT)


def _field(value: str, is_quoted: bool) -> str:
    return _protect(value) if is_quoted or not is_known(value) else value.translate(_PROTECT_BRACES)


def _word(field: str) -> Word:
    is_glob = is_known(field) and re.search(r"[*?]|\[.", field)
    return Word(field.translate(_RESTORE), field.translate(_AS_GLOB) if is_glob else "")


def _trim(value: str, operator: str, pattern: str) -> str | None:
    """Works out `${f%.txt}`, `${f%.*}`, `${f##*/}` and their like. Returns None for other patterns."""
    is_suffix = operator.startswith("%")
    literal = pattern.removesuffix("*") if is_suffix else pattern.removeprefix("*")
    if not literal or re.search(r"""[*?\[$"'`\\]""", literal):
        return None
    if literal == pattern or literal not in value:
        return value.removesuffix(literal) if is_suffix else value.removeprefix(literal)
    head, _, tail = value.rpartition(literal) if operator in ("%", "##") else value.partition(literal)
    return head if is_suffix else tail


def _first_braces(word: str) -> list[str]:
    for braces in _BRACES.finditer(word):
        if numbers := _RANGE.fullmatch(braces[1]):
            low, high = sorted(map(int, numbers.groups()))
            choices = [str(number) for number in range(low, min(high, low + MAX_LISTED) + 1)]
        elif "," in braces[1]:
            choices = braces[1].split(",")
        else:
            continue
        check_size(len(choices) * (len(word) - len(braces[0])))
        return [word[: braces.start()] + choice + word[braces.end() :] for choice in choices]
    return []


def unescape(text: str) -> str:
    """Reads backslash escapes as `$'…'`, `echo -e` and `printf` do."""
    return _ESCAPE.sub(_unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    byte, code_point, octal, letter = escape.groups()
    if letter:
        return _LETTERS.get(letter, escape[0])
    number = int(octal, 8) if octal else int(byte or code_point, 16)
    return "\ufffd" if 0xD800 <= number <= 0xDFFF else chr(number)


def expand_all(raw: Iterable[str], expander: Expander, folder: Path) -> list[str]:
    return expand_globs([word for each in raw for word in expander.words(each)], expander.workspace, folder)


def expand_globs(words: list[Word], workspace: Workspace, folder: Path) -> list[str]:
    return [name for word in words for name in _glob_matches(word, workspace, folder) or [word.text]]


def _glob_matches(word: Word, workspace: Workspace, folder: Path) -> list[str]:
    if not word.glob or len(word.glob) > _LONGEST_GLOB:
        return []
    found = [""]
    has_matched = False
    for part in word.glob.split("/"):
        is_wild = any(wildcard in part for wildcard in "*?[")
        if is_wild or (has_matched and part not in ("", ".", "..")):
            has_matched = True
            found = [
                f"{start}{name}/"
                for start in found
                for name in _names(part, workspace, locate(start, folder))
            ]
        else:
            found = [
                f"{start}{part}/" for start in found if not has_matched or workspace.is_folder(folder / start)
            ]
        if len(found) > MAX_LISTED:
            workspace.skip(f"a glob matches more than {MAX_LISTED:,} files; the rest were not audited")
            del found[MAX_LISTED:]
    return [name.removesuffix("/") for name in found]


def _names(pattern: str, workspace: Workspace, folder: Path) -> list[str]:
    names = (
        name for name in workspace.children(folder) if pattern.startswith(".") or not name.startswith(".")
    )
    return [name for name in names if fnmatchcase(name, pattern)]
