"""What a person can type to Timonel inside a host."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from timonel.core import pause
from timonel.hosts.events import HookEvent
from timonel.settings.projects import GENERAL, Projects
from timonel.store import conversations, marks
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns.senders import actor_of, in_host, is_owner
from timonel.util.errors import SettingsError, TimonelError, describe
from timonel.util.text import one_line

if TYPE_CHECKING:
    from timonel.app import App
    from timonel.lessons.review import Person

HELP = """\
timonel status: what is on, and what happened today
timonel pass ID [REASON]: clear a block
timonel why [ID]: explain a block, or show a lesson
timonel pause [30m], timonel resume: stop all blocking for a while
timonel project NAME: set this conversation's project
timonel correct TEXT: save a correction
timonel pending: list the lessons and rules to review
timonel approve ID [warn], timonel reject ID: decide on one"""
_LISTED = 10


async def obey(app: App, event: HookEvent) -> str:
    """The answer for the person. It never raises."""
    name, rest = _first_word(event.message)
    name = name.lower() or "status"
    try:
        if name not in _COMMANDS:
            raise TimonelError(f"There is no command {one_line(name, 40)!r}.\n{await _help(app, event, '')}")
        if name not in _READ_ONLY and not _may_change(app, event, name):
            raise TimonelError("Only an owner may do that. Owners are listed in the setting hooks.owners.")
        answer = await _COMMANDS[name](app, event, rest)
    except Exception as error:
        answer = describe(error)
    return in_host(answer, event.host)


def is_command(text: str) -> bool:
    """For a host whose commands are plain prompts: "resume the login work" is a request, not `resume`."""
    name, rest = _first_word(text)
    return (
        name.lower() in _COMMANDS and re.fullmatch(_ARGUMENTS.get(name.lower(), ""), rest, re.S) is not None
    )


def _may_change(app: App, event: HookEvent, name: str) -> bool:
    try:
        return not event.sender or is_owner(event, app.core.settings)
    except SettingsError:
        if name == "pause":  # the way out must stay open, even when we cannot tell who the owners are
            return True
        raise


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest).strip()


def _needed(text: str, usage: str) -> str:
    if not text:
        raise TimonelError(f"Something is missing. Use: {usage}")
    return text


def _person(event: HookEvent) -> Person:
    from timonel.lessons.review import Person

    return Person(event.host, actor_of(event), event.session_id)


async def _help(app: App, event: HookEvent, rest: str) -> str:
    return HELP.replace("timonel ", "/timonel ") if event.host == "hermes" else HELP


async def _status(app: App, event: HookEvent, rest: str) -> str:
    from timonel.turns.status import gather_status, status_lines

    return "\n".join(status_lines(await gather_status(app, event.session_id)))


async def _pass(app: App, event: HookEvent, rest: str) -> str:
    from timonel.turns.passes import let_pass

    target, reason = _first_word(_needed(rest, "timonel pass ID"))
    return await let_pass(app, target, reason, actor_of(event), await _conversation_meant(app, event))


async def _conversation_meant(app: App, event: HookEvent) -> str | None:
    """This one if it has had a turn. In a fresh one, the person means the block that they saw elsewhere."""
    conversation = await app.core.store.read(lambda db: conversations.get(db, event.session_id))
    return conversation.id if conversation.turns else None


async def _why(app: App, event: HookEvent, rest: str) -> str:
    from timonel.turns.passes import explain

    return await explain(app, rest, await _conversation_meant(app, event))


async def _pause(app: App, event: HookEvent, rest: str) -> str:
    return f"{await pause.pause(app.core, rest, actor_of(event))} End that with: timonel resume"


async def _resume(app: App, event: HookEvent, rest: str) -> str:
    return await pause.resume(app.core, actor_of(event))


async def _project(app: App, event: HookEvent, rest: str) -> str:
    if not rest:
        return f"This conversation's project is {await _current_project(app, event)}."
    if not event.session_id:
        raise TimonelError("There is no conversation yet. Send a message first.")
    project = Projects(app.core.settings, app.core.places).canonical(rest)

    def choose(tx: Transaction) -> None:
        conversations.set_project(tx, event.session_id, project)
        tx.emit(Event("project_chosen", actor=actor_of(event), session_id=event.session_id, project=project))

    await app.core.store.write(choose)
    return f"This conversation's project is now {project}."


async def _correct(app: App, event: HookEvent, rest: str) -> str:
    from timonel.turns.reporting import rule_request

    project = await _current_project(app, event)
    scope = None if project == GENERAL else project
    note = await app.review.add(_needed(rest, "correct TEXT"), _person(event), project=scope)
    if event.session_id:
        await app.core.store.write(
            lambda tx: marks.put(tx, event.session_id, marks.RULE_WANTED, rule_request(note))
        )
    return f"Saved as a reminder for {scope or 'every project'}. Undo that with: timonel reject {note.id}"


async def _pending(app: App, event: HookEvent, rest: str) -> str:
    pending = (await app.vault().refresh()).pending
    lines = [
        f"{note.id} ({'rule' if note.rule else 'reminder'}): {one_line(note.title, 100)}" for note in pending
    ]
    more = [f"… and {len(lines) - _LISTED} more."] if len(lines) > _LISTED else []
    how = "Read one with timonel why ID. Then: timonel approve ID, or timonel reject ID"
    return "\n".join([*lines[:_LISTED], *more, how]) if lines else "Nothing to review."


async def _approve(app: App, event: HookEvent, rest: str) -> str:
    from timonel.lessons.describe import describe_note

    note_id, _, action = _needed(rest, "timonel approve ID").rpartition(" ")
    if action.lower() not in ("warn", "block") or not note_id:
        note_id, action = rest, ""
    note = await app.review.approve(note_id, _person(event), action=action.lower())
    return f"Approved: {await describe_note(note, await app.vault().refresh(), app.core)}"


async def _reject(app: App, event: HookEvent, rest: str) -> str:
    note = await app.review.retire(_needed(rest, "timonel reject ID"), _person(event))
    return f"{note.id} is retired: it is no longer recalled or enforced."


async def _current_project(app: App, event: HookEvent) -> str:
    from timonel.turns.reporting import caller

    return (await caller(app.core, event.session_id, folder=event.folder))[1].name


_COMMANDS: dict[str, Callable[[App, HookEvent, str], Awaitable[str]]] = {
    "help": _help,
    "status": _status,
    "pass": _pass,
    "why": _why,
    "pause": _pause,
    "resume": _resume,
    "project": _project,
    "correct": _correct,
    "pending": _pending,
    "approve": _approve,
    "reject": _reject,
}
_READ_ONLY = ("help", "status", "why", "pending")
_ARGUMENTS = {
    "pass": r"\S*|\w?\d\w+\s.*",  # a reason may follow a short id or a gate such as 1e
    "why": r"\S*",
    "pause": r"(?:\d[\w. ]{0,20})?",
    "project": r"\S*(?: [^\s?]+)?",
    "correct": r".*",
    "approve": r"\S*(?i: warn| block)?",
    "reject": r"\S*",
}
