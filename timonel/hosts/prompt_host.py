"""What hosts share when their events are named JSON objects, and commands are typed as prompts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace

from timonel.hosts.base import Host, Output, Reply
from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import Payload, folder, mapping, text, without_empty
from timonel.hosts.typed import typed_part, without_additions
from timonel.util.text import digest

# A host that replays a stop hook's reason as the user's next prompt gives no other sign of whose it is.
SENT_BACK = "(This is from Timonel's stop gate, and not from the user.)"


class PromptHost(Host):
    command_prefix = "timonel"
    commands_are_prompts = True
    moments: Mapping[str, Moment]  # by the host's name for the event

    def moment(self, payload: Payload) -> Moment | None:
        return self.moments.get(event_name(payload))

    def output(self, reply: Reply) -> Output:
        """Each of them reads a status other than 0 in its own way, and some as a refusal of everything."""
        return Output(json.dumps(reply))

    def plain_event(self, payload: Payload) -> HookEvent:
        return HookEvent(
            moment=self.moments[event_name(payload)],
            host=self.name,
            session_id=text(payload, "session_id"),
            turn_id=text(payload, "turn_id"),
            folder=folder(payload),
            message=text(payload, "prompt"),
            tool=text(payload, "tool_name"),
            args=mapping(payload, "tool_input"),
            call_id=text(payload, "tool_use_id"),
        )

    def with_real_session(self, event: HookEvent) -> Reply:
        """The arguments for a call of one of Timonel's tools. Empty for any other event."""
        is_ours = any(alias.startswith(f"{SERVER}.") for alias in self.tool_aliases(event.tool))
        is_call = event.moment is Moment.BEFORE_TOOL and is_ours
        return {**event.args, "session_id": event.session_id} if is_call else {}


def event_name(payload: Payload) -> str:
    return text(payload, "hook_event_name")


def as_typed(event: HookEvent, words: str) -> HookEvent:
    """A turn that a person started. `words` may still hold what the host added."""
    return replace(event, message=without_additions(words), typed=typed_part(words))


def as_subagent(event: HookEvent, parent_session_id: str) -> HookEvent:
    return replace(event, origin=Origin.SUBAGENT, parent_session_id=parent_session_id)


def with_call_id(event: HookEvent) -> HookEvent:
    """For a host that gives a call no id."""
    return replace(event, call_id=digest(event.tool, json.dumps(event.args, sort_keys=True)))


def as_last_stop(event: HookEvent, answer: str) -> list[HookEvent]:
    """For a host with no event for a turn's end."""
    return [replace(event, moment=moment, message=answer) for moment in (Moment.STOP, Moment.TURN_END)]


def nested(payload: Payload, **fields: object) -> Reply:
    """The part of a reply that depends on the event. Empty if all the fields are."""
    given = without_empty(fields)
    return {"hookSpecificOutput": {"hookEventName": event_name(payload), **given}} if given else {}


def joined_aliases(tool: str, separator: str) -> tuple[str, ...]:
    """`SERVER.TOOL` for each reading of a name that joins the two with a character that both may hold."""
    parts = tool.split(separator)
    return tuple(
        f"{separator.join(parts[:cut])}.{separator.join(parts[cut:])}" for cut in range(1, len(parts))
    )
