"""Hermes's files, in the profile that `hermes` would use now."""

from dataclasses import dataclass
from pathlib import Path

from timonel.hosts.hermes.plugin import LAUNCH_FILE
from timonel.settings.places import Places
from timonel.util.errors import TimonelError
from timonel.util.files import read_text


@dataclass(frozen=True)
class HermesHome:
    folder: Path

    @classmethod
    def find(cls, places: Places) -> "HermesHome":
        """`hermes profile use` redirects every home that is not itself a profile."""
        root = places.hermes_home
        choice = root / "active_profile"
        name = read_text(choice, 1000).strip().lower() if choice.is_file() else ""
        if root.parent.name == "profiles" or name in ("", "default"):
            return cls(root)
        if not (root / "profiles" / name).is_dir():
            raise TimonelError(
                f"Hermes's active profile, {name}, is missing. Run `hermes profile use default`."
            )
        return cls(root / "profiles" / name)

    @property
    def config(self) -> Path:
        return self.folder / "config.yaml"

    @property
    def soul(self) -> Path:
        return self.folder / "SOUL.md"

    @property
    def plugin(self) -> Path:
        return self.folder / "plugins" / "timonel"

    @property
    def launch(self) -> Path:
        return self.plugin / LAUNCH_FILE


def all_homes(places: Places) -> list[HermesHome]:
    """The default profile's first."""
    chosen = places.hermes_home
    root = chosen.parent.parent if chosen.parent.name == "profiles" else chosen
    return [HermesHome(folder) for folder in (root, *sorted(root.glob("profiles/*/")))]
