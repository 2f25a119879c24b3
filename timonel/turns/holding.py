"""A correction that was noticed: what is written at once, and what the model is asked to do."""

from collections.abc import Sequence
from contextlib import suppress

from timonel.hosts.events import Decision, HookEvent
from timonel.lessons import messages
from timonel.lessons.corrections import Correction
from timonel.lessons.notebook import open_notebook
from timonel.lessons.noticed import Noticed, write_noticed
from timonel.lessons.recent_calls import RecentCall, recent_calls
from timonel.lessons.repeats import mark_counted
from timonel.lessons.report import lesson_of
from timonel.store.events import Event
from timonel.turns.callers import caller
from timonel.turns.reporting import post_news
from timonel.turns.services import Services
from timonel.util.errors import StoreError, TimonelError, describe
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


async def hold_correction(
    services: Services, event: HookEvent, correction: Correction, message: str
) -> Decision:
    core = services.core
    conversation, project = await caller(core, event.session_id, folder=event.folder)
    calls = await recent_calls(core, event.session_id, project.folder)
    noticed, notice = None, ""
    try:
        async with open_notebook(core, services.vault, event.session_id) as notebook:
            noticed = await write_noticed(notebook, correction, calls, project.name)
    except TimonelError as error:
        notice = await services.once.tell(event.session_id, messages.NOT_SAVED.format(cause=describe(error)))
    if noticed:
        lesson = noticed.lesson
        with suppress(StoreError):  # the turn's start has reported it
            await core.store.write(lambda tx: mark_counted(tx, event.session_id, lesson.id, message))
        await post_news(services, lesson, conversation, is_repeat=noticed.is_repeat)
    request = _request(correction, noticed, calls)
    await core.store.record(
        Event("brief_sent", session_id=event.session_id, project=project.name, data={"text": request})
    )
    return Decision(context=request, notice=notice)


def _request(correction: Correction, noticed: Noticed | None, calls: Sequence[RecentCall]) -> str:
    opening = _AGAIN if noticed and noticed.is_repeat else _IS if noticed else _MAY_BE
    lesson = one_line(lesson_of(noticed.lesson) or noticed.lesson.title, 300) if noticed else ""
    request = opening.format(words=to_json(correction.words), lesson=to_json(lesson)) + _HOW
    shown = [f"- {call}" for call in calls[-_CALLS_SHOWN:]]
    return "\n".join([request, _CALLS, *shown]) if shown else request
