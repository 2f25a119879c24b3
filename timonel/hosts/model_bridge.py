"""Carries questions to a running host's own model. The host's plugin starts this as its child.

Timonel writes one line of JSON to the socket, and reads one back. The plugin gets that line on our stdout
with an `id`, and answers on our stdin with the `id` and either `text` or `error`. Nothing is stored. It
lives as long as its host does, so it imports only the standard library.
"""

import itertools
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory


def socket_path(home: Path, host: str, process_id: str) -> Path:
    return home / "cache" / "bridges" / f"{host}-{process_id}"


@contextmanager
def address_of(path: Path) -> Iterator[str]:
    """Yields a short way to a socket, whose own path may be too long for an address."""
    with TemporaryDirectory() as folder:
        Path(folder, "to").symlink_to(path.parent)
        yield os.path.join(folder, "to", path.name)


def main(home: str, host: str) -> None:
    """Runs until the host closes our stdin."""
    path = socket_path(Path(home), host, str(os.getppid()))
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in (path, *filter(_has_lost_its_host, path.parent.iterdir())):
        old.unlink(missing_ok=True)
    waiting: dict[int, socket.socket] = {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with socket.socket(socket.AF_UNIX) as listener:
        with address_of(path) as address:
            listener.bind(address)
        listener.listen()
        threading.Thread(target=_take_questions, args=(listener, waiting), daemon=True).start()
        try:
            for line in sys.stdin.buffer:
                with suppress(OSError), waiting.pop(json.loads(line)["id"]) as connection:
                    connection.sendall(line)
        finally:
            path.unlink(missing_ok=True)


def _has_lost_its_host(path: Path) -> bool:
    """A bridge that is killed leaves its socket behind."""
    try:
        os.kill(int(path.name.rpartition("-")[2]), 0)
    except (OSError, ValueError) as error:
        return isinstance(error, ProcessLookupError)
    return False


def _take_questions(listener: socket.socket, waiting: dict[int, socket.socket]) -> None:
    for number in itertools.count():
        connection, _ = listener.accept()
        with suppress(OSError, ValueError), connection.makefile("rb") as stream:
            question = json.loads(stream.readline())
            waiting[number] = connection
            os.write(sys.stdout.fileno(), json.dumps(question | {"id": number}).encode() + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
