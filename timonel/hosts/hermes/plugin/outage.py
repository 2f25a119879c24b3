"""What happens when Timonel gives no answer. It must be decided with no help from Timonel's own code."""

import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def is_switched_off(env: Mapping[str, str]) -> bool:
    return env.get("TIMONEL_DISABLE", "").lower() in ("1", "true", "yes", "on")


def fails_closed(home: Path) -> bool:
    return _user_chose_to_block(home) and not _is_paused(home)


def warning(cause: str) -> str:
    return f"Timonel is not working ({cause}), so the agent goes on unchecked. Run `timonel doctor`."


def refusal(cause: str) -> str:
    return (
        f'Timonel is not working ({cause}), and its settings say on_failure = "block". '
        "In a terminal, run `timonel doctor` to mend it or `timonel pause` to go on without it. "
        "Starting the agent with TIMONEL_DISABLE=1 also works."
    )


def _user_chose_to_block(home: Path) -> bool:
    """By the last good settings, if a slip in the file leaves the choice unclear."""
    return (_choice(home / "config.toml") or _choice(home / "last-good" / "config.toml")) == "block"


def _choice(path: Path) -> str:
    """`allow`, `block`, or nothing if it is unclear."""
    try:
        settings = _lowered(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        choice = settings.get("hooks", {}).get("on_failure")
    except FileNotFoundError:
        return "" if path.is_symlink() else "allow"
    except (OSError, ValueError, AttributeError, RecursionError):
        return ""
    if choice is None:  # the user's wish, unless its key or its table is misspelt
        settings.pop("gates", None)
        return "" if _holds_block(settings) else "allow"
    return str(choice) if choice in ("allow", "block") else ""


def _lowered(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.lower(): _lowered(inner) for key, inner in value.items()}
    return value.strip().lower() if isinstance(value, str) else value


def _holds_block(value: Any) -> bool:
    return any(map(_holds_block, value.values())) if isinstance(value, dict) else bool(value == "block")


def _is_paused(home: Path) -> bool:
    try:
        return float((home / "paused-until").read_text(encoding="utf-8-sig")) > time.time()
    except (OSError, ValueError):
        return False
