"""Scripts on disk that a call runs. Only new work is read: a project's own have branches that never run."""

import os
import stat
import subprocess
import time
from enum import Enum, auto
from pathlib import Path

from timonel.actions import disk
from timonel.actions.model import is_known, plain
from timonel.settings.checkouts import git_root

FRESH_SECONDS = 24 * 3600
MAX_BYTES = 50_000  # a longer one was downloaded or generated
_GIT_SECONDS = 2
_DEPENDENCIES = {"node_modules", "site-packages", "vendor", ".venv", "venv", ".tox", ".nox"}
_SYSTEM = ("/usr", "/opt", "/bin", "/sbin", "/etc", "/nix")


class Version(Enum):
    NONE = auto()
    PRESENT = auto()
    COMMITTED = auto()


class FreshScripts:
    """Finds the scripts that were written in the last day and are not committed as they stand."""

    def __init__(self, folder: Path, user_home: Path) -> None:
        self.version = Version.PRESENT  # the one that `text` returns
        self._folder, self._user_home = folder, user_home
        self._found: dict[Path, dict[Version, str]] = {}

    @property
    def are_edited(self) -> bool:
        """Whether a script that was found has an earlier, committed version."""
        return any(versions.get(Version.COMMITTED) for versions in self._found.values())

    def text(self, path: Path) -> str | None:
        if path not in self._found:
            self._found[path] = self._versions(path)
        return self._found[path].get(self.version)

    def _versions(self, path: Path) -> dict[Version, str]:
        if holds_secrets(path) or not _is_recent(path) or self._is_installed(path):
            return {}
        text = disk.read(path)
        if not text or not is_known(text) or text == (committed := _committed(path)):
            return {}
        return {Version.PRESENT: text, Version.COMMITTED: committed}

    def _is_installed(self, path: Path) -> bool:
        top = git_root(self._folder) or self._folder
        if path.is_relative_to(top) and not self._user_home.is_relative_to(top):
            is_in_environment = (path.parent.parent / "pyvenv.cfg").exists()
            return is_in_environment or not _DEPENDENCIES.isdisjoint(path.relative_to(top).parts)
        if path.is_relative_to(self._user_home) and path.relative_to(self._user_home).parts[0][0] == ".":
            return True
        return not _DEPENDENCIES.isdisjoint(path.parts) or any(map(path.is_relative_to, _SYSTEM))


def holds_secrets(path: Path) -> bool:
    """Such a file's text is not run as a script, because a command's words are logged."""
    return path.name.startswith(".env") or path.suffix == ".env"


def _is_recent(path: Path) -> bool:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return False
    is_script = stat.S_ISREG(status.st_mode) and status.st_size <= MAX_BYTES
    return is_script and time.time() - status.st_mtime < FRESH_SECONDS


def _committed(path: Path) -> str:
    """Returns the file as it is at HEAD, or "" if it is not there."""
    if not git_root(path.parent):
        return ""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-c", "protocol.allow=never", "cat-file", "blob", f"HEAD:./{path.name}"]
    try:
        done = subprocess.run(command, cwd=path.parent, env=env, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return ""
    return plain(done.stdout.decode(errors="replace"))
