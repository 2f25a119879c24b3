"""A report's consequences in the conversation: the reply to the agent, and what the person is told."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.core import Core
from timonel.gates.context import choose_project
from timonel.gates.model import Reply
from timonel.lessons.describe import describe_note
from timonel.lessons.oracle import Ruling
from timonel.lessons.report import lesson_of
from timonel.lessons.view import users_words
from timonel.settings.projects import Project, Projects
from timonel.store import conversations, marks, notices
from timonel.store.conversations import Session
from timonel.store.database import Transaction
from timonel.util.errors import StoreError
from timonel.util.text import one_line, to_json
from timonel.vault.note import Note, NoteStatus

if TYPE_CHECKING:
    from timonel.app import App

_HOW = "regra = {one of command, regex, pattern + language, paths; fix; bad: [examples]; good: [examples]}"


async def caller(
    core: Core, session_id: str, project: str | None = None, folder: Path | None = None
) -> tuple[Session, Project]:
    session = Session(session_id)
    with suppress(StoreError):
        session = await core.store.read(lambda db: conversations.get(db, session_id))
    projects = Projects(core.settings, core.places)
    return session, choose_project(projects, session, folder or session.folder or core.folder, project)


def rule_request(note: Note) -> str:
    return (
        "The user saved a correction. If a pattern can catch that mistake, call reportar_resultado with "
        f"{_HOW}, veredito erro, fonte_veredito chairman_corrigiu, and detalhe {to_json(lesson_of(note))}"
    )


def as_reply(ruling: Ruling) -> Reply:
    reply: Reply = {"status": ruling.status, "id": ruling.note and ruling.note.id, "reason": ruling.reason}
    if ruling.rule_id:
        reply |= {"rule_id": ruling.rule_id, "next": "The rule is enforced once a person approves it."}
    elif ruling.rule_error:
        reply |= {
            "rule_error": ruling.rule_error,
            "next": "The rule was not saved. Mend regra and report again.",
        }
    elif ruling.wants_rule:
        reply["next"] = f"If a pattern can catch this mistake, repeat this call now, adding {_HOW}."
    return reply


async def tell_person(app: App, ruling: Ruling, session: Session) -> None:
    told = {}
    if ruling.note and ruling.is_news and not ruling.checking:
        told[ruling.note.id] = _lesson_notice(ruling.note)
    if rule := ruling.rule:
        shown = await describe_note(rule, await app.vault().refresh(), app.core)
        how = f"To enforce it: timonel approve {rule.id} (add `warn` to only warn)"
        told[rule.id] = f"Timonel: the agent proposes a rule.\n{shown}\n{how}"

    def post(tx: Transaction) -> None:
        for about, text in told.items():
            if text:
                notices.post(tx, session.id if session.host else marks.EVERYWHERE, text, about)

    if any(told.values()):
        with suppress(StoreError):  # `status` and each day's first turn still count what is pending
            await app.core.store.write(post)


def _lesson_notice(note: Note) -> str:
    if quote := users_words(note):
        return (
            f'Timonel saved a correction from your words "{one_line(quote, 200)}". The agent put it as '
            f'"{note.title}". Undo that with: timonel reject {note.id}'
        )
    if note.status is NoteStatus.PENDING:
        return f'Timonel: the agent proposes a lesson, "{note.title}". Read it with: timonel why {note.id}'
    return ""
