"""Writing a note. Whatever goes wrong, the page comes back with the typed text."""

from typing import Any

from starlette.responses import Response

from timonel.dashboard import note_form
from timonel.dashboard.note_details import STALE, dossier_of, note_named, shown_version
from timonel.dashboard.note_form import Form
from timonel.dashboard.page_request import PERSON, Message, NotFound, Visit
from timonel.dashboard.trial import try_rule
from timonel.lessons.review import NoteChanged
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError, describe
from timonel.vault.note import Note


async def show(visit: Visit) -> Response:
    if not visit["id"]:
        return await _editor(visit, note_form.BLANK)
    note = note_named(await visit.app.vault().refresh(), visit["id"])
    return await _editor(visit, note_form.form_of(note), version=shown_version(note))


async def submit(visit: Visit) -> Response:
    form = note_form.typed_form(visit.fields)
    try:
        return await _submit(visit, form)
    except NotFound as error:
        gone = Message(f"{error} Your text is below: save it as a new note.", ok=False)
        return await _editor(visit, form, 409, note_id="", message=gone)
    except (TimonelError, OSError) as error:
        return await _editor(visit, form, 400, message=Message(describe(error), ok=False))


async def _submit(visit: Visit, form: Form) -> Response:
    snapshot = await visit.app.vault().refresh()
    note = note_named(snapshot, visit["id"]) if visit["id"] else None
    if visit["do"] == "try":
        return await _editor(
            visit, form, trial=await try_rule(note_form.rule_of(form, note), visit["sample"])
        )
    if not note:
        added = await _add(visit, form)
        said = "This note already says that." if added.id in snapshot.notes else "Saved, and active from now."
        return visit.go("note", Message(said), id=added.id)
    try:
        await _edit(visit, form, note)
    except NoteChanged:
        return await _conflict(visit, form)
    return visit.go("note", Message("Saved."), id=note.id)


async def _add(visit: Visit, form: Form) -> Note:
    return await visit.app.review.add(
        form["body"],
        PERSON,
        type=note_form.type_of(form),
        title=note_form.title_of(form),
        project=", ".join(_projects(visit, form)),
        tags=note_form.tags_of(form),
        rule=note_form.rule_of(form, None),
    )


async def _edit(visit: Visit, form: Form, note: Note) -> None:
    # `overwrite` is the version that a conflict showed, and comes only from the button beside it.
    version = visit["overwrite"] or visit["version"] or STALE
    if version != shown_version(note):
        raise NoteChanged
    changed = {name for name, value in note_form.form_of(note).items() if form[name] != value}
    changes = _changes(visit, form, changed)
    if (rule := note_form.rule_of(form, note)) != note.rule:
        changes["rule"] = rule
    body = form["body"] if "body" in changed else None
    if changes or body is not None:
        await visit.app.review.edit(note.id, PERSON, changes, body, version=version)


def _changes(visit: Visit, form: Form, changed: set[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if "title" in changed:
        changes["title"] = note_form.title_of(form) or None
    if "type" in changed:
        changes["type"] = note_form.type_of(form)
    if "project" in changed:
        changes |= {"project": _projects(visit, form) or None, "projects": None}
    if "tags" in changed:
        changes |= {"tags": note_form.tags_of(form) or None, "tag": None}
    if "private" in changed:
        changes["private"] = bool(form["private"])
    return changes


def _projects(visit: Visit, form: Form) -> list[str]:
    projects = Projects(visit.app.core.settings, visit.app.core.places)
    return [projects.canonical(name) for name in note_form.names_in(form["project"])]


async def _conflict(visit: Visit, form: Form) -> Response:
    snapshot = await visit.app.vault().refresh()
    theirs = dossier_of(note_named(snapshot, visit["id"]), snapshot)
    message = Message(
        "Not saved: this note has changed since you opened it. Your text is kept below.", ok=False
    )
    return await _editor(visit, form, 409, theirs=theirs, message=message)


async def _editor(visit: Visit, form: Form, status: int = 200, **context: Any) -> Response:
    usual = {"note_id": visit["id"], "version": visit["version"], "trial": None, "theirs": None}
    return await visit.page("editor", status, form=form, sample=visit["sample"], **usual | context)
