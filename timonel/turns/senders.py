"""Who is speaking."""

from timonel.hosts.events import HookEvent
from timonel.hosts.registry import HOSTS
from timonel.settings.schema import Settings
from timonel.store.events import PERSON


def command_prefix(event: HookEvent) -> str:
    """How this person starts a command to Timonel."""
    return HOSTS[event.host].command_prefix


def actor_of(event: HookEvent) -> str:
    return f"{PERSON}:{event.sender}" if event.sender else PERSON


def is_owner(event: HookEvent, settings: Settings) -> bool:
    """Whoever sits at the user's own terminal always is."""
    owners = {owner.casefold() for owner in settings.hooks.owners}
    sender = event.sender.casefold()
    return not sender or not owners or not owners.isdisjoint((sender, sender.partition(":")[2]))
