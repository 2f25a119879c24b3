"""Reading and replacing users' files without ever leaving half of one."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from timonel.util.errors import TimonelError

Signature = tuple[int, int, int, int]

MARKDOWN_SUFFIXES = (".md", ".markdown")
# As Syncthing, ownCloud, Dropbox, Nextcloud, Obsidian and Seafile name the version that lost a conflict.
_CONFLICT_COPY = (
    r"(?i)(?:\.sync-|_)conflict-\d{8}-\d{6}"
    r"|\([^()/]{0,100}(?:conflicted copy|c[oó]pia (?:en conflicto|em conflito)|case conflict|sfconflict)"
)
# What iCloud, Nextcloud, ownCloud, Resilio and odrive leave in place of a file or a folder.
_PLACEHOLDER = re.compile(r"\.(?P<hidden>.+)\.icloud|(?P<shown>.+)\.(?:nextcloud|owncloud|rsls|cloudf?)")


def signature(path: Path | str) -> Signature | None:
    """Changes whenever the file does; None when there is no file."""
    try:
        return signature_of(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def signature_of(status: os.stat_result) -> Signature:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def is_markdown(name: str) -> bool:
    return name.lower().endswith(MARKDOWN_SUFFIXES)


def without_markdown_suffix(name: str) -> str:
    return name.rpartition(".")[0] if is_markdown(name) else name


def is_conflict_copy(name: str) -> bool:
    """Whether a file-syncing service made this file beside the real one."""
    return "confli" in name.lower() and re.search(_CONFLICT_COPY, name.rpartition("/")[2]) is not None


def name_behind_placeholder(name: str) -> str:
    """Returns the name that a cloud service's placeholder stands for, or "" for any other file."""
    found = _PLACEHOLDER.fullmatch(name)
    return found["hidden"] or found["shown"] if found else ""


@lru_cache(maxsize=1024)
def upwards(name: str) -> tuple[str, ...]:
    """The path and the folders above it, as text, which is much quicker to build on."""
    return (name, *map(str, Path(name).parents))


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8 text, without its BOM and with `\\n` line ends."""
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > max_bytes:
            raise TimonelError(f"{path} is larger than {max_bytes:,} bytes. Shorten or split it.")
        content = file.readall()
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise TimonelError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def drafted(target: Path, mode: int = 0o666) -> Iterator[Path]:
    """An empty file to fill, which takes the target's name only once it is whole and on the disk."""
    draft = target.with_name(f".timonel-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield draft
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, *, mode: int = 0o666) -> None:
    """Replace the file in one step. An existing file keeps its mode, and a symlink stays a symlink."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with drafted(target, mode) as draft, draft.open("wb") as file:
        if target.exists():
            shutil.copymode(target, draft)
        file.write(content.encode() if isinstance(content, str) else content)


def backup_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.timonel-{datetime.now():%Y%m%d-%H%M%S-%f}.bak")


def keep_copy(path: Path, folder: Path) -> None:
    """Copies a file that is about to be removed into that folder, under a backup's name."""
    folder.mkdir(exist_ok=True)
    shutil.copy2(path, backup_path(folder / path.name))


def back_up(path: Path) -> Path:
    """Copy the file beside itself, and return the copy."""
    copy = backup_path(path)
    with drafted(copy, 0o600) as draft:
        shutil.copy2(path, draft)
    return copy
