"""PowerShell, as the bash line that would do the same. What has no such form is a visible skip."""

import re
import shlex
from collections.abc import Iterator

from timonel.actions.limits import MAX_SCRIPT_CHARS
from timonel.actions.workspace import Workspace

_TOKEN = re.compile(
    r"""(?P<comment><\#.*?(?:\#>|\Z)|\#[^\n]*+|`\n)|(?P<redirect>[1-6*]?>>?(?:&[12])?)"""
    r"""|(?P<operator>&&|\|\||[;|\n])|(?P<bracket>[$@]?[({]|[)}])|(?P<call>&)"""
    r"""|(?P<word>@'\n.*?(?:\n'@|\Z)|@"\n.*?(?:\n"@|\Z)"""
    r"""|(?:'[^']*+'?|"(?:`.|[^"`])*+"?|`.|[^\s;|&(){}>'"`])++)""",
    re.DOTALL,
)
_PIECE = re.compile(r"""'((?:[^']|'')*+)'?|"((?:`.|""|[^"`])*+)"?|((?:`.|[^'"`])++)""", re.DOTALL)
_HOME = re.compile(r"(?i)^(?:~|\$HOME|\$env:USERPROFILE)(?=[/\\]|$)")
_ENV = re.compile(r"(?i)\$env:(\w+)=(.*)", re.DOTALL)
_ASSIGNED = re.compile(r"\$[\w:]+\s*=")
_CMDLET = re.compile(r"(?i)[a-z]+-[a-z]+")
_VERBS = "add clear convertfrom convertto copy export import invoke new out remove rename set start stop"
_ALIASES = {
    "remove-item": "rm del erase rd rmdir ri",
    "move-item": "mv move mi",
    "copy-item": "cp copy cpi",
    "get-content": "cat type gc",
    "set-location": "cd chdir sl",
    "write-output": "echo write write-host",
    "select-string": "sls",
    "invoke-expression": "iex",
}
_FULL_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
_PROGRAMS = {
    "remove-item": "rm",
    "move-item": "mv",
    "copy-item": "cp",
    "get-content": "cat",
    "set-location": "cd",
    "push-location": "pushd",
    "pop-location": "popd",
    "write-output": "echo",
}
_WRITERS = ("set-content", "add-content", "out-file", "tee-object")
_VALUED = "path literalpath filepath destination value encoding erroraction tail totalcount pattern filter"


def as_bash(line: str, workspace: Workspace) -> str:
    if len(line) > MAX_SCRIPT_CHARS:
        workspace.cut_short(f"its PowerShell is longer than {MAX_SCRIPT_CHARS:,} characters")
    parts = []
    for words, redirects, operator in _commands(line[:MAX_SCRIPT_CHARS], workspace):
        if words or redirects:
            parts += [_command(words, workspace), *redirects, operator]
    return " ".join(parts[:-1])


def _commands(line: str, workspace: Workspace) -> Iterator[tuple[list[str], list[str], str]]:
    """Each command's words, its redirections, and the operator after it."""
    words: list[str] = []
    redirects: list[str] = []
    for token in _TOKEN.finditer(line + "\n;"):
        kind, text = token.lastgroup, token[0]
        if kind == "word" and redirects and redirects[-1].endswith(">"):
            redirects.append("/dev/null" if text.lower() == "$null" else _path(text))
        elif kind == "word":
            words.append(text)
        elif kind == "redirect":
            redirects.append(text.replace("*", "&"))
        elif kind in ("operator", "bracket"):
            if kind == "bracket":
                _skip(workspace, "its blocks and expressions")
            yield words, redirects, text if text in ("&&", "||", "|") else ";"
            words, redirects = [], []
    yield words, redirects, ";"


def _command(words: list[str], workspace: Workspace) -> str:
    if setting := _ENV.fullmatch("".join(words)):
        return f"export {setting[1]}={_word(setting[2])}"
    if words[1:2] == ["="]:
        words = words[2:]
    elif words and (assigned := _ASSIGNED.match(words[0])):
        words = [*filter(None, [words[0][assigned.end() :]]), *words[1:]]
    if not words:
        return ":"
    name = _FULL_NAMES.get(words[0].lower(), words[0].lower())
    if name in _PROGRAMS or name in _WRITERS or name == "select-string":
        return _cmdlet(name, words[1:], workspace)
    if _CMDLET.fullmatch(name) and name.partition("-")[0] in _VERBS.split():
        _skip(workspace, f"what `{words[0]}` changes")
    _note_variables(words, workspace)
    return " ".join(map(_word, words))


def _cmdlet(name: str, words: list[str], workspace: Workspace) -> str:
    _note_variables(words, workspace)
    if name == "write-output":
        return " ".join(["echo", *map(_word, words)])
    named, rest = _parameters(words)
    if "whatif" in named:
        return ":"
    given = [named[key] for key in ("path", "literalpath", "filepath") if key in named]
    if name == "select-string":
        pattern, *paths = [named["pattern"], *rest] if "pattern" in named else rest or [""]
        flags = "-q" if "quiet" in named else "-iE"
        return " ".join(["grep", flags, "-e", _word(pattern), *map(_path, given + paths)])
    if name in _WRITERS:
        target, *values = [*given, *rest, *filter(None, [named.get("value")])] or [""]
        tee = f"tee {'-a ' if name == 'add-content' or 'append' in named else ''}{_path(target)} > /dev/null"
        return f"printf '%s\\n' {' '.join(map(_word, values))} | {tee}" if values else tee
    flags = "".join(key[0] for key in named if key in ("r", "recurse", "f", "fo", "force", "rf"))
    paths = [
        each for word in (*given, *rest, named.get("destination", "")) for each in word.split(",") if each
    ]
    return " ".join([_PROGRAMS[name], *([f"-{flags}"] if flags else []), *map(_path, paths)])


def _parameters(words: list[str]) -> tuple[dict[str, str], list[str]]:
    named, positional, rest = {}, [], iter(words)
    for word in rest:
        if word.startswith("-"):
            key = word[1:].lower().partition(":")[0]
            named[key] = next(rest, "") if key in _VALUED.split() else ""
        else:
            positional.append(word)
    return named, positional


def _note_variables(words: list[str], workspace: Workspace) -> None:
    if any("$" in _HOME.sub("", word.lstrip('"')) and not word.startswith(("'", "@'")) for word in words):
        _skip(workspace, "its variables")


def _skip(workspace: Workspace, what: str) -> None:
    workspace.skip(f"only the plain commands of PowerShell are audited, and not {what}")


def _text(word: str) -> str:
    if word.startswith(("@'\n", '@"\n')):
        return word[3:-3]
    return "".join(
        single.replace("''", "'") + re.sub(r"(?s)`(.)", _escaped, double.replace('""', '"') + bare)
        for single, double, bare in _PIECE.findall(word)
    )


def _escaped(found: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t", "r": ""}.get(found[1], found[1])


def _word(word: str) -> str:
    return shlex.quote(_text(word))


def _path(word: str) -> str:
    """Cmdlets expand wildcards and `~` themselves, even in quotes."""
    pieces = re.split(r"([*?]|^~/|^~$)", _HOME.sub("~", _text(word)).replace("\\", "/"))
    return "".join(piece if index % 2 else piece and shlex.quote(piece) for index, piece in enumerate(pieces))
