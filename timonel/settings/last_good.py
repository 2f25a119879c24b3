"""Copies of what last worked. They are files in the home, so that they need no database and are guarded."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from timonel.settings.layer import read_settings_text
from timonel.util.errors import SettingsError, describe
from timonel.util.files import write_atomically
from timonel.util.immutable import immutable
from timonel.util.text import digest
from timonel.util.translatable import gettext

T = TypeVar("T")
SEEN_FOLDER = ".timonel-seen"
RULES = "rules.json"  # a vault's standards, by the paths of their notes


class Copy:
    """One file in `last-good/`. A copy that cannot be written must not stop what works now."""

    def __init__(self, home: Path, name: str) -> None:
        self.path = home / "last-good" / name
        self._home = home
        self._unwritten: bytes | None = None

    @classmethod
    def about(cls, home: Path, place: Path, name: str) -> "Copy":
        """Returns a copy that belongs to one vault, since a home may be used with several."""
        return cls(home, f"{digest(str(place))[:16]}-{name}")

    def read(self) -> bytes:
        if self._unwritten is not None:
            return self._unwritten
        try:
            return self.path.read_bytes()
        except OSError:
            return b""

    def keep(self, content: bytes) -> None:
        try:
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self.path, content, mode=0o600)
            self._unwritten = None
        except OSError:
            self._unwritten = content

    def forget(self) -> None:
        self._unwritten = None
        with suppress(OSError):
            self.path.unlink()


class VaultMarkers:
    """Empty files in a vault, one for each time that a copy was taken from it.

    A person who deletes a note leaves its marker behind. An empty mount point, another folder of the same
    name and an older backup all lack the marker, so a file that is missing there was not deleted.
    """

    def __init__(self, vault: Path) -> None:
        self.folder = vault / SEEN_FOLDER

    def has(self, marker: str) -> bool:
        return os.path.exists(self.folder / marker)

    def place(self, marker: str) -> bool:
        """False if the vault cannot be written."""
        try:
            self.folder.mkdir(exist_ok=True)
            if not self.has(".gitignore"):
                write_atomically(self.folder / ".gitignore", "# Timonel knows its vault by these files.\n*\n")
            (self.folder / marker).touch()
        except OSError:
            return False
        return True

    def remove(self, marker: str) -> None:
        with suppress(OSError):
            (self.folder / marker).unlink()


@immutable
class Unreadable:
    cause: str


class KeptFile:
    """A small file whose last good version stands in for it while it holds a mistake."""

    def __init__(self, path: Path, copy: Copy) -> None:
        self.path, self.copy = path, copy

    def text(self) -> str | Unreadable:
        """Callers compare the text, since a file's times can miss a quick edit."""
        if not os.path.lexists(self.path):
            return ""
        try:
            text = read_settings_text(self.path)
        except SettingsError as error:
            return Unreadable(str(error))
        if not text and not os.path.exists(self.path):
            return Unreadable(gettext("{path} is a link to a file that is not there.", path=self.path))
        return text

    def parsed(
        self, text: str | Unreadable, parse: Callable[[str], T], check: Callable[[str], None] | None = None
    ) -> tuple[T, str]:
        """Returns the value, and the mistake if the copy stands in for the file.

        Raises SettingsError if there is no good version.
        `check` is for what is too slow to repeat in every process: it sees only a text that is new.
        """
        good = self.copy.read().decode(errors="replace")
        try:
            if isinstance(text, Unreadable):
                raise SettingsError(text.cause)
            value = parse(text)
            if text.strip() and text != good:  # an editor empties a file for a moment as it saves
                if check:
                    check(text)
                self.copy.keep(text.encode())
            return value, ""
        except SettingsError as error:
            with suppress(SettingsError):
                if good:
                    return parse(good), gettext(
                        "{cause} Meanwhile its last good version holds.", cause=describe(error)
                    )
            raise
