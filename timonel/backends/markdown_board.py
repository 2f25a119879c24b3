"""Gate 1e on `boards/<project>.md` in the vault, or the project's TODO.md."""

import os
from pathlib import Path

import anyio.to_thread

from timonel.backends.board_file import parse_board
from timonel.backends.setup import Setup
from timonel.gates.board import judge_board
from timonel.gates.model import GateAnswer, Query
from timonel.gates.states import GateState
from timonel.settings.projects import GENERAL
from timonel.util.errors import BackendError
from timonel.util.files import read_text
from timonel.util.text import fold

MAX_BOARD_BYTES = 1_000_000


class MarkdownBoard:
    def __init__(self, setup: Setup) -> None:
        self._core, self._overdue = setup.core, setup.settings.overdue

    async def start(self) -> None:
        """Files need no warming."""

    async def consult(self, query: Query) -> GateAnswer:
        if query.project == GENERAL:
            return GateAnswer(GateState.SKIP, "No project.")
        loaded = self._core.settings_source.load()
        title = loaded.settings.project(query.project).board
        # On a thread, because the folder may be on a network drive that hangs.
        return await anyio.to_thread.run_sync(self._judge, query, loaded.vault, title, abandon_on_cancel=True)

    def _judge(self, query: Query, vault: Path, title: str | None) -> GateAnswer:
        name = f"{(title or query.project).removesuffix('.md')}.md"
        boards = _entry(vault, "boards") or vault / "boards"
        if path := _entry(boards, name):
            return self._judge_file(path, f"Board {path.stem}", self._overdue or "block", query)
        if title:
            raise BackendError(
                f"there is no {boards / name}. Create it, or mend projects.{query.project}.board"
            )
        if query.project_folder and (path := _entry(query.project_folder, "TODO.md")):
            # Nobody asked for this file to be enforced, so by default it only warns.
            return self._judge_file(path, path.name, self._overdue or "warn", query)
        return GateAnswer(GateState.SKIP, f"{query.project} has no board.")

    def _judge_file(self, path: Path, board: str, overdue: str, query: Query) -> GateAnswer:
        if not path.is_file():
            raise BackendError(f"{path} is not a file")
        cards, problems = parse_board(read_text(path, MAX_BOARD_BYTES))
        return judge_board(board, cards, query.now, overdue, problems)

    async def aclose(self) -> None:
        """Nothing is held open."""


def _entry(folder: Path, name: str) -> Path | None:
    """In any letter case."""
    if Path(name).name == name and os.path.exists(folder / name):  # a name like `../x` stays inside
        return folder / name
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return None
    return next((folder / entry for entry in names if fold(entry) == fold(name)), None)
