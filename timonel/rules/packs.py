"""Starter standards: ordinary notes that ship with Timonel, and count once they are copied into the vault."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from timonel.util.errors import TimonelError
from timonel.util.files import write_atomically
from timonel.util.immutable import immutable
from timonel.util.text import digest, one_line
from timonel.util.translatable import gettext
from timonel.vault.pack_notes import SHIPPED

_SUMMARIES = {
    "secrets": "Keys, tokens and passwords written into files, or read out of them",
    "security": "Injection, unsafe loading and disabled TLS checks, in Python and JavaScript",
    "destructive-commands": "Commands that lose work, history or data for good",
    "test-tampering": "Making checks pass by silencing them",
    "workflow": "Pushes, merges and releases without a yes, and commits on the default branch",
}
# Digests of what was copied, so that a note from an earlier release is not taken for an edited one.
_RECEIPT = ".shipped"
# A receipt does not travel with a team's or a copied vault.
_RELEASES = (SHIPPED / "release-1.0.txt", SHIPPED / "release-1.1.txt")


@immutable
class Pack:
    name: str
    summary: str
    notes: tuple[Path, ...]


@immutable
class PackUpdate:
    changed: list[Path] = field(default_factory=list)  # written, or deleted
    kept: list[Path] = field(default_factory=list)  # the user's own, or edited by the user
    updated: list[Path] = field(default_factory=list)  # of `changed`: an earlier release's, replaced
    withdrawn: list[Path] = field(default_factory=list)  # of `changed`: no longer shipped, and deleted


def available() -> list[Pack]:
    return [
        Pack(name, text, tuple(sorted((SHIPPED / name).glob("*.md")))) for name, text in _SUMMARIES.items()
    ]


def installed(vault: Path) -> set[str]:
    return {name for name in _SUMMARIES if any(_notes_in(_folder(name, vault)))}


def outdated(vault: Path) -> list[str]:
    """The packs in the vault that `add` would bring up to date."""
    return [pack.name for pack in available() if _is_outdated(pack, _folder(pack.name, vault))]


def is_unedited(text: str) -> bool:
    """Whether it is a pack's note as this release or an earlier one shipped it."""
    return any(digest(text.strip()) in _ever_shipped(pack) for pack in available())


def upgrade_advice(names: Sequence[str]) -> str:
    return gettext("This release has newer rules. Run `timonel packs add {names}`.", names=" ".join(names))


def add(name: str, vault: Path) -> PackUpdate:
    """Copy the pack's notes, bring unedited ones up to date, and delete those that it no longer has."""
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
            update.updated.extend([target] if present else [])
    for note in sorted(_notes_in(folder)):
        if note.name not in {source.name for source in pack.notes} and _digest(note) in shipped:
            note.unlink()
            update.changed.append(note)
            update.withdrawn.append(note)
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


def _is_outdated(pack: Pack, folder: Path) -> bool:
    """A note that the user deleted is not missed, unless it is new to them."""
    present = {note.name: _digest(note) for note in _notes_in(folder)}
    if not present or not (unedited := _shipped(pack, folder).intersection(present.values())):
        return False
    current = {source.name: _digest(source) for source in pack.notes}
    known = {*present, *_released(pack, _RELEASES[0])}
    new = {each for name, each in current.items() if name not in known} - _receipt(folder)
    return bool(new or unedited.difference(current.values()))


def _shipped(pack: Pack, folder: Path) -> set[str]:
    return _ever_shipped(pack) | _receipt(folder)


def _ever_shipped(pack: Pack) -> set[str]:
    earlier = (each for release in _RELEASES for each in _released(pack, release).values())
    return {*earlier, *map(_digest, pack.notes)}


def _receipt(folder: Path) -> set[str]:
    path = folder / _RECEIPT
    return set(path.read_text(encoding="utf-8", errors="replace").split() if path.is_file() else ())


def _released(pack: Pack, release: Path) -> dict[str, str]:
    """Returns the digest of each note that the release shipped, by its file's name."""
    rows = (line.partition(f" {pack.name}/") for line in release.read_text(encoding="utf-8").splitlines())
    return {name: each for each, _, name in rows if name}


def _digest(path: Path) -> str:
    """Blind to a BOM and to line ends, which git and editors change by themselves."""
    return digest(path.read_text(encoding="utf-8-sig", errors="replace").strip())
