"""A child process that has a deadline, and does not outlive this one."""

import asyncio
import os
import signal
import subprocess
import sys
from asyncio.subprocess import Process
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import anyio

from timonel.util.processes import kill_windows_tree

NOT_FOUND = 127
_GRACE_SECONDS = 0.3
_MAX_STDERR = 20_000
# Ends the child's whole group when our end of its stdin closes, which it does even if this process is killed.
_LIFELINE = 'exec 3<&0; (read -r _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


@dataclass(frozen=True)
class Ended:
    exit_code: int | None  # None: it ran out of time
    stdout: bytes
    stderr: bytes


@dataclass(frozen=True)
class ChildProcess:
    command: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    feed: bytes | None = None  # only for work on local files, which soon ends without a lifeline
    low_priority: bool = False

    async def run(self, seconds: float) -> Ended:
        """Its streams are files, since a helper that it leaves behind could hold a pipe open."""
        with self._stdin() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            code = await _finish(await self._start(stdin, stdout, stderr), seconds)
            stdout.seek(0)
            stderr.seek(0)
            return Ended(code, stdout.read(), stderr.read(_MAX_STDERR))

    @contextmanager
    def _stdin(self) -> Iterator[IO[bytes]]:
        if self.feed:
            with TemporaryFile() as file:
                file.write(self.feed)
                file.seek(0)
                yield file
        else:
            theirs, ours = os.pipe()
            with open(theirs, "rb") as lifeline, open(ours, "wb"):
                yield lifeline

    async def _start(self, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> Process:
        command, flags = list(self.command), 0
        if sys.platform == "win32":
            flags = subprocess.DETACHED_PROCESS | self.low_priority * subprocess.BELOW_NORMAL_PRIORITY_CLASS
        elif not self.feed:
            command = ["/bin/sh", "-c", _LIFELINE, "sh", *(["nice"] if self.low_priority else []), *command]
        # In a new session ssh has no terminal to ask at. But Linux ignores `nice` between sessions.
        return await asyncio.create_subprocess_exec(
            *command,
            cwd=self.folder,
            env=self.env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=not self.low_priority,
            process_group=0 if self.low_priority else None,
            creationflags=flags,
        )


async def _finish(process: Process, seconds: float) -> int | None:
    try:
        with anyio.move_on_after(seconds):
            await process.wait()
        return process.returncode
    finally:
        with anyio.CancelScope(shield=True):
            if process.returncode is None:
                await _stop(process)
                await process.wait()


async def _stop(process: Process) -> None:
    """Gently first: git then removes its lock files, which on a shared disk would stop the whole team."""
    if sys.platform == "win32":
        await kill_windows_tree(process.pid)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)
            with anyio.move_on_after(_GRACE_SECONDS):
                await process.wait()
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
