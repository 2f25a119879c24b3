"""The disk as it would be while a call runs: the real one, under the call's own writes so far."""

import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from timonel.actions import disk
from timonel.actions.limits import (
    MAX_CHANGES,
    MAX_FILE_CHARS,
    MAX_FOLDER_CHARS,
    MAX_LISTED,
    MAX_STEPS,
    MAX_WORK_CHARS,
    PastLimit,
)
from timonel.actions.model import Action, Change, Command
from timonel.actions.unknown import HUGE, UNKNOWN, is_known, shown

_LONGEST_PATH = 4096


@dataclass(frozen=True)
class _Entry:
    named: Path
    before: str | None
    content: str | None  # None: deleted
    carried: str | None = None
    is_folder: bool = False


def locate(name: str, folder: Path) -> Path:
    """Keeps `..`, whose meaning depends on the symlinks before it."""
    return folder / shown(name).replace("\0", "")[:_LONGEST_PATH]


def tidy(path: Path) -> Path:
    return Path(os.path.normpath(path))


class Workspace:
    def __init__(self, user_home: Path, *, remote: bool) -> None:
        self.user_home = user_home
        self.remote = remote
        self.commands: list[Command] = []
        self._entries: dict[Path, _Entry] = {}
        self._alternatives: list[tuple[Path, _Entry]] = []
        self._made: dict[Path, dict[str, bool]] = {}  # as `disk.children`, for what the call creates
        self._links: dict[Path, Path] = {}
        self._skipped: list[str] = []
        self._steps = self._work = 0

    def skip(self, reason: str) -> None:
        self._skipped.append(reason)

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise PastLimit(f"it holds more than {MAX_STEPS:,} commands or edits")

    def spend(self, characters: int) -> None:
        self._work += characters
        if self._work > MAX_WORK_CHARS:
            raise PastLimit(f"it handles more than {MAX_WORK_CHARS:,} characters")

    def resolve(self, path: Path) -> Path:
        self.spend(1000 + len(str(path)))
        real = self._real(path)
        for link in (real, *real.parents) if self._links else ():
            if link in self._links:
                return self._real(self._links[link] / real.relative_to(link))
        return real

    def is_folder(self, path: Path) -> bool:
        real = self.resolve(path)
        return real in self._made or (not self.remote and not self._is_gone(real) and os.path.isdir(real))

    def children(self, folder: Path) -> dict[str, bool]:
        real = self.resolve(folder)
        found = ({} if self.remote else disk.children(real)) | self._made.get(real, {})
        self.spend(500 * len(found))
        gone = {name for name in found if self._is_gone(real / name)} if self._entries else ()
        return {name: found[name] for name in sorted(found) if name not in gone}

    def walk(self, folder: Path) -> tuple[dict[Path, bool], bool]:
        """What is under the folder, nearest first and relative to it, and whether that is all."""
        found: dict[Path, bool] = {}
        waiting = deque([Path()])
        while waiting:
            parent = waiting.popleft()
            for name, is_folder in self.children(folder / parent).items():
                if len(found) == MAX_LISTED:
                    return found, False
                found[parent / name] = is_folder
                if is_folder:
                    waiting.append(parent / name)
        return found, True

    def read(self, path: Path) -> str | None:
        real = self.resolve(path)
        content = self._entries[real].content if real in self._entries else self._from_disk(real)
        self.spend(len(content or ""))
        return content

    def written(self, path: Path) -> str | None:
        """The content, if this call wrote it."""
        entry = self._entries.get(self.resolve(path))
        return entry.content if entry else None

    def write(self, path: Path, content: str, *, carried: str | None = None) -> None:
        self._put(self.resolve(path), path, content, carried)

    def append(self, path: Path, text: str) -> None:
        self.write(path, (self.read(path) or "") + text)

    def keep_alternative(self, path: Path) -> None:
        """The next write is on another branch, so the one before it may be the one that lasts."""
        real = self.resolve(path)
        if real in self._entries:
            self._alternatives.append((real, self._entries[real]))

    def make_folder(self, path: Path) -> None:
        real = self.resolve(path)
        self._made.setdefault(real, {})
        self._made.setdefault(real.parent, {})[real.name] = True

    def link(self, target: Path, path: Path) -> None:
        own = self._own(path)
        self._put(own, path, self.read(target) or UNKNOWN, self._original(self.resolve(target)))
        self._links[own] = self.resolve(target)

    def remove(self, path: Path, *, through_link: bool = False) -> None:
        own = self.resolve(path) if through_link else self._own(path)
        if not self._is_real_folder(own):
            self._put(own, path, None, None)
            self._links.pop(own, None)
            return
        inside = self._files_under(own)
        self._entries[own] = _Entry(path, None, None, is_folder=True)
        self._made.pop(own, None)
        for file in inside:
            self._record(own / file, _Entry(path / file, None, None))

    def copy(self, source: Path, target: Path, *, moving: bool = False) -> None:
        if not self.is_folder(source):
            self._copy_file(source, target, moving)
            return
        inside = self._files_under(source)
        self.make_folder(target)
        self._record(self.resolve(target), _Entry(target, None, UNKNOWN, is_folder=True))
        # A large folder must not use up the budget, or the rest of the line would go unaudited.
        budget = self._work + MAX_FOLDER_CHARS
        for file in inside:
            if self._work < budget:
                self._copy_file(source / file, target / file, moving)
            else:
                self._record(self.resolve(target) / file, _Entry(target / file, None, UNKNOWN))
        if self._work >= budget and not moving:
            self.skip(f"{tidy(source)} is too large for all of its copied files to be read")

    def move(self, source: Path, target: Path) -> None:
        if self._own(source) != self._own(target):
            self.copy(source, target, moving=True)
            self.remove(source)

    def action(self) -> Action:
        entries = (*self._alternatives, *self._entries.items())
        changes = tuple(self._change(path, entry) for path, entry in entries)
        return Action(changes, tuple(self.commands), tuple(dict.fromkeys(self._skipped)))

    def _real(self, path: Path) -> Path:
        return tidy(path) if self.remote else Path(os.path.realpath(path))

    def _own(self, path: Path) -> Path:
        """Where the name itself is: removing a symlink leaves its target alone."""
        return tidy(self.resolve(path.parent) / path.name)

    def _is_gone(self, real: Path) -> bool:
        return real in self._entries and self._entries[real].content is None

    def _is_real_folder(self, own: Path) -> bool:
        return self.resolve(own) == own and self.is_folder(own)

    def _from_disk(self, real: Path) -> str | None:
        return UNKNOWN if self.remote else disk.read(real)

    def _original(self, real: Path) -> str | None:
        """The text that was in the file, or was moved into it, before this call added any."""
        if entry := self._entries.get(real):
            return entry.before if entry.carried is None else entry.carried
        return _if_known(self._from_disk(real))

    def _files_under(self, folder: Path) -> list[Path]:
        found, is_complete = self.walk(folder)
        if not is_complete:
            self.skip(f"{tidy(folder)} holds more than {MAX_LISTED:,} entries; the rest were not audited")
        return [path for path, is_folder in found.items() if not is_folder]

    def _copy_file(self, source: Path, target: Path, moving: bool) -> None:
        content = self.read(source)
        carried = self._original(self.resolve(source)) if moving else None
        if moving and content is not None and (content == HUGE or "\0" in content):
            content = UNKNOWN  # a move adds nothing, so nothing goes unaudited
        self.write(target, UNKNOWN if content is None else content, carried=carried)

    def _put(self, real: Path, named: Path, content: str | None, carried: str | None) -> None:
        earlier = self._entries.get(real)
        before = earlier.before if earlier else _if_known(self._from_disk(real))
        if content is not None:
            content = content if len(content) <= MAX_FILE_CHARS else HUGE
            self._made.setdefault(real.parent, {})[real.name] = False
        if carried is None and earlier:
            carried = earlier.carried
        self._record(real, _Entry(named, before, content, carried))
        self.spend(len(content or "") + len(before or ""))

    def _record(self, real: Path, entry: _Entry) -> None:
        if len(self._entries) >= MAX_CHANGES:
            raise PastLimit(f"it changes more than {MAX_CHANGES:,} files")
        self._entries[real] = entry

    def _change(self, path: Path, entry: _Entry) -> Change:
        content = entry.content
        if content is not None and HUGE in content:
            self.skip(f"{path} is larger than {MAX_FILE_CHARS:,} characters, so it was not audited in full")
        if content is not None and "\0" in content:
            self.skip(f"{path} is binary, so its content was not audited")
            content = UNKNOWN
        after = _if_known(content)
        named = tidy(entry.named)
        return Change(
            path,
            deleted=content is None,
            before=entry.before,
            after=after,
            named=None if named == path else named,
            draft=shown(content or "") if after is None else "",
            carried=entry.carried,
            is_folder=entry.is_folder,
        )


def _if_known(content: str | None) -> str | None:
    return content if content is not None and is_known(content) else None
