"""The only place where a sync changes the vault. Blocking."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from timonel.team.plan import Delivery
from timonel.team.sides import plain_text
from timonel.team.state import Base, TeamFolder
from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically


class VaultIs(Enum):
    SAME = auto()
    RESTORED = auto()  # the folder of the last sync, as it was at an earlier time
    NEW = auto()


def base_for(vault: Path, folder: TeamFolder, member: str) -> tuple[Base, VaultIs]:
    """Loads the base, with what an interrupted sync wrote. A folder with no stamp gets an empty one."""
    base, stamp = folder.load(Base), stamp_file(vault, member)
    if base.stamp and not vault.is_dir() and not vault.is_relative_to(folder.path.parent):
        raise TimonelError(f"The vault {vault} is not there. Mount it, or make that folder to fill it again.")
    name, _, serial = (text_at(stamp) or "").strip().partition(" ")
    if not name or name != base.stamp:
        base = Base()
        base.stamp = secrets.token_hex(8)
        write_stamp(vault, member, base)
        folder.save(base)
    if base.arriving:
        for intent in base.arriving:
            if text_at(vault / intent.path) == intent.text:
                base.agree(intent.base)
        base.arriving = []
        folder.save(base)
    if not base.commit:
        return base, VaultIs.NEW
    is_behind = (int(serial) if serial.isdecimal() else 0) < base.serial
    return base, VaultIs.RESTORED if is_behind else VaultIs.SAME


def write_stamp(vault: Path, member: str, base: Base) -> None:
    write_atomically(stamp_file(vault, member), f"{base.stamp} {base.serial}")


def is_shared_with(vault: Path, others: Iterable[str]) -> bool:
    """Whether another member syncs this very folder, as one person's two machines may."""
    return any(stamp_file(vault, member).exists() for member in others)


def stamp_file(vault: Path, member: str) -> Path:
    return vault / ".team" / f".{member}"


def text_at(path: Path) -> str | None:
    try:
        return plain_text(path.read_bytes())
    except OSError:
        return None


def apply(vault: Path, arrival: Delivery) -> bool:
    """Writes the files, under the vault's lock. Returns False if one has changed since it was read."""
    for write in arrival.writes:
        path = vault / write.path
        if text_at(path) != write.before or (write.before is None and os.path.lexists(path)):
            return False
    if arrival.kept and not os.path.lexists(vault / arrival.kept.path):
        write_atomically(vault / arrival.kept.path, arrival.kept.text)
    for write in arrival.writes:
        if write.after is None:
            _delete(vault, write.path)
        else:
            write_atomically(vault / write.path, write.after)
    return True


def _delete(vault: Path, path: str) -> None:
    (vault / path).unlink()
    with suppress(OSError):  # a folder that still holds something stays
        for folder in Path(path).parents[:-1]:
            (vault / folder).rmdir()
