"""The checks that a rule needs. Each runs in a process of its own, which outlives the hook that began it."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from timonel.core import Core
from timonel.policy.policies import Policy
from timonel.rules.facts import CheckResult, Unknown
from timonel.util.errors import describe
from timonel.util.text import digest, to_json
from timonel.working_tree import tree
from timonel.working_tree.tree import Tree

# In seconds, and well short of the time after which a host goes on without our answer.
CALL_PATIENCE, STOP_PATIENCE = 20.0, 70.0
_LOOK_SECONDS = 0.02
_RUNNER = ("-E", "-P", "-m", "timonel.audit.check_process")


def result_of(name: str, policy: Policy, core: Core, seconds: float) -> CheckResult:
    """Waits that long at most for the check on the present tree. Raises Unknown if it cannot be run."""
    project, folder = policy.project.name, policy.project.folder
    command = next((line for each, line in policy.checks.items() if each.casefold() == name.casefold()), None)
    if not command:
        raise Unknown(f"projects.{project}.checks has no {name}")
    if not folder:
        raise Unknown(f"the check {name} has no folder to run in; set projects.{project}.path")
    deadline = time.monotonic() + seconds
    stem = core.places.cache / "checks" / digest(str(folder), command)
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
        state = tree.capture(folder, core.env)
        while True:
            if result := _take(stem, state):
                return result
            if not _is_running(stem) and not _saved(stem, state):
                _start(stem, command, state, core)
            if time.monotonic() >= deadline:
                return CheckResult(None)
            _wait(stem, deadline)
    except OSError as error:
        raise Unknown(f"the check {name} could not be run ({describe(error)})") from None


def _take(stem: Path, state: Tree) -> CheckResult | None:
    """A failure is told once, because its remedy may lie outside the tree, as a missing package does."""
    if not (saved := _saved(stem, state)):
        return None
    if saved["exit_code"] != 0 or state.problem:  # a tree that could not be read has no digest to go by
        stem.with_suffix(".json").unlink(missing_ok=True)
    if saved["exit_code"] is None and saved["output"].startswith("could not start"):
        raise Unknown(f"the check {saved['output']}")
    return CheckResult(saved["exit_code"] == 0, saved["output"])


def _saved(stem: Path, state: Tree) -> dict[str, Any] | None:
    try:
        saved: dict[str, Any] = json.loads(stem.with_suffix(".json").read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return saved if saved["tree"] == state.digest else None


def _is_running(stem: Path) -> bool:
    try:
        with FileLock(stem.with_suffix(".lock"), timeout=0):
            return False
    except Timeout:
        return True


def _start(stem: Path, command: str, state: Tree, core: Core) -> None:
    """Returns once the process holds the lock, which it shows by writing a line."""
    seconds = core.settings.lessons.check_timeout_ms / 1000
    order = {"stem": str(stem), "command": command, "tree": state.digest, "seconds": seconds}
    process = subprocess.Popen(
        [sys.executable, *_RUNNER, to_json(order)],
        cwd=state.folder,
        env=core.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would linger as a zombie
    assert process.stdout
    with process.stdout as output:
        if not output.readline():
            raise OSError("its process ended at once")


def _wait(stem: Path, deadline: float) -> None:
    while time.monotonic() < deadline and _is_running(stem):
        time.sleep(_LOOK_SECONDS)
