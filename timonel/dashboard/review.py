"""Pending lessons and rules, and a person's decisions on any lesson."""

from starlette.responses import Response

from timonel.dashboard.details import STALE, details_of
from timonel.dashboard.page_request import PERSON, Message, PageRequest
from timonel.dashboard.trial import replays_of
from timonel.learning.previews import on_trial
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus

PAGE_SIZE = 10
_APPROVED = {
    "approve": "It counts from the agent's next step.",
    "block": "It blocks.",
    "ask": "It asks you first.",
    "judge": "A model checks what it matches. With no model, it reminds the agent.",
    "remind": "It reminds the agent once in each conversation.",
    "warn": "It warns, and does not block.",
}


async def show(request: PageRequest) -> Response:
    listing = await request.listing()
    page = request.slice_of(listing.library.waiting(), PAGE_SIZE)
    listed = [details_of(lesson, listing, with_rival=True) for lesson in page.rows]
    sound = (it for it in page.rows if it.waiting_rules and all(rule.parsed for rule in it.waiting_rules))
    replays = await replays_of(request, [on_trial(lesson, *lesson.waiting_rules) for lesson in sound])
    return await request.page("review", page=page, listed=listed, replays=replays)


async def decide(request: PageRequest) -> Response:
    try:
        message = Message(await _carry_out(request))
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return request.go_back(message, "review")


async def _carry_out(request: PageRequest) -> str:
    review, version, decision = request.app.review, request["version"] or STALE, request["do"]
    lesson = (await request.listing()).editable(request["id"])
    title = f"“{one_line(lesson.title, 100)}”"
    if decision in _APPROVED:
        await review.approve(
            lesson.id, PERSON, action="" if decision == "approve" else decision, version=version
        )
        return f"Approved {title}. {_APPROVED[decision]}"
    if decision == "share":
        await review.share(lesson.id, PERSON, version=version)
        return f"Shared {title}. Your team gets it at the next sync."
    if decision in ("reject", "retire"):
        decided = await (review.reject if decision == "reject" else review.retire)(
            lesson.id, PERSON, version=version
        )
        if decided.status is NoteStatus.ACTIVE:
            return f"Rejected the rule. The lesson {title} stays."
        return f"{'Rejected' if lesson.is_waiting else 'Retired'} {title}. Its file is kept."
    raise TimonelError("That is no decision. Use one of the buttons.")
