"""The text of the agent's last changes and answers. It stays in this process, because none may be stored."""

import time
from collections import deque
from typing import NamedTuple

from timonel.actions.model import Action

_CALLS, _ANSWERS = 64, 16  # of all conversations together
_MAX_CALL_CHARS = 400_000
_ANSWER_CHARS = 4000


class _Kept(NamedTuple):
    session_id: str
    call_key: str
    action: Action


class RecentWork:
    def __init__(self) -> None:
        self._calls: deque[_Kept] = deque(maxlen=_CALLS)
        self._answers: deque[tuple[str, float, str]] = deque(maxlen=_ANSWERS)
        self._messages: deque[tuple[str, float]] = deque(maxlen=_ANSWERS)

    def note_call(self, session_id: str, call_key: str, action: Action) -> None:
        if sum(len(each.before or "") + len(each.after or "") for each in action.changes) <= _MAX_CALL_CHARS:
            self._calls.append(_Kept(session_id, call_key, action))

    def note_answer(self, session_id: str, answer: str) -> None:
        self._answers.append((session_id, time.time(), answer[-_ANSWER_CHARS:]))

    def note_message(self, session_id: str, at: float) -> None:
        self._messages.append((session_id, at))

    def calls(self, session_id: str) -> dict[str, Action]:
        """Returns the conversation's calls by their keys."""
        return {each.call_key: each.action for each in self._calls if each.session_id == session_id}

    def answer_before(self, session_id: str, moment: float) -> str | None:
        earlier = (
            text for owner, at, text in reversed(self._answers) if owner == session_id and at <= moment
        )
        return next(earlier, None)

    def message_time(self, session_id: str) -> float | None:
        return dict(self._messages).get(session_id)
