"""What the benchmarks share. Each target is a ratio of two things measured in the same run."""

import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from testkit import programs

TIMONEL = str(programs.TIMONEL)


@dataclass(frozen=True)
class Row:
    name: str
    result: str
    target: str = ""
    met: bool | None = None  # None: there is no target


def at_most(name: str, value: float, limit: float, unit: str = "×", detail: str = "") -> Row:
    return Row(name, _result(value, unit, detail), f"≤ {limit:g}{unit}", value <= limit)


def at_least(name: str, value: float, limit: float, unit: str = "×", detail: str = "") -> Row:
    return Row(name, _result(value, unit, detail), f"≥ {limit:g}{unit}", value >= limit)


def _result(value: float, unit: str, detail: str) -> str:
    return (f"{value:.0f}" if value >= 100 else f"{value:.3g}") + unit + (f" ({detail})" if detail else "")


def table(rows: Sequence[Row]) -> str:
    verdicts = {True: "met", False: "**missed**", None: ""}
    lines = [f"| {row.name} | {row.result} | {row.target} | {verdicts[row.met]} |" for row in rows]
    return "\n".join(["| Measure | Result | Target | |", "|---|---|---|---|", *lines])


@dataclass(frozen=True)
class Timing:
    median: float  # milliseconds
    p95: float

    def __str__(self) -> str:
        return f"{self.median:.2f} ms, p95 {self.p95:.2f}" if self.median < 50 else f"{self.median:.0f} ms"


def compare(*calls: Callable[[], object], rounds: int = 20, each: int = 20, warm_up: int = 3) -> list[Timing]:
    """Time the calls in alternating batches, so that a busy machine slows them all alike."""
    samples: list[list[float]] = [[] for _ in calls]
    for call in calls * warm_up:
        call()
    for _ in range(rounds):
        for call, taken in zip(calls, samples, strict=True):
            for _ in range(each):
                started = time.perf_counter()
                call()
                taken.append((time.perf_counter() - started) * 1000)
    return [Timing(statistics.median(taken), sorted(taken)[int(len(taken) * 0.95)]) for taken in samples]


@contextmanager
def scratch_env() -> Iterator[dict[str, str]]:
    """An environment built from nothing, with a temporary HOME and an empty TIMONEL_HOME."""
    with TemporaryDirectory() as folder:
        home = Path(folder).resolve() / "timonel"
        home.mkdir()
        yield {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HF_HUB_OFFLINE": "1",
            "HOME": str(home.parent),
            "TIMONEL_HOME": str(home),
        }
