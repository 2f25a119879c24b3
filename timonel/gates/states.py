"""The two tables of the pre-flight.

A gate takes whatever state each run decides, and never returns to PENDING. Only WARN and BLOCK
can be completed. A mission that has ended becomes active again when its conversation goes on.
"""

from enum import StrEnum

from timonel.util.state_table import StateTable


class GateState(StrEnum):
    PENDING = "PENDING"
    PASS = "PASS"
    SKIP = "SKIP"
    WARN = "WARN"
    BLOCK = "BLOCK"


class MissionStatus(StrEnum):
    ACTIVE = "active"
    COMPLETED = "completed"
    FAILED = "failed"
    ABORTED = "aborted"


GATE = StateTable(
    "gate",
    GateState.PENDING,
    {
        "pass": (list(GateState), GateState.PASS),
        "skip": (list(GateState), GateState.SKIP),
        "warn": (list(GateState), GateState.WARN),
        "block": (list(GateState), GateState.BLOCK),
        "complete": ([GateState.WARN, GateState.BLOCK], GateState.PASS),
    },
)

MISSION = StateTable(
    "mission",
    MissionStatus.ACTIVE,
    {
        "complete": ([MissionStatus.ACTIVE], MissionStatus.COMPLETED),
        "fail": ([MissionStatus.ACTIVE], MissionStatus.FAILED),
        "abort": ([MissionStatus.ACTIVE], MissionStatus.ABORTED),
        "resume": (
            [MissionStatus.COMPLETED, MissionStatus.FAILED, MissionStatus.ABORTED],
            MissionStatus.ACTIVE,
        ),
    },
)


def can_complete(state: str) -> bool:
    return GATE.allows(GateState(state), "complete")
