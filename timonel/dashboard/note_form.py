"""A note as the editor's fields, and back."""

import re
from collections.abc import Mapping
from typing import Any

from timonel.dashboard import edits, rule_form
from timonel.dashboard.edits import Form
from timonel.dashboard.field_kinds import names_in
from timonel.lessons.report import MAX_TAGS
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError
from timonel.util.text import printable
from timonel.vault.note import Note, NoteType

MAX_TITLE = 200
TICKS = ("private", "always")
LABELS = {
    "title": "Title",
    "body": "Text",
    "type": "Type",
    "project": "Project",
    "tags": "Tags",
    "private": "Private",
    "always": "Always sent",
    **rule_form.LABELS,
}
BLANK: Form = dict.fromkeys(LABELS, "") | {"type": NoteType.STANDARD.value} | rule_form.form_of(None)


def typed_form(fields: Mapping[str, str]) -> Form:
    return {name: printable(fields.get(name, "")) for name in LABELS}


def form_of(note: Note) -> Form:
    return typed_form(
        {
            "title": " ".join(note.title.split()),
            "type": note.type.value,
            "body": note.body,
            "project": " ".join(", ".join(note.projects).split()),
            "tags": " ".join(", ".join(note.tags).split()),
            "private": "on" if note.private else "",
            "always": "on" if note.always else "",
            **rule_form.form_of(note.rule),
        }
    )


def my_changes(typed: Form, base: str, saved: Form) -> Form:
    """If the rule has since become one of another kind, a part of mine would make no sense in it."""
    mine = edits.edited(typed, base)
    if mine.keys() & rule_form.LABELS.keys() and typed["matcher"] != saved["matcher"]:
        mine |= {name: typed[name] for name in rule_form.LABELS}
    return {name: value for name, value in mine.items() if value != saved[name]}


def changes_to(note: Note, mine: Form, projects: Projects) -> dict[str, Any]:
    """For the front matter. None deletes a key."""
    form = form_of(note) | mine
    changes: dict[str, Any] = {}
    if "title" in mine:
        changes["title"] = title_of(form) or None
    if "type" in mine:
        changes["type"] = type_of(form)
    if "project" in mine:
        changes |= {"project": projects_of(form, projects) or None, "projects": None}
    if "tags" in mine:
        changes |= {"tags": tags_of(form) or None, "tag": None}
    changes |= {name: bool(form[name]) for name in TICKS if name in mine}
    rule = rule_form.rule_of(form, note.rule)
    return changes if rule == note.rule else changes | {"rule": rule}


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


def projects_of(form: Form, projects: Projects) -> list[str]:
    return [projects.canonical(name) for name in names_in(form["project"])]
