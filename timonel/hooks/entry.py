"""`timonel hook`: hands the event to a running server of the same home and version, which is already warm.

This runs before anything else is imported, so it uses nothing that a bare Python has to work for, such as
`json`, `pathlib` or `typing`. Only if no server takes the event is the rest of Timonel loaded.
"""

import marshal
import os
import socket
import sys
import time

from timonel.util.version import __version__

MAX_EVENT_BYTES = 64 * 2**20
SOCKETS = os.path.join("cache", "servers")  # in the home
PREFIX = f"{__version__}-"
GO = b"!"  # the hook is still waiting. Without it, a server that was stalled would answer a second time
LENGTH_BYTES = 4
_ACCEPT_SECONDS = 1.0  # about what the work would take here


def main(argv: list[str]) -> int:
    event, has_hung = read_event(argv), False
    try:
        if event and (output := forward(argv, event)):
            return emit(*output)
    except TimeoutError:
        has_hung = True
    from timonel.hooks import command

    return command.answer_here(argv, event, emit, server_has_hung=has_hung)


def read_event(argv: list[str]) -> bytes | None:
    """Returns None if a person ran the command, and no event is coming."""
    wants_help = argv in (["--help"], ["-h"])
    return None if wants_help or sys.stdin.isatty() else sys.stdin.buffer.read(MAX_EVENT_BYTES)


def emit(stdout: str, stderr: str, status: int) -> int:
    """Writes UTF-8 whatever the locale, because that is what hosts read."""
    for stream, line in ((sys.stdout, stdout), (sys.stderr, stderr)):
        if line:
            stream.buffer.write(f"{line}\n".encode(errors="replace"))
            stream.buffer.flush()
    return status


def forward(argv: list[str], event: bytes) -> tuple[str, str, int] | None:
    """Returns stdout, stderr and the exit status. Raises TimeoutError if a server took it, and hung."""
    try:
        here, folder = os.getcwd(), os.path.join(home_of(dict(os.environ)), SOCKETS)
        names = [name for name in os.listdir(folder) if name.startswith(PREFIX)]
    except OSError:
        return None
    request = frame((argv, here, dict(os.environ), event))
    deadline = time.monotonic() + _ACCEPT_SECONDS
    for name in (name for name in sorted(names, reverse=True) if time.monotonic() < deadline):
        with socket.socket(socket.AF_UNIX) as connection:
            if (seconds := _offer(connection, folder, name, here, request)) is None:
                continue
            try:
                connection.settimeout(seconds)
                connection.sendall(GO)
                stdout, stderr, status = marshal.loads(_receive(connection))
            except TimeoutError:
                raise
            except (OSError, EOFError):  # the server's host has just ended
                return None
            return stdout, stderr, status
    return None


def home_of(env: dict[str, str]) -> str:
    """Finds the home as `Places` does, which is slow to import. A wrong answer only loses the shortcut."""
    chosen = {name: os.path.expanduser(value) for name, value in env.items() if value[:2] not in ("", "${")}
    hermes_home = chosen.get("HERMES_HOME") or os.path.expanduser("~/.hermes")
    return chosen.get("TIMONEL_HOME") or os.path.join(hermes_home, "timonel")


def frame(value: tuple[object, ...] | float) -> bytes:
    data = marshal.dumps(value)  # type: ignore[arg-type]
    return len(data).to_bytes(LENGTH_BYTES) + data


def _offer(connection: socket.socket, folder: str, name: str, here: str, request: bytes) -> float | None:
    """Returns how long the server may take, if it accepts."""
    try:
        connection.settimeout(_ACCEPT_SECONDS)
        os.chdir(folder)  # a socket's whole path may be too long for an address
        try:
            connection.connect(name)
        except ConnectionRefusedError:
            os.unlink(name)  # its server was killed
            raise
        finally:
            os.chdir(here)
        connection.sendall(request)
        return float(marshal.loads(_receive(connection)))
    except (OSError, EOFError):
        return None


def _receive(connection: socket.socket) -> bytes:
    with connection.makefile("rb") as stream:
        return stream.read(int.from_bytes(stream.read(LENGTH_BYTES)))
