"""Pending lessons and rules, and a person's decisions on any note."""

from starlette.responses import Response

from timonel.dashboard.note_details import STALE, details_of
from timonel.dashboard.page_request import PERSON, Message, PageRequest
from timonel.dashboard.replays import replays_of
from timonel.lessons.pairs import waiting_pairs
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus

PAGE_SIZE = 10
_APPROVED = {
    "approve": "It counts from the agent's next step.",
    "block": "It blocks.",
    "ask": "It asks you first.",
    "remind": "It reminds the agent once in each conversation.",
    "warn": "It warns, and does not block.",
}


async def show(request: PageRequest) -> Response:
    library = await request.library()
    page = request.slice_of([pair.subject for pair in waiting_pairs(library.snapshot)], PAGE_SIZE)
    standings = await request.standings(page.rows)
    listed = [details_of(note, library, standings, with_rival=True) for note in page.rows]
    replays = await replays_of(request, [each.note for each in listed if each.rule])
    return await request.page("review", page=page, listed=listed, replays=replays)


async def decide(request: PageRequest) -> Response:
    try:
        message = Message(await _carry_out(request))
    except TimonelError as error:
        message = Message(str(error), ok=False)
    if request["back"] == "note":
        return request.go("note", message, id=request["id"])
    return request.go_back(message, "review")


async def _carry_out(request: PageRequest) -> str:
    review, version, decision = request.app.review, request["version"] or STALE, request["do"]
    note = (await request.library()).editable(request["id"])
    title = f"“{one_line(note.title, 100)}”"
    if decision in _APPROVED:
        await review.approve(
            note.id, PERSON, action="" if decision == "approve" else decision, version=version
        )
        return f"Approved {title}. {_APPROVED[decision]}"
    if decision == "retire":
        await review.retire(note.id, PERSON, version=version)
        return f"{'Rejected' if note.status is NoteStatus.PENDING else 'Retired'} {title}. Its file is kept."
    raise TimonelError("That is no decision. Use one of the buttons.")
