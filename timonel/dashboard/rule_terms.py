"""A rule's keys and values as a page lists them, under the labels of the editor's fields."""

from collections.abc import Mapping
from typing import Any

from timonel.dashboard.field_kinds import Choice
from timonel.dashboard.rule_fields import FIELDS
from timonel.rules.fields import is_blank, plain_key
from timonel.util.immutable import immutable
from timonel.util.text import to_json

# The editor has one field for all of these.
_MATCHER_LABELS = {
    "command": "Command",
    "regex": "Added line",
    "pattern": "Added code",
    "removes": "Removed line",
    "staged": "Files in a commit",
    "tool": "Tool",
    "reads": "Files read",
    "commit": "Commit message",
    "answer": "Final answer",
}
_SECTIONS = {"when": "Only when", "needs": "Needs first"}
_IN_WORDS = ("fix", "language", "change")


@immutable
class Term:
    label: str
    values: list[str]
    is_code: bool = True


def terms_of(rule: Mapping[str, Any]) -> list[Term]:
    """Without the examples, and with the action even if it is the usual one."""
    given = {plain_key(key): value for key, value in rule.items() if not is_blank(value)}
    terms = []
    for key, value in {"action": "block", **given}.items():
        if key in _SECTIONS and isinstance(value, Mapping):
            terms += [_term(f"{key}.{plain_key(name)}", each) for name, each in value.items()]
        elif key not in ("bad", "good"):
            terms.append(_term(key, value))
    return terms


def _term(key: str, value: object) -> Term:
    if not (field := FIELDS.get(key)) or key == "expression":
        return Term(_MATCHER_LABELS.get(key, f"Unknown key “{key}”"), _texts(value))
    section = _SECTIONS.get(key.partition(".")[0])
    label = f"{section}: {field.label.lower()}" if section else field.label
    if isinstance(field.kind, Choice):
        options = {"false": field.kind.options.get("", ""), **field.kind.options}
        if chosen := options.get(field.kind.show(value) or ""):
            return Term(label, [chosen], is_code=False)
    return Term(label, _texts(value), key not in _IN_WORDS)


def _texts(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}: {each if isinstance(each, str) else to_json(each)}" for key, each in value.items()]
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return [item if isinstance(item, str) else to_json(item) for item in items]
