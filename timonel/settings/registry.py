"""`projects.json` in the home: each checkout that Timonel has seen, and the project that it belongs to.

The rest of Timonel keys everything by a project's name, and this gives each repository a name of its own.
It is a file, since rules must hold while the database is down. A known checkout costs a few `stat` calls.
git runs only for a new one, or after its configuration has changed.
"""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from itertools import chain, count
from pathlib import Path

from timonel.settings.checkouts import locate
from timonel.settings.identity import Identity, birthmark_of, read_identity, stamp_of
from timonel.settings.last_good import Copy, KeptFile
from timonel.settings.one_reading import read_once
from timonel.settings.places import Places
from timonel.settings.trust import TrustFile
from timonel.util.errors import SettingsError
from timonel.util.files import signature, write_atomically
from timonel.util.text import digest, fold, one_line, printable

_LOCK_SECONDS = 5
_MAX_FOLDER_NAME = 90
_EARLIER_FOLDERS = 5

Configured = Mapping[str, Path | None]  # the settings' names and aliases by spelling, each with its `path`
PastFolders = Callable[[], Sequence[tuple[str, Path]]]  # projects and their working folders, most used first


@dataclass(eq=False)
class Checkout:
    """A clone with all its worktrees. One with no folder stands for the team's repository of that name."""

    folder: str
    project: str
    identity: Identity = field(default_factory=Identity)
    birthmark: str = ""  # empty if the folder was gone before Timonel could look at it
    stamp: str = ""
    earlier_folders: list[str] = field(default_factory=list)
    earlier_names: list[str] = field(default_factory=list)  # notes may still use them
    is_chosen: bool = False  # a person named its project
    resembles: str = ""  # a project that it may be, until the person has been told
    contests: str = ""  # a project that may hold what was made here, when the two had one name
    borrows: bool = False  # that may include lessons, so the contested project's apply here too
    is_asked: bool = False  # the person has been asked whose those things are

    @property
    def is_there(self) -> bool:
        return bool(self.birthmark) and birthmark_of(self.folder) == self.birthmark

    @property
    def has_changed(self) -> bool:
        return self.stamp != stamp_of(self.folder)

    @property
    def is_as_recorded(self) -> bool:
        return read_once(self, lambda: self.is_there and not self.has_changed)

    def is_same_repository(self, other: "Checkout") -> bool:
        is_local_clone = any(
            digest(source.folder) in clone.identity.remotes and source.is_there
            for source, clone in ((self, other), (other, self))
        )
        # A team's repository that had no remote when it was shared can be known only by its history.
        is_teams = any(not it.folder and not it.identity.remotes for it in (self, other))
        is_teams = is_teams and self.identity.shares_history(other.identity)
        # One folder has several real paths where the file system ignores letter case.
        is_same_folder = self.birthmark == other.birthmark and self.is_there and other.is_there
        is_same_folder = is_same_folder and os.path.samefile(self.folder, other.folder)
        return is_same_folder or is_local_clone or is_teams or self.identity.matches(other.identity)


@dataclass
class Move:
    """Work still to be done: one project's rows in the database, and these lessons, go to another."""

    source: str
    target: str
    lessons: list[str] = field(default_factory=list)


@dataclass
class Records:
    checkouts: list[Checkout] = field(default_factory=list)  # oldest first
    moves: list[Move] = field(default_factory=list)
    splits: list[str] = field(default_factory=list)  # names that several repositories used, to be sorted out

    def at(self, folder: Path | str) -> Checkout | None:
        """Returns the checkout that is in the folder now. One that it replaced stays on record."""
        name = str(folder)
        return next((each for each in self.checkouts if each.folder == name and each.is_there), None)

    def of(self, project: str) -> list[Checkout]:
        return [each for each in self.checkouts if each.project == project]

    def project_called(self, name: str) -> str:
        """Returns the project that has or had this name, or ""."""
        wanted = spelling(name)
        present = (each.project for each in self.checkouts if spelling(each.project) == wanted)
        earlier = (each.project for each in self.checkouts if wanted in map(spelling, each.earlier_names))
        return next(chain(present, earlier), "")


class Registry:
    def __init__(self, places: Places) -> None:
        self._places = places
        path = places.home / "projects.json"
        self._file = KeptFile(path, Copy(places.home, path.name))
        self._read: tuple[object, Records | None] = (), None
        self._lock = threading.Lock()
        self.past_folders: PastFolders = tuple  # Core gives it the store's, which is in a layer above

    def records(self) -> Records:
        """Only `editing` may change what this returns."""
        return self._stored() or Records()

    @contextmanager
    def editing(self, configured: Configured) -> Iterator["Editor"]:
        """In a home that cannot be written, the changes last as long as this process."""
        from filelock import FileLock  # every hook's process would pay for what only a new checkout needs

        with self._lock, ExitStack() as locks:
            with suppress(OSError):
                self._places.make_home()
                locks.enter_context(FileLock(f"{self._file.path}.lock", timeout=_LOCK_SECONDS))
            stored = self._stored()
            editor = Editor(deepcopy(stored) or Records(), configured, self._places)
            editor.catch_up(() if stored else self.past_folders())
            yield editor
            text = json.dumps(asdict(editor.records), indent=1)
            if not stored or asdict(stored) != asdict(editor.records):
                with suppress(OSError):
                    write_atomically(self._file.path, text, mode=0o600)
                    self._file.copy.keep(text.encode())
            self._read = self._signature(), editor.records

    def _stored(self) -> Records | None:
        """Returns None if the file is missing or damaged, and has no good copy. It is then made anew."""
        if (seen := self._signature()) != self._read[0]:
            try:
                self._read = seen, self._file.parsed(self._file.text(), _parse)[0]
            except SettingsError:
                self._read = seen, None
        return self._read[1]

    def _signature(self) -> object:
        with suppress(OSError):
            return signature(self._file.path)
        return None


@lru_cache(maxsize=8)
def registry_of(places: Places) -> Registry:
    return Registry(places)


class Editor:
    """Decides which project each checkout belongs to."""

    def __init__(self, records: Records, configured: Configured, places: Places) -> None:
        self.records, self._configured, self._places = records, configured, places

    def catch_up(self, past: Sequence[tuple[str, Path]]) -> None:
        """Brings the records up to date, since a new checkout is compared with them."""
        for checkout in list(self.records.checkouts):
            if checkout.is_there and checkout.has_changed:
                self._update(checkout)
        for folder in dict.fromkeys(filter(None, self._configured.values())):
            if os.path.isdir(folder) and (main := locate(folder).checkout):
                self.register(main)
        self._adopt(past)

    def register(self, folder: Path) -> Checkout:
        if known := self.records.at(folder):
            return known
        found = Checkout(str(folder), "", birthmark=birthmark_of(folder), stamp=stamp_of(folder))
        found.identity = read_identity(folder, self._places.user_home) or found.identity
        if earlier := self._earlier_self(found):
            self._follow(earlier, found)
            return earlier
        # A clone that was deleted says nothing that this one does not.
        self.records.checkouts = [each for each in self.records.checkouts if not self._is_spent(each, found)]
        if not self.add(found):
            self._name(found)
        return found

    def add(self, checkout: Checkout) -> bool:
        """Puts it on record. Returns whether it joined the project of another checkout."""
        self.records.checkouts.append(checkout)
        return self._unite(checkout)

    def bind(self, checkout: Checkout, name: str) -> None:
        """Makes a checkout part of that project. Its clones follow, unless it is a later one that parts."""
        checkout.earlier_names = [it for it in checkout.earlier_names if spelling(it) != spelling(name)]
        name, members = self.records.project_called(name) or name, self.records.of(checkout.project)
        if name != checkout.project and members[0] is not checkout:
            is_known = self.records.of(name) or spelling(name) in self._configured
            members = [
                it for it in members if it is checkout or (is_known and it.is_same_repository(checkout))
            ]
        self._assign(members, name)
        for each in members:
            each.is_chosen, each.resembles, each.contests = bool(each.folder), "", ""

    def give_up_name(self, project: str) -> str:
        """Gives a project a new name, because its own belongs to another repository. Returns the new one."""
        members = self.records.of(project)
        name = self._free_name(Path(members[0].folder), besides=project)
        for each in members:
            each.project, each.resembles = name, project
        return name

    def contest(self, name: str, checkout: Checkout) -> None:
        """Notes that the checkout used a name that is another repository's now."""
        for each in self.records.of(checkout.project):
            each.contests, each.borrows, each.resembles = name, True, ""
        for each in (*self.records.of(checkout.project), *self.records.of(name)):
            each.is_asked = False
        if name not in self.records.splits:
            self.records.splits.append(name)

    def end_contest(self, name: str, *, is_news: bool = False) -> None:
        """`is_news` says that no person settled it, so the repositories that lost the name are told."""
        for each in self.records.checkouts:
            if each.contests == name:
                each.contests, each.resembles = "", name if is_news else ""

    def _adopt(self, past: Sequence[tuple[str, Path]]) -> None:
        """Up to release 1.1, a project was named after its folder. The one that used a name most keeps it."""
        for name, folder in past:
            main = locate(folder).checkout if os.path.isdir(folder) else None
            if not main or spelling(folder_name(main)) != spelling(name):
                continue
            checkout = self.register(main)
            if not self._is_taken(name, main):  # a second clone, under a name of its own
                checkout.earlier_names.append(name)
                self.records.moves.append(Move(name, checkout.project))
            elif (owner := self.records.project_called(name) or name) != checkout.project:
                self.contest(owner, checkout)
        for name, folder in past:
            top = next((each for each in (folder, *folder.parents) if each.name == name), None)
            is_gone = top and not os.path.exists(top)
            if is_gone and not self.records.project_called(name) and not self._configured.get(spelling(name)):
                self.records.checkouts.append(Checkout(str(top), name))

    def _earlier_self(self, found: Checkout) -> Checkout | None:
        """Returns the record of this very checkout, from before it was renamed, restored or made anew."""
        gone = [each for each in reversed(self.records.checkouts) if each.folder and not each.is_there]
        now = found.identity
        renamed = (
            each
            for each in gone
            if each.birthmark == found.birthmark != ""
            and (now.shares_history(each.identity) or not now.contradicts(each.identity))
        )
        in_its_place = (
            each
            for each in gone
            if each.folder == found.folder
            and (now.matches(each.identity) or not now.contradicts(each.identity))
        )
        # With no remote to go by, this is how a move to another disk looks.
        copied = (each for each in gone if now.root and not now.remotes and now == each.identity)
        return next(chain(renamed, in_its_place, copied), None)

    def _follow(self, checkout: Checkout, found: Checkout) -> None:
        if checkout.folder != found.folder:
            if checkout.birthmark == found.birthmark:
                TrustFile(self._places.home).follow(Path(checkout.folder), Path(found.folder))
            checkout.earlier_folders = [checkout.folder, *checkout.earlier_folders][:_EARLIER_FOLDERS]
        checkout.folder, checkout.birthmark = found.folder, found.birthmark
        self._update(checkout)

    def _update(self, checkout: Checkout) -> None:
        """A project follows its first checkout to a new origin. A later clone that gets one leaves it."""
        folder, before = Path(checkout.folder), checkout.identity
        checkout.stamp = stamp_of(folder)
        checkout.identity = read_identity(folder, self._places.user_home) or before
        if checkout.identity == before or (checkout.is_chosen and before.remotes) or self._unite(checkout):
            return
        is_first = self.records.of(checkout.project)[0] is checkout
        if before.origin not in ("", checkout.identity.origin) and not is_first:
            self._leave(checkout)

    def _leave(self, checkout: Checkout) -> None:
        left, own = checkout.project, checkout.earlier_names
        checkout.earlier_names = own[1:]
        checkout.project = own[0] if own else self._free_name(Path(checkout.folder))
        checkout.resembles = left

    def _unite(self, checkout: Checkout) -> bool:
        """Gives all checkouts of this repository one project: a configured one, or else the oldest."""
        same = [
            each for each in self.records.checkouts if each is checkout or checkout.is_same_repository(each)
        ]
        named = [each for each in same if each.project]
        if len(same) == 1:
            return False
        named.sort(key=lambda each: (each.is_chosen, spelling(each.project) not in self._configured))
        self._assign([each for each in same if each is checkout or not each.is_chosen], named[0].project)
        return True

    def _assign(self, checkouts: Sequence[Checkout], name: str) -> None:
        """A name that nothing else has any longer becomes an earlier name of its oldest checkout."""
        for each in reversed(checkouts):
            before, each.project = each.project, name
            if before and before != name and not self.records.of(before):
                each.earlier_names.insert(0, before)
                self.records.moves.append(Move(before, name))
            if each.contests == name:
                each.contests = ""

    def _name(self, checkout: Checkout) -> None:
        folder = Path(checkout.folder)
        wanted = folder_name(folder)
        others = [each for each in self.records.checkouts if each is not checkout]
        checkout.project = self._free_name(folder)
        if checkout.project != wanted:
            checkout.resembles = self.records.project_called(wanted) or wanted
        else:
            related = (each.project for each in others if each.identity.shares_history(checkout.identity))
            checkout.resembles = next(related, "")
        # A folder that was gone when Timonel first looked may have been moved here, or renamed to this.
        for gone in (each for each in others if each.folder and not each.birthmark):
            if len(self.records.of(gone.project)) > 1:
                continue
            if gone.project == checkout.resembles:
                checkout.contests, checkout.borrows, checkout.resembles = gone.project, True, ""
            elif Path(gone.folder).parent == folder.parent and not (gone.is_asked or checkout.resembles):
                checkout.resembles, gone.is_asked = gone.project, True

    def _free_name(self, folder: Path, besides: str = "") -> str:
        """`api`, or else `south-api` for south/api, or else `south-api-2`."""
        plain = folder_name(folder)
        longer = f"{folder_name(folder.parent)}-{plain}".strip(".-")
        names = chain((plain, longer), (f"{longer}-{number}" for number in count(2)))
        return next(name for name in names if name != besides and not self._is_taken(name, folder))

    def _is_taken(self, name: str, folder: Path) -> bool:
        if self.records.project_called(name):
            return True
        path = self._configured.get(spelling(name))
        return path is not None and is_elsewhere(path, [folder])

    def _is_spent(self, checkout: Checkout, found: Checkout) -> bool:
        is_plain = checkout.birthmark and not (checkout.earlier_names or checkout.is_chosen)
        is_twin = checkout.identity == found.identity and bool(found.identity.remotes)
        is_first = self.records.of(checkout.project)[0] is checkout
        return bool(is_plain and is_twin and not is_first and not checkout.is_there)


def is_elsewhere(path: Path, folders: Iterable[Path]) -> bool:
    """Whether a configured `path` exists, and neither holds nor lies in any of the folders."""
    is_near = (path.is_relative_to(folder) or folder.is_relative_to(path) for folder in folders)
    return not any(is_near) and os.path.exists(path)


def folder_name(folder: Path) -> str:
    return one_line(printable(folder.name.removesuffix(".git")), _MAX_FOLDER_NAME) or "repository"


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    return " ".join(fold(name).split())


def _parse(text: str) -> Records:
    try:
        data = json.loads(text)
        for each in data["checkouts"]:
            each["identity"] = Identity(tuple(each["identity"].pop("remotes")), **each["identity"])
        checkouts = [Checkout(**each) for each in data["checkouts"]]
        return Records(checkouts, [Move(**each) for each in data["moves"]], list(data["splits"]))
    except (ValueError, TypeError, KeyError, AttributeError):
        raise SettingsError("projects.json is damaged.") from None
