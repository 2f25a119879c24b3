"""Keeps each conversation's handover up to date, with no help from the model."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio.to_thread

from timonel.audit import call_summary
from timonel.core import Core
from timonel.hosts.events import HookEvent
from timonel.settings.checkouts import git_root
from timonel.settings.projects import Projects
from timonel.store import calls, handovers, state
from timonel.store.database import Database, Transaction
from timonel.store.handovers import Handover
from timonel.util.scrub import scrub
from timonel.util.text import legible, one_line
from timonel.working_tree.git import GitError
from timonel.working_tree.state import branch_of

MAX_REQUESTS, MAX_FILES = 2, 8
MAX_REQUEST, MAX_ANSWER, MAX_NAME = 200, 360, 80
_SCRUBBED = 20_000  # far more than is kept, so that a secret is never cut before it is scrubbed
_CALLS_READ = 300
_CODE = re.compile(r"(?ms)^```.*?(?:^```|\Z)")


def note_request(tx: Transaction, session_id: str, project: str, audience: str, request: str) -> None:
    """A greeting gives no `request`. A turn that never ended is carried on by this one."""
    turn = state.HANDOVER_TURN.get(tx.db, session_id)
    if not turn or (turn["project"], turn["audience"]) != (project, audience):
        turn = state.HandoverTurn(project=project, audience=audience, began=time.time(), requests=[])
    requests = [*turn["requests"], one_line(scrub(request[:_SCRUBBED]), MAX_REQUEST)]
    state.HANDOVER_TURN.set(tx, session_id, {**turn, "requests": _newest(requests, MAX_REQUESTS)})


async def note_outcome(core: Core, event: HookEvent) -> None:
    """At the end of a turn, and at the end of a conversation whose last turn was interrupted."""
    session_id = event.session_id

    def read(db: Database) -> tuple[state.HandoverTurn | None, list[Path], bool]:
        turn = state.HANDOVER_TURN.get(db, session_id)
        return (turn, *_work_since(db, session_id, turn["began"])) if turn else (None, [], False)

    turn, changed, has_acted = await core.store.read(read)
    if not turn or not (turn["requests"] or has_acted):  # "You are welcome" is no news of the work
        return
    project, audience, folder = turn["project"], turn["audience"], event.folder or core.folder
    top = Projects(core.settings, core.places).named(project, folder)
    branch = "" if event.remote else await _branch(top.working_folder(folder), core)

    def write(tx: Transaction) -> None:
        before = handovers.get(tx.db, session_id, project, audience) or Handover(
            session_id, project, audience
        )
        files = _newest([*before.files, *(_name(path, top.folder) for path in changed)], MAX_FILES)
        requests = _newest([*before.requests, *turn["requests"]], MAX_REQUESTS)
        handovers.save(
            tx, replace(before, requests=requests, files=files, branch=branch, answer=gist(event.message))
        )
        state.HANDOVER_TURN.clear(tx, session_id)

    await core.store.write_briefly(write)


def gist(answer: str) -> str:
    """Shortens an answer to its start, which says what was done, and its end, which says what is left."""
    text = one_line(_CODE.sub(" ", scrub(answer[: _SCRUBBED * 5])), _SCRUBBED * 5)
    if len(text) <= MAX_ANSWER:
        return text
    half = MAX_ANSWER // 2 - 2
    return f"{text[:half].rpartition(' ')[0]} … {text[-half:].partition(' ')[2]}"


def _work_since(db: Database, session_id: str, began: float) -> tuple[list[Path], bool]:
    made = [call for call in calls.latest(db, session_id, _CALLS_READ) if call.started_at >= began]
    done = (call_summary.from_text(call.action) for call in made if call.result is calls.CallResult.OK)
    seen = [Path(name) for name, at in state.SEEN_CHANGES.get(db, session_id).items() if at >= began]
    return [*seen, *(change.path for action in done for change in action.changes)], bool(made)


async def _branch(folder: Path, core: Core) -> str:
    if git_root(folder):
        with suppress(GitError):
            return one_line(legible(await anyio.to_thread.run_sync(branch_of, folder, core.env)), MAX_NAME)
    return ""


def _name(path: Path, top: Path | None) -> str:
    name = path.relative_to(top).as_posix() if top and path.is_relative_to(top) else os.fspath(path)
    name = one_line(scrub(legible(name)), _SCRUBBED)
    return name if len(name) <= MAX_NAME else f"…{name[1 - MAX_NAME :]}"


def _newest(texts: Sequence[str], limit: int) -> list[str]:
    return list(dict.fromkeys(filter(None, reversed(texts))))[:limit][::-1]
