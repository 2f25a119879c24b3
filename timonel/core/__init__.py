"""The shared parts that every feature is given."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path

from timonel.settings.places import Places
from timonel.settings.registry import registry_of
from timonel.settings.schema import Settings
from timonel.settings.source import SettingsSource
from timonel.store.database import Store
from timonel.store.notices import Once
from timonel.store.projects import past_folders
from timonel.util.background import Background
from timonel.util.clock import Clock
from timonel.util.immutable import immutable


@immutable
class Core:
    env: Mapping[str, str]
    places: Places
    clock: Clock
    settings_source: SettingsSource
    store: Store
    background: Background
    folder: Path  # the working folder, for callers that give none
    one_shot: bool  # the process ends after one job, so nothing may be left for later

    def __post_init__(self) -> None:
        registry_of(self.places).past_folders = partial(past_folders, self.places.database)

    @cached_property
    def once(self) -> Once:
        return Once(self.store)

    @property
    def settings(self) -> Settings:
        """Reads the files again, and raises SettingsError if they hold a mistake."""
        return self.settings_source.load().settings

    @property
    def vault_folder(self) -> Path:
        return self.settings_source.load().vault
