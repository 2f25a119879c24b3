"""Which of a repository's files count: each as a person trusted it, whatever has become of it since."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from timonel.settings.checkouts import Location, git_root, main_checkout
from timonel.settings.last_good import Copy
from timonel.settings.repository import NOTES_FOLDER, SETTINGS_FILE, Offer, Repositories, digest_of, plain
from timonel.settings.trust import TrustFile
from timonel.util.immutable import immutable

Versions = Callable[[Path, str], Iterable[bytes]]  # a file's earlier contents, by its repository and name
_Entries = dict[str, dict[str, str]]  # the trust file: by repository, each file's digest


@immutable(eq=False)
class Trusted:
    """The trusted files of one folder. The same object until a file or the trust changes."""

    offer: Offer  # what is in force
    waiting: int = 0  # files that are new or changed
    stand_ins: tuple[str, ...] = ()  # the files whose trusted version holds in place of what is there
    lost: tuple[str, ...] = ()  # those that were trusted, and are not in force


class TrustedFiles:
    def __init__(self, home: Path, trust: TrustFile, repositories: Repositories, versions: Versions) -> None:
        self._home, self._trust, self._repositories, self._versions = home, trust, repositories, versions
        self._known: dict[Path, tuple[object, Trusted]] = {}

    def over(self, location: Location) -> tuple[Trusted, ...]:
        """Returns what is trusted in and above the folder, nearest last. A worktree shares its checkout's."""
        entries, top, main = self._trust.entries(), location.top, location.main
        offers = {offer.folder: offer for offer in self._repositories.offers_at(location)}
        if not (offers or (entries and location.worktree) or any(map(entries.get, location.upwards))):
            return ()
        own = location.in_repository
        found = [self._of(each, top or each, main, offers.get(each), entries) for each in map(Path, own)]
        # A repository that lies in another's folder is under what was trusted there.
        if top and (location.worktree or any(map(entries.get, location.upwards[len(own) :]))):
            for outer in (main or top).parents:
                if outer_top := _trusted_top(outer, entries):
                    found.append(self._of(outer, outer_top, main_checkout(outer_top), None, entries))
        return tuple(filter(None, reversed(found)))

    def is_any_in(self, top: Path) -> bool:
        return any(self._trust.accepted(place) for place in (top, main_checkout(top)) if place)

    def _of(
        self, folder: Path, top: Path, main: Path | None, offer: Offer | None, entries: _Entries
    ) -> Trusted | None:
        digests = _digests(folder, top, main, entries)
        if not offer and not digests:
            return None
        offer = offer or self._repositories.offer(folder, top)
        missing = (name for name in digests if name not in offer.digests)
        in_checkout = {name for name in missing if main and os.path.exists(main / name)}
        seen = offer, digests, in_checkout
        if folder not in self._known or self._known[folder][0] != seen:
            self._known[folder] = seen, self._sorted_out(offer, digests, in_checkout)
        return self._known[folder][1]

    def _sorted_out(self, offer: Offer, digests: dict[str, list[str]], in_checkout: set[str]) -> Trusted:
        files, stand_ins, lost = {}, [], []
        waiting = {name for name, digest in offer.digests.items() if digest not in digests.get(name, ())}
        may_be_renamed = bool(waiting - digests.keys())
        for name, versions in digests.items():
            path = offer.top / name
            if offer.digests.get(name) in versions:
                files[path] = offer.files[path]
                self.keep(files[path])
                continue
            is_deleted = name not in waiting | in_checkout and not offer.problem and not may_be_renamed
            if not is_deleted and (content := self._content(offer.top, name, versions[0])) is not None:
                files[path] = content
                stand_ins += [] if name in in_checkout else [name]
            else:
                lost.append(name)
        in_force = Offer(offer.folder, offer.top, files, offer.problem)
        return Trusted(in_force, len(waiting), tuple(stand_ins), tuple(lost))

    def keep(self, content: bytes) -> None:
        copy = self._copy(digest_of(content))
        if not copy.path.exists():
            copy.keep(content)

    def _content(self, top: Path, name: str, digest: str) -> bytes | None:
        """Release 1.0 kept only the digest, so the repository's history is searched for it, once."""
        copy, searched = self._copy(digest), self._copy(f"{digest}.searched")
        if digest_of(content := copy.read()) == digest:
            return content
        if not searched.read():
            for content in map(plain, self._versions(top, name)):
                if digest_of(content) == digest:
                    copy.keep(content)
                    return content
            searched.keep(name.encode(errors="replace"))
        return None

    def _copy(self, name: str) -> Copy:
        return Copy(self._home, f"trusted/{name}")


def _trusted_top(folder: Path, entries: _Entries) -> Path | None:
    """The folder's repository, or the folder if it is in none, provided that it has any trust."""
    top = git_root(folder) or folder
    return top if str(top) in entries or str(main_checkout(top)) in entries else None


def _digests(folder: Path, top: Path, main: Path | None, entries: _Entries) -> dict[str, list[str]]:
    """For each of the folder's trusted files, the versions that will do: the worktree's own first."""
    digests: dict[str, list[str]] = {}
    start = "".join(f"{part}/" for part in folder.parts[len(top.parts) :])
    for accepted in filter(None, (entries.get(str(place)) for place in (top, main) if place)):
        for name, digest in accepted.items():
            if name == start + SETTINGS_FILE or name.startswith(f"{start}{NOTES_FOLDER}/"):
                digests.setdefault(name, []).append(digest)
    return digests
