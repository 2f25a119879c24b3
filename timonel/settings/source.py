"""The settings in force: the defaults, the team's, then the user's. An edit counts from the next call."""

from dataclasses import dataclass
from pathlib import Path

from timonel.settings.layer import Layer, merge_layers, parse_layer, read_settings_text
from timonel.settings.places import Places
from timonel.settings.schema import Settings
from timonel.settings.team_layer import TEAM_SETTINGS, TeamLayer, parse_team_layer
from timonel.settings.trust import TrustFile
from timonel.util.errors import SettingsError


@dataclass(frozen=True)
class Loaded:
    """The same object for as long as no file changes, so that callers can cache by identity."""

    settings: Settings
    vault: Path
    user: Layer
    team: TeamLayer
    team_problem: str = ""  # one member's slip must not stop everyone, so a broken team file is set aside

    @property
    def layers(self) -> list[Layer]:
        return [self.team.applied, self.user]


class SettingsSource:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._user_file = places.settings
        self.trust = TrustFile(places.home)
        self._user: tuple[str, Layer, Path, Path] | None = None
        self._loaded: tuple[tuple[str, ...], Loaded] | None = None

    @property
    def last_loaded(self) -> Loaded | None:
        """What was in force when the files could last be read."""
        return self._loaded[1] if self._loaded else None

    def load(self) -> Loaded:
        # The files are small, and comparing their text misses no edit, however quick.
        text, user, vault, team_file = self._read_user_layer()
        try:
            team_text = read_settings_text(team_file)
            seen = (text, team_text, team_text and read_settings_text(self.trust.path))
            if not self._loaded or self._loaded[0] != seen:
                trusted = self.trust.accepted(team_file) if team_text else None
                team = parse_team_layer(team_text, team_file, trusted or {})
                self._loaded = seen, Loaded(merge_layers([team.applied, user], team_file), vault, user, team)
        except SettingsError as error:
            seen = (text, "", str(error))
            if not self._loaded or self._loaded[0] != seen:
                settings = merge_layers([user], self._user_file)
                self._loaded = seen, Loaded(settings, vault, user, TeamLayer(), str(error))
        return self._loaded[1]

    def _read_user_layer(self) -> tuple[str, Layer, Path, Path]:
        text = read_settings_text(self._user_file)
        if not self._user or self._user[0] != text:
            layer = parse_layer(text, self._user_file)
            vault = self._places.vault_override or self._places.resolve(layer.get("vault") or "vault")
            self._user = text, layer, vault, vault / TEAM_SETTINGS
        return self._user
