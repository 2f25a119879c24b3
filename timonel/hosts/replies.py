"""The reply forms that several hosts share."""

import json
from typing import Any, NamedTuple

from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.launch import SERVER
from timonel.hosts.payloads import Payload, event_name, text, without_empty
from timonel.util.text import paragraphs

Reply = dict[str, Any]

BLOCK_STATUS = 2
# A host that replays a stop hook's reason as the user's next prompt gives no other sign of whose it is.
SENT_BACK = "(This is from Timonel's stop gate, and not from the user.)"


class Output(NamedTuple):
    """How `timonel hook` ends."""

    stdout: str = ""
    stderr: str = ""
    status: int = 0


def block_or_notice(decision: Decision) -> Reply:
    block = {"decision": "block", "reason": decision.block} if decision.block else {}
    return without_empty({"systemMessage": decision.notice, **block})


def blocking_by_status(reply: Reply, reason: str) -> Output:
    """Puts the reply on stdout. A reason to block goes on stderr, with exit status 2."""
    stdout = json.dumps(reply) if reply else ""
    if not reason:
        return Output(stdout)
    return Output(stdout, paragraphs(reason, text(reply, "systemMessage")), BLOCK_STATUS)


def nested(payload: Payload, **fields: object) -> Reply:
    """Returns the part of a reply that depends on the event, or nothing if all the fields are empty."""
    given = without_empty(fields)
    return {"hookSpecificOutput": {"hookEventName": event_name(payload), **given}} if given else {}


def permission(decision: Decision) -> Reply:
    """Returns the nested fields that refuse a call or ask about it."""
    verdict, reason = "deny" if decision.block else "ask", decision.block or decision.ask
    return {"permissionDecision": verdict, "permissionDecisionReason": reason} if reason else {}


def with_real_session(event: HookEvent, aliases: tuple[str, ...]) -> Reply:
    """Returns the arguments for a call of one of Timonel's tools, whose session id the model cannot know."""
    is_ours = event.moment is Moment.BEFORE_TOOL and any(alias.startswith(f"{SERVER}.") for alias in aliases)
    return {**event.args, "session_id": event.session_id} if is_ours else {}
