"""Eight servers on one home, killed with SIGKILL at random. Nothing that they acknowledged may be lost."""

from collections import Counter
from pathlib import Path

from benchmarks.harness import Row, scratch_env
from testkit import forking
from testkit.crashes import SERVERS, damage, kill_at_random, lend_failing_model

# A new home now and then keeps the vault small, and so each restart short.
HOMES, KILLS_EACH = 20, 100


def measure() -> list[Row]:
    found: Counter[str] = Counter()
    done: Counter[str] = Counter()
    with forking.fork_server():  # or most of the time would go to the servers' imports
        for seed in range(HOMES):
            with scratch_env() as env:
                calls = lend_failing_model(Path(env["TIMONEL_HOME"]))
                workers = kill_at_random(env, KILLS_EACH, seed, forking.TIMONEL)
                found.update(damage(Path(env["TIMONEL_HOME"]), workers))
                done.update(asked=len(calls.read_bytes()))
            for worker in workers:
                done.update(runs=len(worker.runs), lessons=len(worker.lessons), declined=len(worker.refusals))
    faults = ", ".join(f"{number} {kind}" for kind, number in found.items() if number) or "0"
    work = f"{done['runs']:,} runs and {done['lessons']:,} lessons; {done['declined']} calls declined"
    work += f"; the failing model was asked {done['asked']:,} times"
    name = f"Lost or half-written after {HOMES * KILLS_EACH:,} kills among {SERVERS} servers"
    return [Row(name, f"{faults} (of {work})", "0", faults == "0")]
