"""What the benchmarks share. Each target is a ratio of two things measured in the same run."""

import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from testkit import programs

TIMONEL = str(programs.TIMONEL)
RUNS = 5


@dataclass(frozen=True)
class Row:
    name: str
    result: str
    target: str = ""
    met: bool | None = None  # None: there is no target
    value: float | None = None


def figure(name: str, value: float, unit: str = "×", detail: str = "") -> Row:
    return Row(name, _number(value) + unit + (f" ({detail})" if detail else ""), value=value)


def at_most(name: str, value: float, limit: float, unit: str = "×", detail: str = "") -> Row:
    return replace(figure(name, value, unit, detail), target=f"≤ {limit:g}{unit}", met=value <= limit)


def at_least(name: str, value: float, limit: float, unit: str = "×", detail: str = "") -> Row:
    return replace(figure(name, value, unit, detail), target=f"≥ {limit:g}{unit}", met=value >= limit)


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def over_runs(measure: Callable[[], list[Row]]) -> list[Row]:
    """Each row's median run, with the spread of all. A target that any run misses is missed."""
    return [_median_of(runs) for runs in zip(*(measure() for _ in range(RUNS)), strict=True)]


def _median_of(runs: Sequence[Row]) -> Row:
    if runs[0].value is None:
        return runs[0]
    runs = sorted(runs, key=lambda row: row.value)
    middle, spread = runs[len(runs) // 2], f"{_number(runs[0].value)} to {_number(runs[-1].value)}"
    met = all(row.met for row in runs) if middle.target else None
    return replace(middle, result=f"{middle.result}; runs {spread}", met=met)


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
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a reading may outlive its server
        home = Path(folder).resolve() / "timonel"
        home.mkdir()
        yield {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HF_HUB_OFFLINE": "1",
            "HOME": str(home.parent),
            "TIMONEL_HOME": str(home),
        }
