"""The action of a tool call, in whichever host has a tool of that name."""

from pathlib import Path

from timonel.hosts.events import HookEvent, Moment
from timonel.hosts.registry import HOSTS
from timonel.hosts.tool_calls import action_of


def analyse(tool, args, folder, *, user_home, remote=False):
    host = next((name for name, each in HOSTS.items() if tool in each.tools), "claude-code")
    event = HookEvent(Moment.BEFORE_TOOL, host, tool=tool, args=args, remote=remote)
    return action_of(event, folder, user_home)


def acts(tool):
    """Whether a call of the tool may write a file or run a command."""
    args = {"file_path": "a", "path": "a", "content": "", "command": "ls"}
    action = analyse(tool, args, Path("/project"), user_home=Path("/user"), remote=True)
    return bool(action.changes or action.commands)
