"""OpenCode's past conversations, from its database. It is only read."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from timonel.hosts.events import HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import at
from timonel.hosts.opencode.home import HOST, OpenCodeHome
from timonel.hosts.payloads import Payload, mapping, text
from timonel.hosts.step_maker import StepMaker
from timonel.hosts.transcripts import Step, Transcript, files_in
from timonel.util.text import paragraphs

_SESSIONS = "SELECT id, parent_id, directory FROM session ORDER BY time_created"
_PARTS = """
SELECT message.id, message.time_created, message.data AS message, part.data AS part
FROM message JOIN part ON part.message_id = message.id
WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""
_REFUSALS = ("Timonel", "The user rejected permission", "The user has specified a rule")


def transcripts(home: OpenCodeHome, paths: Sequence[Path]) -> list[Transcript]:
    found = []
    for file in files_in(paths or [home.database], "opencode*.db"):
        try:
            found += [Transcript(file, partial(_read, file, session)) for session in _rows(file, _SESSIONS)]
        except sqlite3.Error:
            if file.name.startswith(HOST) and file.suffix == ".db":  # any other may be another host's
                found.append(Transcript(file, lambda: iter([None])))
    return found


def _rows(path: Path, query: str, *parameters: Any) -> Iterator[dict[str, Any]]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
        db.row_factory = sqlite3.Row
        db.text_factory = partial(bytes.decode, errors="replace")
        yield from map(dict, db.execute(query, parameters))


def _read(path: Path, session: Payload) -> Iterator[Step | None]:
    folder = Path(text(session, "directory"))
    past = StepMaker(HookEvent(Moment.TURN_START, HOST, text(session, "id"), folder=folder))
    if parent := text(session, "parent_id"):
        past.update(origin=Origin.SUBAGENT, parent_session_id=parent)
    try:
        for _, group in groupby(_rows(path, _PARTS, session["id"]), key=lambda row: row["id"]):
            rows = list(group)
            with suppress(TypeError, ValueError, OverflowError, OSError):
                past.at = datetime.fromtimestamp(rows[0]["time_created"] / 1000, UTC)
            parts = [mapping(row, "part") for row in rows]
            yield from (None for part in parts if not part)
            yield from _steps(past, mapping(rows[0], "message"), parts)
    except sqlite3.Error:
        yield None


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
        output=output_end(text(state, "output")) if call.get("tool") == "bash" else "",
        refused=status not in ("completed", "error") or text(state, "error").startswith(_REFUSALS),
    )
