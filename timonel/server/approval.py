"""Asks the person, through MCP elicitation, about what a report left pending.

Only an acceptance changes anything. With nobody there a host declines, so a decline rejects nothing.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import anyio
from mcp.server.mcpserver.context import Context
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp_types.version import is_version_at_least

from timonel.app import App
from timonel.gates.model import Reply
from timonel.lessons import messages
from timonel.lessons.describe import describe_note
from timonel.lessons.notebook import version_of
from timonel.lessons.pairs import pair_of
from timonel.lessons.questions import rule_in_words
from timonel.lessons.recording import ReportResult
from timonel.lessons.report import ArgumentNames
from timonel.lessons.review import Person
from timonel.store import notices
from timonel.store.conversations import Conversation
from timonel.turns.language import language_of
from timonel.turns.reporting import as_reply, tell_person
from timonel.util.catalogue import translated
from timonel.util.errors import TimonelError
from timonel.util.text import paragraphs
from timonel.util.translatable import gettext

ANSWER_SECONDS = 50  # under the minute after which many clients give up on a tool call
_ASKS_BY_RETRY = "2026-07-28"  # from this protocol on, the client calls again with the answer
_AT_THE_TERMINAL = ("", "user")  # a conversation's sender
_KEY = "approval"
_WARN_ONLY = gettext("Only warn, do not block")


@dataclass(frozen=True)
class _Question:
    """The SDK seals this while the client holds it."""

    reply: Reply
    note_id: str
    lesson_id: str
    version: str  # of the pair, as the person was shown it
    session_id: str


async def conclude(
    app: App,
    context: Context[Any, Any],
    result: ReportResult,
    conversation: Conversation,
    names: ArgumentNames,
) -> Reply | InputRequiredResult:
    await tell_person(app, result, conversation)
    reply, snapshot = as_reply(result, names), await app.vault().refresh()
    if not (result.note and _needs_asking(result) and _can_ask(app, context, conversation)):
        return reply
    note = result.rule or result.note
    pair = pair_of(note, snapshot)
    question = _Question(reply, note.id, pair.lesson.id, version_of(*pair.notes), conversation.id)
    first = rule_in_words(note) if note.rule else note.title  # a host may show only the start
    message = paragraphs(
        messages.ACCEPT_TO_KEEP.format(proposal=first), await describe_note(note, snapshot, app.core)
    )
    language = language_of(app.core, conversation.host)
    warn_only = {"type": "boolean", "title": translated(_WARN_ONLY, language), "default": False}
    form = ElicitRequestFormParams(
        message=translated(message, language),
        requested_schema={"type": "object", "properties": {"warn_only": warn_only} if result.rule else {}},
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
    is_rule = question.note_id == reply.get("rule_id")
    action = "warn" if is_rule and (answer.content or {}).get("warn_only") else ""
    person = Person("elicitation", session_id=question.session_id)
    try:
        await app.review.approve(question.note_id, person, action=action, version=question.version)
    except TimonelError as error:
        return reply | {"reason": f"{reply['reason']} {error}"}
    with suppress(TimonelError):
        await app.core.store.write(lambda tx: notices.withdraw(tx, question.session_id, question.lesson_id))
    if reply["status"] == "pending":
        reply = reply | {"status": "recorded", "reason": "A person approved it."}
    return reply | {"next": "A person approved the rule, and it is enforced."} if is_rule else reply


def _needs_asking(result: ReportResult) -> bool:
    """A held rule already acts, so its question can wait for the turn's end."""
    if result.rule:
        return result.rule_state != "held"
    return result.status == "pending" and result.is_worth_telling


def _can_ask(app: App, context: Context[Any, Any], conversation: Conversation) -> bool:
    """Never in a chat: an open question stalls every member's calls, and nothing says who answered it."""
    is_chat = (
        conversation.sender not in _AT_THE_TERMINAL if conversation.host else app.core.settings.hooks.owners
    )
    elicitation = context.client_capabilities.elicitation if context.client_capabilities else None
    return (
        not is_chat and elicitation is not None and (elicitation.form is not None or elicitation.url is None)
    )
