"""Files that are already written, as the changes that an audit takes, and hashes of their lines."""

import os
import stat
import struct
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from timonel.actions import disk
from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.model import BINARY, FORGOTTEN, Action, Change, lines_of
from timonel.util.immutable import immutable

# Tools fill these, and a project that forgot to ignore them has not written them.
_GENERATED = frozenset(
    {".git", ".venv", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", "__pycache__", "node_modules"}
)
_HASH_WIDTH = 8
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800


@immutable
class Content:
    text: str | None
    why_not: str = ""  # completes "The file …" when there is no text; empty if nothing is lost by that


TOO_LARGE = Content(None, f"is larger than {MAX_FILE_CHARS:,} bytes")


def decode(data: bytes | None) -> Content:
    if data is None:
        return TOO_LARGE
    text = disk.decode(data)
    return Content(None, "is binary") if text == BINARY else Content(text)


def stored(contents: Mapping[str, bytes | None], name: str) -> Content | None:
    """Decodes one file of a result of `Git.contents`, or returns None if it is not there."""
    return decode(contents[name]) if name in contents else None


def read(path: Path) -> Content | None:
    """None when there is no file. A link is not followed."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):
            return None if stat.S_ISDIR(status.st_mode) else Content(None)
        return decode(path.read_bytes() if status.st_size <= MAX_FILE_CHARS else None)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return Content(None, f"cannot be read ({error.strerror})")


def created_at(path: Path) -> float:
    """Returns when the file was created, as Unix time, or 0 if the file system does not say."""
    if sys.platform != "linux":
        with suppress(OSError, AttributeError):
            return float(os.lstat(path).st_birthtime)
        return 0
    import ctypes  # few turns get here, and it would slow every one-shot hook

    # Python has no call for statx(2), which alone gives that time on Linux.
    answer, statx = ctypes.create_string_buffer(256), getattr(ctypes.CDLL(None), "statx", None)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer):
        return 0
    known, seconds, nanoseconds = struct.unpack_from("I76xqI", answer)
    return float(seconds + nanoseconds / 1e9) if known & _STATX_BTIME else 0


def is_generated(name: str) -> bool:
    return not _GENERATED.isdisjoint(name.split("/"))


def walk(folder: Path) -> Iterator[str]:
    """The files under a folder that git knows nothing of, by their path from it."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _GENERATED)
        above = Path(parent).relative_to(folder)
        yield from ((above / name).as_posix() for name in sorted(names))


def as_action(
    versions: Mapping[Path, tuple[Content | None, Content | None]], only: Collection[Path] = ()
) -> Action:
    """Builds an action from each file's content before and after, within `only` if that is given."""
    deleted = (before.text for before, after in versions.values() if before and before.text and not after)
    gone = {line for text in deleted for line in lines_of(text)}
    changes, skipped = [], []
    for path, (before, after) in versions.items():
        is_same = before == after and (after is None or after.text is not None)
        if is_same or (only and not any(place in only for place in (path, *path.parents))):
            continue
        old, new = (each.text if each else None for each in (before, after))
        carried = None if before else _moved(new, gone)
        changes.append(Change(path, after is None, old, new, carried=carried, is_new=before is None))
        if after and after.why_not:
            skipped.append(f"{path} {after.why_not}, so its content was not audited")
    return Action(tuple(changes), skipped=tuple(skipped))


def _moved(text: str | None, gone: set[str]) -> str | None:
    """Returns the lines of a new file that come from a deleted one."""
    return "".join(f"{line}\n" for line in lines_of(text) if line in gone) if text and gone else None


def hash_line(line: str) -> str:
    return f"{zlib.crc32(line.encode(errors='replace')):0{_HASH_WIDTH}x}"


def hash_lines(text: str) -> str:
    """Records which lines a text has without keeping the text, which may hold secrets."""
    return "".join(map(hash_line, lines_of(text)))


def split_hashes(hashes: str) -> list[str]:
    return [hashes[start : start + _HASH_WIDTH] for start in range(0, len(hashes), _HASH_WIDTH)]


def lines_by_hash(texts: Iterable[str]) -> dict[str, str]:
    return {hash_line(line): line for text in texts for line in lines_of(text)}


def restore_lines(hashes: str, known: Mapping[str, str]) -> str:
    """The hashed text, with a stand-in for each line that is no longer known."""
    each = split_hashes(hashes)
    return "".join(known.get(one, FORGOTTEN + one) + "\n" for one in each)
