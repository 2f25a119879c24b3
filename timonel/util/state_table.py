"""State tables. They do no I/O, and a state changes only through one of them."""

import threading
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cache
from typing import Generic, TypeVar

from transitions import Machine, MachineError

from timonel.util.errors import TimonelError

State = TypeVar("State", bound=StrEnum)


class StateTable(Generic[State]):
    def __init__(self, name: str, initial: State, moves: Mapping[str, tuple[Sequence[State], State]]) -> None:
        """`moves` maps each trigger to the states that it leaves and the state that it reaches."""
        self.name, self.initial, self.moves = name, initial, moves
        self._states = type(initial)
        # One plain Machine serves every gate, mission or note: it is set to the state, then triggered.
        self._lock = threading.Lock()
        self.step = cache(self._step)  # a move always ends alike, and every turn makes the same few
        self._machine = Machine(
            states=[state.value for state in self._states],
            initial=initial.value,
            transitions=[
                [trigger, [source.value for source in sources], target.value]
                for trigger, (sources, target) in moves.items()
            ],
            auto_transitions=False,
        )

    def allows(self, state: State, trigger: str) -> bool:
        return state in self.moves[trigger][0]

    def _step(self, state: State, trigger: str) -> State:
        with self._lock:
            self._machine.set_state(state.value)
            try:
                self._machine.dispatch(trigger)
            except MachineError:
                raise TimonelError(f"Cannot {trigger} a {self.name} that is {state}.") from None
            return self._states(self._machine.state)

    def diagram(self) -> str:
        """The table as a Mermaid state diagram."""
        lines = ["stateDiagram-v2", f"    [*] --> {self.initial}"]
        for trigger, (sources, target) in self.moves.items():
            lines += [f"    {source} --> {target}: {trigger}" for source in sources]
        return "\n".join(lines)
