"""Who is speaking, about what, and in which project."""

import re
from collections.abc import Sequence
from pathlib import Path

from timonel.core import Core
from timonel.gates.model import Query
from timonel.language.small_talk import extract_topic
from timonel.settings.projects import GENERAL, Mention, Project, Projects
from timonel.store.conversations import Conversation
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.util.scrub import scrub
from timonel.util.text import one_line, printable

MAX_MESSAGE_BYTES = 1_000_000
MAX_SESSION_ID = 200
_SEARCHED_FOR_PROJECT = 20_000


# These tell a message that turns to a project from one that only uses a word that is also its name.
_ARTICLE = r"(?:(?:the|el|la|o|a) )?"  # after a plural one, as in "los clientes", the word is no name
_PROJECT = r"(?:project|proyecto|projeto|repo|repository|repositorio|board|tablero|quadro)"
_TO = r"(?:to|on|with|in|for|a|al|con|en|para|pra|pro|ao|com|em|no|na)"
_NOW = r"(?:now|next|ahora|agora)"
_SWITCH = (
    r"(?:switch(?:ing)?|mov(?:e|ing)(?: on| over)?|back|go|turn|over|work(?:ing)?|continue"
    r"|cambi(?:a|ar|o|emos|amos|ate)|pas(?:a|ar|emos|amos)|vamos|volv(?:amos|emos)|vuelve|sig(?:amos|ue)"
    r"|seguimos|trabaj(?:a|ar|emos|amos)|mud(?:a|ar|e|emos)|pass(?:ar|e|emos)|volt(?:a|ar|e|emos|ando)"
    r"|trabalh(?:a|ar|e|emos)|bora)"
)
_LEADS_TO_A_PROJECT = re.compile(
    rf"(?:\b(?:{_PROJECT}:? (?:d[aeo]l? )?{_ARTICLE}|(?:{_SWITCH}|{_NOW},?) {_TO} {_ARTICLE})|(?<!\w)[#@])"
    r"[\"'`«“]?$"
)
_NAMES_A_PROJECT = re.compile(rf"[\"'`»”]?(?: {_PROJECT}\b)")
# These count only when the name ends its clause: "now the blog", but not "now the blog posts are late".
_OPENS_A_CLAUSE = re.compile(
    rf"(?:^|[.!?;] )[¿¡]?(?:(?:ok|vale|bueno|and|y|e),? )?(?:{_NOW},? {_ARTICLE}|"
    rf"(?:in|on|about|for|en|sobre|para|em|na) {_ARTICLE})?$"
)
_ENDS_A_CLAUSE = re.compile(r" ?(?:[.,:;!?]|$)")
_QUANTITY = re.compile(
    r"\b(?:some|many|several|few|any|other|an?|\d+|algun[oa]?s?|alguns|algum(?:as?)?|un[oa]?s?|um(?:as?)?"
    r"|vari[oa]s|much[oa]s|muit[oa]s|otr[oa]s?|outr[oa]s?|poc[oa]s|ningun[oa]?|cuant[oa]s|quant[oa]s) $"
)


@immutable
class Request:
    message: str
    session_id: str
    sender: str = "user"
    project: str | None = None
    folder: Path | None = None
    host: str = ""
    only_warn: str = ""  # why nothing may block this run, if so
    audiences: tuple[str, ...] = ()  # whose handovers it may be given, its own first
    is_guest: bool = False  # a chat member who is not an owner
    is_private: bool = False  # only an owner reads the answer, so it may have what nobody asked about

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
        sender=one_line(scrub(request.sender[:1000]), 100) or "user",
        topic=extract_topic(request.message) or conversation.topic or one_line(request.message[:100], 100),
        project=project.name,
        project_folder=project.folder,
        now=core.clock(),
        project_aliases=projects.aliases_of(project.name),
        earlier_names=projects.earlier_names(project.name),
        folder=project.working_folder(folder),
        has_hooks=bool(request.host),
    )


def choose_project(
    projects: Projects,
    conversation: Conversation,
    folder: Path,
    argument: str | None = None,
    message: str = "",
) -> Project:
    if argument and argument.strip():
        return projects.named(project_meant(projects, conversation, folder, argument), folder)
    current = "" if conversation.project == GENERAL else conversation.project
    current = current and projects.canonical(current)  # it may have been renamed since
    if current and projects.has_left(folder, current):
        current = ""
    found = projects.mentioned(message[:_SEARCHED_FOR_PROJECT])
    # Only plain words move a conversation that has a project. Any mention will do for one that has none.
    name = _turned_to(found, current) or current or next(iter(_spoken_of(found)), "")
    return projects.named(name, folder) if name else projects.holding(folder)


def project_meant(projects: Projects, conversation: Conversation, folder: Path, typed: str) -> str:
    """Returns the project that a tool's argument names. A conversation's own project comes first."""
    name = projects.canonical(typed)
    return name if name == conversation.project else projects.meant(typed, folder)


def _turned_to(mentions: Sequence[Mention], current: str) -> str:
    """Returns the project that the message sets out to work on, if any."""
    # "As in the shop, for the blog" does not leave either, but "enough of the shop, switch to the blog" does.
    stays = any(each.project == current for each in mentions)
    chosen = [each.project for each in mentions if _is_announced(each) or (not stays and _is_set_apart(each))]
    return current if current in chosen else next(iter(chosen), "")


def projects_spoken_of(projects: Projects, message: str) -> list[str]:
    return _spoken_of(projects.mentioned(message[:_SEARCHED_FOR_PROJECT]))


def _spoken_of(mentions: Sequence[Mention]) -> list[str]:
    """Returns the projects whose names are not used as common nouns, as in "some clients"."""
    return [each.project for each in mentions if not _QUANTITY.search(each.before)]


def _is_announced(mention: Mention) -> bool:
    return bool(_LEADS_TO_A_PROJECT.search(mention.before) or _NAMES_A_PROJECT.match(mention.after))


def _is_set_apart(mention: Mention) -> bool:
    return bool(_OPENS_A_CLAUSE.search(mention.before) and _ENDS_A_CLAUSE.match(mention.after))
