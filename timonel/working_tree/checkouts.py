"""Which branch a repository had checked out at a past moment, from its reflog."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from timonel.working_tree.git import Git, GitError

_ENTRY = re.compile(r"> (\d+) [-+]\d{4}\t?(.*)")
_MOVE = re.compile(r"(?:checkout: moving from|Branch: renamed) (\S+) to (\S+)")
_COMMIT = re.compile(r"[0-9a-f]{7,64}|.*[~^@].*|HEAD")


class Checkouts:
    """Times are Unix time. Git forgets old entries, and before its first one nothing is known."""

    def __init__(self, top: Path, env: Mapping[str, str]) -> None:
        self._times: list[float] = []
        self._names: list[str] = []
        with suppress(OSError, GitError):
            self._read(Git(top, top, env))

    def branch_at(self, moment: float) -> str:
        """Empty if it is not known, or if HEAD was on no branch."""
        place = bisect_right(self._times, moment)
        name = self._names[place - 1].removeprefix("refs/heads/") if place else ""
        return "" if _COMMIT.fullmatch(name) else name

    def moved_between(self, start: float, end: float) -> bool:
        return any(int(start) < moment <= end for moment in self._times[1:])

    def _read(self, git: Git) -> None:
        log = (git.own_folder() / "logs" / "HEAD").read_text(encoding="utf-8", errors="replace")
        if entries := _ENTRY.findall(log):
            moves = [(int(time), move) for time, text in entries if (move := _MOVE.fullmatch(text))]
            self._times = [int(entries[0][0]), *(time for time, _ in moves)]
            self._names = [moves[0][1][1] if moves else git.symbolic("HEAD"), *(move[2] for _, move in moves)]
