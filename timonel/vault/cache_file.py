"""A cache file that is whole or absent.

It is replaced in one step and carries a checksum, so processes share it with no lock, and no kill, full
disk or damage can make a reader believe something wrong.
"""

import time
import zlib
from contextlib import suppress
from pathlib import Path

from timonel.util.files import write_atomically

_ABANDONED_AFTER_SECONDS = 600


def load_parts(path: Path) -> tuple[bytes, memoryview] | None:
    """One line of text, and the bytes that follow it. None when the file is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    whole = memoryview(content)
    line_end = content.find(b"\n", 4)
    if line_end < 0 or zlib.crc32(whole[4:]).to_bytes(4) != content[:4]:
        return None
    return content[4:line_end], whole[line_end + 1 :]


def save_parts(path: Path, line: bytes, rest: bytes) -> None:
    """A cache that cannot be written only costs time, so a failure is no error."""
    checksum = zlib.crc32(rest, zlib.crc32(b"\n", zlib.crc32(line)))
    with suppress(OSError):
        for folder in (path.parent.parent, path.parent):  # the first is often Timonel's home
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for draft in path.parent.glob(".timonel-*.tmp"):  # left by a process that was killed
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                draft.unlink()
        write_atomically(path, b"".join((checksum.to_bytes(4), line, b"\n", rest)), mode=0o600)
