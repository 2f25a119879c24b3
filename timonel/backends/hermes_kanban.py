"""Gate 1e on Hermes's kanban. Its files are only read: `hermes kanban list` is slow, and writes."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import anyio.to_thread

from timonel.backends.endpoint import Endpoint
from timonel.backends.external import Board, ExternalBackend, choose_board
from timonel.backends.failures import Mistake
from timonel.gates.board import BoardContent, board_called, judge_board
from timonel.gates.model import Card, GateAnswer, Query
from timonel.gates.states import GateState
from timonel.settings.gates import KANBAN_VARIABLES
from timonel.settings.places import expand, variable
from timonel.util.scrub import scrub
from timonel.util.text import one_line
from timonel.util.translatable import ngettext

_DEFAULT = "default"
_BUSY_SECONDS = 1
_NAMED = 3
_OPEN_TASKS = """
    SELECT id, substr(title, 1, 1000), status FROM tasks WHERE status NOT IN ('done', 'archived')
    ORDER BY status != 'blocked', priority DESC, created_at
"""


class HermesKanban(ExternalBackend):
    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        configured = self.setup.core.settings.project(query.project).board
        return await anyio.to_thread.run_sync(self._judge, query, configured, abandon_on_cancel=True)

    def _judge(self, query: Query, configured: str | None) -> GateAnswer:
        boards = (self._find(name, configured) for name in (query.project, *query.earlier_names))
        if not (found := next(filter(None, boards), None)):
            return GateAnswer(GateState.SKIP, f"{query.project} has no board.")
        name, cards = board_called(found[0]), _open_tasks(found[1])
        answer = judge_board(BoardContent(name, cards), query.now)
        if not (blocked := [card for card in cards if card.stack == "blocked"]):
            return answer
        titles = "; ".join(f'"{one_line(card.title, 80)}"' for card in blocked[:_NAMED])
        return replace(
            answer,
            state=GateState.WARN,
            message=ngettext(
                "{board} has {number} blocked task: {tasks}.",
                "{board} has {number} blocked tasks: {tasks}.",
                len(blocked),
                board=name,
                tasks=titles,
            ),
            causes=frozenset(f"{card.id} blocked" for card in blocked),
        )

    def _find(self, project: str, configured: str | None) -> tuple[str, Path] | None:
        pinned, root = map(self._place, KANBAN_VARIABLES)
        if pinned:
            return pinned.stem, pinned
        home = self.setup.core.places.hermes_home
        files = _board_files(root or (home.parent.parent if home.parent.name == "profiles" else home))
        board = choose_board(list(files), project, configured)
        if not board and [known.id for known in files] == [_DEFAULT]:
            board = next(iter(files))  # someone who never made a board keeps every project on this one
        return (board.id, files[board]) if board else None

    def _place(self, name: str) -> Path | None:
        core = self.setup.core
        typed = variable(core.env, name).strip()
        return expand(typed, core.places.user_home).absolute() if typed else None


def _board_files(root: Path) -> dict[Board, Path]:
    files = {_board(path.parent): path for path in sorted(root.glob("kanban/boards/*/kanban.db"))}
    default = {Board(_DEFAULT, _DEFAULT): root / "kanban.db"} if (root / "kanban.db").exists() else {}
    return default | {board: path for board, path in files.items() if board and board.id != _DEFAULT}


def _board(folder: Path) -> Board | None:
    try:
        about = dict(json.loads((folder / "board.json").read_bytes()))
    except (OSError, ValueError, TypeError):  # Hermes does without it too
        about = {}
    return None if about.get("archived") else Board(folder.name, str(about.get("name") or folder.name))


def _open_tasks(path: Path) -> list[Card]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=_BUSY_SECONDS)) as db:
            rows = db.execute(_OPEN_TASKS).fetchall()
    except sqlite3.Error as error:
        raise Mistake(f"{path} cannot be read: {error}", "Check it with `hermes kanban list`.") from None
    return [Card(id, scrub(str(title)), status) for id, title, status in rows]
