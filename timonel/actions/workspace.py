"""The disk as it would be while a call runs: the real one, under the call's own writes so far."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from timonel.actions import disk
from timonel.actions.limits import (
    MAX_CHANGES,
    MAX_DELETED,
    MAX_FILE_CHARS,
    MAX_FOLDER_CHARS,
    MAX_LISTED,
    MAX_STEPS,
    MAX_WORK_CHARS,
    PastLimit,
)
from timonel.actions.model import (
    HUGE,
    UNKNOWN,
    Action,
    Change,
    Command,
    Read,
    Search,
    if_known,
    shown,
    with_lines,
)
from timonel.actions.scripts import FreshScripts
from timonel.util.immutable import immutable

_LONGEST_PATH = 4096
_UNIX_DRIVE = re.compile(r"^[/\\](?:cygdrive[/\\])?([A-Za-z])(?:[/\\]|$)")
_SCRATCH = {Path("/tmp"), Path("/private/tmp"), Path("/var/tmp")}  # a log or a message put here is no edit


class Made(Enum):
    BY_PROGRAM = "by a program"  # and so not by the agent's own hand


Source = Read | Search | Made


@dataclass
class Flow:
    """Where the text that a call prints comes from: which files, and whether a program made it."""

    printed: list[Source] = field(default_factory=list)  # what is left at the end reaches the model
    captured: list[Source] = field(default_factory=list)  # by `$(…)`

    def take(self, start: int) -> list[Source]:
        """Removes and returns what was printed since `start`, for a file, a pipe or a variable."""
        taken = list(dict.fromkeys(self.printed[start:]))
        del self.printed[start:]
        return taken


@immutable
class Entry:
    """What a call has done to one path so far."""

    named: Path
    before: str | None
    content: str | None  # None: deleted
    carried: str | None = None
    is_folder: bool = False
    is_new: bool | None = False
    by_hand: bool = True
    erases: bool = True
    edits: tuple[tuple[str, str], ...] = ()
    order: int = 0

    def on_top_of(self, earlier: "Entry") -> "Entry":
        was_moved_away = earlier.content is None and not earlier.erases
        return replace(
            self,
            before=earlier.before,
            carried=earlier.carried if self.carried is None else self.carried,
            is_new=earlier.is_new,
            by_hand=self.by_hand or (earlier.by_hand and not self.erases),
            erases=(self.erases or earlier.erases) and not was_moved_away,
            edits=earlier.edits + self.edits,
        )

    def skipped(self, path: Path) -> list[str]:
        reasons = {
            HUGE: f"is larger than {MAX_FILE_CHARS:,} characters, so it was not audited in full",
            "\0": "is binary, so its content was not audited",
        }
        return [f"{path} {reason}" for sign, reason in reasons.items() if sign in (self.content or "")]

    def as_change(self, path: Path) -> Change:
        text = None if "\0" in (self.content or "") else self.content
        after, named = if_known(text), tidy(self.named)
        return Change(
            path,
            deleted=self.content is None,
            before=self.before,
            after=after,
            named=None if named == path else named,
            draft=shown(text or "") if after is None else "",
            carried=self.carried,
            is_folder=self.is_folder,
            is_new=self.is_new,
            by_hand=self.by_hand,
            erases=self.erases and not self.is_new,
            edits=self.edits,
            order=self.order,
        )


def locate(name: str, folder: Path) -> Path:
    """Joins a name to its folder. `..` is kept, since its meaning depends on the symlinks before it."""
    name = shown(name).replace("\0", "")[:_LONGEST_PATH]
    return folder / (with_drive(name) if folder.drive else name)


def with_drive(name: str) -> str:
    """On Windows, Git Bash and Cygwin write `C:/a` as `/c/a` and `/cygdrive/c/a`."""
    return _UNIX_DRIVE.sub(lambda found: f"{found[1].upper()}:/", name)


def tidy(path: Path) -> Path:
    return Path(os.path.normpath(path))


class Workspace:
    def __init__(self, user_home: Path, tool: str, *, remote: bool, scripts: FreshScripts | None) -> None:
        self.user_home = user_home
        self.remote = remote
        self.commands: list[Command] = []
        self.flow = Flow()
        self.branches: dict[Path, str] = {}  # that the call has checked out, by the repository's top
        self.erased: list[Path] = []
        self.edits = 0
        self.has_read_disk = False  # so what the call prints or writes may hold a file's text
        self.typed_texts: set[str] = set()  # what it has written that holds none
        self.is_in_saved_script = False  # whose changes are a program's, and not made by hand
        self._scripts = scripts
        self._entries: dict[Path, Entry] = {}
        self._alternatives: list[tuple[Path, Entry]] = []
        self._made: dict[Path, dict[str, bool]] = {}  # as `disk.children`, for what the call creates
        self._originals: dict[Path, Read] = {}  # of the files that the call has copied or moved
        self._inputs: dict[Path, Sequence[Source]] = {}  # of the files that hold an editing filter's output
        self._links: dict[Path, Path] = {}
        self._origins: dict[Path, Path] = {}  # where each file that the call has moved was at first
        self._skipped: list[str] = []
        self._steps = self._work = 0
        self._tool = tool
        self._second: Workspace | None = None
        self.is_cut_short = False

    def skip(self, reason: str) -> None:
        self._skipped.append(reason)

    def cut_short(self, reason: str) -> None:
        """Records a skip that may hide what the call runs or writes."""
        self.is_cut_short = True
        self.skip(reason)

    @contextmanager
    def within_limits(self) -> Iterator[None]:
        try:
            yield
        except PastLimit as cause:
            self.cut_short(f"the {self._tool} call was not audited in full: {cause}")
        except RecursionError:
            self.cut_short(f"the {self._tool} call was not audited in full: it is nested too deeply")

    def second_reading(self) -> "Workspace":
        """A workspace with limits of its own. What only it finds is added to this one's action."""
        self._second = Workspace(self.user_home, self._tool, remote=self.remote, scripts=self._scripts)
        return self._second

    @property
    def is_spent(self) -> bool:
        return self._steps > MAX_STEPS or self._work > MAX_WORK_CHARS

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise PastLimit(f"it holds more than {MAX_STEPS:,} commands or edits")

    def spend(self, characters: int) -> None:
        self._work += characters
        if self._work > MAX_WORK_CHARS:
            raise PastLimit(f"it handles more than {MAX_WORK_CHARS:,} characters")

    def use_up(self) -> None:
        self._work += MAX_WORK_CHARS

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

    def exists(self, path: Path) -> bool:
        real = self.resolve(path)
        if real in self._entries or real in self._made:
            return not self._is_gone(real)
        return not self.remote and os.path.lexists(real)

    def repository(self, folder: Path) -> Path:
        """The top of the folder's repository, or the folder itself if none is seen."""
        self.spend(200 * len(folder.parts))
        for each in (folder, *folder.parents):
            if each in self.branches or (not self.remote and os.path.exists(each / ".git")):
                return each
        return folder

    def switched_to(self, folder: Path) -> str | None:
        return self.branches.get(self.repository(folder)) if self.branches else None

    def as_read(self, path: Path, *, is_whole: bool = True) -> Read:
        real, named = self.resolve(path), tidy(path)
        return Read(real, None if named == real else named, is_whole)

    def original_of(self, path: Path) -> Read | None:
        """Returns the file that this one is a copy of, whose content a read of this one shows too."""
        return self._originals.get(self.resolve(path))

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
        self.has_read_disk |= real not in self._entries and bool(if_known(content))
        self.spend(len(content or ""))
        return content

    def written(self, path: Path) -> str | None:
        """Returns the file's content if this call wrote it."""
        entry = self._entries.get(self.resolve(path))
        return entry.content if entry else None

    def typed(self, path: Path) -> str | None:
        """Returns the file's content if this call wrote it, and none of it can have come from the disk."""
        content = self.written(path)
        return content if not self.has_read_disk or content in self.typed_texts else None

    def fresh_script(self, path: Path) -> str | None:
        """Returns the text of a script on disk, if it is new work."""
        real = self.resolve(path)
        return self._scripts.text(real) if self._scripts and real not in self._entries else None

    def write(self, path: Path, content: str, *, carried: str | None = None, by_hand: bool = True) -> None:
        """Replaces the file whole."""
        real = self.resolve(path)
        self._originals.pop(real, None)
        self._inputs.pop(real, None)
        self._erase_origin(real)
        self._put(real, Entry(path, None, content, carried, by_hand=by_hand))

    def edit(
        self,
        path: Path,
        content: str,
        *,
        carried: str | None = None,
        by_hand: bool = True,
        edits: Sequence[tuple[str, str]] = (),
    ) -> None:
        """Changes the file, keeping some of what was there."""
        entry = Entry(path, None, content, carried, by_hand=by_hand, erases=False, edits=tuple(edits))
        self._put(self.resolve(path), entry)

    def append(self, path: Path, text: str, *, by_hand: bool = True) -> None:
        self.edit(path, (self.read(path) or "") + text, by_hand=by_hand)

    def note_inputs(self, path: Path, inputs: Sequence[Source]) -> None:
        """The file holds an edited version of these, so putting it in the place of one is an edit."""
        self._inputs[self.resolve(path)] = inputs

    def keep_alternative(self, path: Path) -> None:
        """Keeps the last write to the path, because the next one is on another branch of the script."""
        real = self.resolve(path)
        if real in self._entries:
            self._alternatives.append((real, self._entries[real]))

    def make_folder(self, path: Path) -> None:
        real = self.resolve(path)
        self._made.setdefault(real, {})
        for folder in (real, *real.parents[:-1]):
            self._made.setdefault(folder.parent, {})[folder.name] = True
            if self.remote or os.path.isdir(folder.parent):
                break

    def link(self, target: Path, path: Path) -> None:
        own = self._own(path)
        self._put(own, Entry(path, None, self.read(target) or UNKNOWN, self._original(self.resolve(target))))
        self._links[own] = self.resolve(target)

    def remove(self, path: Path, *, through_link: bool = False, erases: bool = True) -> None:
        own = self.resolve(path) if through_link else self._own(path)
        if not self._is_real_folder(own):
            if erases:
                self._erase_origin(own)
            self._put(own, Entry(path, None, None, erases=erases))
            self._links.pop(own, None)
            return
        # Many large folders must not use up the limit on changes, which would hide the later ones whole.
        is_listed = len(self._entries) < MAX_DELETED or own in self._made
        inside = self._files_under(own) if is_listed else []
        if not is_listed:
            self.skip(
                f"the call deletes more than {MAX_DELETED:,} files; later folders count only as a whole"
            )
        self._record(own, Entry(path, None, None, is_folder=True, erases=erases))
        self._made.pop(own, None)
        for file in inside:
            if erases and self._origins:
                self._erase_origin(own / file)
            self._record(own / file, Entry(path / file, None, None, erases=erases))

    def remove_if_empty(self, folder: Path) -> None:
        if not self.children(folder):
            self.remove(folder)

    def copy(self, source: Path, target: Path, *, moving: bool = False, replaces: bool = True) -> None:
        if not self.is_folder(source):
            if replaces or not self.exists(target):
                self._copy_file(source, target, moving)
            return
        inside = [file for file in self._files_under(source) if replaces or not self.exists(target / file)]
        folder = Entry(target, None, UNKNOWN, is_folder=True, is_new=not self.exists(target), erases=False)
        self.make_folder(target)
        self._record(self.resolve(target), folder)
        # A large folder must not use up the budget, or the rest of the line would go unaudited.
        budget = self._work + MAX_FOLDER_CHARS
        for file in inside:
            if self._work < budget:
                self._copy_file(source / file, target / file, moving)
            else:
                unread = Entry(target / file, None, UNKNOWN, is_new=folder.is_new or None)
                self._record(self.resolve(target) / file, unread)
                if moving:
                    self._follow_move(source / file, target / file)
        if self._work >= budget and not moving:
            self.skip(f"{tidy(source)} is too large for all of its copied files to be read")

    def move(self, source: Path, target: Path) -> None:
        if self._own(source) != self._own(target):
            self.copy(source, target, moving=True)
            self.remove(source, erases=False)

    def action(self) -> Action:
        entries = (*self._alternatives, *self._entries.items())
        changes = tuple(entry.as_change(path) for path, entry in entries)
        skipped = (*self._skipped, *(reason for path, entry in entries for reason in entry.skipped(path)))
        printed = dict.fromkeys(self.flow.printed)
        action = Action(
            changes,
            tuple(self.commands),
            tuple(dict.fromkeys(skipped)),
            tuple(each for each in printed if isinstance(each, Read)),
            tuple(each for each in printed if isinstance(each, Search)),
            is_cut_short=self.is_cut_short,
        )
        return action.joined(self._second.action()) if self._second else action

    def _real(self, path: Path) -> Path:
        return tidy(path) if self.remote else Path(os.path.realpath(path))

    def _own(self, path: Path) -> Path:
        """Resolves all of the path but its last name, since removing a symlink leaves its target alone."""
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
        return if_known(self._from_disk(real))

    def _files_under(self, folder: Path) -> list[Path]:
        found, is_complete = self.walk(folder)
        if not is_complete:
            self.skip(f"{tidy(folder)} holds more than {MAX_LISTED:,} entries; the rest were not audited")
        return [path for path, is_folder in found.items() if not is_folder]

    def _copy_file(self, source: Path, target: Path, moving: bool) -> None:
        content = self.read(source)
        inputs = self._inputs.get(self.resolve(source), ()) if content == UNKNOWN else ()
        if any(isinstance(each, Read) and each.path == self.resolve(target) for each in inputs):
            content = with_lines(self.read(target), [])
        carried = self._original(self.resolve(source)) if moving else None
        if moving and content is not None and (content == HUGE or "\0" in content):
            content = UNKNOWN  # a move adds nothing, so nothing goes unaudited
        made = self._entries.get(self.resolve(source))  # `generate > new && mv new old` is not by hand
        by_hand = made.by_hand if made else True
        original = self.original_of(source) or self.as_read(source, is_whole=False)
        self.write(target, UNKNOWN if content is None else content, carried=carried, by_hand=by_hand)
        self._originals[self.resolve(target)] = original
        if moving:
            self._follow_move(source, target)

    def _follow_move(self, source: Path, target: Path) -> None:
        own = self._real(source.parent) / source.name
        self._origins[self._real(target)] = self._origins.pop(own, own)

    def _erase_origin(self, real: Path) -> None:
        """Erasing a file that the call has moved erases what was at its first path."""
        origin = self._origins.pop(real, None)
        if origin and (entry := self._entries.get(origin)) and not entry.is_new:
            self._entries[origin] = replace(entry, erases=True)
            self.erased.append(origin)

    def _put(self, real: Path, entry: Entry) -> None:
        if entry.content is not None:
            if len(entry.content) > MAX_FILE_CHARS:
                entry, self.is_cut_short = replace(entry, content=HUGE), True
            self._made.setdefault(real.parent, {})[real.name] = False
        if earlier := self._entries.get(real):
            entry = entry.on_top_of(earlier)
        else:
            found = self._from_disk(real)
            entry = replace(entry, before=if_known(found), is_new=None if self.remote else found is None)
        self._record(real, entry)
        self.spend(len(entry.content or "") + len(entry.before or ""))

    def _record(self, real: Path, entry: Entry) -> None:
        if len(self._entries) >= MAX_CHANGES:
            raise PastLimit(f"it changes more than {MAX_CHANGES:,} files")
        self._entries[real] = replace(
            entry, order=len(self.commands), by_hand=entry.by_hand and not self.is_in_saved_script
        )
        self.edits += real.parent not in _SCRATCH
        if entry.erases and not entry.is_new:
            self.erased.append(real)
