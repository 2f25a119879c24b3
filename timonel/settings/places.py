"""Where Timonel keeps things, as the environment says."""

import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from timonel.util.immutable import immutable

VARIABLES = (
    "TIMONEL_HOME",
    "HERMES_HOME",
    "TIMONEL_DB_PATH",
    "ULTRATIMONEL_DB_PATH",
    "TIMONEL_VAULT",
    "SENTINELA_MEMORY_DIR",
)


@immutable
class Places:
    user_home: Path
    hermes_home: Path
    home: Path
    database: Path
    vault_override: Path | None
    legacy_memory: Path | None

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> "Places":
        user_home = Path(variable(env, "HOME") or Path.home())

        def place(name: str) -> Path | None:
            value = variable(env, name)
            return expand(value, user_home).absolute() if value else None

        hermes_home = place("HERMES_HOME") or _default_hermes_home(env, user_home)
        home = place("TIMONEL_HOME") or hermes_home / "timonel"
        return cls(
            user_home=user_home,
            hermes_home=hermes_home,
            home=home,
            database=place("TIMONEL_DB_PATH") or place("ULTRATIMONEL_DB_PATH") or home / "timonel.db",
            vault_override=place("TIMONEL_VAULT"),
            legacy_memory=place("SENTINELA_MEMORY_DIR"),
        )

    @cached_property
    def settings(self) -> Path:
        return self.home / "config.toml"

    @cached_property
    def audit_log(self) -> Path:
        return self.home / "audit.jsonl"

    @cached_property
    def pause(self) -> Path:
        """Holds the Unix time at which a pause of all conversations ends."""
        return self.home / "paused-until"

    @cached_property
    def conversation_pauses(self) -> Path:
        """A folder with a file for each pause of one conversation, or of one lesson in it."""
        return self.home / "paused"

    @cached_property
    def cache(self) -> Path:
        """Everything here can be deleted."""
        return self.home / "cache"

    def resolve(self, typed: str) -> Path:
        """A path from the settings: `~` is the user's home, and a relative one starts at Timonel's."""
        return self.home / expand(typed, self.user_home)

    def make_home(self) -> None:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)


def variable(env: Mapping[str, str], name: str) -> str:
    value = env.get(name, "")
    return "" if is_unset(name, value) else value


def is_unset(name: str, value: str) -> bool:
    """Hosts forward an unset variable as the literal `${NAME}`."""
    return value == f"${{{name}}}"


def without_unset(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not is_unset(name, value)}


def is_disabled(env: Mapping[str, str]) -> bool:
    return variable(env, "TIMONEL_DISABLE").lower() in ("1", "true", "yes", "on")


def expand(typed: str, user_home: Path) -> Path:
    path = Path(typed)
    return user_home.joinpath(*path.parts[1:]) if path.parts[:1] == ("~",) else path


def _default_hermes_home(env: Mapping[str, str], user_home: Path) -> Path:
    if sys.platform == "win32":
        return Path(variable(env, "LOCALAPPDATA") or user_home / "AppData" / "Local") / "hermes"
    return user_home / ".hermes"
