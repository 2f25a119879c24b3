"""Claude Code's `permissions.deny` and `permissions.ask`, and the hookify plugin's rules, as Timonel's rules.

Each is translated exactly, or is left out with the cause.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from timonel.hosts.base import HostRule
from timonel.hosts.payloads import as_list, as_mapping
from timonel.util.errors import TimonelError
from timonel.vault.front_matter import FrontMatterError, read_front_matter, split_page

Keys = dict[str, Any]

_PERMISSION = re.compile(r"(?s)(?P<tool>[\w*-]+)(?:\((?P<specifier>.*)\))?")
_OWN_EDITS = {"by_hand": True, "change": ["create", "edit"]}  # all that Claude Code's file tools can do
# `command` sees one unquoted command at a time, and never these.
_SHELL_SYNTAX = re.compile(r"""[|&;<>'"`\n]|\$\(""")
_SHELL_SYNTAX_IN_REGEX = re.compile(r"""\\[|$(n]|[&;<>'"`]|\[[^\]]*\|""")
_SPANS_LINES = re.compile(r"\\[nrAZ]|\(\?[a-z]*s|\\s\\S|(?<![\\\[])\^|(?<!\\)\$")
_PATH_PIECE = re.compile(
    r"(?:\\(?P<escaped>[./-])|(?P<char>[\w/@-])|\((?:\?:)?(?P<choices>(?:[\w/|-]|\\\.|\w\?)+)\))(?P<optional>\?)?"
    r"|(?P<gap>\.\*)"
)
_MAX_GLOBS = 50


class _Inexact(Exception):
    """Completes "It is left out, because …"."""


def read(name: str, text: str) -> list[HostRule]:
    """Raises TimonelError if the file cannot be parsed."""
    try:
        return list(_permissions(text) if name.lower().endswith(".json") else _hookify(text))
    except (json.JSONDecodeError, RecursionError, FrontMatterError) as error:
        raise TimonelError(f"{name} cannot be parsed: {error}") from None


def _permissions(text: str) -> Iterator[HostRule]:
    permissions = as_mapping(as_mapping(json.loads(text.strip() or "{}")).get("permissions"))
    for kind, action, opening in (("deny", "block", "Not allowed"), ("ask", "ask", "Ask first")):
        entries = [each.strip() for each in as_list(permissions.get(kind)) if isinstance(each, str)]
        for at, entry in enumerate(entries):
            if re.match(r"(?:Read|Edit)\(!", entry):  # an exception, which goes with the entries before it
                continue
            line = text[: max(text.find(json.dumps(entry, ensure_ascii=False)), 0)].count("\n") + 1
            words = f"{opening}: `{entry}`"
            try:
                rules = _permission(entry, entries[at + 1 :], is_denied=kind == "deny")
            except _Inexact as cause:
                yield HostRule(words, words, line, left_out=str(cause))
            else:
                yield HostRule(words, words, line, tuple(rule | {"action": action} for rule in rules))


def _permission(entry: str, later: Sequence[str], *, is_denied: bool) -> list[Keys]:
    if not (found := _PERMISSION.fullmatch(entry)):
        raise _Inexact("it is no permission rule")
    tool, specifier = found["tool"], (found["specifier"] or "*").strip()
    if tool.startswith("mcp__") and specifier == "*":
        server, _, name = tool.removeprefix("mcp__").partition("__")
        return [{"tool": f"{server}.{name or '*'}"}]
    if specifier == "*":
        return [{"tool": tool}]
    if tool in ("Write", "MultiEdit", "NotebookEdit", "Glob"):
        raise _Inexact("Claude Code itself ignores a path for that tool. Use `Edit` or `Read`")
    if tool == "WebFetch" and (site := re.fullmatch(r"domain:([\w.-]+)", specifier)):
        return [{"tool": tool, "args": {"url": rf"(?i)^https?://{_literal(site[1])}([:/?#]|$)"}}]
    if tool not in ("Bash", "Read", "Edit") or re.match(r"\w+:(?!\*$)", specifier):
        raise _Inexact("Timonel has no rule of that form")
    if tool == "Bash":
        return [{"command": _command(specifier)}]
    globs = [_glob(specifier)]
    if not specifier.startswith(("/", "~/")):
        globs += [f"!{_glob(each[len(tool) + 2 : -1])}" for each in later if each.startswith(f"{tool}(!")]
    edits = {"paths": globs, **_OWN_EDITS}
    # A file that Claude Code is denied to read, it may not edit either.
    return [edits] if tool == "Edit" else [{"reads": globs}, *[edits] * is_denied]


def _command(specifier: str) -> str:
    if _SHELL_SYNTAX.search(specifier):
        raise _Inexact("it has quotes or joins several commands")
    pattern = re.sub(r":\*$", " *", " ".join(specifier.split()))
    if pattern.endswith(" *") and pattern.count("*") == 1:  # then the bare command matches too
        return f"^{_literal(pattern[:-2])}( |$)"
    return f"^{'.*'.join(map(_literal, pattern.split('*')))}$".removesuffix(".*$")


def _glob(specifier: str) -> str:
    if specifier.startswith("//") and not specifier.startswith("//**/"):
        raise _Inexact("its path is absolute, and Timonel's start at the project or at `~`")
    if re.search(r"[{},\\]", specifier):
        raise _Inexact("Timonel reads its braces, commas or backslashes in another way")
    if re.fullmatch(r"[^/~.*][^/]*/\*\*|\.[^/]+/\*\*", specifier):  # one folder's name holds at any depth
        return f"**/{specifier}"
    return re.sub(r"^\./", "/", specifier.removeprefix("//"))


def _hookify(text: str) -> Iterator[HostRule]:
    page = split_page(text)
    keys = read_front_matter(page)
    if keys.get("enabled") is False:
        return
    name, message = str(keys.get("name") or "A hookify rule"), page.body.strip()
    title = name.replace("-", " ").capitalize()
    try:
        rule = _hookify_rule(keys) | {"action": "block" if keys.get("action") == "block" else "warn"}
    except _Inexact as cause:
        yield HostRule(title, message or title, 1, left_out=str(cause))
    else:
        yield HostRule(title, message or title, 1, (rule,))


def _hookify_rule(keys: Mapping[str, Any]) -> Keys:
    event = keys.get("event")
    if event not in ("bash", "file") or keys.get("tool_matcher"):
        raise _Inexact("only the events `bash` and `file` translate, and with no `tool_matcher`")
    simple = {"field": "command" if event == "bash" else "new_text", "pattern": keys.get("pattern")}
    conditions = [as_mapping(each) for each in as_list(keys.get("conditions"))] or [simple]
    on_paths = [each for each in conditions if event == "file" and each.get("field") == "file_path"]
    others = [each for each in conditions if each not in on_paths]
    rule: Keys = {"paths": _path_globs(on_paths)} if on_paths else {}
    if not others:
        return rule | _OWN_EDITS
    fields = ("command",) if event == "bash" else ("new_text", "new_string", "content")
    if len(others) > 1 or others[0].get("field") not in fields:
        raise _Inexact("no one matcher covers its conditions")
    source = _regex(others[0])
    if event == "file":
        if _SPANS_LINES.search(source):
            raise _Inexact("its pattern is about a whole text, and Timonel's are about one line")
        return rule | {"regex": source, "by_hand": True}
    if _SHELL_SYNTAX_IN_REGEX.search(source):  # so it must see the line as it was typed
        return {"tool": "Bash", "args": {"command": source}}
    return {"command": source}


def _regex(condition: Mapping[str, Any]) -> str:
    operator, pattern = condition.get("operator", "regex_match"), condition.get("pattern")
    forms = {"contains": "{}", "equals": "^{}$", "starts_with": "^{}", "ends_with": "{}$"}
    if not pattern or not isinstance(pattern, str):
        raise _Inexact("it has no pattern")
    if operator == "regex_match":
        return "(?i)" + pattern.removeprefix("(?i)")  # hookify always ignores case
    if not isinstance(operator, str) or operator not in forms:
        raise _Inexact(f"Timonel has nothing like its operator `{operator}` there")
    return forms[operator].format(_literal(pattern))


def _path_globs(conditions: Sequence[Mapping[str, Any]]) -> list[str]:
    spared = [each for each in conditions if each.get("operator") == "not_contains"]
    taken = [each for each in conditions if each not in spared]
    if len(taken) > 1:
        raise _Inexact("it has several conditions on the path")
    globs = _globs_of(_regex(taken[0])) if taken else ["*"]
    exceptions = (_globs_of(_regex({**each, "operator": "contains"})) for each in spared)
    return globs + [f"!{glob}" for each in exceptions for glob in each]


def _globs_of(source: str) -> list[str]:
    """Returns the globs of the paths in which the expression is found."""
    source = source.removeprefix("(?i)").removeprefix(".*")
    end, inexact = "" if source.endswith("$") else "*", _Inexact("no glob says what its path's pattern does")
    globs = []
    for text in _texts_of(source.removesuffix("$"), inexact):
        start, *rest = text.split("*")
        if rest and (len(rest) > 1 or not start.endswith("/") or "/" in rest[0]):
            raise inexact
        glob = "**/*".join([start, *rest]) + end * (not text.endswith("*"))
        globs.append(f"**{glob}" if glob.startswith("/") else f"**/*{glob}" if "/" in glob else f"*{glob}")
    return list(dict.fromkeys(globs))


def _texts_of(source: str, inexact: _Inexact) -> list[str]:
    """Returns each text that the expression stands for, with `*` for `.*`."""
    pieces = list(_PATH_PIECE.finditer(source))
    if not source or "".join(piece[0] for piece in pieces) != source:
        raise inexact
    texts = [""]
    for piece in pieces:
        if piece["choices"]:
            choices = [text for each in piece["choices"].split("|") for text in _texts_of(each, inexact)]
        else:
            choices = [piece["escaped"] or piece["char"] or "*"]
        texts = [*map("".join, product(texts, choices + [""] * bool(piece["optional"])))]
        if len(texts) > _MAX_GLOBS:
            raise inexact
    return texts


def _literal(text: str) -> str:
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)
