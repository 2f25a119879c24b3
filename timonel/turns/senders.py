"""How Timonel addresses the person in a host."""

import re

from timonel.hosts.events import Decision, HookEvent
from timonel.settings.schema import Settings
from timonel.store.events import PERSON

_CHAT_COMMAND = re.compile(r"(?<![\w/])timonel (?=(?:pass|pause|resume|why|approve|reject|pending|status)\b)")


def in_host(text: str, host: str) -> str:
    """Hermes takes a person's commands with a slash."""
    return _CHAT_COMMAND.sub("/timonel ", text) if host == "hermes" else text


def actor_of(event: HookEvent) -> str:
    return f"{PERSON}:{event.sender}" if event.sender else PERSON


def is_owner(event: HookEvent, settings: Settings) -> bool:
    """Whoever sits at the user's own terminal always is."""
    owners = {owner.casefold() for owner in settings.hooks.owners}
    sender = event.sender.casefold()
    return not sender or not owners or not owners.isdisjoint((sender, sender.partition(":")[2]))


def joined(*decisions: Decision) -> Decision:
    def lines(field: str) -> str:
        return "\n".join(filter(None, (getattr(decision, field) for decision in decisions)))

    return Decision(lines("block"), lines("context"), lines("notice"))
