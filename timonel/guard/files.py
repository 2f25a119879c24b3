"""The files that only a person, or Timonel itself, may change."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from timonel.actions import disk
from timonel.actions.model import Change
from timonel.actions.unknown import is_known
from timonel.guard import host_entries
from timonel.guard.host_entries import Entries
from timonel.settings.places import Places, expand, variable
from timonel.vault.note import NoteError, parse_note
from timonel.vault.note_files import could_hold_note

_UNRESOLVED = re.compile(r"\*|\$[({A-Za-z_]")  # in a name that could not be worked out
_VARIABLE = re.compile(r"\$\{?(\w+)\}?(.*)")


class _Place:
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


class GuardedFiles:
    def __init__(self, places: Places, vault: Path, env: Mapping[str, str]) -> None:
        self.places = places
        self._vault_folder = vault
        chosen = variable(env, "CLAUDE_CONFIG_DIR")
        self._claude_folder = expand(chosen, places.user_home) if chosen else None

    def offence(self, change: Change) -> str | None:
        for path in map(self._with_variables, change.paths):
            if what := self.owner(path) or self._inside_deleted(change, path) or self._content(change, path):
                verb = "remove" if change.deleted else "change"
                return f"it would {verb} {change.named or change.path}, {what}"
        return None

    def owner(self, path: Path) -> str | None:
        """What the path is, if it is guarded whatever its content."""
        if self._database.is_at(Path(re.sub("(?i)-(?:wal|shm|journal)$", "", str(path)))):
            return "which is Timonel's database"
        if self._home.holds(path) and not self._is_vault_page(path):
            return "which is in Timonel's home"
        if self._vault.first_part(path) in (".git", ".team"):
            return "which holds the vault's history or its team settings"
        if self._plugin.holds(path) or self._is_profile_plugin(path):
            return "which is Timonel's plugin for Hermes"
        if path.name.casefold() == ".timonel.toml":
            return "which holds a repository's settings for Timonel"
        return None

    def is_in_vault_repository(self, folder: Path) -> bool:
        """A vault inside a project's repository does not make that project's git commands ours."""
        return self._vault.holds(self._with_variables(folder)) and (self._vault_folder / ".git").exists()

    def _inside_deleted(self, change: Change, folder: Path) -> str | None:
        """By name, because a large folder is not listed in full."""
        if not change.deleted:
            return None
        if any(place.is_under(folder) for place in (self._home, self._database, self._vault)):
            return "which holds Timonel's own files"
        if self._plugin.is_under(folder) and self._plugin.path.exists():
            return "which holds Timonel's plugin for Hermes"
        inside = (place.path for place, _ in self._host_files if place.is_under(folder))
        return next(
            filter(None, (self._content(replace(change, before=None), each) for each in inside)), None
        )

    def _content(self, change: Change, path: Path) -> str | None:
        if entries := self._entries_in(path):
            return host_entries.damage(entries, _before(change, path), "" if change.deleted else change.after)
        is_unnamed = _UNRESOLVED.search(path.name) is not None
        page = path.with_suffix(".md") if is_unnamed and path.suffix in ("", ".*") else path
        if not self._could_be_note(page):
            return None
        if is_unnamed or _may_be_note(_before(change, path), path):
            return "which is, or may be, one of Timonel's notes"
        if not change.deleted and change.after is None:
            return "which could become one of Timonel's notes, since its content cannot be known beforehand"
        return "which would become one of Timonel's notes" if _may_be_note(change.after or "", path) else None

    def _could_be_note(self, path: Path) -> bool:
        if path.suffix.casefold() != ".md":
            return False
        if self._vault.holds(path):
            # could_hold_note compares exactly, and this path may spell the vault's folder in another case.
            return could_hold_note(self._vault_folder, path) or could_hold_note(
                Path(str(self._vault_folder).casefold()), Path(str(path).casefold())
            )
        return ".timonel" in map(str.casefold, path.parts)

    def _is_vault_page(self, path: Path) -> bool:
        if self._vault.is_at(self._home.path):
            return path.suffix.casefold() == ".md"
        return self._vault.holds(path) and self._home.holds(self._vault_folder)

    def _is_profile_plugin(self, path: Path) -> bool:
        return self._profiles.holds(path) and "/plugins/timonel/" in _key(path)

    def _entries_in(self, path: Path) -> Entries | None:
        name, folder = path.name.casefold(), path.parent
        if name in ("settings.json", "settings.local.json") and folder.name.casefold() == ".claude":
            return host_entries.claude_settings
        if name == ".mcp.json":
            return host_entries.claude_servers
        if name in host_entries.HERMES_FILES and self._profiles.is_at(folder.parent):
            return host_entries.HERMES_FILES[name]
        return next((entries for place, entries in self._host_files if place.is_at(path)), None)

    def _with_variables(self, path: Path) -> Path:
        """The analysis does not know the environment, and leaves `$HERMES_HOME` in a path as it is."""
        if "$" not in str(path):
            return path
        known = {
            "TIMONEL_HOME": self.places.home,
            "HERMES_HOME": self.places.hermes_home,
            "TIMONEL_DB_PATH": self.places.database,
            "ULTRATIMONEL_DB_PATH": self.places.database,
            "TIMONEL_VAULT": self._vault_folder,
            "CLAUDE_CONFIG_DIR": self._claude_folder,
        }
        for index, part in enumerate(path.parts):
            if (found := _VARIABLE.fullmatch(part)) and (place := known.get(found[1])):
                return Path(f"{place}{found[2]}", *path.parts[index + 1 :])
        return path

    @cached_property
    def _home(self) -> _Place:
        return _Place(self.places.home)

    @cached_property
    def _database(self) -> _Place:
        return _Place(self.places.database)

    @cached_property
    def _vault(self) -> _Place:
        return _Place(self._vault_folder)

    @cached_property
    def _plugin(self) -> _Place:
        return _Place(self.places.hermes_home / "plugins" / "timonel")

    @cached_property
    def _profiles(self) -> _Place:
        hermes = self.places.hermes_home
        return _Place(hermes.parent if hermes.parent.name == "profiles" else hermes / "profiles")

    @cached_property
    def _host_files(self) -> list[tuple[_Place, Entries]]:
        """Resolved, because people keep these in a dotfiles repository and link to them."""
        hermes, user_home = self.places.hermes_home, self.places.user_home
        claude = self._claude_folder or user_home / ".claude"
        files: dict[Path, Entries] = {
            hermes / "config.yaml": host_entries.hermes_config,
            hermes / "SOUL.md": host_entries.soul_section,
            hermes / ".env": host_entries.dotenv,
            claude / "settings.json": host_entries.claude_settings,
            claude / "settings.local.json": host_entries.claude_settings,
            (self._claude_folder or user_home) / ".claude.json": host_entries.claude_servers,
        }
        return [(_Place(path), entries) for path, entries in files.items()]


def _key(path: Path | str) -> str:
    return str(path).replace(os.sep, "/").casefold().rstrip("/") + "/"


def _before(change: Change, path: Path) -> str | None:
    """Empty without a file, and None when it cannot be read. Files in a deleted folder come unread."""
    content = (disk.read(path) or "") if change.before is None else change.before
    return content if is_known(content) else None


def _may_be_note(text: str | None, path: Path) -> bool:
    try:
        return text is None or parse_note(text, path) is not None
    except NoteError:
        return True  # a broken note is still the user's, and one edit from working
