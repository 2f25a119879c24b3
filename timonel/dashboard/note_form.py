"""A note as the editor's fields, and back. A field that was left alone changes nothing in the file."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from timonel.dashboard.note_details import texts_of
from timonel.lessons.report import MAX_TAGS
from timonel.util.errors import TimonelError
from timonel.util.text import printable
from timonel.vault.note import Note, NoteType

Form = dict[str, str]

MAX_TITLE = 200
_MATCHERS = ("command", "regex", "pattern")
_LISTS = ("paths", "unless", "bad", "good")
_RULE_KEYS = ("action", "language", "fix", *_LISTS)
BLANK: Form = dict.fromkeys(
    ("title", "body", "project", "tags", "private", "matcher", "expression", *_RULE_KEYS), ""
) | {"type": NoteType.STANDARD.value, "action": "block"}
_DIVIDER = re.compile(r"(?m)^---$")


def typed_form(fields: Mapping[str, str]) -> Form:
    return {name: printable(fields.get(name, "")) for name in BLANK}


def form_of(note: Note) -> Form:
    rule = note.rule or {}
    matcher = next((key for key in (*_MATCHERS, "paths") if rule.get(key)), "")
    return typed_form(
        {
            "title": " ".join(note.title.split()),
            "type": note.type.value,
            "body": note.body,
            "project": ", ".join(note.projects),
            "tags": ", ".join(note.tags),
            "private": "on" if note.private else "",
            "matcher": matcher,
            "expression": _joined(texts_of(rule.get(matcher))) if matcher in _MATCHERS else "",
            "action": "warn" if str(rule.get("action")).strip().lower() == "warn" else "block",
            "language": ", ".join(texts_of(rule.get("language"))),
            "fix": " ".join(texts_of(rule.get("fix"))),
            **{key: _joined(texts_of(rule.get(key))) for key in _LISTS},
        }
    )


def type_of(form: Form) -> NoteType:
    if form["type"] not in tuple(NoteType):
        raise TimonelError("Choose the note's type.")
    return NoteType(form["type"])


def title_of(form: Form) -> str:
    if len(form["title"]) > MAX_TITLE:
        raise TimonelError(f"A title has {MAX_TITLE} characters at most. Shorten it.")
    return " ".join(form["title"].split())


def tags_of(form: Form) -> list[str]:
    tags = list(dict.fromkeys(re.findall(r"[^\s,;#]+", form["tags"])))
    if len(tags) > MAX_TAGS:
        raise TimonelError(f"Give {MAX_TAGS} tags at most.")
    return tags


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def rule_of(form: Form, note: Note | None) -> dict[str, Any] | None:
    before, old = (form_of(note), dict(note.rule or {})) if note else (BLANK, {})
    changed = {name for name in ("matcher", "expression", *_RULE_KEYS) if form[name] != before[name]}
    if not changed:
        return old or None
    if not form["matcher"]:
        return None
    values = {"action": form["action"], "fix": form["fix"].strip()}
    lists = {"language": names_in(form["language"])} | {key: _items(form[key]) for key in _LISTS}
    typed: dict[str, Any] = values | {key: _one_or_all(key, items) for key, items in lists.items()}
    rule = old or {"action": form["action"]}
    if changed & {"matcher", "expression"}:
        rule = {key: value for key, value in rule.items() if key not in _MATCHERS} | _matcher(form)
    rule |= {key: typed[key] for key in _RULE_KEYS if key in changed}
    return {key: value for key, value in rule.items() if value and key not in _unusable(form["matcher"])}


def _matcher(form: Form) -> dict[str, Any]:
    if form["matcher"] not in _MATCHERS:
        return {}
    if not (expressions := _items(form["expression"])):
        raise TimonelError("The rule has nothing to match. Fill in its expression.")
    return {form["matcher"]: _one_or_all(form["matcher"], expressions)}


def _unusable(matcher: str) -> tuple[str, ...]:
    """The editor hides these fields, so what they still hold must not count."""
    return {"command": ("paths", "language"), "paths": ("language",)}.get(matcher, ())


def _one_or_all(key: str, items: list[str]) -> str | list[str]:
    return items[0] if len(items) == 1 and key not in ("paths", "bad", "good") else items


def _joined(items: Sequence[str]) -> str:
    """One item a line, or, if any has several lines, each followed by a divider."""
    items = [item.strip("\n") for item in items]
    if any("\n" in item for item in items):
        return "".join(f"{item}\n---\n" for item in items)
    return "\n".join(items)


def _items(text: str) -> list[str]:
    """Spaces are kept, since they count in an expression."""
    items = _DIVIDER.split(text) if _DIVIDER.search(text) else text.split("\n")
    return [item.strip("\n") for item in items if item.strip()]
