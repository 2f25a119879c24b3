"""`pause` and `resume` in a conversation, and telling the others of a pause that covers them."""

from timonel.core import pause
from timonel.hosts.events import HookEvent, Origin
from timonel.turns.senders import actor_of, command_prefix
from timonel.turns.services import Services
from timonel.util.errors import TimonelError
from timonel.util.translatable import gettext

_ALL = "all"


async def pause_command(services: Services, event: HookEvent, rest: str) -> str:
    """`pause [ID] [DURATION]` and `pause all [DURATION]`. Only an id needs the settings and the vault."""
    core, actor, prefix = services.core, actor_of(event), command_prefix(event)
    target, _, duration = ("", "", rest) if pause.is_duration(rest) else " ".join(rest.split()).partition(" ")
    if target.lower() == _ALL:
        answer = await pause.pause(core, duration, actor)
        await notice_of_pause(services, event)  # the answer tells this conversation
    elif not event.session_id:
        raise TimonelError(
            gettext("There is no conversation yet. To pause them all: {prefix} pause all", prefix=prefix)
        )
    else:
        lesson = target and await _lesson_id(services, target)
        answer = await pause.pause(core, duration, actor, event.session_id, lesson)
    return answer + " " + gettext("End that with: {prefix} resume", prefix=prefix)


async def resume_command(services: Services, event: HookEvent, rest: str) -> str:
    session_id = None if rest.lower() == _ALL else event.session_id
    return await pause.resume(services.core, actor_of(event), session_id)


async def _lesson_id(services: Services, typed: str) -> str:
    try:
        return (await services.auditor.listing()).find(typed).id
    except TimonelError:
        if typed[0].isdigit():
            pause.parse_duration(typed)  # its error is the more likely one
        raise


async def notice_of_pause(services: Services, event: HookEvent) -> str:
    """Returns, once in each conversation, that all of them are paused."""
    until = event.origin is Origin.PERSON and pause.paused_until(services.core)
    if not until:
        return ""
    notice = gettext(
        "Timonel is paused in every conversation until {time}. End that with: {prefix} resume",
        time=pause.as_shown(until),
        prefix=command_prefix(event),
    )
    return await services.core.once.tell(event.session_id, notice)
