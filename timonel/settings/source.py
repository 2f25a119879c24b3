"""The settings in force: the defaults, the team's, then the user's. An edit counts from the next call.

While a file holds a mistake, its last good version stands in for it.
"""

import os
from functools import partial
from pathlib import Path

from timonel.settings.last_good import Copy, KeptFile, Unreadable, VaultMarkers
from timonel.settings.layer import Layer, check_globs, merge_layers, parse_layer
from timonel.settings.one_reading import read_once
from timonel.settings.places import Places
from timonel.settings.schema import Settings
from timonel.settings.team_layer import TEAM_SETTINGS, TeamLayer, parse_team_layer
from timonel.settings.trust import TrustFile
from timonel.util.errors import SettingsError
from timonel.util.immutable import immutable

_TEAM_MARKER = "team-settings"


@immutable
class Loaded:
    """The same object for as long as no file changes, so that callers can cache by identity."""

    settings: Settings
    vault: Path
    user: Layer
    team: TeamLayer
    team_problem: str = ""  # one member's slip must not stop everyone
    user_problem: str = ""
    trust_problem: str = ""

    @property
    def problems(self) -> list[str]:
        return [problem for problem in (self.user_problem, self.team_problem, self.trust_problem) if problem]

    @property
    def layers(self) -> list[Layer]:
        return [self.team.applied, self.user]


@immutable(eq=False)
class _User:
    layer: Layer
    problem: str
    vault: Path
    team_file: KeptFile


class SettingsSource:
    def __init__(self, places: Places) -> None:
        self._places = places
        self.trust = TrustFile(places.home)
        self._user_file = KeptFile(places.settings, Copy(places.home, places.settings.name))
        self._user: tuple[object, _User] | None = None
        self._loaded: tuple[object, Loaded] | None = None

    @property
    def last_loaded(self) -> Loaded | None:
        """What this process last had in force."""
        return self._loaded[1] if self._loaded else None

    def load(self) -> Loaded:
        """Raises SettingsError only if the user's file holds a mistake and no good version is known."""
        return read_once(self, self._read)

    def forget_former_team(self) -> None:
        """Drops the copy of the team's settings, and each trusted value that their file does not hold now."""
        user = self._read_user()
        file = user.team_file
        file.copy.forget()
        offered = self._with_team(user, file.text()).team.sensitive
        trusted = self.trust.accepted(file.path) or {}
        if (kept := {name: it for name, it in trusted.items() if offered.get(name) == it}) != trusted:
            self.trust.accept(file.path, kept or None)

    def _read(self) -> Loaded:
        user = self._read_user()
        text = user.team_file.text() or _why_missing(user)
        seen = user, text, self.trust.text()
        if not self._loaded or self._loaded[0] != seen:
            self._loaded = seen, self._with_team(user, text)
        return self._loaded[1]

    def _read_user(self) -> _User:
        places, text = self._places, self._user_file.text()
        if not self._user or self._user[0] != text:
            parse = partial(parse_layer, path=places.settings)
            check = partial(check_globs, path=places.settings)
            layer, problem = self._user_file.parsed(text, parse, check)
            vault = places.vault_override or places.resolve(layer.get("vault") or "vault")
            team_file = KeptFile(vault / TEAM_SETTINGS, Copy.about(places.home, vault, "team.toml"))
            self._user = text, _User(layer, problem, vault, team_file)
        return self._user[1]

    def _with_team(self, user: _User, text: str | Unreadable) -> Loaded:
        path = user.team_file.path

        def parse(text: str) -> tuple[TeamLayer, Settings]:
            team = parse_team_layer(text, path, (self.trust.accepted(path) if text else None) or {})
            return team, merge_layers([team.applied, user.layer], path)

        try:
            (team, settings), problem = user.team_file.parsed(text, parse, partial(check_globs, path=path))
        except SettingsError as error:
            team, problem = TeamLayer(), str(error)
            settings = merge_layers([user.layer], self._places.settings)
        if text and not problem and not VaultMarkers(user.vault).has(_TEAM_MARKER):
            VaultMarkers(user.vault).place(_TEAM_MARKER)
        return Loaded(settings, user.vault, user.layer, team, problem, user.problem, self.trust.problem())


def _why_missing(user: _User) -> str | Unreadable:
    """Returns "" if the team has no settings or they were deleted, and Unreadable if the vault is away."""
    file = user.team_file
    if not file.copy.read() or os.path.exists(file.path):
        return ""
    if VaultMarkers(user.vault).has(_TEAM_MARKER) and not _is_closed(file.path.parent):
        file.copy.forget()
        return ""
    return Unreadable(f"{file.path} is not there. Bring the vault back, or make an empty file of that name.")


def _is_closed(folder: Path) -> bool:
    return os.path.lexists(folder) and not os.access(folder, os.X_OK)
