"""What would keep Copilot CLI from running Timonel in a folder, as far as its files show."""

from pathlib import Path

from timonel.hosts.commented_json import CommentedJson
from timonel.hosts.copilot.home import PROJECT_SETTINGS, CopilotHome
from timonel.hosts.guarded import as_list
from timonel.hosts.launch import SERVER


def hooks_off(home: CopilotHome, folder: Path) -> str:
    """The remedy, if they are."""
    paths = (*home.settings, *(folder / each for each in PROJECT_SETTINGS))
    off = (path for path in paths if CommentedJson.read(path).data.get("disableAllHooks"))
    return " ".join(f"Remove `disableAllHooks` from {path}." for path in off)


def is_server_off(home: CopilotHome) -> bool:
    return any(
        SERVER in as_list(CommentedJson.read(it).data.get("disabledMcpServers")) for it in home.settings
    )
