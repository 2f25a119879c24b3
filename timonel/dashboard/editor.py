"""Writing a note. Whatever goes wrong, the page comes back with the typed text."""

import os
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from starlette.responses import RedirectResponse, Response

from timonel.dashboard import edits, note_form, rule_fields, rule_form
from timonel.dashboard.details import details_of
from timonel.dashboard.edits import Form
from timonel.dashboard.page_request import PERSON, Message, PageRequest, Save
from timonel.dashboard.trial import doubts_about, sample_of, try_rule
from timonel.hosts.registry import HOSTS
from timonel.learning.intake import new_lesson
from timonel.lessons.model import Lesson
from timonel.policy.lapses import fault_in_file
from timonel.policy.listing import NotFound
from timonel.rules.compiler import WrittenRule
from timonel.rules.drafts import check_draft
from timonel.settings.projects import Projects
from timonel.util.errors import TimonelError, describe
from timonel.util.text import digest, legible
from timonel.vault.note import Note, NoteStatus

# What a form carries from the note as it was opened, through every page that shows the form again.
_CARRIED = ("id", "draft", "rule", "rules", "base", "file", "content", "status", "back", "warned")
_WHAT_IT_MATCHES = {"matcher", "expression", "paths"}


async def show(request: PageRequest) -> Response:
    if not (request["id"] or request["draft"]):
        # With a key in its address, going Back to a new note's form finds the note that it became.
        return RedirectResponse(request.url("edit", draft=secrets.token_hex(6), back=request["back"]), 303)
    if not (lesson_id := _lesson_id(request)):
        return await _editor(request, note_form.BLANK, carried={"base": edits.base_of(note_form.BLANK)})
    lesson = (await request.listing()).editable(lesson_id)
    form = note_form.form_of(lesson, _saved_rule(request, lesson))
    return await _editor(request, form, carried=_as_opened(request, lesson, form))


async def submit(request: PageRequest) -> Response:
    form = note_form.typed_form(request.fields)
    if save := request.saves.get(request["form_id"]):
        request = replace(request, fields={**request.fields, "base": save.base})
    try:
        return await _submit(request, form)
    except NotFound as error:
        advice = "If it was renamed, copy your text to it. If it is gone, Save makes a new note of your text."
        gone = Message(f"{error} {advice}", ok=False)
        return await _editor(request, form, 409, carried={"id": "", "draft": "", "file": ""}, message=gone)
    except (TimonelError, OSError) as error:
        return await _editor(request, form, 400, message=Message(describe(error), ok=False))


def _lesson_id(request: PageRequest) -> str:
    save = request.saves.get(request["draft"])
    return request["id"] or (save.lesson_id if save else "")


def _as_opened(request: PageRequest, lesson: Lesson, form: Form) -> Form:
    return {
        "id": lesson.id,
        "rules": str(len(lesson.all_rules)),
        "base": edits.base_of(form),
        "file": legible(os.path.relpath(lesson.path, request.app.vault().folder)),
        "content": _content_of(lesson),
        "status": lesson.status,
    }


def _content_of(note: Note) -> str:
    return digest(repr(note.meta), note.body)


async def _submit(request: PageRequest, form: Form) -> Response:
    lesson = await _opened_lesson(request)
    saved = _saved_rule(request, lesson)
    if request["do"] == "try":
        trial = await try_rule(request, _draft(request, form, lesson), saved, note_form.rule_of(form, saved))
        return await _editor(request, form, trial=trial)
    now = note_form.form_of(lesson, saved) if lesson else note_form.BLANK
    mine = note_form.my_changes(form, request["base"], now) if lesson else form
    if lesson and _is_conflict(request, lesson, mine, edits.edited(now, request["base"])):
        return await _conflict(request, lesson, now, form, mine)
    if rule := note_form.rule_of(now | mine, saved):
        if mine.keys() & _WHAT_IT_MATCHES:
            check_draft(rule.checked(), {tool for host in HOSTS.values() for tool in host.tools})
        if request["warned"] != rule.version and doubts_about(rule, saved):
            trial = await try_rule(request, _draft(request, form, lesson), saved, rule)
            return await _editor(request, form, 409, carried={"warned": rule.version}, warning=trial)
    if lesson:
        lesson, said = await _edit(request, lesson, saved, mine), "Saved."
    else:
        lesson, said = await _add(request, form, rule)
    for key in filter(None, (request["draft"], request["form_id"])):
        request.saves[key] = Save(lesson.id, edits.base_of(form))
    if request["do"] == "another":
        place = len(lesson.all_rules)
        return request.go("edit", Message(said), id=lesson.id, rule=place, back=request["back"])
    if lesson.id != request["id"]:  # it is new or renamed, so `back` does not lead to it
        return request.go("note", Message(said), id=lesson.id, back="" if request["id"] else request["back"])
    return request.go_back(Message(said), "note", id=lesson.id)


async def _opened_lesson(request: PageRequest) -> Lesson | None:
    """By its file, its id, or else its content, since either name may have changed. None for a new note."""
    if not (lesson_id := _lesson_id(request)):
        return None
    listing, folder = await request.listing(), request.app.vault().folder
    path, notes = Path(os.path.normpath(folder / request["file"])), listing.library.snapshot.notes.values()
    if note := next((note for note in notes if note.path == path), None):
        return listing.library.of(note)
    if fault := folder in path.parents and fault_in_file(path, None):
        raise TimonelError(
            f"Not saved, because the note's file now holds a mistake. {path}: {fault} "
            "Mend the file, then save again. Your text is kept below."
        )
    if not listing.library.get(lesson_id):
        renamed = [note for note in notes if _content_of(note) == request["content"]]
        lesson_id = renamed[0].id if len(renamed) == 1 else lesson_id
    return listing.editable(lesson_id)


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


async def _add(request: PageRequest, form: Form, rule: WrittenRule | None) -> tuple[Lesson, str]:
    """The text of a lesson that was deleted meanwhile is not activated by being saved again."""
    is_pending = request["status"] not in ("", NoteStatus.ACTIVE)
    lesson = new_lesson(
        form["body"],
        title=note_form.title_of(form),
        type=note_form.type_of(form),
        projects=tuple(note_form.projects_of(form, _projects(request))),
        tags=tuple(note_form.tags_of(form)),
        rules=(rule,) if rule else (),
        private=bool(form["private"]),
        always=bool(form["always"]),
    )
    taken = await request.app.review.add(lesson, PERSON, is_pending=is_pending)
    said = "Saved. It waits for review." if is_pending else "Saved, and active from now."
    return taken.lesson, "This note already says all that." if taken.before else said


async def _edit(request: PageRequest, lesson: Lesson, rule: WrittenRule | None, mine: Form) -> Lesson:
    change = note_form.change_to(lesson, rule, mine, _projects(request))
    if not (change.fields or change.adds or change.drops):
        return lesson
    return await request.app.review.edit(lesson.id, PERSON, change, version=lesson.version, in_proposal=True)


def _projects(request: PageRequest) -> Projects:
    return Projects(request.app.core.settings, request.app.core.places)


def _is_conflict(request: PageRequest, lesson: Lesson, mine: Form, theirs: Form) -> bool:
    """Changes to different fields merge, unless mine might go to another rule, or now reach the team."""
    has_several = max(len(lesson.all_rules), request.number("rules")) > 1
    is_other_rule = has_several and theirs.keys() & _WHAT_IT_MATCHES and mine.keys() & rule_form.LABELS.keys()
    was_shared = theirs.get("private") == ""
    return bool(mine.keys() & theirs.keys() or is_other_rule or (mine and was_shared))


async def _conflict(request: PageRequest, lesson: Lesson, now: Form, typed: Form, mine: Form) -> Response:
    """The form comes back as the note is now, with only my changes on top, so the next Save goes through."""
    said = "Not saved: this note has changed since you opened it. Your text is kept below."
    return await _editor(
        request,
        now | mine,
        409,
        carried=_as_opened(request, lesson, now),
        conflict=edits.differences(now, typed, mine, note_form.LABELS),
        message=Message(said, ok=False),
    )


async def _editor(
    request: PageRequest, form: Form, status: int = 200, carried: Form | None = None, **context: Any
) -> Response:
    listing, carried = await request.listing(), {name: request[name] for name in _CARRIED} | (carried or {})
    lesson = listing.library.get(carried["id"])
    usual = {
        "carried": carried,
        "form_id": secrets.token_hex(8),
        "is_sent": "csrf" in request.fields,
        "details": lesson and details_of(lesson, listing),
        "place": request.number("rule"),
        "known_projects": listing.known_projects,
        "matchers": rule_fields.MATCHERS,
        "fields": rule_fields.FIELDS,
        "sample": sample_of(request),
        "trial": None,
        "warning": None,
        "conflict": None,
    }
    return await request.page("editor", status, form=form, **usual | context)
