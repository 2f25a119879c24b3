"""Gate 1e's verdict on a board's open cards, whichever back end they came from."""

from collections.abc import Sequence
from datetime import date, datetime, time
from functools import lru_cache

from timonel.gates.model import Card, GateAnswer, Reply
from timonel.gates.states import GateState
from timonel.util.text import count, digest, one_line

MAX_CARDS_GIVEN = 60
_NAMED = 3


def judge_board(
    board: str, cards: Sequence[Card], now: datetime, overdue: str = "block", problems: Sequence[str] = ()
) -> GateAnswer:
    """`cards` are the open ones only. `problems` are things that could not be read."""
    if not cards:
        return GateAnswer(GateState.WARN, f"{board} has no open cards.", frozenset(["no open cards"]))
    local_now = now.replace(tzinfo=None)
    dated = sorted(((_deadline(card.due, now), card) for card in cards if card.due), key=lambda it: it[0])
    late = [card for deadline, card in dated if deadline < local_now]
    ordered = [card for _, card in dated] + [card for card in cards if not card.due]
    state, message = GateState.PASS, f"{board} has {count(len(cards), 'open card')}."
    if late:
        named = [f'"{one_line(card.title, 80)}" (due {_day(card, now)})' for card in late]
        state = GateState(overdue.upper())
        message = f"{board} has {count(len(late), 'overdue card')}: {_some(named)}."
    if problems:
        state = state if late else GateState.WARN
        message += f" {_some(problems)}."
    return GateAnswer(
        state,
        message,
        # Once overdue cards are excused, a new unreadable date must not bring their block back.
        frozenset([f"{card.id} due {card.due}" for card in late] or map(digest, problems)),
        cards=[_as_reply(card, rank < len(late)) for rank, card in enumerate(ordered[:MAX_CARDS_GIVEN])],
        total=len(cards),
    )


def _deadline(due: date | datetime, now: datetime) -> datetime:
    """As naive local time. A date lasts to the end of its day."""
    if not isinstance(due, datetime):
        return datetime.combine(due, time.max)
    if due.tzinfo is None or due.year in (date.min.year, date.max.year):  # converting those could overflow
        return due.replace(tzinfo=None)
    return due.astimezone(now.tzinfo).replace(tzinfo=None)


def _day(card: Card, now: datetime) -> date | None:
    return card.due and _deadline(card.due, now).date()


def _some(items: Sequence[str]) -> str:
    more = f" and {len(items) - _NAMED} more" if len(items) > _NAMED else ""
    return "; ".join(items[:_NAMED]) + more


@lru_cache(maxsize=1024)  # most turns see the cards that the last one saw
def _as_reply(card: Card, overdue: bool) -> Reply:
    reply = {
        "id": card.id,
        "title": one_line(card.title, 160),
        "stack": one_line(card.stack, 60),
        "duedate": card.due and card.due.isoformat(),
        "labels": [one_line(label, 40) for label in card.labels[:8]],
    }
    return reply | {"overdue": True} if overdue else reply
