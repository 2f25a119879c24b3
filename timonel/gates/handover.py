"""Gate 1b's handover: what the last conversation was doing. It comes beside a checkpoint, on any back end."""

import re
from collections.abc import Sequence
from dataclasses import replace

from timonel.gates.model import GateResult, Reply, Run
from timonel.settings.projects import GENERAL
from timonel.store import handovers
from timonel.store.database import Database
from timonel.store.handovers import Handover
from timonel.util.clock import from_stamp, to_iso
from timonel.util.text import fold

TERMINAL = ""  # the audience at the user's own terminal, in any host
_GATE = "1b"
_LOOKED_AT, _ONLY_A_QUESTION = 300, 40
_ASKS_WHERE_WE_WERE = re.compile(
    r"\b(?:where (?:were we|was i|did (?:we|i|you) (?:leave|stop|get to))|(?:we|i|you) left off"
    r"|what (?:were (?:we|you)|was i) (?:doing|working on)"
    r"|a?donde (?:ibamos|ibas?|estabamos|(?:nos |lo )?(?:quedamos|habiamos quedado|dejamos))"
    r"|en que (?:estabamos|ibamos|quedamos)"
    r"|que estabamos haciendo|lo de (?:antes|ayer)"
    r"|a?onde (?:(?:a gente|nos|e que) )?(?:paramos|parou|estavamos|ficamos)"
    r"|o que estavamos (?:fazendo|a fazer))\b"
)


def asks_where_we_were(message: str) -> bool:
    return _ASKS_WHERE_WE_WERE.search(fold(message[:_LOOKED_AT])) is not None


def asks_only_where_we_were(message: str) -> bool:
    """Such a turn must not replace the handover that it asks about."""
    return len(message) <= _ONLY_A_QUESTION and asks_where_we_were(message)


def with_handover(db: Database, run: Run, audiences: Sequence[str]) -> Run:
    """Adds the latest handover, if the message asks for it or the conversation has none of its own yet."""
    query = run.query
    if not audiences:
        return run
    is_asked = asks_where_we_were(query.message)
    if not is_asked and handovers.get(db, query.session_id, query.project, audiences[0]):
        return run
    project = None if query.project == GENERAL else query.project
    # A terminal's folder says what the work is about, and a chat has nothing but its past.
    if not (project or is_asked or audiences[0] != TERMINAL):
        return run
    if not (found := handovers.latest(db, audiences, project, query.session_id)):
        return run
    return replace(run, gates=[_given(gate, found) if gate.name == _GATE else gate for gate in run.gates])


def _given(gate: GateResult, handover: Handover) -> GateResult:
    return replace(gate, answer=replace(gate.answer, handover=_as_reply(handover)))


def _as_reply(handover: Handover) -> Reply:
    reply = {
        "project": handover.project,
        "at": to_iso(from_stamp(handover.updated_at)),
        "requests": handover.requests,
        "files": handover.files,
        "branch": handover.branch,
        "answer": handover.answer,
    }
    return {key: value for key, value in reply.items() if value}
