"""The paths that an instruction file is about, and how a rule is kept within them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from timonel.rules.matchers.base import About
from timonel.rules.rule import parse_rule

_MAX_GLOBS = 100
# Not read as YAML, since editors write `globs: *.ts, *.tsx`, which is none.
_SCOPE_KEY = re.compile(r"(?im)^(?:paths|globs|applyTo)[ \t]*:(.*(?:\n[ \t]*(?:[-\]\"'].*)?$)*)")
_EVERYWHERE = re.compile(r"(?im)^alwaysApply[ \t]*:[ \t\"']*true")
_GLOB = re.compile(
    r"(?:\{[^{}]*\}|\[[^\[\]\s\"',]*\]|[^\s,\"'\[\]])(?:\{[^{}]*\}|\[[^\[\]\s\"',]*\]|[^\n,\"'\[\]])*"
)
_BRACES = re.compile(r"\{([^{}]*)\}")
_ANYTHING = {"*", "**", "**/*", "**/*.*", "*.*"}


def of_file(front_matter: str, folder: PurePosixPath) -> tuple[str, ...]:
    """Globs from the project's top. `folder` is the one that the file speaks for."""
    inside = "/" + re.sub(r"[*?\[\]\\]", r"\\\g<0>", folder.as_posix()) + "/" if folder.parts else ""
    typed = "" if _EVERYWHERE.search(front_matter) else "\n".join(_SCOPE_KEY.findall(front_matter))
    typed = re.sub(r"(?m)^[ \t]*(?:- |-$|\[)|[ \t]#.*", "", typed)
    globs = [each for glob in _GLOB.findall(typed) for each in _expanded(glob.strip()) if each != "null"]
    if not globs or not _ANYTHING.isdisjoint(globs):
        return (inside,) if inside else ()
    return tuple(dict.fromkeys(_under(inside, glob) for glob in globs))[:_MAX_GLOBS]


def covers(wide: Sequence[str], narrow: Sequence[str]) -> bool:
    """Whether `wide` includes all of `narrow`, as far as the globs' text shows."""
    return not wide or (bool(narrow) and all(glob in wide or _is_under(glob, wide) for glob in narrow))


def kept_within(rule: Mapping[str, Any], scope: Sequence[str]) -> dict[str, Any]:
    """The rule for those paths alone. Raises RuleError."""
    if not scope:
        return dict(rule)
    matcher, folder = parse_rule(rule).matcher, _only_folder(scope)
    about, key = matcher.about, "paths" if matcher.about is About.LINE else matcher.key
    if about is About.LINE and not rule.get(key):
        return {**rule, key: list(scope)}
    if about in (About.LINE, About.PATH, About.READ):
        moved = {key: [_under(folder, glob) for glob in listed(rule[key])]}
        for name in (name for name in ("bad", "good") if name in rule and about is not About.LINE):
            moved[name] = [_example_under(folder, example) for example in listed(rule[name])]
        return {**rule, **moved}
    when = rule.get("when") or {}
    narrowed = {"folder": [folder]} if folder and about is About.COMMAND else {"changed": list(scope)}
    return {**rule, "when": {**narrowed, **when}}


def _only_folder(scope: Sequence[str]) -> str:
    return scope[0] if len(scope) == 1 and scope[0].startswith("/") and scope[0].endswith("/") else ""


def _is_under(glob: str, wide: Sequence[str]) -> bool:
    return any(each.endswith("/") and glob.startswith(each) for each in wide)


def _under(folder: str, glob: str) -> str:
    """A file in a folder names paths from there, or from the top."""
    mark, name = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    bare = name.removeprefix("./").lstrip("/")
    if not folder or name.startswith("~/") or f"/{bare}".startswith(folder):
        return glob
    at_any_depth = "/" not in name.rstrip("/")
    return f"{mark}{folder}{'**/' * at_any_depth}{bare}"


def _example_under(folder: str, example: Any) -> Any:
    start = folder[1:].replace("\\", "")
    is_relative = isinstance(example, str) and not example.startswith((start, "~/", "/"))
    return start + example if is_relative else example


def _expanded(glob: str) -> list[str]:
    """`*.{ts,tsx}` as two globs, since .gitignore syntax has no braces."""
    done, waiting = list[str](), [glob]
    while waiting and len(done) + len(waiting) <= _MAX_GLOBS:
        each = waiting.pop(0)
        if braces := _BRACES.search(each):
            waiting += [
                each[: braces.start()] + it.strip() + each[braces.end() :] for it in braces[1].split(",")
            ]
        else:
            done.append(each)
    return done


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
