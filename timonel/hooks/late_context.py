"""Keeps what the model should be told at a moment when its host takes no context, for the next that does."""

from dataclasses import replace

from timonel.hosts.base import Host
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.marks import DAY, Marks
from timonel.settings.places import Places
from timonel.util.text import paragraphs

_DELIVERS = (Moment.TURN_START, Moment.AFTER_TOOL)


def in_time(host: Host, event: HookEvent, decision: Decision, places: Places) -> Decision:
    """A warning about a call goes with that call's result."""
    if not host.takes_no_context or decision.block:
        return decision
    kept, key = Marks(places, "late-context"), f"{event.session_id} {event.call_id}"
    if event.moment in host.takes_no_context and decision.context:
        kept.put(key, decision.context, DAY)
        return replace(decision, context="")
    if event.moment in _DELIVERS:
        waiting = (kept.take(each) or "" for each in (f"{event.session_id} ", key))
        return replace(decision, context=paragraphs(*waiting, decision.context))
    return decision
