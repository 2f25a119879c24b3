"""Writing a note. Whatever goes wrong, the page comes back with the typed text."""

import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from starlette.responses import RedirectResponse, Response

from timonel.audit.lapses import fault_in_file
from timonel.audit.listing import NotFound
from timonel.dashboard import edits, note_form, rule_fields
from timonel.dashboard.details import STALE, badge_of
from timonel.dashboard.edits import Form
from timonel.dashboard.page_request import PERSON, Message, PageRequest, Save
from timonel.dashboard.trial import sample_of, try_rule
from timonel.hosts.registry import HOSTS
from timonel.learning.intake import new_lesson
from timonel.learning.questions import rule_in_words
from timonel.learning.review import LessonChanged
from timonel.lessons.model import Lesson
from timonel.policy.compiler import WrittenRule
from timonel.policy.drafts import check_draft
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError, describe
from timonel.util.text import legible
from timonel.vault.note import NoteStatus

# What a form carries from the note as it was opened, through every page that shows the form again.
_CARRIED = ("id", "rule", "version", "base", "file", "status", "back")
_WHAT_IT_MATCHES = {"matcher", "expression", "paths"}


async def show(request: PageRequest) -> Response:
    if not request["id"]:
        return await _editor(request, note_form.BLANK)
    lesson = (await request.listing()).editable(request["id"])
    if not request["version"]:
        # On Back, a browser puts the typed text into a fresh page. Only the address says how old it is.
        query = {"id": lesson.id, "rule": request["rule"], "version": lesson.version, "back": request["back"]}
        return RedirectResponse(request.url("edit", **query), 303)
    request, form = (
        _after_own_save(request, request["saved_by"]),
        note_form.form_of(lesson, _saved_rule(request, lesson)),
    )
    file = legible(os.path.relpath(lesson.path, request.app.vault().folder))
    return await _editor(
        request, form, carried={"base": edits.base_of(form), "file": file, "status": lesson.status}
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
    lesson = await _opened_lesson(request) if request["id"] else None
    if request["do"] == "try":
        saved = _saved_rule(request, lesson)
        trial = await try_rule(request, _draft(request, form, lesson), saved, note_form.rule_of(form, saved))
        return await _editor(request, form, trial=trial)
    if not lesson:
        return await _add(request, form)
    try:
        await _edit(request, form, lesson)
    except LessonChanged:
        return await _conflict(request, form, lesson.id)
    return request.go_back(Message("Saved."), "note", id=lesson.id)


async def _opened_lesson(request: PageRequest) -> Lesson:
    """By its file first, since its id may have changed. A file that is there is never saved anew."""
    listing = await request.listing()
    path = Path(os.path.normpath(request.app.vault().folder / request["file"]))
    if note := next((note for note in listing.library.snapshot.notes.values() if note.path == path), None):
        return listing.library.of(note)
    is_in_vault = request.app.vault().folder in path.parents
    if fault := is_in_vault and fault_in_file(path, None):
        raise TimonelError(
            f"Not saved, because the note's file now holds a mistake. {path}: {fault} "
            "Mend the file, then save again. Your text is kept below."
        )
    return listing.editable(request["id"])


def _saved_rule(request: PageRequest, lesson: Lesson | None) -> WrittenRule | None:
    """The form shows one rule of the lesson at a time."""
    return lesson.rule_at(request.number("rule")) if lesson else None


def _draft(request: PageRequest, form: Form, lesson: Lesson | None) -> Lesson:
    """The lesson as it would be saved, as far as its scope is concerned."""
    return replace(
        lesson or replace(new_lesson(""), status=NoteStatus.ACTIVE, proposal=None),
        path=Path(),  # or its last good version would stand in for it
        projects=tuple(note_form.projects_of(form, _projects(request))),
    )


async def _add(request: PageRequest, form: Form) -> Response:
    """The text of a lesson that was deleted meanwhile is not activated by being saved again."""
    is_pending = request["status"] not in ("", NoteStatus.ACTIVE)
    rules = tuple(filter(None, [note_form.rule_of(form, None)]))
    _check_new_rules(rules)
    lesson = new_lesson(
        form["body"],
        title=note_form.title_of(form),
        type=note_form.type_of(form),
        projects=tuple(note_form.projects_of(form, _projects(request))),
        tags=tuple(note_form.tags_of(form)),
        rules=rules,
        private=bool(form["private"]),
        always=bool(form["always"]),
    )
    taken = await request.app.review.add(lesson, PERSON, is_pending=is_pending)
    said = "Saved. It waits for review." if is_pending else "Saved, and active from now."
    return request.go(
        "note", Message("This note already says all that." if taken.before else said), id=taken.lesson.id
    )


async def _edit(request: PageRequest, form: Form, lesson: Lesson) -> None:
    rule = _saved_rule(request, lesson)
    if not (mine := note_form.my_changes(form, request["base"], note_form.form_of(lesson, rule))):
        return
    # `overwrite` is the version that a conflict showed, and comes only from the button beside it.
    version = request["overwrite"] or request["version"] or STALE
    if version != lesson.version:
        raise LessonChanged
    change = note_form.change_to(lesson, rule, mine, _projects(request))
    if mine.keys() & _WHAT_IT_MATCHES:
        _check_new_rules(change.adds)
    if change.fields or change.adds or change.drops:
        saved = await request.app.review.edit(lesson.id, PERSON, change, version=version)
        request.own_saves.remember(request["form_id"], Save(saved.version, edits.base_of(form)))


def _check_new_rules(rules: tuple[WrittenRule, ...]) -> None:
    for rule in rules:
        check_draft(rule.checked(), {tool for host in HOSTS.values() for tool in host.tools})


def _projects(request: PageRequest) -> Projects:
    return Projects(request.app.core.settings, request.app.core.places)


async def _conflict(request: PageRequest, form: Form, lesson_id: str) -> Response:
    """The form comes back as the note is now, with only my changes on top."""
    lesson = (await request.app.auditor.listing()).editable(lesson_id)
    saved = note_form.form_of(lesson, _saved_rule(request, lesson))
    mine = note_form.my_changes(form, request["base"], saved)
    conflict = {
        "lesson": lesson,
        "version": lesson.version,
        "differences": edits.differences(saved, form, mine, note_form.LABELS),
    }
    message = Message(
        "Not saved: this note has changed since you opened it. Your text is kept below.", ok=False
    )
    carried = {"id": lesson.id, "base": edits.base_of(saved)}
    return await _editor(request, saved | mine, 409, carried=carried, conflict=conflict, message=message)


async def _editor(
    request: PageRequest, form: Form, status: int = 200, carried: Form | None = None, **context: Any
) -> Response:
    listing, carried = await request.listing(), {name: request[name] for name in _CARRIED} | (carried or {})
    lesson = listing.library.get(carried["id"])
    rule = _saved_rule(request, lesson)
    usual = {
        "carried": carried,
        "form_id": secrets.token_hex(8),
        "badge": lesson and badge_of(lesson, listing),
        "words": rule_in_words(rule) if rule else "",
        "is_waiting": bool(lesson and rule in lesson.waiting_rules),
        "known_projects": listing.known_projects,
        "matchers": rule_fields.MATCHERS,
        "fields": rule_fields.FIELDS,
        "sample": sample_of(request),
        "trial": None,
        "conflict": None,
    }
    return await request.page("editor", status, form=form, **usual | context)
