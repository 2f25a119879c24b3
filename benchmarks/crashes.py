"""Eight servers on one home, killed with SIGKILL at random. Nothing that they acknowledged may be lost."""

from pathlib import Path

from benchmarks.harness import Row, scratch_env
from testkit.crashes import SERVERS, damage, kill_at_random

ROUNDS = 200


def measure() -> list[Row]:
    with scratch_env() as env:
        workers = kill_at_random(env, ROUNDS)
        found = damage(Path(env["TIMONEL_HOME"]), workers)
    runs, lessons, refusals = (
        sum(len(getattr(w, kind)) for w in workers) for kind in ("runs", "lessons", "refusals")
    )
    faults = ", ".join(f"{number} {kind}" for kind, number in found.items() if number) or "0"
    result = f"{faults} (of {runs:,} runs and {lessons:,} lessons; {refusals} calls declined)"
    return [
        Row(f"Lost or half-written after {ROUNDS} kills among {SERVERS} servers", result, "0", faults == "0")
    ]
