"""The only reads of the real disk. None of them can block on a FIFO or a device."""

import codecs
import os
import stat
from itertools import islice
from pathlib import Path

from timonel.actions.limits import MAX_FILE_CHARS, MAX_LISTED
from timonel.actions.model import BINARY, HUGE, UNKNOWN, plain


def read(path: Path) -> str | None:
    """Returns the file's text; UNKNOWN, HUGE or BINARY if it cannot be had; None if there is no file."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return UNKNOWN
        if status.st_size > MAX_FILE_CHARS:
            return HUGE
        # Files in /proc claim to be regular and empty, and reading some of them never returns.
        return decode(path.read_bytes()) if status.st_size else ""
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return UNKNOWN


def children(folder: Path) -> dict[str, bool]:
    """Maps the folder's names to whether each is a real folder. Stops one name past the limit."""
    try:
        with os.scandir(folder) as entries:
            return {each.name: each.is_dir(follow_symlinks=False) for each in islice(entries, MAX_LISTED + 1)}
    except OSError:
        return {}


def ignores_case(folder: Path) -> bool:
    """Whether the folder's file system ignores letter case, as tried on one existing name."""
    try:
        with os.scandir(folder) as entries:
            name = next((each.name for each in islice(entries, 20) if each.name != each.name.swapcase()), "")
        path = folder / name
        return path.name != path.name.swapcase() and path.samefile(path.with_name(path.name.swapcase()))
    except OSError:
        return False


def decode(data: bytes) -> str:
    """Returns the text, or BINARY."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    return BINARY if "\0" in text else plain(text)
