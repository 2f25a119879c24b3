"""Telling whether a path is, holds or lies in a guarded place."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


class Resolver:
    """Real paths, for one call. The guarded places share most of their folders, so each is looked at once."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self._known:
            folder, last = os.path.split(name)
            is_plain = folder and last not in ("", os.curdir, os.pardir) and not os.path.islink(name)
            if not is_plain:
                self._known[name] = os.path.realpath(name)
            else:
                self._known[name] = name if (real := self(folder)) == folder else os.path.join(real, last)
        return self._known[name]


class Place:
    """A file or folder, as named and as resolved, in any case: macOS and Windows ignore it."""

    def __init__(self, path: Path, resolve: Resolver) -> None:
        self.path = path
        real = resolve(name := str(path))
        self._keys = (_key(real),) if real == name else (_key(os.path.abspath(name)), _key(real))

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

    def __init__(self, path: Path, resolve: Resolver) -> None:
        self.path = path
        fixed, rest = _split(path)
        start = "|".join(re.escape(_key(each)) for each in (fixed, resolve(fixed))) if fixed else ".*/"
        self._expression = f"(?s:{start}){rest}"

    def holds(self, path: Path) -> bool:
        return re.match(self._expression, _key(path)) is not None

    def is_at(self, path: Path) -> bool:
        return re.fullmatch(self._expression, _key(path)) is not None

    def is_under(self, folder: Path) -> bool:
        """That would need a listing. The files that a call's analysis did list are judged one by one."""
        return False


def place_or_pattern(path: Path, resolve: Resolver) -> Place | Pattern:
    return (Place if path.is_absolute() and "*" not in path.parts else Pattern)(path, resolve)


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


@lru_cache(maxsize=256)
def _split(path: Path) -> tuple[str, str]:
    """Returns the folder that holds its first `*`, if it is absolute, and an expression for the rest."""
    fixed = Path(*path.parts[: path.parts.index("*")]) if path.is_absolute() else None
    rest = re.escape(_key(path.relative_to(fixed) if fixed else path)).replace(r"\*", "[^/]+")
    return str(fixed or ""), rest


def _key(path: Path | str) -> str:
    return str(path).replace(os.sep, "/").casefold().rstrip("/") + "/"
