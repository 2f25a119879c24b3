"""Pending lessons and rules, and a person's decisions on any lesson."""

from starlette.responses import Response

from timonel.dashboard.details import STALE, details_of
from timonel.dashboard.notes import DAYS
from timonel.dashboard.page_request import PERSON, Message, PageRequest
from timonel.dashboard.trial import replays_of
from timonel.learning import track_record
from timonel.learning.previews import changing_sides, on_trial
from timonel.lessons.model import Lesson
from timonel.store import history
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus

PAGE_SIZE = 10
_APPROVED = {
    "approve": "It counts from the agent's next step.",
    "restore": "It counts from the agent's next step.",
    "block": "It blocks.",
    "ask": "It asks you first.",
    "judge": "A model checks what it matches. With no model, it reminds the agent.",
    "remind": "It reminds the agent once in each conversation.",
    "warn": "It warns, and does not block.",
}


async def show(request: PageRequest) -> Response:
    listing, core = await request.listing(), request.app.core
    page = request.slice_of(sorted(listing.library.waiting(), key=lambda it: -it.repeats), PAGE_SIZE)
    sound = (it for it in page.rows if it.waiting_rules and all(rule.parsed for rule in it.waiting_rules))
    return await request.page(
        "review",
        page=page,
        listed=[details_of(lesson, listing, with_rival=True) for lesson in page.rows],
        replays=await replays_of(request, [on_trial(lesson, *lesson.waiting_rules) for lesson in sound]),
        sides={it.id: await changing_sides(it, listing.library, core) for it in page.rows if it.is_amended},
        conflicts={it.id: listing.conflicts_of(it) for it in page.rows if it.waiting_rules},
    )


async def decide(request: PageRequest) -> Response:
    try:
        message = Message(await _carry_out(request))
    except TimonelError as error:
        message = Message(str(error), ok=False)
    return request.go_back(message, "review")


async def _carry_out(request: PageRequest) -> str:
    review, version, decision = request.app.review, request["version"] or STALE, request["do"]
    listing = await request.listing()
    lesson = listing.named(request["id"], request["project"])
    title = f"“{one_line(lesson.title, 100)}”"
    if decision == "follow":
        return await _follow_advice(request, lesson, version)
    if decision == "unexcept":
        await review.end_exceptions(listing.exception_key(lesson), PERSON)
        return f"{title} applies to you as it is written."
    listing.editable(lesson.id)
    if decision == "restore" and await _was_rejected(request, lesson):
        await review.reopen(lesson.id, PERSON, version=version)
        return f"{title} waits for your review again."
    if decision in _APPROVED:
        action = "" if decision in ("approve", "restore") else decision
        approved = await review.approve(lesson.id, PERSON, action=action, version=version)
        if approved.status is NoteStatus.RETIRED:
            return f"Retired {title}. Its file is kept."
        done = "Restored" if decision == "restore" else "Approved"
        return f"{done} “{one_line(approved.title, 100)}”. {_APPROVED[decision]}"
    if decision == "share":
        await review.share(lesson.id, PERSON, version=version)
        return f"Shared {title}. Your team gets it at the next sync."
    if decision in ("reject", "retire"):
        decided = await (review.reject if decision == "reject" else review.retire)(
            lesson.id, PERSON, version=version
        )
        if decided.status is NoteStatus.ACTIVE:
            return f"Rejected the {'change' if lesson.is_amended else 'rule'}. The lesson {title} stays."
        return f"{'Rejected' if decision == 'reject' else 'Retired'} {title}. Its file is kept."
    raise TimonelError("That is no decision. Use one of the buttons.")


async def _was_rejected(request: PageRequest, lesson: Lesson) -> bool:
    """A note that was placed by hand has no witness either, so the log must show that it was once active."""
    retirements = await request.app.core.store.read(
        lambda db: history.latest(db, 1, kind="note_changed", subject=lesson.id, from_state=NoteStatus.ACTIVE)
    )
    return not (lesson.witness or retirements)


async def _follow_advice(request: PageRequest, lesson: Lesson, version: str) -> str:
    listing = await request.listing()
    found = await track_record.records([lesson], listing, request.app.core, DAYS)
    advice = found[0].advice if found else None
    if not advice or advice.step != request["step"] or version != lesson.version:
        raise TimonelError("This lesson or its record has changed since you opened it. Look at it again.")
    await track_record.follow(found[0], listing, request.app.review, PERSON)
    return advice.effect
