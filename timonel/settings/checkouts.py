"""Git checkouts, read from their files: starting git would cost more than a whole audit."""

import os
from functools import cached_property
from pathlib import Path

from timonel.settings.one_reading import read_once
from timonel.util.files import upwards
from timonel.util.immutable import immutable

_MAX_POINTER_BYTES = 4096


@immutable
class Location:
    """A path and the checkouts that hold it."""

    path: Path
    upwards: tuple[str, ...]  # itself, and the folders above it
    roots: tuple[str, ...]  # those of them that are the top of a checkout

    @cached_property
    def top(self) -> Path | None:
        return Path(self.roots[0]) if self.roots else None

    @property
    def in_repository(self) -> tuple[str, ...]:
        return self.upwards[: self.upwards.index(self.roots[0]) + 1] if self.roots else self.upwards

    @cached_property
    def worktree(self) -> tuple[Path, Path] | None:
        """The nearest linked worktree, and its main checkout."""
        linked = (Path(root) for root in self.roots if os.path.isfile(f"{root}/.git"))
        return next(((root, main) for root in linked if (main := main_checkout(root))), None)

    @property
    def main(self) -> Path | None:
        """The main checkout, if the nearest repository is a linked worktree."""
        return self.worktree[1] if self.worktree and self.worktree[0] == self.top else None

    @cached_property
    def checkout(self) -> Path | None:
        """The folder by which the nearest repository is known: for any worktree, its main checkout.

        Unlike `main`, this believes a worktree that was moved by hand, so no trust may rest on it.
        """
        own = self.roots and _pointed_at(f"{self.roots[0]}/.git", "gitdir: ")
        return _checkout_of(own.parent.parent) if own and own.parent.name == "worktrees" else self.top


def locate(path: Path) -> Location:
    """Locates the real path. A loop of links is no error."""
    return read_once(path, lambda: _locate(path))


def _locate(path: Path) -> Location:
    folders = upwards(os.path.realpath(path))
    # Most of these are missing, and `os.path.exists` pays for an exception each time.
    roots = tuple(each for each in folders if os.access(f"{each}/.git", os.F_OK))
    return Location(Path(folders[0]), folders, roots)


def git_root(path: Path) -> Path | None:
    return next((Path(each) for each in upwards(str(path)) if os.path.exists(f"{each}/.git")), None)


def main_checkout(root: Path) -> Path | None:
    """For a linked worktree, the checkout that it was made from, or the repository itself if that is bare.

    The repository must point back, or any folder could claim its trust with a `.git` file.
    """
    own = _pointed_at(root / ".git", "gitdir: ")
    if not own or _pointed_at(own / "gitdir") != root / ".git":
        return None
    common = _pointed_at(own / "commondir")
    if not common or common != own.parent.parent:
        return None
    return _checkout_of(common)


def git_folder(checkout: Path | str) -> str:
    """Returns where git keeps a checkout's data. A submodule's is elsewhere, and a bare one is its own."""
    usual = f"{checkout}/.git"
    return usual if os.path.isdir(usual) else str(_pointed_at(usual, "gitdir: ") or checkout)


def _checkout_of(common: Path) -> Path:
    return common.parent if common.name.startswith(".") else common


def _pointed_at(file: Path | str, prefix: str = "") -> Path | None:
    try:
        if not os.path.isfile(file):
            return None
        with open(file, "rb") as opened:
            text = os.fsdecode(opened.read(_MAX_POINTER_BYTES)).strip()
        return Path(os.path.realpath(Path(file).parent / text.removeprefix(prefix)))
    except (OSError, ValueError):
        return None
