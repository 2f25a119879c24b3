"""One settings file as a layer, and layers merged into settings."""

import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from timonel.settings.schema import Settings
from timonel.settings.section import Section
from timonel.util.errors import SettingsError, TimonelError, describe
from timonel.util.files import read_text
from timonel.util.text import fold, one_line

MAX_BYTES = 256 * 1024

Layer = dict[str, Any]


def read_settings_text(path: Path) -> str:
    """The file's text; a missing file is an empty one."""
    try:
        return read_text(path, MAX_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, TimonelError) as error:
        raise SettingsError(describe(error)) from None


def parse_layer(text: str, path: Path) -> Layer:
    """Only the keys that the file sets, checked and in their usual spelling."""
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}. Mend that line.") from None
    except RecursionError:
        raise SettingsError(f"{path} is nested too deeply. Flatten it.") from None
    return _validate(table, path).model_dump(exclude_unset=True) if table else {}


def check_globs(text: str, path: Path) -> None:
    """Rejects an invalid glob in audit.skip_patterns, which would fail the audit of every write."""
    for glob in parse_layer(text, path).get("audit", {}).get("skip_patterns", ()):
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # slow, and most hooks need none

        try:
            GitIgnoreSpecPattern.pattern_to_regex(glob)
        except ValueError:
            raise SettingsError(
                f"{path}: `{one_line(glob, 80)}` in audit.skip_patterns is not valid. Use .gitignore syntax."
            ) from None


def merge_layers(layers: Iterable[Layer], path: Path) -> Settings:
    """Later layers win. `path` is the file to blame if they do not fit together."""
    merged: Layer = {}
    for layer in layers:
        merged = _overlay(merged, layer)
    return _validate(merged, path) if merged else Settings.model_construct()


def _overlay(below: Layer, above: Layer, at: tuple[str, ...] = ()) -> Layer:
    merged = dict(below)
    if at == ("projects",):  # one project however it is spelt, under the later layer's spelling
        spellings = {fold(name): name for name in above if name not in below}
        merged = {spellings.get(fold(name), name): table for name, table in below.items()}
    for key, value in above.items():
        where = (*at, key)
        # An endpoint is replaced whole, so that one layer's key never goes to another's address.
        whole = where == ("audit", "judge") or (at == ("gates",) and "backend" in value)
        if isinstance(value, dict) and isinstance(merged.get(key), dict) and not whole:
            value = _overlay(merged[key], value, where)
        merged[key] = value
    return merged


def _validate(table: Layer, path: Path) -> Settings:
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        mistakes = " ".join(_explain(detail) for detail in error.errors()[:5])
        raise SettingsError(f"{path}: {mistakes}") from None


def _explain(detail: ErrorDetails) -> str:
    """The rejected value is left out, since it may be a secret put in the wrong place."""
    where = [str(part) for part in detail["loc"]]
    key = ".".join(where)
    if detail["type"] == "missing":
        return f"{key} is missing. Add it."
    if detail["type"] == "extra_forbidden":
        known = list(_section_at(where[:-1]).model_fields)
        close = get_close_matches(where[-1], known, n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
        return f"{key} is not a setting. {remedy}"
    problem = detail["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    problem = problem.replace("a valid tuple", "a list").replace("a valid dictionary", "a table")
    return f"{key}: {problem}." if key else f"{problem}."


def _section_at(where: list[str]) -> type[Section]:
    section: type[Section] = Settings
    parts = iter(where)
    for part in parts:
        annotation = section.model_fields[part].annotation
        options = get_args(annotation)
        if options[:1] == (str,):
            next(parts)  # the name of a project or a gate
        section = next(o for o in (*options, annotation) if isinstance(o, type) and issubclass(o, Section))
    return section
