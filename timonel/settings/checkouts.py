"""Git checkouts, read from their files: starting git would cost more than a whole audit."""

import os
from pathlib import Path

_MAX_POINTER_BYTES = 4096


def git_root(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.exists(f"{folder}/.git")), None)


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
    return common.parent if common.name.startswith(".") else common


def worktree_over(path: Path) -> tuple[Path, Path] | None:
    """The nearest linked worktree that holds the real path, and its main checkout."""
    roots = (folder for folder in (path, *path.parents) if os.path.isfile(f"{folder}/.git"))
    return next(((root, main) for root in roots if (main := main_checkout(root))), None)


def _pointed_at(file: Path, prefix: str = "") -> Path | None:
    try:
        if not os.path.isfile(file):
            return None
        with open(file, "rb") as opened:
            text = os.fsdecode(opened.read(_MAX_POINTER_BYTES)).strip()
        return Path(os.path.realpath(file.parent / text.removeprefix(prefix)))
    except (OSError, ValueError):
        return None
