"""The cards or the checkpoint that a back end last gave, to show while it is down."""

from datetime import datetime, timedelta

from timonel.backends.failures import Failure
from timonel.gates.model import GateAnswer, Query, Reply
from timonel.gates.states import GateState
from timonel.util.translatable import gettext, ngettext

MAX_AGE = timedelta(days=1)
_MAX_PROJECTS = 64


class LastGood:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[datetime, GateAnswer]] = {}

    def keep(self, query: Query, answer: GateAnswer) -> None:
        """Memories and a custom gate's text answer one message, and would mislead on another."""
        self.forget(query.project)
        if answer.cards or answer.checkpoint:
            self._seen[query.project] = query.now, answer
        if len(self._seen) > _MAX_PROJECTS:
            self.forget(next(iter(self._seen)))

    def forget(self, project: str) -> None:
        self._seen.pop(project, None)

    def instead(self, query: Query, failure: Failure) -> GateAnswer:
        """Only the data is kept. Its verdict may no longer hold, so it neither warns nor blocks."""
        seen_at, answer = self._seen.get(query.project, (query.now, None))
        if not answer or query.now - seen_at > MAX_AGE:
            return GateAnswer(GateState.SKIP, failure.remedy, failure=failure.cause)
        age = _age(query.now - seen_at)
        return GateAnswer(
            GateState.SKIP,
            gettext(
                "What is shown is stale: it was read {age} ago. {remedy}", age=age, remedy=failure.remedy
            ),
            failure=failure.cause,
            cards=[_stale(card, age) for card in answer.cards],
            total=answer.total,
            checkpoint=answer.checkpoint,
        )


def _stale(card: Reply, age: str) -> Reply:
    return {key: value for key, value in card.items() if key != "overdue"} | {"stale": age}


def _age(age: timedelta) -> str:
    seconds = max(int(age.total_seconds()), 0)
    if seconds < 120:
        return ngettext("{number} second", "{number} seconds", seconds)
    if seconds < 7200:
        return ngettext("{number} minute", "{number} minutes", seconds // 60)
    return ngettext("{number} hour", "{number} hours", seconds // 3600)
