"""Small facts that one hook process leaves for a later one. Each is a file in the cache, and expires."""

import os
import time
from contextlib import suppress

from timonel.settings.places import Places
from timonel.util.files import write_atomically
from timonel.util.text import digest

HOUR = 3600
DAY = 24 * HOUR


class Memos:
    """Nothing here raises: a full disk is the core's to report."""

    def __init__(self, places: Places, kind: str) -> None:
        self._places, self._folder = places, places.cache / kind

    def put(self, key: str, value: str, seconds: float) -> None:
        with suppress(OSError):
            self._places.make_home()
            self.values()  # which removes those that have expired
            path = self._folder / digest(key)
            write_atomically(path, f"{time.time() + seconds:.0f} {value}".encode(errors="replace"))

    def is_unused(self) -> bool:
        return not os.access(self._folder, os.F_OK)

    def get(self, key: str) -> str | None:
        return self._read(digest(key))

    def take(self, key: str) -> str | None:
        if (value := self.get(key)) is not None:
            with suppress(OSError):
                (self._folder / digest(key)).unlink()
        return value

    def values(self) -> list[str]:
        try:
            names = [name for name in os.listdir(self._folder) if not name.startswith(".")]
        except OSError:
            return []
        return [value for name in names if (value := self._read(name)) is not None]

    def _read(self, name: str) -> str | None:
        with suppress(OSError):
            with open(path := f"{self._folder}/{name}", "rb") as file:
                expiry, _, value = file.read().decode(errors="replace").partition(" ")
            if expiry.isdecimal() and int(expiry) > time.time():
                return value
            os.unlink(path)
        return None
