"""Reads the vault's side of a sync. Blocking."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from timonel.team.paths import SETTINGS, folders_of, is_safe, key_of
from timonel.team.sides import File, Side, outgoing
from timonel.util.files import name_behind_placeholder
from timonel.vault.note_files import read_start
from timonel.vault.snapshot import Snapshot

_LINKED = "it is reached through a symbolic link. Move it into the vault."
_EVICTED = "your cloud folder keeps only a placeholder for it. Set the vault to stay on this machine."


def relative(path: Path, vault: Path) -> str:
    return str(path)[len(str(vault)) + 1 :].replace(os.sep, "/")


def read_vault(vault: Path, snapshot: Snapshot, agreed: Mapping[str, str], teams: Iterable[str] = ()) -> Side:
    """The notes that could be shared, and whatever stands where the team has a file. No other page is read.

    The snapshot only says where to look: what may leave is decided from the very bytes that would.
    """
    found = [note.path for note in snapshot.notes.values() if not note.is_personal]
    found += [problem.path for problem in snapshot.problems if problem.path.is_relative_to(vault)]
    wanted = {key: key for key in (SETTINGS, *agreed, *teams)}
    wanted |= {key_of(name): name for path in found if (name := relative(path, vault))[-3:].lower() == ".md"}
    listing = _Listing(vault)
    files = {key: listing.read(key, name, agreed.get(key)) for key, name in wanted.items()}
    return {key: file for key, file in files.items() if file}


class _Listing:
    def __init__(self, vault: Path) -> None:
        self._vault = str(vault)
        self._paths: dict[str, str] = {}
        self._closed: dict[str, str] = {}  # why a file, or all of a folder, is not read
        self._evicted: set[str] = set()
        folders = [""] if vault.exists() else []
        for folder in folders:
            try:
                folders += self._enter(folder)
            except OSError as error:
                if not folder:
                    raise
                self._closed[key_of(folder[:-1])] = f"its folder cannot be read: {error.strerror}."

    def read(self, key: str, name: str, agreed: str | None) -> File | None:
        for place in (*folders_of(key), key) if self._closed else ():
            if place in self._closed:
                return File(self._paths.get(key, name), held=self._closed[place])
        if not (path := self._paths.get(key)):
            is_evicted = not self._evicted.isdisjoint((*folders_of(key), key))
            return File(name, held=_EVICTED) if is_evicted else None
        if agreed is None and not is_safe(path):
            return File(path, held="its name cannot be used on every machine. Rename it.")
        try:
            return outgoing(path, read_start(f"{self._vault}/{path}"), agreed)
        except OSError as error:  # even if it has just gone: an editor may be replacing it
            return File(path, held=f"it cannot be read: {error.strerror}.")

    def _enter(self, folder: str) -> list[str]:
        inner = []
        with os.scandir(f"{self._vault}/{folder}") as entries:
            for entry in entries:
                key = key_of(path := folder + entry.name)
                if evicted := name_behind_placeholder(entry.name):
                    self._evicted.add(key_of(folder + evicted))
                if key == "boards" or (entry.name.startswith(".") and key != ".team"):
                    continue
                if entry.is_symlink():
                    self._closed[key] = _LINKED
                elif entry.is_dir():
                    inner.append(f"{path}/")
                elif not entry.is_file():
                    self._closed[key] = "it is not an ordinary file."
                elif self._paths.setdefault(key, path) != path:
                    self._closed[key] = "another file's name differs only in letter case. Rename one."
        return inner
