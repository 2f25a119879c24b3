"""A note as the editor's fields, and back."""

from collections.abc import Mapping

from timonel.dashboard import edits, rule_form
from timonel.dashboard.edits import Form
from timonel.dashboard.field_kinds import names_in
from timonel.learning.reports import MAX_TAGS
from timonel.lessons.model import Lesson, Proposal
from timonel.rules.compiler import WrittenRule
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError
from timonel.util.text import printable
from timonel.vault.note import NoteType

MAX_TITLE = 200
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


def form_of(lesson: Lesson, rule: WrittenRule | None) -> Form:
    """Where a change waits, the form has its text."""
    return typed_form(
        {
            "title": " ".join(lesson.proposed.title.split()),
            "type": lesson.type.value,
            "body": lesson.proposed.body,
            "project": " ".join(", ".join(lesson.projects).split()),
            "tags": " ".join(", ".join(lesson.tags).split()),
            "private": "on" if lesson.private else "",
            "always": "on" if lesson.always else "",
            **rule_form.form_of(rule.keys if rule else None),
        }
    )


def my_changes(typed: Form, base: str, saved: Form) -> Form:
    """If the rule has since become one of another kind, a part of mine would make no sense in it."""
    mine = edits.edited(typed, base)
    if mine.keys() & rule_form.LABELS.keys() and typed["matcher"] != saved["matcher"]:
        mine |= {name: typed[name] for name in rule_form.LABELS}
    return {name: value for name, value in mine.items() if value != saved[name]}


def change_to(lesson: Lesson, saved: WrittenRule | None, mine: Form, projects: Projects) -> Proposal:
    """`saved` is the rule that the form shows."""
    form = form_of(lesson, saved) | mine
    rule = rule_of(form, saved)
    return Proposal(
        adds=(rule,) if rule and rule != saved else (),
        drops=(saved,) if saved and rule != saved else (),
        title=title_of(form) if "title" in mine else None,
        body=mine.get("body"),
        type=type_of(form) if "type" in mine else None,
        projects=tuple(projects_of(form, projects)) if "project" in mine else None,
        tags=tuple(tags_of(form)) if "tags" in mine else None,
        private=bool(form["private"]) if "private" in mine else None,
        always=bool(form["always"]) if "always" in mine else None,
    )


def rule_of(form: Form, saved: WrittenRule | None) -> WrittenRule | None:
    keys = rule_form.rule_of(form, saved.keys if saved else None)
    return WrittenRule(keys) if keys else None


def type_of(form: Form) -> NoteType:
    if form["type"] not in tuple(NoteType):
        raise TimonelError("Choose the note's type.")
    return NoteType(form["type"])


def title_of(form: Form) -> str:
    if len(form["title"]) > MAX_TITLE:
        raise TimonelError(f"A title has {MAX_TITLE} characters at most. Shorten it.")
    return " ".join(form["title"].split())


def tags_of(form: Form) -> list[str]:
    names = names_in(" ".join(form["tags"].split()))
    tags = list(dict.fromkeys(filter(None, (tag.lstrip("# ") for tag in names))))
    if len(tags) > MAX_TAGS:
        raise TimonelError(f"Give {MAX_TAGS} tags at most.")
    return tags


def projects_of(form: Form, projects: Projects) -> list[str]:
    return [projects.canonical(name) for name in names_in(form["project"])]
