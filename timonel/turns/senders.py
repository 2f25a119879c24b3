"""Who is speaking."""

from timonel.hosts.events import HookEvent, Origin
from timonel.hosts.registry import HOSTS
from timonel.settings.schema import Settings
from timonel.store import notices
from timonel.store.database import Transaction
from timonel.store.events import PERSON


def command_prefix(event: HookEvent) -> str:
    """How this person starts a command to Timonel."""
    return HOSTS[event.host].command_prefix


def actor_of(event: HookEvent) -> str:
    return f"{PERSON}:{event.sender}" if event.sender else PERSON


def audiences_of(event: HookEvent, settings: Settings) -> tuple[str, ...]:
    """Returns whose handovers the turn may read. Its own is saved under the first."""
    if event.origin is not Origin.PERSON or (event.sender.endswith(":") and not event.room):
        return ()
    if event.room:
        return (event.room,)
    is_named_owner = event.sender and settings.hooks.owners and is_owner(event, settings)
    return (event.sender, "") if is_named_owner else (event.sender,)


def is_owner(event: HookEvent, settings: Settings) -> bool:
    return settings.hooks.is_owner(event.sender)


def take_notices(tx: Transaction, event: HookEvent, settings: Settings) -> list[str]:
    """Notices quote lessons, so they wait for an owner."""
    return notices.take(tx, event.session_id, command_prefix(event)) if is_owner(event, settings) else []


def notice_task(session_id: str) -> str:
    """The name of the background tasks that write the conversation's notices."""
    return f"notice {session_id}"


def is_private(event: HookEvent, settings: Settings) -> bool:
    """Whether only an owner reads the answer."""
    return not event.room and is_owner(event, settings)
