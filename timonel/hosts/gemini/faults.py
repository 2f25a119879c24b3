"""What would keep Gemini CLI from running Timonel in a folder, as far as its files show."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from timonel.hosts.base import Env
from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.gemini.home import GeminiHome
from timonel.hosts.guarded import at

TRUST = "Start `gemini` there and trust the folder, or type /permissions trust."
TRUST_EACH_PROJECT = (
    f"Gemini CLI runs no hook in a folder that you have not trusted. For each project: {TRUST}"
)


def switched_off(find: Callable[[Any], list[str]], home: GeminiHome, folder: Path) -> str:
    """The remedy for each key that `find` finds in the user's or the project's settings."""
    paths = dict.fromkeys((home.settings, folder / ".gemini" / "settings.json"))
    return " ".join(
        f"Change `{key}` in {path}." for path in paths for key in find(CommentedJson.read(path).data)
    )


def lack_of_trust(home: GeminiHome, env: Env, folder: Path) -> str:
    trusts_all = at(CommentedJson.read(home.settings).data, "security", "folderTrust", "enabled") is False
    if trusts_all or env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true" or _is_trusted(folder.resolve(), home):
        return ""
    return f"{folder} is not trusted in Gemini CLI, so no hook runs there."


def _is_trusted(folder: Path, home: GeminiHome) -> bool:
    """The longest rule that covers the folder decides."""
    rules = CommentedJson.read(home.trusted_folders).data
    for path in sorted(rules, key=len, reverse=True):
        covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.is_relative_to(covered.resolve()):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False
