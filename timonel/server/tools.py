"""What each MCP tool does. The imports inside functions let a server start without the rule engine."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mcp.server.mcpserver.context import Context
from mcp_types import InputRequiredResult

from timonel.app import App
from timonel.gates import passing
from timonel.gates.context import Request
from timonel.gates.model import Reply
from timonel.learning.rule_language import RULE_LANGUAGE
from timonel.server import arguments as given
from timonel.settings.projects import GENERAL, Project, Projects
from timonel.store.conversations import Conversation
from timonel.turns.callers import caller
from timonel.util.immutable import immutable
from timonel.util.text import to_json
from timonel.vault.finder import RecallScope
from timonel.vault.note import NoteType

_MAX_RECALLED = 20
_MAX_RECALL_CHARS = 8000


@dataclass
class Connection:
    """One client of the server."""

    app: App
    last_session_id: str = ""  # a client with no hooks names its conversation only to the gate tools


@immutable
class ToolRequest:
    connection: Connection
    context: Context[Any, Any]

    @property
    def app(self) -> App:
        return self.connection.app

    async def project(self, arguments: given.Arguments, named: str) -> tuple[Conversation, Project]:
        conversation, project = await caller(
            self.app.core, arguments.session_id or self.connection.last_session_id, named
        )
        # The last conversation's project is a fair guess, but its messages are no witness.
        return conversation if arguments.session_id else Conversation(""), project


async def assert_gates(call: ToolRequest, it: given.AssertGates) -> Reply:
    request = Request(it.message, it.session_id, it.sender, it.project)
    call.connection.last_session_id = it.session_id
    return await call.app.preflight.assert_gates(request)


async def check_gate(call: ToolRequest, it: given.CheckGate) -> Reply:
    return await passing.check_gate(call.app.core, it.name, it.session_id)


async def complete_gate(call: ToolRequest, it: given.CompleteGate) -> Reply:
    return await passing.complete_gate(call.app.core, it.name, it.session_id, it.reason)


async def get_checkpoint(call: ToolRequest, it: given.GetCheckpoint) -> Reply:
    return await call.app.checkpoints.get(it.project, it.session_id)


async def set_checkpoint(call: ToolRequest, it: given.SetCheckpoint) -> Reply:
    return await call.app.checkpoints.set(it.project, it.state, it.expected_version, it.session_id)


async def consultar_sentinela(call: ToolRequest, it: given.ConsultarSentinela) -> Reply:
    conversation, project = await call.project(it, it.project)
    folder = project.working_folder(conversation.folder or call.app.core.folder)
    found = await call.app.vault().recall(
        it.tarefa,
        project=project.name,
        aliases=_aliases(call, project.name),
        agent=it.agente or None,
        tags=it.tags,
        repository_notes=call.app.auditor.policies.repository_lessons(folder),
        asked=True,
        limit=_MAX_RECALLED,
    )
    lessons = await call.app.auditor.for_model(found.notes, found.snapshot, project.name, folder)
    return _by_verdict(lessons, found.total - len(found.notes) + len(lessons))


async def session_brief(call: ToolRequest, it: given.SessionBrief) -> Reply:
    from timonel.lessons.recall import recent_notes

    app, (_, project) = call.app, await call.project(it, it.project)
    library, of_all = await app.lessons.current(), project.name == GENERAL and not it.project
    scope = RecallScope(
        () if of_all else (project.name, *_aliases(call, project.name)), area=it.braco or None
    )
    notes, lessons = recent_notes(library, scope, app.core.clock().date(), it.dias), []
    for note in notes[:_MAX_RECALLED]:
        own = note.projects if of_all else ()
        found = await app.auditor.for_model(
            [note], library.snapshot, (*own, project.name)[0], app.core.folder
        )
        lessons += [lesson | ({"project": ", ".join(own)} if own else {}) for lesson in found]
    return _by_verdict(lessons, len(notes))


async def record(
    call: ToolRequest, it: given.ReportarResultado | given.Remember
) -> Reply | InputRequiredResult:
    from timonel.server import reports

    if answered := await reports.resume(call.app, call.context):
        return answered
    conversation, project = await call.project(
        it, it.project if isinstance(it, given.ReportarResultado) else ""
    )
    return await reports.record(call.app, call.context, it, conversation, project)


async def draft_rules(call: ToolRequest, it: given.DraftRules) -> Reply:
    from timonel.learning.importing import agent_drafts

    app, (_, project) = call.app, await call.project(it, "")
    if not it.rules:
        listed = agent_drafts.listing(await app.lessons.current(), project.name)
        return listed | {"rule_language": RULE_LANGUAGE} if listed["standards"] else listed
    checks = app.auditor.policies.checks_for(project)
    return await agent_drafts.save_drafts(app.lessons, project.name, it.rules, checks)


async def audit_change(call: ToolRequest, it: given.AuditChange) -> Reply:
    return await call.app.auditor.audit_change(it.path, it.content, it.session_id)


def _aliases(call: ToolRequest, project: str) -> tuple[str, ...]:
    return Projects(call.app.core.settings, call.app.core.places).aliases_of(project)


def _by_verdict(lessons: Sequence[Reply], total: int) -> Reply:
    reply: Reply = {"corrections": [], "confirmations": []}
    room = _MAX_RECALL_CHARS
    for lesson in lessons:
        if (room := room - len(to_json(lesson))) < 0:
            break
        reply["confirmations" if lesson["type"] is NoteType.SUCCESS else "corrections"].append(lesson)
        total -= 1
    return reply | {"left_out": total} if total else reply


@immutable
class Tool:
    arguments: type[given.Arguments]
    run: Callable[[ToolRequest, Any], Awaitable[Reply | InputRequiredResult]]


TOOLS = {
    "assert_gates": Tool(given.AssertGates, assert_gates),
    "check_gate": Tool(given.CheckGate, check_gate),
    "complete_gate": Tool(given.CompleteGate, complete_gate),
    "get_checkpoint": Tool(given.GetCheckpoint, get_checkpoint),
    "set_checkpoint": Tool(given.SetCheckpoint, set_checkpoint),
    "consultar_sentinela": Tool(given.ConsultarSentinela, consultar_sentinela),
    "reportar_resultado": Tool(given.ReportarResultado, record),
    "session_brief": Tool(given.SessionBrief, session_brief),
    "audit_change": Tool(given.AuditChange, audit_change),
    "remember": Tool(given.Remember, record),
    "draft_rules": Tool(given.DraftRules, draft_rules),
}
