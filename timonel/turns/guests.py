"""What a chat's guests may see and do. Rules bind everyone, but data is the owners' unless they share it."""

from contextlib import suppress
from dataclasses import replace

from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.hosts.launch import SERVER
from timonel.hosts.registry import HOSTS
from timonel.settings.projects import Projects
from timonel.store import conversations
from timonel.turns.senders import is_owner
from timonel.turns.services import Services
from timonel.util.errors import TimonelError

_OPEN_TOOLS = ("check_gate", "complete_gate", "audit_change")
_PROJECT_TOOLS = ("get_checkpoint", "set_checkpoint")
_REFUSED = (
    "Timonel refused this call. The user is not one of its owners, whose lessons, boards and checkpoints "
    "are private. Go on without them, and do not look for them in another way."
)


async def with_parents_sender(services: Services, event: HookEvent) -> HookEvent:
    """A guest's subagent is a guest too."""
    core = services.core
    with suppress(TimonelError):  # the event's handler reports it
        if event.origin is Origin.SUBAGENT and core.settings.hooks.owners:
            parent = await core.store.look_up(lambda db: conversations.get(db, event.parent_session_id))
            theirs = replace(event, sender=parent.sender)
            if parent.is_chat and not is_owner(theirs, core.settings):
                return theirs
    return event


def refuse_owners_tool(services: Services, event: HookEvent) -> Decision | None:
    core, prefix = services.core, f"{SERVER}."
    if not event.sender or is_owner(event, core.settings):
        return None
    aliases = HOSTS[event.host].tool_aliases(event.tool)
    tool = next((alias.removeprefix(prefix) for alias in aliases if alias.startswith(prefix)), None)
    if tool is None or tool in _OPEN_TOOLS:
        return None
    with suppress(TimonelError):
        project = Projects(core.settings, core.places).canonical(str(event.args.get("project", "")))
        if tool in _PROJECT_TOOLS and core.settings.project(project).shared:
            return None
    return Decision(block=_REFUSED)
