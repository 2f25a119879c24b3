"""Asks the person, through MCP elicitation, about what a report left pending.

Only an acceptance changes anything. With nobody there a host declines, so a decline rejects nothing.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import anyio
from mcp.server.mcpserver.context import Context
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp_types.version import is_version_at_least

from timonel.app import App
from timonel.gates.model import Reply
from timonel.lessons.describe import describe_note
from timonel.lessons.notebook import version_of
from timonel.lessons.oracle import ReportResult
from timonel.lessons.review import Person
from timonel.store import notices
from timonel.store.conversations import Conversation
from timonel.turns.reporting import as_reply, tell_person
from timonel.util.errors import TimonelError
from timonel.vault.note import NoteStatus

ANSWER_SECONDS = 50  # under the minute after which many clients give up on a tool call
_ASKS_BY_RETRY = "2026-07-28"  # from this protocol on, the client calls again with the answer
_KEY = "approval"
_WARN_ONLY = {"type": "boolean", "title": "Only warn, do not block", "default": False}


@dataclass(frozen=True)
class _Question:
    """The SDK seals this while the client holds it."""

    reply: Reply
    versions: dict[str, str]  # the notes, as the person was shown them
    session_id: str


async def conclude(
    app: App, context: Context[Any, Any], result: ReportResult, conversation: Conversation
) -> Reply | InputRequiredResult:
    await tell_person(app, result, conversation)
    waiting = [result.note] if result.status == "pending" and not result.checking else []
    notes = [note for note in (*waiting, result.rule) if note and note.status is NoteStatus.PENDING]
    if not notes or not _can_ask(context):
        return as_reply(result)
    question = _Question(as_reply(result), {note.id: version_of(note) for note in notes}, conversation.id)
    snapshot = await app.vault().refresh()
    shown = [await describe_note(note, snapshot, app.core) for note in notes]
    form = ElicitRequestFormParams(
        message="\n\n".join(["Timonel: the agent proposes this. Accept to keep it from now on.", *shown]),
        requested_schema={"type": "object", "properties": {"warn_only": _WARN_ONLY} if result.rule else {}},
    )
    if is_version_at_least(context.protocol_version or "", _ASKS_BY_RETRY):
        state = json.dumps(asdict(question))
        return InputRequiredResult(input_requests={_KEY: ElicitRequest(params=form)}, request_state=state)
    answer = None
    with anyio.move_on_after(ANSWER_SECONDS), suppress(MCPError):
        answer = await context.session.elicit_form(form.message, form.requested_schema, context.request_id)
    return await _settle(app, question, answer)


async def resume(app: App, context: Context[Any, Any]) -> Reply | None:
    """The reply, if this call only brings the answer to a question."""
    if not context.request_state:
        return None
    question = _Question(**json.loads(context.request_state))
    return await _settle(app, question, (context.input_responses or {}).get(_KEY))


async def _settle(app: App, question: _Question, answer: object) -> Reply:
    reply = question.reply
    if not isinstance(answer, ElicitResult) or answer.action != "accept":
        return reply
    person = Person("elicitation", session_id=question.session_id)
    for note_id, version in question.versions.items():
        is_rule = note_id == reply.get("rule_id")
        action = "warn" if is_rule and (answer.content or {}).get("warn_only") else ""
        try:
            await app.review.approve(note_id, person, action=action, version=version)
        except TimonelError as error:
            return reply | {"reason": f"{reply['reason']} {error}"}
        approved = {"status": "recorded", "reason": "A person approved it."}
        reply = reply | ({"next": "A person approved the rule, and it is enforced."} if is_rule else approved)
        with suppress(TimonelError):
            await app.core.store.write(
                partial(notices.withdraw, session_id=question.session_id, about=note_id)
            )
    return reply


def _can_ask(context: Context[Any, Any]) -> bool:
    elicitation = context.client_capabilities.elicitation if context.client_capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)
