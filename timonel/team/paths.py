"""Which paths may travel. All are relative to the vault, with `/` between their parts."""

import re
import sys
import unicodedata

from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.util.files import is_markdown

SETTINGS = TEAM_SETTINGS.as_posix()
MAX_PATH_BYTES = 800
_MAX_PART_BYTES = 255
# HFS+ drops the invisible characters, so a name with one could stand for `.git`.
_UNSAFE = re.compile("[\\\\\x00-\x1f\x7f-\x9f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\ud800-\udfff]")
_UNSAFE_ON_WINDOWS = re.compile(r'(?i)[<>:"|?*]|[. ]$|~\d|^(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$)')


def key_of(path: str) -> str:
    """Returns one spelling for all the names that macOS or Windows would take for one file."""
    return unicodedata.normalize("NFC", path).lower()


def is_vault_place(path: str) -> bool:
    """Whether the vault would look here for a note, or for the team's settings."""
    key = path.lower()
    in_sight = is_markdown(key) and not key.startswith((".", "boards/")) and "/." not in key
    return in_sight or key == SETTINGS


def is_in_pack(key: str) -> bool:
    return key.startswith("packs/")


def is_safe(path: str) -> bool:
    if _UNSAFE.search(path) or len(path.encode()) > MAX_PATH_BYTES:
        return False
    parts = path.split("/")
    if sys.platform == "win32" and any(map(_UNSAFE_ON_WINDOWS.search, parts)):
        return False
    return all(0 < len(part.encode()) <= _MAX_PART_BYTES and part.lower() != "git~1" for part in parts)


def folders_of(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def shown(path: str) -> str:
    """Returns the path in a form that is safe to print and to store."""
    return _UNSAFE.sub("?", path[:MAX_PATH_BYTES])
