"""The folders that an install made, which an uninstall removes once they are empty."""

from pathlib import Path

from timonel.hosts.changes import RECEIPTS
from timonel.settings.places import Places
from timonel.util.files import write_atomically
from timonel.util.text import digest


def note_missing(file: Path, places: Places) -> None:
    """Before the file is written, which makes the folders above it."""
    for folder in file.parents:
        if not folder.exists():
            write_atomically(_receipt(folder, places), str(folder))


def remove_empty(file: Path, places: Places) -> list[Path]:
    """Returns those that were removed, of the folders above the file."""
    removed = []
    for folder in file.parents:
        receipt = _receipt(folder, places)
        if receipt.exists() and folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()
            removed.append(folder)
        if not folder.exists():
            receipt.unlink(missing_ok=True)
    return removed


def _receipt(folder: Path, places: Places) -> Path:
    return places.home / RECEIPTS / f"{digest(str(folder))}.folder"
