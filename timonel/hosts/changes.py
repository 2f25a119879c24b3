"""Changes to a host's files: all worked out before any is made, backed up, and undone exactly."""

import difflib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from timonel.hosts.documents import read_exactly
from timonel.settings.places import Places
from timonel.util.errors import TimonelError, describe
from timonel.util.files import back_up, write_atomically
from timonel.util.scrub import scrub
from timonel.util.text import digest, printable

RECEIPTS = "installed"  # a folder in Timonel's home

TakeOut = Callable[[str, str | None], str | None]
"""Given a file's text now and before the install, returns it without Timonel."""

Say = Callable[[str], None]
"""Tells the person what was done."""


class FileEdit(NamedTuple):
    path: Path
    before: str | None  # None: there is no file
    after: str | None
    ours: bool = False  # the whole file is Timonel's, so it has no backup and no receipt
    needs_backup: bool = True

    def preview(self) -> str:
        """Returns a diff with no lines of context, which in a host's settings may hold keys."""
        if self.ours:
            return f"Would {'remove' if self.after is None else 'write'} {self.path}"
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        lines = difflib.unified_diff(old, new, str(self.path), str(self.path), n=0, lineterm="")
        return printable(scrub("\n".join(lines)))

    def make(self, say: Say) -> Path | None:
        """Returns the backup, if one was needed."""
        backup = None
        try:
            if self.needs_backup and not self.ours and self.before is not None:
                backup = back_up(self.path)
            if self.after is None:
                self.path.unlink()
            else:
                write_atomically(self.path, self.after, mode=0o600)
        except OSError as error:
            cause = f"Cannot change {self.path} ({describe(error)})."
            raise TimonelError(f"{cause} Mend that, then try again.") from None
        verb = "Removed" if self.after is None else "Wrote"
        say(f"{verb} {self.path}" + (f" (backup: {backup.name})" if backup else ""))
        return backup


class Receipt(NamedTuple):
    """What was in a host's file before Timonel was installed, and whether anyone has changed it since."""

    places: Places
    path: Path

    def needs_backup(self, current: str | None) -> bool:
        """False if an install made the file, or if the first backup still has all that is the user's."""
        entry = self._read()
        if not entry:
            return True
        is_untouched = entry["digest"] == digest(current or "")
        return bool(entry["backup"]) and not (is_untouched and Path(entry["backup"]).exists())

    def record(self, change: FileEdit, backup: Path | None) -> None:
        earlier = self._read()
        untouched = not earlier or earlier["digest"] == digest(change.before or "")
        entry = {
            "backup": earlier.get("backup", str(backup or "")),
            "digest": digest(change.after or "") if untouched else "",
        }
        self.places.make_home()
        write_atomically(self._file, json.dumps(entry))

    def undo(self, take_out: TakeOut, has_install: Callable[[str], bool]) -> FileEdit:
        """Restores the original byte for byte if the file is as we left it, and else uses `take_out`."""
        current, entry = read_exactly(self.path), self._read()
        if current is None:
            return FileEdit(self.path, None, None)
        original = read_exactly(Path(entry["backup"])) if entry.get("backup") else None
        backup_lost = entry.get("backup") and original is None
        if original and has_install(original):  # one made from another home, which has its receipt
            original = take_out(original, None)
        is_untouched = entry.get("digest") == digest(current) and not backup_lost
        after = original if is_untouched else take_out(current, original)
        was_made_by_us = entry.get("backup") == ""
        if was_made_by_us and _is_empty(after):
            after = None
        needs_backup = not (was_made_by_us or after == original or _is_empty(after))
        return FileEdit(self.path, current, after, needs_backup=needs_backup)

    def discard(self, say: Say) -> None:
        """Removes the receipt, and the install's backup too if the file is the same again."""
        backup = self._read().get("backup")
        with suppress(OSError):
            if backup and Path(backup).read_bytes() == self.path.read_bytes():
                Path(backup).unlink()
                say(f"Removed {backup}")
        self._file.unlink(missing_ok=True)

    @property
    def _file(self) -> Path:
        return self.places.home / RECEIPTS / f"{digest(str(self.path))}.json"

    def _read(self) -> dict[str, str]:
        try:
            entry = json.loads(self._file.read_bytes())
            return {"backup": str(entry["backup"]), "digest": str(entry["digest"])}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}


@dataclass
class Plan:
    changes: list[FileEdit] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    spent: list[Receipt] = field(default_factory=list)
    folder: Path | None = None  # Timonel's own, to be deleted whole

    def add(self, change: FileEdit) -> None:
        if change.before != change.after:
            self.changes.append(change)

    def add_own(self, path: Path, text: str | None) -> None:
        """Writes or removes a file that is wholly Timonel's."""
        self.add(FileEdit(path, read_exactly(path), text, ours=True))

    def undo(
        self, receipt: Receipt, take_out: TakeOut, has_install: Callable[[str], bool] = lambda _: False
    ) -> None:
        self.add(receipt.undo(take_out, has_install))
        self.spent.append(receipt)

    def install(self, places: Places, say: Say) -> None:
        """Makes the changes, with a receipt for each file of the user's and each new folder."""
        places.make_home()
        for change in self.changes:
            for folder in (each for each in change.path.parents if not each.exists()):
                write_atomically(_folder_receipt(folder, places), str(folder))
            receipt = Receipt(places, change.path)
            backup = change._replace(needs_backup=receipt.needs_backup(change.before)).make(say)
            if not change.ours:
                receipt.record(change, backup)

    def uninstall(self, places: Places, say: Say) -> None:
        """Makes the changes, and removes the backups, receipts and folders that are then of no use."""
        for change in self.changes:
            change.make(say)
        for receipt in self.spent:
            receipt.discard(say)
        paths = [each.path for each in self.changes] + [each.path for each in self.spent]
        if self.folder:
            shutil.rmtree(self.folder)
            say(f"Removed {self.folder}, with its files")
            paths.append(self.folder)
        for folder in (folder for path in paths for folder in path.parents):
            made = _folder_receipt(folder, places)
            if made.exists() and folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
                folder.rmdir()
                say(f"Removed {folder}")
            if not folder.exists():
                made.unlink(missing_ok=True)


def _folder_receipt(folder: Path, places: Places) -> Path:
    return places.home / RECEIPTS / f"{digest(str(folder))}.folder"


def _is_empty(settings: str | None) -> bool:
    return "".join((settings or "").split()) in ("", "{}")
