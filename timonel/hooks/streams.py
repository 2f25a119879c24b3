"""The standard streams of `timonel hook`."""

import sys

MAX_EVENT_BYTES = 64 * 2**20


def read_event(argv: list[str]) -> bytes | None:
    """None if a person ran the command, and no event is coming."""
    wants_help = argv in (["--help"], ["-h"])
    return None if wants_help or sys.stdin.isatty() else sys.stdin.buffer.read(MAX_EVENT_BYTES)


def emit(stdout: str, stderr: str, status: int) -> int:
    """UTF-8 whatever the locale, because that is what hosts read."""
    for stream, line in ((sys.stdout, stdout), (sys.stderr, stderr)):
        if line:
            stream.buffer.write(f"{line}\n".encode(errors="replace"))
            stream.buffer.flush()
    return status
