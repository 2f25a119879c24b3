"""Writing a note. Whatever goes wrong, the page comes back with the typed text."""

from typing import Any

from starlette.responses import Response

from timonel.dashboard import note_form
from timonel.dashboard.note_details import STALE, details_of, note_named, shown_version
from timonel.dashboard.note_form import Form
from timonel.dashboard.page_request import PERSON, Message, NotFound, PageRequest
from timonel.dashboard.trial import try_rule
from timonel.lessons.review import NoteChanged
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError, describe
from timonel.vault.note import Note


async def show(request: PageRequest) -> Response:
    if not request["id"]:
        return await _editor(request, note_form.BLANK)
    note = note_named(await request.app.vault().refresh(), request["id"])
    return await _editor(request, note_form.form_of(note), version=shown_version(note))


async def submit(request: PageRequest) -> Response:
    form = note_form.typed_form(request.fields)
    try:
        return await _submit(request, form)
    except NotFound as error:
        gone = Message(f"{error} Your text is below: save it as a new note.", ok=False)
        return await _editor(request, form, 409, note_id="", message=gone)
    except (TimonelError, OSError) as error:
        return await _editor(request, form, 400, message=Message(describe(error), ok=False))


async def _submit(request: PageRequest, form: Form) -> Response:
    snapshot = await request.app.vault().refresh()
    note = note_named(snapshot, request["id"]) if request["id"] else None
    if request["do"] == "try":
        return await _editor(
            request, form, trial=await try_rule(note_form.rule_of(form, note), request["sample"])
        )
    if not note:
        added = await _add(request, form)
        said = "This note already says that." if added.id in snapshot.notes else "Saved, and active from now."
        return request.go("note", Message(said), id=added.id)
    try:
        await _edit(request, form, note)
    except NoteChanged:
        return await _conflict(request, form)
    return request.go("note", Message("Saved."), id=note.id)


async def _add(request: PageRequest, form: Form) -> Note:
    return await request.app.review.add(
        form["body"],
        PERSON,
        type=note_form.type_of(form),
        title=note_form.title_of(form),
        project=", ".join(_projects(request, form)),
        tags=note_form.tags_of(form),
        rule=note_form.rule_of(form, None),
    )


async def _edit(request: PageRequest, form: Form, note: Note) -> None:
    # `overwrite` is the version that a conflict showed, and comes only from the button beside it.
    version = request["overwrite"] or request["version"] or STALE
    if version != shown_version(note):
        raise NoteChanged
    changed = {name for name, value in note_form.form_of(note).items() if form[name] != value}
    changes = _changes(request, form, changed)
    if (rule := note_form.rule_of(form, note)) != note.rule:
        changes["rule"] = rule
    body = form["body"] if "body" in changed else None
    if changes or body is not None:
        await request.app.review.edit(note.id, PERSON, changes, body, version=version)


def _changes(request: PageRequest, form: Form, changed: set[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if "title" in changed:
        changes["title"] = note_form.title_of(form) or None
    if "type" in changed:
        changes["type"] = note_form.type_of(form)
    if "project" in changed:
        changes |= {"project": _projects(request, form) or None, "projects": None}
    if "tags" in changed:
        changes |= {"tags": note_form.tags_of(form) or None, "tag": None}
    if "private" in changed:
        changes["private"] = bool(form["private"])
    return changes


def _projects(request: PageRequest, form: Form) -> list[str]:
    projects = Projects(request.app.core.settings, request.app.core.places)
    return [projects.canonical(name) for name in note_form.names_in(form["project"])]


async def _conflict(request: PageRequest, form: Form) -> Response:
    snapshot = await request.app.vault().refresh()
    theirs = details_of(note_named(snapshot, request["id"]), snapshot)
    message = Message(
        "Not saved: this note has changed since you opened it. Your text is kept below.", ok=False
    )
    return await _editor(request, form, 409, theirs=theirs, message=message)


async def _editor(request: PageRequest, form: Form, status: int = 200, **context: Any) -> Response:
    usual = {"note_id": request["id"], "version": request["version"], "trial": None, "theirs": None}
    return await request.page("editor", status, form=form, sample=request["sample"], **usual | context)
