"""Who is speaking, about what, and in which project."""

from dataclasses import dataclass
from pathlib import Path

from timonel.core import Core
from timonel.gates import mentions
from timonel.gates.model import Query
from timonel.gates.topic import extract_topic
from timonel.settings.projects import GENERAL, Project, Projects
from timonel.store.conversations import Conversation
from timonel.util.errors import TimonelError
from timonel.util.text import one_line, printable

MAX_MESSAGE_BYTES = 1_000_000
MAX_SESSION_ID = 200
_SEARCHED_FOR_PROJECT = 20_000


@dataclass(frozen=True)
class Request:
    message: str
    session_id: str
    sender: str = "user"
    project: str | None = None
    folder: Path | None = None
    host: str = ""
    only_warn: str = ""  # why nothing may block this run, if so
    audiences: tuple[str, ...] = ()  # whose handovers it may be given, its own first

    def __post_init__(self) -> None:
        check_session_id(self.session_id)
        if (
            len(self.message) > MAX_MESSAGE_BYTES
            or len(self.message.encode(errors="replace")) > MAX_MESSAGE_BYTES
        ):
            raise TimonelError("The message is over 1 MB. Send only its first part.")


def check_session_id(session_id: str) -> None:
    if not session_id.strip() or len(session_id) > MAX_SESSION_ID or printable(session_id) != session_id:
        raise TimonelError(
            f"session_id needs 1 to {MAX_SESSION_ID} printable characters. Keep one id per conversation."
        )


def extract_context(request: Request, conversation: Conversation, projects: Projects, core: Core) -> Query:
    folder = request.folder or conversation.folder or core.folder
    project = choose_project(projects, conversation, folder, request.project, request.message)
    return Query(
        message=printable(request.message),
        session_id=request.session_id,
        sender=one_line(request.sender, 100) or "user",
        topic=extract_topic(request.message) or conversation.topic or one_line(request.message[:100], 100),
        project=project.name,
        project_folder=project.folder,
        now=core.clock(),
        project_aliases=projects.aliases_of(project.name),
        folder=project.working_folder(folder),
    )


def choose_project(
    projects: Projects,
    conversation: Conversation,
    folder: Path,
    argument: str | None = None,
    message: str = "",
) -> Project:
    if argument and argument.strip():
        return projects.named(projects.canonical(argument), folder)
    current = "" if conversation.project == GENERAL else conversation.project
    found = projects.mentioned(message[:_SEARCHED_FOR_PROJECT])
    # Only plain words move a conversation that has a project. Any mention will do for one that has none.
    name = mentions.turned_to(found, current) or current or mentions.spoken_of(found)
    return projects.named(name, folder) if name else projects.holding(folder)
