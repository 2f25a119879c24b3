"""Runs a command with a time limit and bounded output, and leaves no process behind."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import anyio
from anyio.abc import Process

from timonel.util.errors import describe
from timonel.util.scrub import scrub
from timonel.util.text import printable

MAX_OUTPUT = 2000
_KEPT_BYTES = 64 * 1024  # more than is shown, so that a secret is never cut before it is scrubbed
_SHELL_COULD_NOT_START = (126, 127, 9009)
_LAST_OUTPUT_SECONDS = 0.2


@dataclass(frozen=True)
class Finished:
    exit_code: int | None  # None is no verdict: the command could not start, was killed or ran out of time
    output: str  # the end of stdout and stderr, scrubbed; or why there is no verdict


async def run_command(
    command: str | Sequence[str], folder: Path, env: Mapping[str, str], seconds: float, stdin: str = ""
) -> Finished:
    """A string goes to the shell, and a list does not."""
    try:
        with TemporaryFile() as feed:
            feed.write(stdin.encode(errors="replace"))
            feed.seek(0)
            process = await anyio.open_process(
                command, cwd=folder, env=env, stdin=feed, stderr=subprocess.STDOUT, start_new_session=True
            )
    except (OSError, ValueError) as error:
        return Finished(None, f"could not start: {describe(error)}")
    tail = bytearray()
    try:
        with anyio.move_on_after(seconds):
            await _collect(process, tail)
        code = process.returncode
    finally:
        with anyio.CancelScope(shield=True):
            await _kill_tree(process)
            await process.aclose()
    output = printable(scrub(tail.decode(errors="replace"))).strip()[-MAX_OUTPUT:]
    if code is None:
        return Finished(None, f"ran out of time after {seconds:g} s")
    if code < 0:
        return Finished(None, f"was killed by signal {-code}")
    if isinstance(command, str) and code in _SHELL_COULD_NOT_START:
        return Finished(None, f"could not start: {output}")
    return Finished(code, output)


async def _collect(process: Process, tail: bytearray) -> None:
    async def drain() -> None:
        assert process.stdout
        async for chunk in process.stdout:
            tail.extend(chunk)
            del tail[:-_KEPT_BYTES]

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(drain)
        await process.wait()
        # A daemon that the command left may hold the pipe open for ever.
        tasks.cancel_scope.deadline = anyio.current_time() + _LAST_OUTPUT_SECONDS


async def _kill_tree(process: Process) -> None:
    if sys.platform == "win32" and process.returncode is None:
        await kill_windows_tree(process.pid)
    kill_group(process)


async def kill_windows_tree(pid: int) -> None:
    """Windows has no process groups, and finds a process's children only while it is alive."""
    # By its full path, because Windows looks for a program in the working folder first.
    taskkill = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
    with suppress(OSError):
        await anyio.run_process([taskkill, "/F", "/T", "/PID", str(pid)], check=False)


def kill_group(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
