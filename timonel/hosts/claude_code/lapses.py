"""Ways of running Claude Code that leave a sound install without effect."""

import subprocess
from contextlib import suppress
from pathlib import Path

from timonel.hosts.base import Env
from timonel.hosts.claude_code.home import ClaudeHome
from timonel.hosts.documents import Document
from timonel.hosts.launch import SERVER
from timonel.hosts.marks import DAY, Marks
from timonel.settings.places import Places
from timonel.util.errors import TimonelError

STRICT_FLAG = "--strict-mcp-config"
STRICT_REMEDY = f"Start it without that flag, or list the server `{SERVER}` in the file of --mcp-config."
_LAST_START = "last start"


def file_that_disables_hooks(home: ClaudeHome, folder: Path) -> Path | None:
    """The first file that has the key decides."""
    for path in (
        folder / ".claude" / "settings.local.json",
        folder / ".claude" / "settings.json",
        home.settings,
    ):
        with suppress(TimonelError, OSError):  # Claude Code skips a file that it cannot read
            if "disableAllHooks" in (settings := Document.read(path).data):
                return path if settings["disableAllHooks"] else None
    return None


def check_start(places: Places, env: Env, folder: Path) -> bool:
    """Whether this Claude Code was started without our server. `doctor` is left word of it."""
    words = _command_line(env.get("CLAUDE_PID", ""))
    is_dropped = STRICT_FLAG in words and not _lists_server(words, folder)
    if is_dropped:
        _marks(places).put(_LAST_START, str(folder), 7 * DAY)
    else:
        _marks(places).take(_LAST_START)
    return is_dropped


def folder_of_unchecked_start(places: Places) -> str | None:
    return _marks(places).get(_LAST_START)


def _marks(places: Places) -> Marks:
    return Marks(places, "unchecked-starts")


def _command_line(process_id: str) -> list[str]:
    if not process_id.isdecimal():
        return []
    with suppress(OSError, subprocess.SubprocessError):
        if Path("/proc/self").exists():
            return Path(f"/proc/{process_id}/cmdline").read_text(errors="replace").split("\0")
        listing = ["ps", "-ww", "-o", "args=", "-p", process_id]
        return subprocess.run(listing, capture_output=True, errors="replace", timeout=2).stdout.split()
    return []


def _lists_server(words: list[str], folder: Path) -> bool:
    """Each value of --mcp-config is JSON, or a file of it."""
    is_value = False
    for word in words:
        if word.startswith("--"):
            flag, _, word = word.partition("=")
            is_value = flag == "--mcp-config"
        if is_value and word and f'"{SERVER}"' in word + _text_of(folder / word):
            return True
    return False


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace") if path.is_file() else ""
    return ""
