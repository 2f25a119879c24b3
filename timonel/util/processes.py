"""Runs other programs: under a time limit that leaves no process behind, or detached."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import anyio
from anyio.abc import Process

from timonel.util.errors import describe
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import printable

MAX_OUTPUT = 2000
NOT_FOUND = 127
_KEPT_BYTES = 64 * 1024  # more than is shown, so that a secret is never cut before it is scrubbed
_MAX_STDERR = 20_000
_SHELL_COULD_NOT_START = (126, NOT_FOUND, 9009)
_LAST_OUTPUT_SECONDS = 0.2
_GRACE_SECONDS = 0.3
# Ends the child's whole group when our end of its stdin closes, which it does even if this process is killed.
_LIFELINE = 'exec 3<&0; (read -r _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'

_Child = Process | asyncio.subprocess.Process


@immutable
class Finished:
    exit_code: int | None  # None is no verdict: the command could not start, was killed or ran out of time
    output: str  # the end of stdout and stderr, scrubbed; or why there is no verdict


@immutable
class ProgramResult:
    exit_code: int | None  # None if it ran out of time
    stdout: bytes
    stderr: bytes


async def run_command(
    command: str | Sequence[str], folder: Path, env: Mapping[str, str], seconds: float, stdin: str = ""
) -> Finished:
    """Runs a user's command, whose output is bounded and safe to show. A string goes to the shell."""
    try:
        with _file_of(stdin.encode(errors="replace")) as feed:
            process = await anyio.open_process(
                command, cwd=folder, env=env, stdin=feed, stderr=subprocess.STDOUT, start_new_session=True
            )
    except (OSError, ValueError) as error:
        return Finished(None, f"could not start: {describe(error)}")
    tail = bytearray()
    try:
        code = await _exit_code(process, _collect(process, tail), seconds)
    finally:
        kill_group(process)  # whatever it left running
        with anyio.CancelScope(shield=True):
            await process.aclose()
    output = printable(scrub(tail.decode(errors="replace"))).strip()[-MAX_OUTPUT:]
    if code is None:
        return Finished(None, f"ran out of time after {seconds:g} s")
    if code < 0:
        return Finished(None, f"was killed by signal {-code}")
    if isinstance(command, str) and code in _SHELL_COULD_NOT_START:
        return Finished(None, f"could not start: {output}")
    return Finished(code, output)


async def run_program(
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    seconds: float,
    *,
    stdin: bytes | None = None,
    low_priority: bool = False,
) -> ProgramResult:
    """Runs one of Timonel's own helpers, such as git, and returns its whole output as it is.

    It ends with this process, unless it is given `stdin`. So give that only to brief work on local files.
    """
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.DETACHED_PROCESS | low_priority * subprocess.BELOW_NORMAL_PRIORITY_CLASS
    elif not stdin:
        command = ["/bin/sh", "-c", _LIFELINE, "sh", *(["nice"] if low_priority else []), *command]
    # Files, since a helper that it leaves behind could keep a pipe open.
    with (
        _file_of(stdin) if stdin else _lifeline() as feed,
        TemporaryFile() as stdout,
        TemporaryFile() as stderr,
    ):
        # In a new session ssh has no terminal to ask at. But Linux ignores `nice` between sessions.
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=folder,
            env=env,
            stdin=feed,
            stdout=stdout,
            stderr=stderr,
            start_new_session=not low_priority,
            process_group=0 if low_priority else None,
            creationflags=flags,
        )
        code = await _exit_code(process, process.wait(), seconds, _GRACE_SECONDS)
        stdout.seek(0)
        stderr.seek(0)
        return ProgramResult(code, stdout.read(), stderr.read(_MAX_STDERR))


def start_detached(module: str, order: str, env: Mapping[str, str]) -> None:
    """Runs one of Timonel's modules, which may outlive this process. It reads the order on its stdin."""
    with _file_of(order.encode()) as feed:
        process = subprocess.Popen(
            [sys.executable, "-E", "-P", "-m", module],
            env=env,
            stdin=feed,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would linger as a zombie


def kill_group(process: _Child) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


async def _exit_code(
    process: _Child, work: Awaitable[object], seconds: float, grace: float = 0
) -> int | None:
    """Awaits the work, and stops the process if it still runs. Returns None if the time ran out."""
    try:
        with anyio.move_on_after(seconds):
            await work
        return process.returncode
    finally:
        if process.returncode is None:
            with anyio.CancelScope(shield=True):
                await _stop(process, grace)


async def _stop(process: _Child, grace: float) -> None:
    """With `grace`, git can remove its lock files, which on a shared disk would stop the whole team."""
    if sys.platform == "win32":
        # Windows has no process groups. The path is full, because it looks in the working folder first.
        taskkill = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
        with suppress(OSError):
            await anyio.run_process([taskkill, "/F", "/T", "/PID", str(process.pid)], check=False)
    elif grace:
        with suppress(ProcessLookupError, PermissionError), anyio.move_on_after(grace):
            os.killpg(process.pid, signal.SIGTERM)
            await process.wait()
    if process.returncode is None:
        kill_group(process)
        await process.wait()


async def _collect(process: Process, tail: bytearray) -> None:
    async def drain() -> None:
        assert process.stdout
        async for chunk in process.stdout:
            tail.extend(chunk)
            del tail[:-_KEPT_BYTES]

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(drain)
        await process.wait()
        # A daemon that the command left may keep the pipe open for ever.
        tasks.cancel_scope.deadline = anyio.current_time() + _LAST_OUTPUT_SECONDS


@contextmanager
def _file_of(content: bytes) -> Iterator[IO[bytes]]:
    with TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file


@contextmanager
def _lifeline() -> Iterator[IO[bytes]]:
    theirs, ours = os.pipe()
    with open(theirs, "rb") as lifeline, open(ours, "wb"):
        yield lifeline
