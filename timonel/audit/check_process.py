"""The process that runs one check for `needed_checks`, and leaves its result in a file."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import anyio
from filelock import FileLock, Timeout

from timonel.util.files import write_atomically
from timonel.util.processes import run_command

_LOCK_SECONDS = 0.2  # a waiting hook holds the lock for an instant; a rival run holds it for good


def main(stem: str, command: str, tree: str, seconds: float) -> None:
    lock = FileLock(Path(stem).with_suffix(".lock"), timeout=_LOCK_SECONDS)
    with suppress(Timeout):
        lock.acquire()
    with suppress(OSError):  # the hook may be gone already
        os.write(sys.stdout.fileno(), b"\n")
    if lock.is_locked:
        finished = anyio.run(run_command, command, Path.cwd(), os.environ, seconds)
        result = {"tree": tree, "exit_code": finished.exit_code, "output": finished.output}
        write_atomically(Path(stem).with_suffix(".json"), json.dumps(result), mode=0o600)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
