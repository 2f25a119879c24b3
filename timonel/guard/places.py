"""Telling whether a path is, holds or lies in a guarded place."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_KEPT = 256


class Resolver:
    """Real paths, for one call. The guarded places share most of their folders, so each is looked at once."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self._known:
            folder, last = _folder_and_name(name)
            if not last or os.path.islink(name):
                self._known[name] = os.path.realpath(name)
            else:
                self._known[name] = name if (real := self(folder)) == folder else os.path.join(real, last)
        return self._known[name]

    def place(self, path: Path) -> "Place":
        return _place(path, self(str(path)))

    def place_or_pattern(self, path: Path) -> "Place | Pattern":
        if (fixed := _before_wildcard(path)) is None:
            return self.place(path)
        return _pattern(path, fixed, fixed and self(fixed))


class Place:
    """A file or folder, as named and as resolved, in any case: macOS and Windows ignore it."""

    def __init__(self, path: Path, real: str) -> None:
        self.path = path
        self._keys = _key(os.path.abspath(path)), _key(real)

    def holds(self, path: Path) -> bool:
        return _key(path).startswith(self._keys)

    def is_at(self, path: Path) -> bool:
        return _key(path) in self._keys

    def is_under(self, folder: Path) -> bool:
        return any(key.startswith(_key(folder)) for key in self._keys)

    def as_named(self, path: Path) -> Path:
        """Returns a path that this place holds, spelled from the place's own name."""
        own = max((own for own in self._keys if _key(path).startswith(own)), key=len)
        return self.path.joinpath(*path.parts[own.count("/") :])

    def first_part(self, path: Path) -> str:
        """Returns the name directly inside this folder that leads to the path."""
        key = _key(path)
        return next((key[len(own) :].partition("/")[0] for own in self._keys if key.startswith(own)), "")


class Pattern:
    """Many places: a relative path in any folder, or a path with a part that is `*`."""

    def __init__(self, path: Path, fixed: str, real: str) -> None:
        """`fixed` is the folder that holds the first `*`, and `real` is where that leads."""
        self.path = path
        start = "|".join(re.escape(_key(each)) for each in (fixed, real)) if fixed else ".*/"
        rest = re.escape(_key(path.relative_to(fixed) if fixed else path)).replace(r"\*", "[^/]+")
        self._expression = re.compile(f"(?s:{start}){rest}")

    def holds(self, path: Path) -> bool:
        return self._expression.match(_key(path)) is not None

    def is_at(self, path: Path) -> bool:
        return self._expression.fullmatch(_key(path)) is not None

    def is_under(self, folder: Path) -> bool:
        """That would need a listing. The files that a call's analysis did list are judged one by one."""
        return False


# Every write is held against the same few dozen places. Only where they lead is looked up each time.
_place, _pattern = lru_cache(_KEPT)(Place), lru_cache(_KEPT)(Pattern)


def links_under(top: Path) -> Iterator[Path]:
    """Yields each link that is not hidden, also inside linked folders."""
    folders, seen = [str(top)], {os.path.realpath(top)}
    for folder in folders:  # it grows meanwhile
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if entry.is_symlink():
                    yield Path(entry.path)
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                if is_folder and (real := os.path.realpath(entry)) not in seen:
                    seen.add(real)
                    folders.append(entry.path)


@lru_cache(_KEPT)
def _folder_and_name(path: str) -> tuple[str, str]:
    """The name is empty if the path cannot be resolved from its folder."""
    folder, name = os.path.split(path)
    return folder, name if folder and name not in (os.curdir, os.pardir) else ""


@lru_cache(_KEPT)
def _before_wildcard(path: Path) -> str | None:
    """Returns the folder that holds the first `*`: "" for a relative path, and None for one place."""
    if not path.is_absolute():
        return ""
    return str(Path(*path.parts[: path.parts.index("*")])) if "*" in path.parts else None


def _key(path: Path | str) -> str:
    return str(path).replace(os.sep, "/").casefold().rstrip("/") + "/"
