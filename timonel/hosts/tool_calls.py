"""A host's tool call, as an action."""

from dataclasses import replace
from pathlib import Path

from timonel.actions.calls import analyse
from timonel.actions.model import Action
from timonel.hosts.events import HookEvent
from timonel.hosts.registry import HOSTS


def action_of(event: HookEvent, folder: Path, user_home: Path) -> Action:
    host = HOSTS[event.host]
    if reader := host.tools.get(event.tool):
        return analyse(reader, event.tool, event.args, folder, user_home=user_home, remote=event.remote)
    action = Action(tool=event.tool, arguments=event.args, folder=folder.absolute())
    return replace(action, tool_aliases=host.tool_aliases(event.tool))
