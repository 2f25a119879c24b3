"""OpenCode's past conversations, from its database."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from timonel.hosts.base import Env
from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.opencode.host import OPENCODE
from timonel.hosts.payloads import Payload, at, mapping, text
from timonel.hosts.transcripts import Step, StepMaker, Transcript, database_sessions, read_rows
from timonel.settings.places import Places, variable
from timonel.util.text import paragraphs

_SESSIONS = "SELECT id, parent_id, directory FROM session ORDER BY time_created"
_PARTS = """
SELECT message.id, message.time_created, message.data AS message, part.data AS part
FROM message JOIN part ON part.message_id = message.id
WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
_REFUSALS = ("Timonel", "The user rejected permission", "The user has specified a rule")


def find(places: Places, env: Env, paths: Sequence[Path]) -> list[Transcript]:
    data = Path(variable(env, "XDG_DATA_HOME") or places.user_home / ".local" / "share").absolute()
    own = data / "opencode" / (variable(env, "OPENCODE_DB") or "opencode.db")
    return database_sessions(paths or [own], "opencode*.db", _SESSIONS, _read)


def _read(path: Path, session: Payload) -> Iterator[Step | None]:
    folder = Path(text(session, "directory"))
    past = StepMaker(HookEvent(Moment.TURN_START, OPENCODE.name, text(session, "id"), folder=folder))
    if parent := text(session, "parent_id"):
        past.update(origin=Origin.SUBAGENT, parent_session_id=parent)
    for _, group in groupby(read_rows(path, _PARTS, session["id"]), key=lambda row: row["id"]):
        rows = list(group)
        with suppress(TypeError, ValueError, OverflowError, OSError):
            past.at = datetime.fromtimestamp(rows[0]["time_created"] / 1000, UTC)
        parts = [mapping(row, "part") for row in rows]
        yield from (None for part in parts if not part)
        yield from _steps(past, mapping(rows[0], "message"), parts)


def _steps(past: StepMaker, message: Payload, parts: Sequence[Payload]) -> Iterator[Step]:
    texts = [part for part in parts if part.get("type") == "text"]
    said = paragraphs(
        *(text(it, "text") for it in texts if not it.get("synthetic") and not it.get("ignored"))
    )
    if message.get("role") == "user":
        if said:  # `opencode run` puts quotes around its message
            yield from past.prompt(re.sub(r'(?s)^"(.* .*)"$', lambda it: it[1].replace('\\"', '"'), said))
    elif message.get("summary") is True:
        yield past.step(Moment.COMPACTED)
    elif calls := [part for part in parts if part.get("type") == "tool"]:
        for call in calls:
            yield from _call(past, call, mapping(call, "state"))
    else:
        yield from past.answer(said)


def _call(past: StepMaker, call: Payload, state: Payload) -> Iterator[Step]:
    status = state.get("status")
    past.begin_call(text(call, "callID"), text(call, "tool"), mapping(state, "input"))
    yield from past.end_call(
        text(call, "callID"),
        failed=status != "completed" or bool(at(state, "metadata", "exit")),
        output=output_end(text(state, "output"))
        if call.get("tool") == "bash" and "output" in state
        else None,
        refused=status not in ("completed", "error") or text(state, "error").startswith(_REFUSALS),
    )
