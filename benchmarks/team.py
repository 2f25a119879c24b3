"""How much a sync in progress slows the pre-flight of the server that runs it."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.harness import TIMONEL, Row, at_most, scratch_env, table
from testkit.stdio_server import StdioServer

NOTES = 1000
SYNCS = 15
PAUSE_SECONDS = 2
TOPICS = ("login", "cache", "deploy", "invoice", "migration", "search", "upload", "email", "queue", "report")


def measure() -> list[Row]:
    with scratch_env() as mine, scratch_env() as teammate:
        _form_team(mine, teammate)
        with StdioServer([TIMONEL, "serve"], mine) as server:
            idle, syncing, durations = _alternate(server, mine, teammate)
    ratio = statistics.median(syncing) / statistics.median(idle)
    detail = f"{_summary(syncing)}, against {_summary(idle)}"
    return [
        at_most(f"Pre-flight during a team sync, {NOTES:,} notes", ratio, 1.2, detail=detail),
        Row(
            "A team sync that receives a note and sends one", f"{statistics.median(durations) * 1000:.0f} ms"
        ),
    ]


def _form_team(mine: Mapping[str, str], teammate: Mapping[str, str]) -> None:
    remote = str(Path(teammate["HOME"], "remote.git"))
    _run(teammate, "git", "init", "--bare", remote)
    settings = f'[team]\nsync_seconds = {PAUSE_SECONDS}\n[lessons]\nembedding_model = ""\n'
    Path(mine["TIMONEL_HOME"], "config.toml").write_text(settings)
    _vault(mine).mkdir()
    for number in range(NOTES):
        _write_note(_vault(mine), number)
    _run(mine, TIMONEL, "team", "join", remote)
    _run(teammate, "git", "clone", remote, str(_vault(teammate)))


def _alternate(
    server: StdioServer, mine: Mapping[str, str], teammate: Mapping[str, str]
) -> tuple[list[float], list[float], list[float]]:
    """The server's own loop syncs. Each call falls in a sync, or in the pause before one."""

    def call() -> None:
        assert server.call("assert_gates", message="fix the login of the shop", session_id="s")["gates"]

    progress = Path(mine["TIMONEL_HOME"], "team", "progress.json")
    idle, syncing, durations = [], [], []
    for number in range(-2, SYNCS):
        due = _last_sync(progress) + PAUSE_SECONDS
        _edit_both_sides(mine, teammate, number)
        calls = _call_until_rewritten(call, progress)
        ended = _last_sync(progress)
        if number >= 0:  # the first two warm the server
            idle += [taken for began, taken in calls if began < due]
            syncing += [taken for began, taken in calls if due <= began < ended]
            durations.append(ended - due)
    assert (_vault(mine) / f"{NOTES + SYNCS}.md").exists(), "the teammate's notes did not arrive"
    return idle, syncing, durations


def _edit_both_sides(mine: Mapping[str, str], teammate: Mapping[str, str], number: int) -> None:
    """The teammate uses plain git, which is quick enough to finish early in the pause."""
    _write_note(_vault(mine), 2 * NOTES + number)
    _write_note(_vault(teammate), NOTES + 2 + number)
    git = ("git", "-C", str(_vault(teammate)), "-c", "user.name=Teammate", "-c", "user.email=t@example.org")
    for command in (("add", "."), ("commit", "-m", "Add a note"), ("pull", "--rebase"), ("push",)):
        _run(teammate, *git, *command)


def _call_until_rewritten(call: Callable[[], None], progress: Path) -> list[tuple[float, float]]:
    """When each call began, and its milliseconds."""
    before, calls = progress.stat().st_mtime_ns, []
    while progress.stat().st_mtime_ns == before:
        began, started = time.time(), time.perf_counter()
        call()
        calls.append((began, (time.perf_counter() - started) * 1000))
    return calls


def _last_sync(progress: Path) -> float:
    state = json.loads(progress.read_bytes())
    assert not state["error"], state["error"]
    return state["tried_at"]


def _write_note(vault: Path, number: int) -> None:
    topic = TOPICS[number % len(TOPICS)]
    body = f"When changing the {topic} of service {number}, run its tests first and read what they print."
    (vault / f"{number}.md").write_text(
        f"---\ntype: lesson-error\ntitle: Check {topic} {number}\n---\n{body}\n"
    )


def _vault(env: Mapping[str, str]) -> Path:
    return Path(env["TIMONEL_HOME"], "vault")


def _run(env: Mapping[str, str], *command: str) -> None:
    subprocess.run(command, env=env, cwd=env["HOME"], check=True, capture_output=True)


def _summary(taken: list[float]) -> str:
    return f"{statistics.median(taken):.2f} ms, p95 {statistics.quantiles(taken, n=20)[-1]:.2f}"


if __name__ == "__main__":
    print(table(measure()))
