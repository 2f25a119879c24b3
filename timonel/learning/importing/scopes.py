"""The paths that an instruction file is about, and how a rule is kept within them."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any

from timonel.rules.fields import RuleError
from timonel.rules.globs import Globs, Scope
from timonel.rules.matchers.base import About
from timonel.rules.rule import parse_rule
from timonel.util.braces import without_braces

_MAX_GLOBS = 100
# Not read as YAML, since editors write `globs: *.ts, *.tsx`, which is none.
_SCOPE_KEY = re.compile(r"(?im)^(?:paths|globs|applyTo)[ \t]*:(.*(?:\n[ \t]*(?:[-\]\"'].*)?$)*)")
_EVERYWHERE = re.compile(r"(?im)^alwaysApply[ \t]*:[ \t\"']*true")
_GLOB = re.compile(
    r"(?:\{[^{}]*\}|\[[^\[\]\s\"',]*\]|[^\s,\"'\[\]])(?:\{[^{}]*\}|\[[^\[\]\s\"',]*\]|[^\n,\"'\[\]])*"
)
_KIND_OF_FILE = re.compile(r"(?:\*\*/)?\*\.[\w.]+")
_ANYTHING = {"*", "**", "**/*", "**/*.*", "*.*"}


def of_file(front_matter: str, folder: PurePosixPath) -> tuple[str, ...]:
    """Globs from the project's top. `folder` is the one that the file speaks for."""
    inside = "/" + re.sub(r"[*?\[\]\\]", r"\\\g<0>", folder.as_posix()) + "/" if folder.parts else ""
    typed = "" if _EVERYWHERE.search(front_matter) else "\n".join(_SCOPE_KEY.findall(front_matter))
    typed = re.sub(r"(?m)^[ \t]*(?:- |-$|\[)|[ \t]#.*", "", typed)
    globs = [each for glob in _GLOB.findall(typed) for each in without_braces(glob.strip()) if each != "null"]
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
    globs = getattr(matcher, "globs", ())
    if about in (About.PATH, About.READ) and not folder and _reaches_beyond(globs, scope):
        return dict(rule)
    if about in (About.LINE, About.PATH, About.READ):
        moved = {key: _narrowed(globs, scope)}
        for name in (name for name in ("bad", "good") if name in rule and about is not About.LINE):
            moved[name] = [_example_within(scope, example) for example in listed(rule[name])]
        return {**rule, **moved}
    when, key = rule.get("when") or {}, "folder" if folder and about is About.COMMAND else "changed"
    own = [
        each
        for glob in listed(when.get(key) or ())
        for each in without_braces(glob)
        if each not in (".", "./")
    ]
    return {**rule, "when": {**when, key: _narrowed(own, scope)}}


def _reaches_beyond(globs: Sequence[str], scope: Sequence[str]) -> bool:
    """Whether a ban is about other files than its page, as "do not edit dist/" is on a page for `*.ts`."""
    named = [glob for glob in globs if not _KIND_OF_FILE.fullmatch(glob)]
    outside = [glob for glob in globs if not any(_common(glob, it) for it in scope if not it.startswith("!"))]
    return (
        all(map(_KIND_OF_FILE.fullmatch, scope)) or set(outside) == set(globs) or bool({*named} & {*outside})
    )


def _narrowed(globs: Sequence[str], scope: Sequence[str]) -> list[str]:
    """Globs for the files that are in both. Raises RuleError if their text shows none."""
    if not globs:
        return list(scope)
    if folder := _only_folder(scope):
        return [_under(folder, glob) for glob in globs]
    spared = [glob for glob in scope if glob.startswith("!")]
    common = (_common(*pair) for pair in product(globs, scope) if pair[1] not in spared)
    kept = list(dict.fromkeys(filter(None, common)))
    if all(glob.startswith("!") for glob in kept):
        raise RuleError(f"The standard is only for {', '.join(scope)}. Name files among those.")
    return kept + spared


def _common(glob: str, other: str) -> str:
    """One of the two, or else a mix of their folders and names, that lies within both."""
    if glob.startswith(("!", "~/")):
        return glob
    (first, name), (second, other_name) = _folder_and_name(glob), _folder_and_name(other)
    folders = (first, second, second + first, first + second)
    mixes = ("/".join(it).replace("**/**", "**") for it in product(folders, (name, other_name)))
    return next((it for it in (glob, other, *mixes) if _is_within(it, glob) and _is_within(it, other)), "")


def _folder_and_name(glob: str) -> tuple[str, str]:
    """`src/` gives `/src/**` and `*`, and `*.ts` gives `/**` and `*.ts`."""
    whole = ("/" if "/" in glob.rstrip("/") else "/**/") + glob.removeprefix("./").lstrip("/")
    if re.search(r"/[^/.*]+$", glob):
        whole += "/"  # as `src/api`, which is likelier a folder than a file
    folder, _, name = re.sub(r"/(?:\*\*)?$", "/**/*", whole).rpartition("/")
    return folder, name


def _is_within(glob: str, wide: str) -> bool:
    """Tries the shallowest and a deep path that the glob stands for, with names that no other glob has."""
    whole = "/".join(_folder_and_name(glob)).replace("\\", "")
    paths = (whole.replace("/**", depth).replace("*", "§") for depth in ("", "/§/§"))
    return all(Globs([wide], "paths").takes(Path(path), Scope()) for path in paths)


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


def _example_within(scope: Sequence[str], example: Any) -> Any:
    """Moves a path that lies outside into the scope's first folder."""
    if isinstance(example, str) and Globs(scope, "paths").takes(Path("/", example), Scope()):
        return example
    start = f"{_folder_and_name(scope[0])[0]}/".partition("**")[0][1:].replace("\\", "")
    is_relative = isinstance(example, str) and not example.startswith((start, "~/", "/"))
    return start + example if is_relative else example


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
