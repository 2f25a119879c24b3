"""Gate 1e's verdict on a board's open cards, whichever back end they came from."""

from collections.abc import Collection, Mapping, Sequence, Set
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from timonel.gates.model import Card, GateAnswer, Reply
from timonel.gates.states import GateState
from timonel.util.immutable import immutable
from timonel.util.text import digest, one_line
from timonel.util.translatable import gettext, joined, ngettext

MAX_CARDS_GIVEN = 60
_NAMED = 3
_NEAR_DAYS = 14


@immutable
class BoardContent:
    name: str  # as it starts a sentence
    cards: Sequence[Card]  # the open ones
    problems: Sequence[str] = ()  # things that could not be read
    # The ids of its finished cards, if an id comes from a card's title. None if ids last through an edit.
    finished: Set[str] | None = None


class _TimedCard(NamedTuple):
    card: Card
    is_late: bool
    days_late: int
    left: timedelta


def board_called(title: str) -> str:
    return gettext("Board {title}", title=title)


def judge_board(
    board: BoardContent, now: datetime, overdue: str = "block", stale_days: int | None = None
) -> GateAnswer:
    if not board.cards and not board.problems:
        message = gettext("{board} has no open cards.", board=board.name)
        return GateAnswer(GateState.WARN, message, frozenset(["no open cards"]))
    timed = _timed(board.cards, now)
    overdue_ones = sorted((each for each in timed if each.is_late), key=lambda each: each.days_late)
    late = [each.card for each in overdue_ones]
    recent = [each.card for each in overdue_ones if stale_days is None or each.days_late <= stale_days]
    trouble = _Overdue(board, late, now)
    # Once the gravest kind is excused, a new cause of a milder kind must not bring its block back.
    causes = frozenset([*map(_cause, recent or late)] or map(digest, board.problems))
    return GateAnswer(
        GateState(overdue.upper()) if recent else GateState.WARN if causes else GateState.PASS,
        trouble.message(()),
        causes,
        cards=[_as_reply(it.card, it.is_late) for it in sorted(timed, key=_urgency)[:MAX_CARDS_GIVEN]],
        total=len(board.cards),
        trouble=trouble if late else None,
    )


def next_change(board: BoardContent, now: datetime) -> datetime:
    """Returns the local time until which the same cards get the same verdict."""
    local = now.replace(tzinfo=None)
    deadlines = (_deadline(card, now) for card in board.cards)
    return min([datetime.combine(local, time.max), *(due for due in deadlines if due >= local)])


@immutable
class _Overdue:
    board: BoardContent
    late: Sequence[Card]  # the last to fall due first
    now: datetime

    @property
    def causes(self) -> frozenset[str]:
        return frozenset(map(_cause, self.late))

    def renamed(self, excused: Collection[str]) -> Mapping[str, str]:
        """Takes a card for retitled if it vanished unfinished while one with the same due date appeared."""
        if self.board.finished is None:
            return {}
        came = [card for card in self.late if _cause(card) not in excused]
        renamed = {}
        for cause in sorted(set(excused) - self.causes):
            card_id, _, due = cause.partition(" due ")
            heir = next((card for card in came if str(card.due) == due), None)
            if heir and card_id not in self.board.finished:
                came.remove(heir)
                renamed[cause] = _cause(heir)
        return renamed

    def message(self, excused: Collection[str]) -> str:
        problems = self.board.problems
        return self._about_cards(excused) + (" " + _some(problems) + "." if problems else "")

    def _about_cards(self, excused: Collection[str]) -> str:
        board, new = self.board.name, [card for card in self.late if _cause(card) not in excused]
        if not self.late:
            return ngettext(
                "{board} has {number} open card.",
                "{board} has {number} open cards.",
                len(self.board.cards),
                board=board,
            )
        if 0 < len(new) < len(self.late):
            return ngettext(
                "{board} has {number} more overdue card, {total} in all: {cards}.",
                "{board} has {number} more overdue cards, {total} in all: {cards}.",
                len(new),
                board=board,
                total=len(self.late),
                cards=self._named(new),
            )
        return ngettext(
            "{board} has {number} overdue card: {cards}.",
            "{board} has {number} overdue cards: {cards}.",
            len(self.late),
            board=board,
            cards=self._named(self.late),
        )

    def _named(self, cards: Sequence[Card]) -> str:
        named = [
            gettext('"{title}" (due {day})', title=one_line(it.title, 80), day=_deadline(it, self.now).date())
            for it in cards[:_NAMED]
        ]
        return _some(named, len(cards))


def _cause(card: Card) -> str:
    return f"{card.id} due {card.due}"


def _timed(cards: Sequence[Card], now: datetime) -> list[_TimedCard]:
    local, today = now.replace(tzinfo=None), now.toordinal()
    deadlines = ((card, _deadline(card, now)) for card in cards)
    return [_TimedCard(card, due < local, today - due.toordinal(), due - local) for card, due in deadlines]


def _urgency(timed: _TimedCard) -> tuple[int, timedelta]:
    """Today, just missed, coming soon, long overdue, far off, and undated. Within each, the nearest first."""
    if not timed.card.due:
        return 5, timed.left
    days = timed.days_late
    rank = 0 if not days else (1 if days > 0 else 2) + (2 if abs(days) > _NEAR_DAYS else 0)
    return rank, abs(timed.left) if days else timed.left


def _deadline(card: Card, now: datetime) -> datetime:
    """Returns naive local time. A date lasts to the end of its day."""
    due = card.due or date.max
    if not isinstance(due, datetime):
        return datetime.combine(due, time.max)
    if due.tzinfo is None or due.year in (date.min.year, date.max.year):  # converting those could overflow
        return due.replace(tzinfo=None)
    return due.astimezone(now.tzinfo).replace(tzinfo=None)


def _some(items: Sequence[str], total: int = 0) -> str:
    named, more = joined("; ", items[:_NAMED]), (total or len(items)) - _NAMED
    return gettext("{items} and {number} more", items=named, number=more) if more > 0 else named


def _as_reply(card: Card, overdue: bool) -> Reply:
    reply = {
        "id": card.id,
        "title": one_line(card.title, 160),
        "stack": one_line(card.stack, 60),
        "duedate": card.due and card.due.isoformat(),
        "labels": [one_line(label, 40) for label in card.labels[:8]],
    }
    return reply | {"overdue": True} if overdue else reply
