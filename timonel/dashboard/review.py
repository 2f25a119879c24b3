"""Pending lessons and rules, and a person's decisions on any note."""

import asyncio

from starlette.responses import Response

from timonel.dashboard.note_details import STALE, dossier_of, note_named
from timonel.dashboard.page_request import PERSON, Message, Visit
from timonel.lessons.describe import preview
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus

PAGE_SIZE = 10


async def show(visit: Visit) -> Response:
    snapshot = await visit.app.vault().refresh()
    page = visit.slice_of(snapshot.pending, PAGE_SIZE)
    dossiers = [dossier_of(note, snapshot, with_rival=True) for note in page.rows]
    ruled = [each.note for each in dossiers if each.note.rule and not each.problem]
    texts = await asyncio.gather(*(preview(note, visit.app.core) for note in ruled))
    # A preview ends with what the rule would flag today. The page sets out the examples by itself.
    previews = {note.id: text.splitlines()[-1] for note, text in zip(ruled, texts, strict=True)}
    return await visit.page("review", page=page, dossiers=dossiers, previews=previews)


async def decide(visit: Visit) -> Response:
    try:
        message = Message(await _carry_out(visit))
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return (
        visit.go("note", message, id=visit["id"]) if visit["back"] == "note" else visit.go("review", message)
    )


async def _carry_out(visit: Visit) -> str:
    review, version = visit.app.review, visit["version"] or STALE
    note = note_named(await visit.app.vault().refresh(), visit["id"])
    title = f"“{one_line(note.title, 100)}”"
    match visit["do"]:
        case "approve":
            await review.approve(note.id, PERSON, version=version)
            return f"Approved {title}. It counts from the agent's next step."
        case "warn":
            await review.approve(note.id, PERSON, action="warn", version=version)
            return f"Approved {title}. It warns, and does not block."
        case "retire":
            await review.retire(note.id, PERSON, version=version)
            return (
                f"{'Rejected' if note.status is NoteStatus.PENDING else 'Retired'} {title}. Its file is kept."
            )
    raise TimonelError("That is no decision. Use one of the buttons.")
