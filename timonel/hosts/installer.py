"""Timonel's install in one host."""

from dataclasses import dataclass
from pathlib import Path

from timonel.hosts.base import Env, Host
from timonel.hosts.changes import Plan
from timonel.settings.places import Places
from timonel.settings.schema import Settings


@dataclass(frozen=True)
class Installer:
    host: Host
    places: Places
    env: Env

    @property
    def restart(self) -> str:
        return self.host.installer().RESTART

    def is_present(self) -> bool:
        return self.host.installer().is_present(self.places, self.env)

    def is_installed(self) -> bool:
        return self.host.installer().is_installed(self.places, self.env)

    def install(self, settings: Settings) -> Plan:
        return self.host.installer().install(self.places, self.env, settings)

    def steps_left(self, folder: Path) -> list[str]:
        checks = (self.host.hooks_are_off, self.host.folder_trust_step)
        return [step for check in checks if (step := check(self.places, self.env, folder))]


def installer_of(host: Host, places: Places, env: Env) -> Installer:
    return Installer(host, places, env)
