"""Writing a note. Whatever goes wrong, the page comes back with the typed text."""

import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from starlette.responses import RedirectResponse, Response

from timonel.audit.lapses import fault_in_file
from timonel.dashboard import edits, note_form, rule_fields, rule_form
from timonel.dashboard.edits import Form
from timonel.dashboard.library import NotFound, read_library
from timonel.dashboard.note_details import STALE, shown_version
from timonel.dashboard.own_saves import Save
from timonel.dashboard.page_request import PERSON, Message, PageRequest
from timonel.dashboard.trial import sample_of, try_rule
from timonel.hosts.registry import HOSTS
from timonel.lessons.questions import rule_in_words
from timonel.lessons.review import NoteChanged
from timonel.policy.compiler import compile_rule
from timonel.policy.drafts import check_draft
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError, describe
from timonel.util.text import legible
from timonel.vault.note import Note, NoteStatus, NoteType

# What a form carries from the note as it was opened, through every page that shows the form again.
_CARRIED = ("id", "version", "base", "file", "status", "back")
_WHAT_IT_MATCHES = {"matcher", "expression", "paths"}


async def show(request: PageRequest) -> Response:
    if not request["id"]:
        return await _editor(request, note_form.BLANK)
    note = (await request.library()).editable(request["id"])
    if not request["version"]:
        # On Back, a browser puts the typed text into a fresh page. Only the address says how old it is.
        query = {"id": note.id, "version": shown_version(note), "back": request["back"]}
        return RedirectResponse(request.url("edit", **query), 303)
    request, form = _after_own_save(request, request["saved_by"]), note_form.form_of(note)
    file = legible(os.path.relpath(note.path, request.app.vault().folder))
    return await _editor(
        request, form, carried={"base": edits.base_of(form), "file": file, "status": note.status}
    )


async def submit(request: PageRequest) -> Response:
    request, form = _after_own_save(request, request["form_id"]), note_form.typed_form(request.fields)
    try:
        return await _submit(request, form)
    except NotFound as error:
        gone = Message(f"{error} Your text is below: save it as a new note.", ok=False)
        return await _editor(request, form, 409, carried={"id": ""}, message=gone)
    except (TimonelError, OSError) as error:
        return await _editor(request, form, 400, message=Message(describe(error), ok=False))


def _after_own_save(request: PageRequest, form_id: str) -> PageRequest:
    """As if the note had been opened just after that form saved it. Any later change is still a conflict."""
    if not (save := request.own_saves.of(form_id)):
        return request
    return replace(request, fields={**request.fields, "version": save.version, "base": save.base})


async def _submit(request: PageRequest, form: Form) -> Response:
    note = await _opened_note(request) if request["id"] else None
    if request["do"] == "try":
        return await _editor(request, form, trial=await try_rule(request, _draft(request, form, note)))
    if not note:
        return await _add(request, form)
    try:
        await _edit(request, form, note)
    except NoteChanged:
        return await _conflict(request, form, note.id)
    return request.go_back(Message("Saved."), "note", id=note.id)


async def _opened_note(request: PageRequest) -> Note:
    """By its file first, since its id may have changed. A file that is there is never saved anew."""
    library = await request.library()
    path = Path(os.path.normpath(request.app.vault().folder / request["file"]))
    if note := next((note for note in library.snapshot.notes.values() if note.path == path), None):
        return note
    is_in_vault = request.app.vault().folder in path.parents
    if fault := is_in_vault and fault_in_file(path, None):
        raise TimonelError(
            f"Not saved, because the note's file now holds a mistake. {path}: {fault} "
            "Mend the file, then save again. Your text is kept below."
        )
    return library.editable(request["id"])


def _draft(request: PageRequest, form: Form, note: Note | None) -> Note:
    """The note as it would be saved, as far as its rule is concerned."""
    return replace(
        note or Note("", Path(), NoteType.STANDARD, ""),
        path=Path(),  # or its last good version would stand in for it
        rule=rule_form.rule_of(form, note.rule if note else None),
        projects=tuple(note_form.projects_of(form, _projects(request))),
    )


async def _add(request: PageRequest, form: Form) -> Response:
    """The text of a note that was deleted meanwhile is not activated by being saved again."""
    known = (await request.library()).snapshot.notes
    is_pending = request["status"] not in ("", NoteStatus.ACTIVE)
    _check_new_rule(rule := rule_form.rule_of(form, None))
    added = await request.app.review.add(
        form["body"],
        PERSON,
        type=note_form.type_of(form),
        title=note_form.title_of(form),
        project=", ".join(note_form.projects_of(form, _projects(request))),
        tags=note_form.tags_of(form),
        rule=rule,
        marks=[name for name in note_form.TICKS if form[name]],
        is_pending=is_pending,
    )
    said = "Saved. It waits for review." if is_pending else "Saved, and active from now."
    is_known = added.id in known
    return request.go("note", Message("This note already says all that." if is_known else said), id=added.id)


async def _edit(request: PageRequest, form: Form, note: Note) -> None:
    if not (mine := note_form.my_changes(form, request["base"], note_form.form_of(note))):
        return
    # `overwrite` is the version that a conflict showed, and comes only from the button beside it.
    version = request["overwrite"] or request["version"] or STALE
    if version != shown_version(note):
        raise NoteChanged
    changes = note_form.changes_to(note, mine, _projects(request))
    if mine.keys() & _WHAT_IT_MATCHES:
        _check_new_rule(changes.get("rule"))
    if changes or "body" in mine:
        saved = await request.app.review.edit(note.id, PERSON, changes, mine.get("body"), version=version)
        request.own_saves.remember(request["form_id"], Save(shown_version(saved), edits.base_of(form)))


def _check_new_rule(rule: rule_form.Rule | None) -> None:
    if rule:
        check_draft(compile_rule(rule), {tool for host in HOSTS.values() for tool in host.tools})


def _projects(request: PageRequest) -> Projects:
    return Projects(request.app.core.settings, request.app.core.places)


async def _conflict(request: PageRequest, form: Form, note_id: str) -> Response:
    """The form comes back as the note is now, with only my changes on top."""
    note = (await read_library(request.app)).editable(note_id)
    saved = note_form.form_of(note)
    mine = note_form.my_changes(form, request["base"], saved)
    conflict = {
        "note": note,
        "version": shown_version(note),
        "differences": edits.differences(saved, form, mine, note_form.LABELS),
    }
    message = Message(
        "Not saved: this note has changed since you opened it. Your text is kept below.", ok=False
    )
    carried = {"id": note.id, "base": edits.base_of(saved)}
    return await _editor(request, saved | mine, 409, carried=carried, conflict=conflict, message=message)


async def _editor(
    request: PageRequest, form: Form, status: int = 200, carried: Form | None = None, **context: Any
) -> Response:
    library, carried = await request.library(), {name: request[name] for name in _CARRIED} | (carried or {})
    note = library.snapshot.notes.get(carried["id"])
    notes = library.pair_of(note).notes if note else ()
    standings = await request.standings(notes)
    usual = {
        "carried": carried,
        "form_id": secrets.token_hex(8),
        "standing": note and standings.of(note),
        "words": rule_in_words(note) if note and note.rule else "",
        "rules_elsewhere": [] if not note or note.rule else library.pair_of(note).rules,
        "known_projects": standings.known_projects,
        "matchers": rule_fields.MATCHERS,
        "fields": rule_fields.FIELDS,
        "sample": sample_of(request),
        "trial": None,
        "conflict": None,
    }
    return await request.page("editor", status, form=form, **usual | context)
