"""The tools that report a lesson, which ask the person through MCP elicitation about what is left pending.

Only an acceptance changes anything. With nobody there a host declines, so a decline rejects nothing.
"""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import anyio
from mcp.server.mcpserver.context import Context
from mcp.shared.exceptions import MCPError
from mcp_types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp_types.version import is_version_at_least

from timonel.app import App
from timonel.gates.model import Reply
from timonel.learning.describe import describe_lesson
from timonel.learning.intake import Offered
from timonel.learning.oracle import ReportResult
from timonel.learning.questions import rule_in_words
from timonel.learning.reports import LessonReport
from timonel.learning.review import Person
from timonel.server import arguments as given
from timonel.settings.projects import Project
from timonel.store import notices
from timonel.store.conversations import Conversation
from timonel.turns.language import language_of
from timonel.turns.reporting import as_reply, tell_person, watch_fix
from timonel.util.catalogue import translated
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.text import paragraphs
from timonel.util.translatable import gettext

ANSWER_SECONDS = 50  # under the minute after which many clients give up on a tool call
_ASKS_BY_RETRY = "2026-07-28"  # from this protocol on, the client calls again with the answer
_AT_THE_TERMINAL = ("", "user")  # a conversation's sender
_KEY = "approval"
_WARN_ONLY = gettext("Only warn, do not block")


@immutable
class _Question:
    """The SDK seals this while the client holds it."""

    reply: Reply
    lesson_id: str
    version: str  # as the person was shown it
    has_rule: bool
    session_id: str


async def record(
    app: App,
    context: Context[Any, Any],
    arguments: given.ReportarResultado | given.Remember,
    conversation: Conversation,
    project: Project,
) -> Reply | InputRequiredResult:
    report = _report_of(arguments)
    result = await app.oracle.record(report, conversation, project)
    reply = as_reply(result, report.names)
    if not result.taken:
        return reply
    await tell_person(app, result.taken, conversation, is_news=result.is_news)
    watch_fix(app, result.fix_check, result.taken.lesson, conversation)
    if not (_needs_asking(result) and _can_ask(app, context, conversation)):
        return reply
    lesson = result.taken.lesson
    question = _Question(reply, lesson.id, lesson.version, bool(lesson.waiting_rules), conversation.id)
    first = next(map(rule_in_words, lesson.waiting_rules), lesson.title)  # a host may show only the start
    message = paragraphs(
        gettext(
            "{proposal}\nTimonel: the agent proposes this. Accept to keep it from now on.", proposal=first
        ),
        await describe_lesson(lesson, await app.auditor.listing(), app.core),
    )
    language = language_of(app.core, conversation.host)
    warn_only = {"type": "boolean", "title": translated(_WARN_ONLY, language), "default": False}
    form = ElicitRequestFormParams(
        message=translated(message, language),
        requested_schema={
            "type": "object",
            "properties": {"warn_only": warn_only} if question.has_rule else {},
        },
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


def _report_of(it: given.ReportarResultado | given.Remember) -> LessonReport:
    if isinstance(it, given.Remember):
        report = LessonReport.of_correction(it.lesson, it.quote, it.rule, it.always)
        return replace(report, replaces=it.replaces, retires=it.retire)
    return LessonReport(
        *(it.agente, it.tarefa, it.resultado, it.veredito, it.detalhe, it.fonte_veredito),
        *(it.tags, it.braco, it.evidencia, it.regra),
    )


async def _settle(app: App, question: _Question, answer: object) -> Reply:
    reply = question.reply
    if not isinstance(answer, ElicitResult) or answer.action != "accept":
        return reply
    action = "warn" if question.has_rule and (answer.content or {}).get("warn_only") else ""
    person = Person("elicitation", session_id=question.session_id)
    try:
        await app.review.approve(question.lesson_id, person, action=action, version=question.version)
    except TimonelError as error:
        return reply | {"reason": f"{reply['reason']} {error}"}
    with suppress(TimonelError):
        await app.core.store.write(lambda tx: notices.withdraw(tx, question.session_id, question.lesson_id))
    if reply["status"] == "pending":
        reply = reply | {"status": "recorded", "reason": "A person approved it."}
    return reply | {"next": "A person approved the rule, and it is enforced."} if question.has_rule else reply


def _needs_asking(result: ReportResult) -> bool:
    """A rule that reminds already acts, so its question can wait for the turn's end."""
    taken = result.taken
    if taken and taken.offered is Offered.WAITS and taken.lesson.proposal:
        return not (taken.lesson.proposal.reminds or taken.lesson.proposal.amends)
    return result.status == "pending" and result.is_news


def _can_ask(app: App, context: Context[Any, Any], conversation: Conversation) -> bool:
    """Never in a chat: an open question stalls every member's calls, and nothing says who answered it."""
    is_chat = (
        conversation.sender not in _AT_THE_TERMINAL if conversation.host else app.core.settings.hooks.owners
    )
    elicitation = context.client_capabilities.elicitation if context.client_capabilities else None
    return (
        not is_chat and elicitation is not None and (elicitation.form is not None or elicitation.url is None)
    )
