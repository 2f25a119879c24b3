"""Pending lessons and rules, and a person's decisions on any note."""

import asyncio

from starlette.responses import Response

from timonel.dashboard.note_details import STALE, details_of, note_named
from timonel.dashboard.page_request import PERSON, Message, PageRequest
from timonel.lessons.describe import preview
from timonel.lessons.pairs import waiting_pairs
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus

PAGE_SIZE = 10


async def show(request: PageRequest) -> Response:
    snapshot = await request.app.vault().refresh()
    page = request.slice_of([pair.subject for pair in waiting_pairs(snapshot)], PAGE_SIZE)
    listed = [details_of(note, snapshot, with_rival=True) for note in page.rows]
    ruled = [each.note for each in listed if each.note.rule and not each.problem]
    texts = await asyncio.gather(*(preview(note, snapshot, request.app.core) for note in ruled))
    # A preview ends with what the rule would flag today. The page sets out the examples by itself.
    previews = {note.id: text.splitlines()[-1] for note, text in zip(ruled, texts, strict=True)}
    return await request.page("review", page=page, listed=listed, previews=previews)


async def decide(request: PageRequest) -> Response:
    try:
        message = Message(await _carry_out(request))
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return (
        request.go("note", message, id=request["id"])
        if request["back"] == "note"
        else request.go("review", message)
    )


async def _carry_out(request: PageRequest) -> str:
    review, version = request.app.review, request["version"] or STALE
    note = note_named(await request.app.vault().refresh(), request["id"])
    title = f"“{one_line(note.title, 100)}”"
    match request["do"]:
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
