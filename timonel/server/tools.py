"""What each MCP tool does."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mcp.server.mcpserver.context import Context
from mcp_types import InputRequiredResult

from timonel.app import App
from timonel.gates import passing
from timonel.gates.context import Request
from timonel.gates.model import Reply
from timonel.lessons.recent import recent_lessons
from timonel.lessons.report import LessonReport
from timonel.lessons.view import as_lesson, without_echoes
from timonel.server import arguments as given
from timonel.settings.projects import GENERAL, Project, Projects
from timonel.store.conversations import Conversation
from timonel.turns.callers import caller
from timonel.util.text import to_json
from timonel.vault.note import Note, NoteType
from timonel.vault.service import RecallScope, Snapshot

_MAX_RECALLED = 20
_MAX_RECALL_CHARS = 8000


@dataclass
class Connection:
    """One client of the server."""

    app: App
    last_session_id: str = ""  # a client with no hooks names its conversation only to the gate tools


@dataclass(frozen=True)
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
    return await call.app.checkpoints.get(it.project)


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
        repository_notes=call.app.auditor.policies.repository_notes(folder),
        asked=True,
        limit=_MAX_RECALLED,
    )
    return _by_verdict(*without_echoes(found), found.snapshot)


async def session_brief(call: ToolRequest, it: given.SessionBrief) -> Reply:
    _, project = await call.project(it, it.project)
    snapshot, of_all = await call.app.vault().refresh(), project.name == GENERAL and not it.project
    scope = RecallScope(
        () if of_all else (project.name, *_aliases(call, project.name)), area=it.braco or None
    )
    notes = recent_lessons(snapshot, scope, call.app.core.clock().date(), it.dias)
    return _by_verdict(notes[:_MAX_RECALLED], len(notes), snapshot, with_projects=of_all)


async def reportar_resultado(call: ToolRequest, it: given.ReportarResultado) -> Reply | InputRequiredResult:
    report = LessonReport(
        *(it.agente, it.tarefa, it.resultado, it.veredito, it.detalhe, it.fonte_veredito),
        *(it.tags, it.braco, it.evidencia, it.regra),
    )
    return await _record(call, it, report, it.project)


async def remember(call: ToolRequest, it: given.Remember) -> Reply | InputRequiredResult:
    return await _record(call, it, LessonReport.of_correction(it.lesson, it.quote, it.rule, it.always))


async def _record(
    call: ToolRequest, it: given.Arguments, report: LessonReport, named: str = ""
) -> Reply | InputRequiredResult:
    from timonel.server import approval  # a server that records nothing starts without the rule engine

    if answered := await approval.resume(call.app, call.context):
        return answered
    conversation, project = await call.project(it, named)
    result = await call.app.oracle.record(report, conversation, project)
    return await approval.conclude(call.app, call.context, result, conversation, report.names)


async def draft_rules(call: ToolRequest, it: given.DraftRules) -> Reply:
    from timonel.lessons.importing import agent_drafts  # it loads the rule engine

    app, (_, project) = call.app, await call.project(it, "")
    if not it.rules:
        listed = agent_drafts.listing(await app.vault().refresh(), project.name)
        return listed | {"rule_language": given.RULE_LANGUAGE} if listed["standards"] else listed
    checks = app.auditor.checks_for(project)
    return await agent_drafts.save_drafts(app.core, app.vault, project.name, it.rules, checks)


async def audit_change(call: ToolRequest, it: given.AuditChange) -> Reply:
    return await call.app.auditor.audit_change(it.path, it.content, it.session_id)


def _aliases(call: ToolRequest, project: str) -> tuple[str, ...]:
    return Projects(call.app.core.settings, call.app.core.places).aliases_of(project)


def _by_verdict(
    notes: Sequence[Note], total: int, snapshot: Snapshot, *, with_projects: bool = False
) -> Reply:
    reply: Reply = {"corrections": [], "confirmations": []}
    room = _MAX_RECALL_CHARS
    for note in notes:
        lesson = as_lesson(note, snapshot)
        if with_projects and note.projects:
            lesson["project"] = ", ".join(note.projects)
        if (room := room - len(to_json(lesson))) < 0:
            break
        reply["confirmations" if note.type is NoteType.SUCCESS else "corrections"].append(lesson)
        total -= 1
    return reply | {"left_out": total} if total else reply


@dataclass(frozen=True)
class Tool:
    arguments: type[given.Arguments]
    run: Callable[[ToolRequest, Any], Awaitable[Reply | InputRequiredResult]]


TOOLS = {
    tool.run.__name__: tool
    for tool in (
        Tool(given.AssertGates, assert_gates),
        Tool(given.CheckGate, check_gate),
        Tool(given.CompleteGate, complete_gate),
        Tool(given.GetCheckpoint, get_checkpoint),
        Tool(given.SetCheckpoint, set_checkpoint),
        Tool(given.ConsultarSentinela, consultar_sentinela),
        Tool(given.ReportarResultado, reportar_resultado),
        Tool(given.SessionBrief, session_brief),
        Tool(given.AuditChange, audit_change),
        Tool(given.Remember, remember),
        Tool(given.DraftRules, draft_rules),
    )
}
