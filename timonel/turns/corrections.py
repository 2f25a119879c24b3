"""A correction in what a person typed: what is saved at once, and what the model is asked."""

from collections.abc import Sequence
from contextlib import suppress

from timonel.hosts.events import Decision, HookEvent
from timonel.language.corrections import Correction, is_about_manner
from timonel.language.stance import words_of
from timonel.learning import quotes
from timonel.learning.drafting import draft_from_words
from timonel.learning.intake import Origin, Submission, Taken, new_lesson, scope_of, short_name, take
from timonel.learning.recent_calls import RecentCall, recent_calls
from timonel.store.events import TIMONEL, Event
from timonel.turns.callers import caller
from timonel.turns.following import tell_not_saved
from timonel.turns.reporting import CHANGE_WAITS, tell_person_soon
from timonel.turns.services import Services
from timonel.util.errors import StoreError, TimonelError
from timonel.util.text import one_line, to_json

_CALLS_SHOWN = 4

_MAY_BE = """\
Timonel: the user may have just corrected you: {words}
If that is about this task alone, ignore this note. If it should also hold in later conversations, call \
Timonel's `remember` tool first"""
_IS = """\
Timonel: the user has just corrected you: {words}
Before anything else, call Timonel's `remember` tool"""
_AGAIN = """\
Timonel: the user has had to repeat a correction: {words}
The lesson {lesson} did not prevent the mistake, so it needs a rule that does. Before anything else, call \
Timonel's `remember` tool with that lesson"""
_HOW = """\
, with those words as `quote`, and with a `rule` if the mistake would show in a command, a file, a tool call \
or your answer. Do so even if you also keep it in a memory of your own, since only Timonel can stop the \
call. Then go on with the work: Timonel tells the user by itself."""
_CALLS = "Your last calls, oldest first, of which one may be the mistake:"


async def save_correction(
    services: Services, event: HookEvent, correction: Correction, message: str
) -> Decision:
    core, session_id = services.core, event.session_id
    conversation, project = await caller(core, session_id, folder=event.folder)
    calls = await recent_calls(core, session_id, project.folder)
    taken, notice = None, ""
    try:
        if submission := _submission(correction, calls, project.name):
            async with services.lessons.writing(session_id) as writer:
                taken = await take(writer, submission)
    except TimonelError as error:
        notice = await tell_not_saved(services, session_id, error)
    if taken:
        lesson_id = taken.lesson.id
        with suppress(StoreError):  # the turn's start has reported it
            await core.store.write(lambda tx: quotes.note_counted(tx, session_id, lesson_id, message))
    request = _request(correction, taken, calls)
    await core.store.record(
        Event("brief_sent", session_id=session_id, project=project.name, data={"text": request})
    )
    if taken:
        await tell_person_soon(services, taken, conversation)
    return Decision(context=request, notice=notice)


def _submission(correction: Correction, calls: Sequence[RecentCall], project: str) -> Submission | None:
    words, draft = correction.words, draft_from_words(correction.words, calls)
    # "Never do that again" means nothing without the call that it points at.
    if not (text := words if words_of(words) else f"{draft.title}." if draft else ""):
        return None
    title, always = draft.title if draft else "", not draft and is_about_manner(words)
    return Submission(
        Origin.NOTICED,
        new_lesson(text, scope_of(project), title, author=TIMONEL, quote=words, always=always),
        TIMONEL,
        offer=draft.offer if draft else None,
        name=short_name(title or words),
        may_be_new=correction.is_clear or bool(draft and draft.is_choice),
    )


def _request(correction: Correction, taken: Taken | None, calls: Sequence[RecentCall]) -> str:
    if taken and taken.lesson.is_amended:
        return CHANGE_WAITS
    opening = _AGAIN if taken and taken.is_repeat else _IS if taken else _MAY_BE
    lesson = one_line(taken.lesson.advice, 300) if taken else ""
    request = opening.format(words=to_json(correction.words), lesson=to_json(lesson)) + _HOW
    shown = [f"- {call}" for call in calls[-_CALLS_SHOWN:]]
    return "\n".join([request, _CALLS, *shown]) if shown else request
