"""A report's consequences in the conversation: the reply to the agent, and what the person is told."""

from contextlib import suppress
from pathlib import Path

from timonel.core import Core
from timonel.gates.context import choose_project
from timonel.gates.model import Reply
from timonel.lessons.describe import describe_note
from timonel.lessons.oracle import ReportResult
from timonel.lessons.report import lesson_of
from timonel.lessons.view import users_words
from timonel.settings.projects import Project, Projects
from timonel.store import conversations, notices
from timonel.store.conversations import Conversation
from timonel.store.database import Transaction
from timonel.turns.services import Services
from timonel.util.errors import StoreError
from timonel.util.text import one_line, to_json
from timonel.vault.note import Note, NoteStatus

_HOW = "regra = {one of command, regex, pattern + language, paths; fix; bad: [examples]; good: [examples]}"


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


def rule_request(note: Note) -> str:
    return (
        "The user saved a correction. If a pattern can catch that mistake, call reportar_resultado with "
        f"{_HOW}, veredito erro, fonte_veredito chairman_corrigiu, and detalhe {to_json(lesson_of(note))}"
    )


def as_reply(result: ReportResult) -> Reply:
    reply: Reply = {"status": result.status, "id": result.note and result.note.id, "reason": result.reason}
    if result.rule_id:
        reply |= {"rule_id": result.rule_id, "next": "The rule is enforced once a person approves it."}
    elif result.rule_error:
        reply |= {
            "rule_error": result.rule_error,
            "next": "The rule was not saved. Mend regra and report again.",
        }
    elif result.wants_rule:
        reply["next"] = f"If a pattern can catch this mistake, repeat this call now, adding {_HOW}."
    return reply


async def tell_person(services: Services, result: ReportResult, conversation: Conversation) -> None:
    told = {}
    if result.note and result.is_news and not result.checking:
        told[result.note.id] = _lesson_notice(result.note)
    if rule := result.rule:
        shown = await describe_note(rule, await services.vault().refresh(), services.core)
        how = f"To enforce it: {notices.PREFIX} approve {rule.id} (add `warn` to only warn)"
        told[rule.id] = f"Timonel: the agent proposes a rule.\n{shown}\n{how}"

    def post(tx: Transaction) -> None:
        for about, text in told.items():
            if text:
                notices.post(tx, conversation.id if conversation.host else notices.ANYONE, text, about)

    if any(told.values()):
        with suppress(StoreError):  # `status` and each day's first turn still count what is pending
            await services.core.store.write(post)


def _lesson_notice(note: Note) -> str:
    if quote := users_words(note):
        return (
            f'Timonel saved a correction from your words "{one_line(quote, 200)}". The agent put it as '
            f'"{note.title}". Undo that with: {notices.PREFIX} reject {note.id}'
        )
    if note.status is NoteStatus.PENDING:
        how = f"Read it with: {notices.PREFIX} why {note.id}"
        return f'Timonel: the agent proposes a lesson, "{note.title}". {how}'
    return ""
