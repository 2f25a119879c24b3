"""Starter standards: ordinary notes that ship with Timonel, and count once they are copied into the vault."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically
from timonel.util.text import digest, one_line

_SHIPPED = Path(__file__).parents[1] / "packs"
_SUMMARIES = {
    "secrets": "Keys, tokens and passwords written into files",
    "security": "Injection, unsafe loading and disabled TLS checks, in Python and JavaScript",
    "destructive-commands": "Commands that lose work, history or data for good",
    "test-tampering": "Making checks pass by silencing them",
}
# Digests of what was copied, so that a note from an earlier release is not taken for an edited one.
_RECEIPT = ".shipped"


@dataclass(frozen=True)
class Pack:
    name: str
    summary: str
    notes: tuple[Path, ...]


@dataclass(frozen=True)
class PackUpdate:
    changed: list[Path] = field(default_factory=list)  # written, or deleted
    kept: list[Path] = field(default_factory=list)  # the user's own, or edited by the user


def available() -> list[Pack]:
    return [
        Pack(name, text, tuple(sorted((_SHIPPED / name).glob("*.md")))) for name, text in _SUMMARIES.items()
    ]


def installed(vault: Path) -> set[str]:
    return {name for name in _SUMMARIES if any(_notes_in(_folder(name, vault)))}


def add(name: str, vault: Path) -> PackUpdate:
    """Copy the pack's notes, and bring unedited ones up to date."""
    pack = _named(name)
    folder = _folder(pack.name, vault)
    shipped, update = _shipped(pack, folder), PackUpdate()
    for source in pack.notes:
        target = folder / source.name
        present = _digest(target) if target.exists() else None
        if present and present not in shipped:
            update.kept.append(target)
        elif present != _digest(source):
            write_atomically(target, source.read_bytes())
            update.changed.append(target)
    if update.changed:
        write_atomically(folder / _RECEIPT, "".join(f"{each}\n" for each in sorted(shipped)))
    return update


def remove(name: str, vault: Path) -> PackUpdate:
    pack = _named(name)
    folder = _folder(pack.name, vault)
    shipped, update = _shipped(pack, folder), PackUpdate()
    for note in sorted(_notes_in(folder)):
        if _digest(note) in shipped:
            note.unlink()
            update.changed.append(note)
        else:
            update.kept.append(note)
    (folder / _RECEIPT).unlink(missing_ok=True)
    with suppress(OSError):  # a folder that still holds something stays
        folder.rmdir()
        folder.parent.rmdir()
    return update


def _named(name: str) -> Pack:
    for pack in available():
        if pack.name == name.strip().lower().replace("_", "-"):
            return pack
    raise TimonelError(
        f"There is no pack named `{one_line(name, 40)}`. Choose from: {', '.join(_SUMMARIES)}."
    )


def _folder(name: str, vault: Path) -> Path:
    return vault / "packs" / name


def _notes_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob("*.md") if path.is_file())


def _shipped(pack: Pack, folder: Path) -> set[str]:
    receipt = folder / _RECEIPT
    earlier = receipt.read_text(encoding="utf-8", errors="replace").split() if receipt.is_file() else []
    return {*earlier, *map(_digest, pack.notes)}


def _digest(path: Path) -> str:
    """Blind to a BOM and to line ends, which git and editors change by themselves."""
    return digest(path.read_text(encoding="utf-8-sig", errors="replace").strip())
