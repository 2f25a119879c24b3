"""Tells the agent's changes from those that someone else made during its turn.

A file is someone else's if it last changed while no call of the conversation could have written it.
"""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from timonel.actions.model import Action
from timonel.audit import call_summary
from timonel.store import calls, state
from timonel.store.database import Database, Transaction

_CLOCK_TICK = 0.01  # seconds. A file's time comes from a coarser clock than ours
_COARSE_TICK = 2.0  # on a file system that keeps whole seconds


@dataclass(frozen=True)
class OthersEdits:
    alone: frozenset[Path]  # someone else wrote last
    shared: frozenset[Path]  # the agent then edited the file too, in a call that was audited
    has_own_edits: bool  # the agent has edited one of these files, before or after


def others_edits(db: Database, session_id: str, paths: Iterable[Path]) -> OthersEdits:
    began, earlier = state.TURN_BEGAN.get(db, session_id), state.EDITED_BY_OTHERS.get(db, session_id)
    alone, shared = set(), set()
    for path in paths if began else ():
        if (at := _changed_at(path)) < began - _CLOCK_TICK:  # as when its folder was moved: nothing is known
            continue
        writers = _writers(db, session_id, path, at, began)
        if not writers:
            alone.add(path)
        elif str(path) in earlier and all(map(_only_edits_files, writers)):
            shared.add(path)
    this_turn = calls.running(db, session_id, began, math.inf, began) if alone else ()
    edited = {change.path for action in this_turn for change in call_summary.from_text(action).changes}
    return OthersEdits(frozenset(alone), frozenset(shared), bool(shared or alone & edited))


def note_others_edits(tx: Transaction, session_id: str, paths: Iterable[Path]) -> None:
    """Remembers them before the agent's own edit of the same files hides their time."""
    known = {*state.EDITED_BY_OTHERS.get(tx.db, session_id), *map(str, paths)}
    state.EDITED_BY_OTHERS.set(tx, session_id, sorted(known))


def _writers(db: Database, session_id: str, path: Path, at: float, began: float) -> list[Action]:
    tick = _COARSE_TICK if at.is_integer() else _CLOCK_TICK
    running = (call_summary.from_text(each) for each in calls.running(db, session_id, at, at + tick, began))
    return [
        action
        for action in running
        if not _only_edits_files(action) or path in {change.path for change in action.changes}
    ]


def _only_edits_files(action: Action) -> bool:
    return 0 < len(action.changes) < call_summary.MAX_PATHS and not action.commands


def _changed_at(path: Path) -> float:
    """Uses the inode's time, which `mv` and `cp -p` cannot keep. A file that is gone has its folder's."""
    for each in (path, *path.parents):
        try:
            return os.lstat(each).st_ctime
        except OSError:
            continue
    return 0
