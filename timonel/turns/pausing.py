"""`pause` and `resume` in a conversation, and telling the others of a pause that covers them."""

from timonel.core import pause
from timonel.hosts.events import HookEvent, Origin
from timonel.turns.senders import command_prefix
from timonel.turns.services import Services
from timonel.util.translatable import gettext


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
