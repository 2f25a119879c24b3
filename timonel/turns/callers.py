"""The conversation that a command or a tool call belongs to, and its project."""

from contextlib import suppress
from pathlib import Path

from timonel.core import Core
from timonel.gates.context import choose_project
from timonel.settings.projects import Project, Projects
from timonel.store import conversations
from timonel.store.conversations import Conversation
from timonel.util.errors import StoreError


async def caller(
    core: Core, session_id: str, project: str | None = None, folder: Path | None = None
) -> tuple[Conversation, Project]:
    conversation = Conversation(session_id)
    with suppress(StoreError):
        conversation = await core.store.read(lambda db: conversations.get(db, session_id))
    projects = Projects(core.settings, core.places)
    return conversation, choose_project(
        projects, conversation, folder or conversation.folder or core.folder, project
    )
