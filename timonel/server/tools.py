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
from timonel.lessons.view import as_lesson, without_echoes
from timonel.server import arguments as given
from timonel.settings.projects import Project, Projects
from timonel.store.conversations import Conversation
from timonel.util.text import to_json
from timonel.vault.note import Note, NoteType
from timonel.vault.service import Scope, Snapshot

_MAX_RECALLED = 20
_MAX_RECALL_CHARS = 8000


@dataclass
class Connection:
    """One client of the server."""

    app: App
    last_session_id: str = ""  # a client with no hooks names its conversation only to the gate tools


@dataclass(frozen=True)
class Call:
    connection: Connection
    context: Context[Any, Any]

    @property
    def app(self) -> App:
        return self.connection.app

    async def project(self, arguments: given.Arguments, named: str) -> tuple[Conversation, Project]:
        from timonel.turns.reporting import caller

        conversation, project = await caller(
            self.app.core, arguments.session_id or self.connection.last_session_id, named
        )
        # The last conversation's project is a fair guess, but its messages are no witness.
        return conversation if arguments.session_id else Conversation(""), project


async def assert_gates(call: Call, it: given.AssertGates) -> Reply:
    request = Request(it.message, it.session_id, it.sender, it.project)
    call.connection.last_session_id = it.session_id
    return await call.app.preflight.assert_gates(request)


async def check_gate(call: Call, it: given.CheckGate) -> Reply:
    return await passing.check_gate(call.app.core, it.name, it.session_id)


async def complete_gate(call: Call, it: given.CompleteGate) -> Reply:
    return await passing.complete_gate(call.app.core, it.name, it.session_id, it.reason)


async def get_checkpoint(call: Call, it: given.GetCheckpoint) -> Reply:
    return await call.app.checkpoints.get(it.project)


async def set_checkpoint(call: Call, it: given.SetCheckpoint) -> Reply:
    return await call.app.checkpoints.set(it.project, it.state, it.expected_version, it.session_id)


async def consultar_sentinela(call: Call, it: given.ConsultarSentinela) -> Reply:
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


async def session_brief(call: Call, it: given.SessionBrief) -> Reply:
    _, project = await call.project(it, it.project)
    snapshot = await call.app.vault().refresh()
    scope = Scope((project.name, *_aliases(call, project.name)), area=it.braco or None)
    notes = recent_lessons(snapshot, scope, call.app.core.clock().date(), it.dias)
    return _by_verdict(notes[:_MAX_RECALLED], len(notes), snapshot)


async def reportar_resultado(call: Call, it: given.ReportarResultado) -> Reply | InputRequiredResult:
    from timonel.lessons.report import LessonReport
    from timonel.server import approval

    if answered := await approval.resume(call.app, call.context):
        return answered
    conversation, project = await call.project(it, it.project)
    report = LessonReport(
        *(it.agente, it.tarefa, it.resultado, it.veredito, it.detalhe, it.fonte_veredito),
        *(it.tags, it.braco, it.evidencia, it.regra),
    )
    result = await call.app.oracle.record(report, conversation, project)
    return await approval.conclude(call.app, call.context, result, conversation)


async def audit_change(call: Call, it: given.AuditChange) -> Reply:
    return await call.app.auditor.audit_change(it.path, it.content, it.session_id)


def _aliases(call: Call, project: str) -> tuple[str, ...]:
    return Projects(call.app.core.settings, call.app.core.places).aliases_of(project)


def _by_verdict(notes: Sequence[Note], total: int, snapshot: Snapshot) -> Reply:
    reply: Reply = {"corrections": [], "confirmations": []}
    room = _MAX_RECALL_CHARS
    for note in notes:
        lesson = as_lesson(note, snapshot)
        if (room := room - len(to_json(lesson))) < 0:
            break
        reply["confirmations" if note.type is NoteType.SUCCESS else "corrections"].append(lesson)
        total -= 1
    return reply | {"left_out": total} if total else reply


@dataclass(frozen=True)
class Tool:
    arguments: type[given.Arguments]
    run: Callable[[Call, Any], Awaitable[Reply | InputRequiredResult]]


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
    )
}
