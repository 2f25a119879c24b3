"""A rule as the editor's fields, and back.

A field that was left alone keeps its value as it is in the file. Whatever no field can hold is shown as YAML,
so nothing in a rule is out of sight, and a misspelt key can be mended.
"""

from collections.abc import Mapping
from typing import Any

from timonel.dashboard import yaml_fields
from timonel.dashboard.rule_fields import FIELDS, MATCHERS, UNKNOWN, Field, fields_of
from timonel.rules.fields import is_blank
from timonel.rules.matchers.registry import matcher_of
from timonel.util.errors import TimonelError
from timonel.util.text import printable

Rule = Mapping[str, Any]

LABELS = {
    "matcher": "It matches",
    **{name: each.label for name, each in FIELDS.items()},
    "other": "Other keys",
}
_SECTIONS = ("when", "needs")


def form_of(rule: Rule | None) -> dict[str, str]:
    matcher = _matcher(rule)
    held, other = _split(rule or {}, matcher)
    shown = {field.name: _shown(field, held.get(field.name)) for field in fields_of(matcher).values()}
    fields = {name: shown.get(name) or field.default for name, field in FIELDS.items()}
    return {"matcher": matcher, **fields, "other": yaml_fields.as_text(_nested(other))}


def rule_of(form: Mapping[str, str], earlier: Rule | None) -> dict[str, Any] | None:
    before, matcher = form_of(earlier), form["matcher"]
    if all(form[name] == before[name] for name in LABELS):
        return dict(earlier) if earlier else None
    if not matcher:
        return None
    held, values = _split(earlier or {}, before["matcher"])
    if form["other"] != before["other"]:
        values = _flat(yaml_fields.read_mapping(form["other"], LABELS["other"]))
    for key, field in fields_of(matcher).items():
        value = held.get(field.name)
        if form[field.name] != before[field.name]:
            value = field.kind.read(form[field.name], field.label, value)
        if not is_blank(value):
            values[key] = value
    order = _flat(earlier or {}) | values
    rule = _nested({key: values[key] for key in order if key in values})
    if matcher != UNKNOWN and is_blank(rule.get(matcher)):
        what = {"paths": "its paths", "needs": "what must come first"}.get(matcher, "its expression")
        raise TimonelError(f"The rule has nothing to match. Fill in {what}.")
    return rule or None


def _matcher(rule: Rule | None) -> str:
    if not rule:
        return ""
    matcher = matcher_of(rule)
    return matcher.key if matcher and matcher.key in MATCHERS else UNKNOWN


def _split(rule: Rule, matcher: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values that fields hold, by field; and the others, by key."""
    values = _flat(rule)
    fields = {key: each for key, each in fields_of(matcher).items() if _shown(each, values.get(key))}
    held = {field.name: values[key] for key, field in fields.items()}
    return held, {key: value for key, value in values.items() if key not in fields}


def _shown(field: Field, value: Any) -> str:
    text = field.kind.show(value) or ""
    return text if text.strip() and text == printable(text) else ""


def _flat(rule: Rule) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in rule.items():
        is_section = key in _SECTIONS and isinstance(value, Mapping) and value
        values |= {f"{key}.{name}": each for name, each in value.items()} if is_section else {key: value}
    return values


def _nested(values: Mapping[str, Any]) -> dict[str, Any]:
    rule: dict[str, Any] = {}
    sections: dict[str, dict[str, Any]] = {name: {} for name in _SECTIONS}
    for key, value in values.items():
        section, dot, name = key.partition(".")
        if dot and section in sections:
            sections[section][name] = value
            rule[section] = sections[section]
        else:
            rule.setdefault(key, value)
    return rule
