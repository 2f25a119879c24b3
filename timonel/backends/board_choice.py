"""Which of a back end's boards is the project's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from timonel.backends.failures import Mistake
from timonel.util.text import fold, one_line
from timonel.util.translatable import gettext

_LISTED = 6


@dataclass(frozen=True)
class Board:
    id: str
    title: str


def choose_board(boards: Sequence[Board], project: str, configured: str | None) -> Board | None:
    """None when the project simply has no board. One that the settings name must exist."""
    wanted = configured or project
    similar = [board for board in boards if f" {_words(wanted)} " in f" {_words(board.title)} "]
    matches = (
        [board for board in boards if board.title == wanted]
        or [board for board in boards if fold(board.id) == fold(wanted)]
        or [board for board in boards if fold(board.title.strip()) == fold(wanted)]
    )
    remedy = gettext("Set projects.{project}.board to the title or the id of one.", project=project)
    if configured and not matches:
        raise Mistake(
            gettext(
                'unknown board "{board}" (open boards: {boards})',
                board=configured,
                boards=_listed(similar or boards),
            ),
            remedy,
        )
    matches = matches or similar
    if len(matches) > 1:
        raise Mistake(
            gettext('the board "{board}" is ambiguous: {boards}', board=wanted, boards=_listed(matches)),
            remedy,
        )
    return matches[0] if matches else None


def _words(text: str) -> str:
    """Whole words, so that `shop` does not get the board of the workshop."""
    return " ".join(re.findall(r"[^\W_]+", fold(text))) or text


def _listed(boards: Sequence[Board]) -> str:
    named = [f'"{one_line(board.title, 30)}" with id {board.id}' for board in boards[:_LISTED]]
    more = f" and {len(boards) - _LISTED} more" if len(boards) > _LISTED else ""
    return ", ".join(named) + more or "none"
