"""Files that are already written, as the changes that an audit takes."""

import codecs
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.model import Action, Change, lines_of, plain

# Tools fill these, and a project that forgot to ignore them has not written them.
_GENERATED = frozenset(
    {".git", ".venv", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", "__pycache__", "node_modules"}
)


@dataclass(frozen=True)
class Content:
    text: str | None
    why_not: str = ""  # completes "The file …" when there is no text; empty if nothing is lost by that


def decode(data: bytes | None) -> Content:
    if data is None:
        return Content(None, f"is larger than {MAX_FILE_CHARS:,} bytes")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    return Content(None, "is binary") if "\0" in text else Content(plain(text))


def stored(contents: Mapping[str, bytes | None], name: str) -> Content | None:
    """From what `Git.contents` gave."""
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
    """From each file's content before and after. `only` narrows it to some files or folders."""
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
    """A new file's lines are not new if they come from a file that was deleted beside it."""
    return "".join(f"{line}\n" for line in lines_of(text) if line in gone) if text and gone else None
