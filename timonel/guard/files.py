"""The files that only a person, or Timonel itself, may change."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from timonel.actions import disk
from timonel.actions.model import Change, is_known
from timonel.guard.places import Pattern, Place, Resolver, links_under
from timonel.hosts.guarded import Entries, Guarded
from timonel.hosts.registry import HOSTS
from timonel.settings.last_good import RULES, SEEN_FOLDER, Copy
from timonel.settings.places import Places
from timonel.util.files import is_markdown
from timonel.util.translatable import gettext
from timonel.vault.note import NoteError, parse_note
from timonel.vault.note_files import could_hold_note

_UNRESOLVED = re.compile(r"\*|\$[({A-Za-z_]")  # in a name that could not be worked out
_BESIDE_DATABASE = re.compile("(?i)-(?:wal|shm|journal)$")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?(.*)")


class GuardedFiles:
    def __init__(self, places: Places, vault: Path, env: Mapping[str, str]) -> None:
        self.places = places
        self._vault_folder = vault
        self._env = env
        self._resolve = Resolver()

    def offence(self, change: Change) -> str | None:
        for path in map(self._with_variables, change.paths):
            if what := self.owner(path) or self._inside_deleted(change, path) or self._content(change, path):
                said = (
                    gettext("it would remove {path}, {what}")
                    if change.deleted
                    else gettext("it would change {path}, {what}")
                )
                return said.format(path=change.named or change.path, what=what)
        return None

    def owner(self, path: Path) -> str | None:
        """Returns what the path is, if it is guarded whatever its content."""
        if self._database.is_at(Path(_BESIDE_DATABASE.sub("", str(path)))):
            return gettext("which is Timonel's database")
        if self._home.holds(path) and not self._is_vault_page(path):
            return gettext("which is in Timonel's home")
        if self._vault.first_part(path) in (".git", ".team"):
            return gettext("which holds the vault's history or its team settings")
        if what := next((what for place, what in self._own if place.holds(path)), None):
            return gettext("which is {what}", what=what)
        if self._vault.first_part(path) == SEEN_FOLDER:
            return gettext("by which Timonel knows its vault")
        if path.name.casefold() == ".timonel.toml":
            return gettext("which holds a repository's settings for Timonel")
        return None

    def is_in_vault_repository(self, folder: Path) -> bool:
        """A vault inside a project's repository does not make that project's git commands ours."""
        return self._vault.holds(self._with_variables(folder)) and (self._vault_folder / ".git").exists()

    def _inside_deleted(self, change: Change, folder: Path) -> str | None:
        """Looks inside a deleted folder by name, because a large one is not listed in full."""
        if not change.deleted:
            return None
        is_above_ours = any(place.is_under(folder) for place in (self._home, self._database, self._vault))
        if is_above_ours or (os.path.isdir(folder) and any(link.is_under(folder) for link in self._links)):
            return gettext("which holds Timonel's own files")
        for place, what in self._own:
            if place.is_under(folder) and place.path.exists():
                return gettext("which holds {what}", what=what)
        inside = (place.path for place, _ in self._shared if place.is_under(folder))
        return next(
            filter(None, (self._content(replace(change, before=None), each) for each in inside)), None
        )

    def _content(self, change: Change, path: Path) -> str | None:
        if entries := self._entries_in(path):
            return _damage(entries, _before(change, path), "" if change.deleted else change.after)
        is_unnamed = _UNRESOLVED.search(path.name) is not None
        page = path.with_suffix(".md") if is_unnamed and path.suffix in ("", ".*") else path
        if not self._could_be_note(page):
            return None
        if is_unnamed or _may_be_note(_before(change, path), path) or self._had_standard(path):
            return gettext("which is, or may be, one of Timonel's notes")
        if not change.deleted and change.after is None and not _only_appends(change, path):
            return gettext(
                "which could become one of Timonel's notes, since its content cannot be known beforehand"
            )
        if _may_be_note(change.after or "", path):
            return gettext("which would become one of Timonel's notes")
        return None

    def _could_be_note(self, path: Path) -> bool:
        if not is_markdown(path.name):
            return False
        if self._vault.holds(path):
            # could_hold_note compares exactly, and this path may spell the vault's folder in another case.
            return could_hold_note(self._vault_folder, path) or could_hold_note(
                Path(str(self._vault_folder).casefold()), Path(str(path).casefold())
            )
        is_linked = any(could_hold_note(self._vault_folder, name) for name in self._names_in_vault(path))
        return is_linked or ".timonel" in map(str.casefold, path.parts)

    def _names_in_vault(self, path: Path) -> list[Path]:
        """Returns the paths by which the vault reaches a file through its links."""
        return [link.as_named(path) for link in self._links if link.holds(path)]

    def _had_standard(self, path: Path) -> bool:
        """A note that no longer parses is still enforced from its last good copy, until it is deleted."""
        record = Copy.about(self.places.home, Path(os.path.abspath(self._vault_folder)), RULES).read()
        return any(json.dumps(str(name)).encode() in record for name in (path, *self._names_in_vault(path)))

    def _is_vault_page(self, path: Path) -> bool:
        if self._vault.is_at(self._home.path):
            return is_markdown(path.name)
        return self._vault.holds(path) and self._home.holds(self._vault_folder)

    def _entries_in(self, path: Path) -> Entries | None:
        return next((entries for place, entries in self._shared if place.is_at(path)), None)

    def _with_variables(self, path: Path) -> Path:
        """The analysis does not know the environment, and leaves `$TIMONEL_HOME` in a path as it is."""
        if "$" not in str(path):
            return path
        known = {
            "TIMONEL_HOME": self.places.home,
            "TIMONEL_DB_PATH": self.places.database,
            "ULTRATIMONEL_DB_PATH": self.places.database,
            "TIMONEL_VAULT": self._vault_folder,
            **{name: place for host in self._hosts for name, place in host.variables.items()},
        }
        for index, part in enumerate(path.parts):
            if (found := _VARIABLE.fullmatch(part)) and (place := known.get(found[1])):
                return Path(f"{place}{found[2]}", *path.parts[index + 1 :])
        return path

    @cached_property
    def _home(self) -> Place:
        return self._resolve.place(self.places.home)

    @cached_property
    def _database(self) -> Place:
        return self._resolve.place(self.places.database)

    @cached_property
    def _vault(self) -> Place:
        return self._resolve.place(self._vault_folder)

    @cached_property
    def _links(self) -> list[Place]:
        """The vault follows its links, so notes can lie anywhere. Finding them takes a walk of the vault."""
        return [self._resolve.place(link) for link in links_under(self._vault_folder)]

    @cached_property
    def _hosts(self) -> list[Guarded]:
        return _guarded_by_hosts(self.places, tuple(self._env.items()))

    @cached_property
    def _own(self) -> list[tuple[Place | Pattern, str]]:
        own = (each for host in self._hosts for each in host.own.items())
        return [(self._resolve.place_or_pattern(path), what) for path, what in own]

    @cached_property
    def _shared(self) -> list[tuple[Place | Pattern, Entries]]:
        """They are resolved, because people keep these in a dotfiles repository and link to them."""
        shared = (each for host in self._hosts for each in host.shared.items())
        return [(self._resolve.place_or_pattern(path), read) for path, read in shared]


@lru_cache(maxsize=8)
def _guarded_by_hosts(places: Places, variables: tuple[tuple[str, str], ...]) -> list[Guarded]:
    return [host.guarded(places, dict(variables)) for host in HOSTS.values()]


def _damage(entries: Entries, before: str | None, after: str | None) -> str | None:
    """Returns why the new text of a host's file will not do. None stands for text that cannot be known."""
    if after is None:
        return gettext(
            "whose new content cannot be known beforehand, and may turn Timonel off. Use the edit tool"
        )
    if before is not None and _read(entries, after) == _read(entries, before):
        return None
    return gettext("where Timonel's own entries must stay as they are")


def _read(entries: Entries, text: str) -> list[Any]:
    try:
        return entries(text)
    except (ValueError, RecursionError):
        return []  # the host would load none of our entries from a broken file


def _before(change: Change, path: Path) -> str | None:
    """Returns "" without a file, and None if it is unreadable. Files in a deleted folder come unread."""
    content = (disk.read(path) or "") if change.before is None else change.before
    return content if is_known(content) else None


def _only_appends(change: Change, path: Path) -> bool:
    """Front matter makes a note, and it stands at the top. So what is added below a page's text cannot."""
    before = change.before or ""
    if change.erases or not before.strip() or not change.draft.startswith(before):
        return False
    # Unless the page's own front matter is still open, or what is known of the addition is front matter.
    texts = (f"{before}\ntype: standard\n---\n", f"---\n{change.draft[len(before) :]}\n---\n", change.draft)
    return not any(_may_be_note(text, path) for text in texts)


def _may_be_note(text: str | None, path: Path) -> bool:
    try:
        return text is None or parse_note(text, path) is not None
    except NoteError:
        return True  # a broken note is still the user's, and one edit from working
