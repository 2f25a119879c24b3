"""Telling whether a path is, holds or lies in a guarded place."""

import os
import re
from pathlib import Path


class Place:
    """A file or folder, as named and as resolved, in any case: macOS and Windows ignore it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._keys = tuple({_key(os.path.abspath(path)), _key(os.path.realpath(path))})

    def holds(self, path: Path) -> bool:
        return _key(path).startswith(self._keys)

    def is_at(self, path: Path) -> bool:
        return _key(path) in self._keys

    def is_under(self, folder: Path) -> bool:
        return any(key.startswith(_key(folder)) for key in self._keys)

    def first_part(self, path: Path) -> str:
        """The name directly inside this folder that leads to the path."""
        key = _key(path)
        return next((key[len(own) :].partition("/")[0] for own in self._keys if key.startswith(own)), "")


class Pattern:
    """Many places: a relative path in any folder, or a path with a part that is `*`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.is_absolute():
            fixed = Path(*path.parts[: path.parts.index("*")])
            start = "|".join(re.escape(_key(each)) for each in (fixed, os.path.realpath(fixed)))
            path = path.relative_to(fixed)
        else:
            start = ".*/"
        self._expression = f"(?s:{start})" + re.escape(_key(path)).replace(r"\*", "[^/]+")

    def holds(self, path: Path) -> bool:
        return re.match(self._expression, _key(path)) is not None

    def is_at(self, path: Path) -> bool:
        return re.fullmatch(self._expression, _key(path)) is not None

    def is_under(self, folder: Path) -> bool:
        """Not without listing the folder. The files that a call's analysis did list are judged one by one."""
        return False


def place_or_pattern(path: Path) -> Place | Pattern:
    return Place(path) if path.is_absolute() and "*" not in path.parts else Pattern(path)


def _key(path: Path | str) -> str:
    return str(path).replace(os.sep, "/").casefold().rstrip("/") + "/"
