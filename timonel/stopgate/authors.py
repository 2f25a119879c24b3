"""Tells the agent's changes from those that someone else made during its turn.

A file is someone else's if it last changed while no call of the conversation could have written it.
"""

import math
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from timonel.actions.model import Action
from timonel.audit import call_summary
from timonel.store import calls, state
from timonel.store.database import Database, Transaction
from timonel.util.immutable import immutable

_CLOCK_TICK = 0.01  # seconds. A file's time comes from a coarser clock than ours
_COARSE_TICK = 2.0  # on a file system that keeps whole seconds
_DELETES_NOTHING = re.compile(
    r"(?:cd|pwd|ls|cat|head|tail|grep|rg|wc|sort|diff|which|echo|printf|true|sleep|tee|sed|mkdir|touch|cp"
    r"|find(?!.* -(?:delete|exec|ok))|git (?:status|log|diff|show|add))(?: |$)"
)


@immutable
class OthersEdits:
    alone: frozenset[Path]  # someone else wrote last
    shared: frozenset[Path]  # the agent then edited the file too, in a call that was audited
    has_own_edits: bool  # the agent has edited one of these files, before or after


def others_edits(db: Database, session_id: str, paths: Iterable[Path]) -> OthersEdits:
    began, earlier = state.TURN_BEGAN.get(db, session_id), state.EDITED_BY_OTHERS.get(db, session_id)
    alone, shared, during = set(), set(), cache(partial(_during, db, session_id, began))
    for path in paths if began else ():
        found, at = _changed_at(path)
        if at < began - _CLOCK_TICK:  # as when its folder was moved: nothing is known
            continue
        if found == path:
            writers = [it for it in during(at, at) if not _only_edits_files(it) or path in _paths_of(it)]
        else:
            writers = _deleters(path, found, during(at, at), during(began, at))
        if not writers:
            alone.add(path)
        elif str(path) in earlier and all(map(_only_edits_files, writers)):
            shared.add(path)
    edited = {path for action in (during(began, math.inf) if alone else ()) for path in _paths_of(action)}
    return OthersEdits(frozenset(alone), frozenset(shared), bool(shared or alone & edited))


def note_others_edits(tx: Transaction, session_id: str, paths: Iterable[Path]) -> None:
    """Remembers them before the agent's own edit of the same files hides their time."""
    known = {*state.EDITED_BY_OTHERS.get(tx.db, session_id), *map(str, paths)}
    state.EDITED_BY_OTHERS.set(tx, session_id, sorted(known))


def _during(db: Database, session_id: str, began: float, start: float, end: float) -> list[Action]:
    tick = _COARSE_TICK if end.is_integer() else _CLOCK_TICK
    return [*map(call_summary.from_text, calls.running(db, session_id, start, end + tick, began))]


def _deleters(path: Path, folder: Path, running: list[Action], so_far: list[Action]) -> list[Action]:
    """The folder's time dates the deletion, unless a call `running` then has changed the folder too."""
    changes = (change for action in running for change in action.changes)
    is_undated = any(action.commands for action in running) or any(
        it.path.parent == folder or (it.is_new and folder in it.path.parents) for it in changes
    )
    unknown = [action for action in running if not action.commands and not _only_edits_files(action)]
    gone = {path, *path.parents}
    return unknown + [
        action
        for action in so_far
        if any(change.deleted and change.path in gone for change in action.changes)
        or (is_undated and not all(_DELETES_NOTHING.match(each.text) for each in action.commands))
    ]


def _paths_of(action: Action) -> set[Path]:
    return {change.path for change in action.changes}


def _only_edits_files(action: Action) -> bool:
    return 0 < len(action.changes) < call_summary.MAX_PATHS and not action.commands


def _changed_at(path: Path) -> tuple[Path, float]:
    """Returns the file, or else its nearest folder, and the inode's time, which `cp -p` cannot keep."""
    for each in (path, *path.parents):
        with suppress(OSError):
            return each, os.lstat(each).st_ctime
    return path, 0
