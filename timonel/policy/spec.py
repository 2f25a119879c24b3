"""The keys of a `rule`, as people write them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from timonel.policy.languages import LANGUAGES, language_named
from timonel.util.errors import TimonelError
from timonel.util.text import one_line

MAX_ITEMS = 100
MAX_ITEM_CHARS = 10_000

_MATCHERS = ("command", "regex", "pattern")
_KEYS = (*_MATCHERS, "paths", "language", "unless", "action", "fix", "bad", "good")


class RuleError(TimonelError):
    """A rule does not compile, or fails its own examples."""


@dataclass(frozen=True)
class RuleSpec:
    kind: str
    sources: tuple[str, ...]  # any of them may match
    paths: tuple[str, ...]
    languages: tuple[str, ...]
    unless: tuple[str, ...]
    action: str
    fix: str
    bad: tuple[str, ...]
    good: tuple[str, ...]


def nfc(text: str) -> str:
    """One spelling for accented letters, which macOS and some editors decompose."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def read_spec(mapping: Mapping[str, Any]) -> RuleSpec:
    values = {key: _texts(key, value) for key, value in _by_key(mapping).items()}
    kind = _kind(values)
    action = " ".join(values.get("action", ())).strip().lower() or "block"
    if action not in ("block", "warn"):
        raise RuleError(f"The rule's `action` is `{one_line(action, 40)}`. Use `block` or `warn`.")
    return RuleSpec(
        kind=kind,
        # A YAML block scalar ends in a line break that its author never meant to match.
        sources=tuple(source.strip("\r\n") for source in values.get(kind, ())),
        paths=tuple(
            line.strip() for text in values.get("paths", ()) for line in text.splitlines() if line.strip()
        ),
        languages=tuple(map(_language, values.get("language", ()))),
        unless=tuple(source.strip("\r\n") for source in values.get("unless", ())),
        action=action,
        fix=" ".join(values.get("fix", ())).strip(),
        bad=values.get("bad", ()),
        good=values.get("good", ()),
    )


def _by_key(mapping: object) -> dict[str, Any]:
    if not isinstance(mapping, Mapping):
        raise RuleError("A rule must be a mapping, such as `{command: '^pip install', fix: Use uv.}`.")
    values = {str(key).strip().lower(): value for key, value in mapping.items()}
    if unknown := [key for key in values if key not in _KEYS]:
        raise RuleError(
            f"The rule has an unknown key, `{one_line(unknown[0], 40)}`. Use: {', '.join(_KEYS)}."
        )
    if len(values) < len(mapping):
        raise RuleError("The rule has the same key twice, in different case. Remove one.")
    return values


def _texts(key: str, value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    if len(items) > MAX_ITEMS:
        raise RuleError(f"The rule's `{key}` has more than {MAX_ITEMS} items. Split the rule.")
    if not all(isinstance(item, str | int | float) for item in items):
        raise RuleError(f"The rule's `{key}` must be text or a list of texts. Put each value in quotes.")
    if any(len(str(item)) > MAX_ITEM_CHARS for item in items):
        raise RuleError(f"The rule's `{key}` is longer than {MAX_ITEM_CHARS:,} characters. Shorten it.")
    return tuple(nfc(str(item)) for item in items if str(item).strip())


def _kind(values: Mapping[str, tuple[str, ...]]) -> str:
    kinds = [key for key in _MATCHERS if values.get(key)] or ["paths"]
    if len(kinds) > 1:
        raise RuleError(f"The rule has both `{kinds[0]}` and `{kinds[1]}`. Put each in a note of its own.")
    kind = kinds[0]
    if not values.get(kind):
        raise RuleError("The rule matches nothing. Give it a `command`, a `regex`, a `pattern` or `paths`.")
    if kind == "paths" and (empty := [key for key in _MATCHERS if key in values]):
        # Left alone, the rule would forbid every write to its paths.
        raise RuleError(f"The rule's `{empty[0]}` is empty. Fill it in, or remove the key.")
    if kind == "pattern" and not values.get("language"):
        raise RuleError("A `pattern` needs its `language`. Add one, such as `language: python`.")
    if kind == "command" and values.get("paths"):
        raise RuleError("`paths` cannot narrow a `command`. Remove it, or name the path in the expression.")
    if kind == "paths" and values.get("language"):
        raise RuleError("`language` cannot narrow `paths`. Remove it, and use a glob such as `*.py`.")
    return kind


def _language(name: str) -> str:
    if language := language_named(name):
        return language
    raise RuleError(
        f"The rule's language `{one_line(name, 40)}` is unknown. Use one of: {', '.join(LANGUAGES)}."
    )
