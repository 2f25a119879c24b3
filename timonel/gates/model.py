"""What a gate is asked, what its back end answers, and the result of a run."""

import json
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import field
from datetime import date, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from timonel.gates.states import GateState
from timonel.settings.gates import GateSettings
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub, scrub_value
from timonel.util.text import clip, one_line, to_json

MAX_MESSAGE = 500
MAX_SNAPSHOT = 4000
_SNAPSHOT_ITEMS = 20

Reply = dict[str, Any]


@immutable
class Query:
    message: str
    session_id: str
    sender: str
    topic: str
    project: str  # projects.GENERAL when there is none
    project_folder: Path | None
    now: datetime
    project_aliases: tuple[str, ...] = ()
    earlier_names: tuple[str, ...] = ()  # the project's, which a board may still have
    folder: Path | None = None  # the working folder, or the project's if the agent works outside it
    has_hooks: bool = False  # so its calls are audited


@immutable
class Card:
    id: str | int
    title: str
    stack: str
    due: date | datetime | None = None  # a naive datetime is local time
    labels: tuple[str, ...] = ()


@immutable
class Checkpoint:
    state: Any
    version: int


class Trouble(Protocol):
    """Lets a back end reword its answer once the ledger knows which causes are excused."""

    @property
    def causes(self) -> frozenset[str]:
        """All causes, including those too mild to decide the gate's state."""

    def renamed(self, excused: Collection[str]) -> Mapping[str, str]:
        """Maps each excused cause whose key has changed to its new key."""

    def message(self, excused: Collection[str]) -> str:
        """Returns a message that names the causes not yet excused."""


@immutable
class GateAnswer:
    state: GateState
    message: str
    # What is wrong, one key for each thing. A completion holds while no new key appears.
    causes: frozenset[str] = frozenset()
    # Why the back end failed. The gate then gets its `on_failure` state, and the data below still arrives.
    failure: str = ""
    lessons: Sequence[Reply] = ()  # best first
    cards: Sequence[Reply] = ()  # most urgent first
    total: int = 0  # how many lessons or cards there are, when that is more than those given
    checkpoint: Checkpoint | None = None
    output: str = ""  # a custom gate's text for the model
    location: str = ""  # the board's file or folder, if it has one
    trouble: Trouble | None = None
    handover: Reply | None = None  # where the last conversation stopped

    @cached_property
    def card_sizes(self) -> list[int]:
        """In characters of JSON. A board gives the same answer until it changes."""
        return [len(to_json(card)) for card in self.cards]

    @cached_property
    def snapshot(self) -> str:
        """What the gate saw, as the record keeps it: JSON, scrubbed and bounded."""
        seen = {
            "memory_snippets": [
                {"id": it["id"], "title": it["title"]} for it in self.lessons[:_SNAPSHOT_ITEMS]
            ],
            "checkpoint_state": self.checkpoint and self.checkpoint.state,
            "deck_cards": self.cards[:_SNAPSHOT_ITEMS],
            "output": self.output,
        }
        return _scrubbed_and_bounded(to_json({key: value for key, value in seen.items() if value}))


class Backend(Protocol):
    async def start(self) -> None:
        """Return once the back end is warm. A server does not wait for this; a one-shot command does."""

    async def consult(self, query: Query) -> GateAnswer:
        """Called under the gate's deadline. A failure is best raised as a BackendError with its cause."""

    async def aclose(self) -> None: ...


BackendOf = Callable[[str, GateSettings], Awaitable[Backend]]
Settle = Callable[[], Awaitable[None]]  # moves what was saved for a repository to its present project


@runtime_checkable
class BoardLister(Protocol):
    """A further method of gate 1e's back ends whose boards make projects that no setting names."""

    async def projects(self) -> Sequence[str]: ...


@runtime_checkable
class CheckpointKeeper(Protocol):
    """The further methods of gate 1b's back ends."""

    async def get(self, project: str) -> Checkpoint | None: ...

    async def set(
        self, project: str, state: Any, expected_version: int | None
    ) -> tuple[bool, Checkpoint | None]:
        """Whether it was saved, and the checkpoint as it now stands. Version 0 is "none yet"."""


@immutable
class GateResult:
    name: str
    state: GateState
    mandatory: bool
    duration_ms: float
    message: str
    answer: GateAnswer
    ticket: str = ""  # the id by which a person passes it

    @property
    def halts(self) -> bool:
        return self.mandatory and self.state is GateState.BLOCK


@immutable
class OtherBoard:
    project: str
    location: str
    cards: Sequence[Reply]  # most urgent first


@immutable
class Run:
    id: str
    query: Query
    gates: Sequence[GateResult]
    turn: int = 1  # its place in the conversation
    # Failures of Timonel's own parts, by part. Each degrades the reply.
    faults: Mapping[str, str] = field(default_factory=dict)
    question: str = ""  # for the person, about the project, where no host can show it
    moved_from: str = ""  # the project that the message made the conversation leave
    other_boards: Sequence[OtherBoard] = ()

    @property
    def status(self) -> GateState:
        if any(gate.halts for gate in self.gates):
            return GateState.BLOCK
        if any(gate.state in (GateState.WARN, GateState.BLOCK) for gate in self.gates):
            return GateState.WARN
        return GateState.PASS


def as_shown(message: str) -> str:
    """Returns a gate's message as one short line, with secrets masked."""
    return one_line(scrub(message), MAX_MESSAGE)


@lru_cache(maxsize=32)  # most turns see what the last one saw
def _scrubbed_and_bounded(snapshot: str) -> str:
    text = to_json(scrub_value(json.loads(snapshot)))
    return text if len(text) <= MAX_SNAPSHOT else to_json({"truncated": clip(text, MAX_SNAPSHOT // 2 - 20)})
