"""What a person can type to Timonel inside a host."""

import re
from collections.abc import Awaitable, Callable

from timonel.core import pause
from timonel.hosts.events import HookEvent
from timonel.lessons.describe import describe_note
from timonel.lessons.review import Person
from timonel.settings.projects import GENERAL, Projects
from timonel.store import conversations, state
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns.passes import explain, let_pass
from timonel.turns.reporting import caller, rule_request
from timonel.turns.senders import actor_of, command_prefix, is_owner
from timonel.turns.services import Services
from timonel.turns.status import gather_status, status_lines
from timonel.util.errors import SettingsError, TimonelError, describe
from timonel.util.text import one_line

HELP = """\
{prefix} status: what is on, and what happened today
{prefix} pass ID [REASON]: clear a block
{prefix} why [ID]: explain a block, or show a lesson
{prefix} pause [30m], {prefix} resume: stop all blocking for a while
{prefix} project NAME: set this conversation's project
{prefix} correct TEXT: save a correction
{prefix} pending: list the lessons and rules to review
{prefix} approve ID [warn], {prefix} reject ID: decide on one"""
_LISTED = 10


async def obey(services: Services, event: HookEvent) -> str:
    """The answer for the person. It never raises."""
    name, rest = _first_word(event.message)
    name = name.lower() or "status"
    try:
        if name not in _COMMANDS:
            raise TimonelError(
                f"There is no command {one_line(name, 40)!r}.\n{await _help(services, event, '')}"
            )
        if name not in _READ_ONLY and not _may_change(services, event, name):
            raise TimonelError("Only an owner may do that. Owners are listed in the setting hooks.owners.")
        return await _COMMANDS[name](services, event, rest)
    except Exception as error:
        return describe(error)


def is_command(text: str) -> bool:
    """For a host whose commands are plain prompts: "resume the login work" is a request, not `resume`."""
    name, rest = _first_word(text)
    return (
        name.lower() in _COMMANDS and re.fullmatch(_ARGUMENTS.get(name.lower(), ""), rest, re.S) is not None
    )


def _may_change(services: Services, event: HookEvent, name: str) -> bool:
    try:
        return not event.sender or is_owner(event, services.core.settings)
    except SettingsError:
        if name == "pause":  # the way out must stay open, even when we cannot tell who the owners are
            return True
        raise


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest).strip()


def _needed(event: HookEvent, text: str, usage: str) -> str:
    if not text:
        raise TimonelError(f"Something is missing. Use: {command_prefix(event)} {usage}")
    return text


def _person(event: HookEvent) -> Person:
    return Person(event.host, actor_of(event), event.session_id)


async def _help(services: Services, event: HookEvent, rest: str) -> str:
    return HELP.format(prefix=command_prefix(event))


async def _status(services: Services, event: HookEvent, rest: str) -> str:
    return "\n".join(status_lines(await gather_status(services, event.session_id)))


async def _pass(services: Services, event: HookEvent, rest: str) -> str:
    target, reason = _first_word(_needed(event, rest, "pass ID"))
    session_id = await _conversation_meant(services, event)
    return await let_pass(services, target, reason, actor_of(event), session_id, prefix=command_prefix(event))


async def _conversation_meant(services: Services, event: HookEvent) -> str | None:
    """This one if it has had a turn. In a fresh one, the person means the block that they saw elsewhere."""
    conversation = await services.core.store.read(lambda db: conversations.get(db, event.session_id))
    return conversation.id if conversation.turns else None


async def _why(services: Services, event: HookEvent, rest: str) -> str:
    return await explain(services, rest, await _conversation_meant(services, event), command_prefix(event))


async def _pause(services: Services, event: HookEvent, rest: str) -> str:
    paused = await pause.pause(services.core, rest, actor_of(event))
    return f"{paused} End that with: {command_prefix(event)} resume"


async def _resume(services: Services, event: HookEvent, rest: str) -> str:
    return await pause.resume(services.core, actor_of(event))


async def _project(services: Services, event: HookEvent, rest: str) -> str:
    if not rest:
        return f"This conversation's project is {await _current_project(services, event)}."
    if not event.session_id:
        raise TimonelError("There is no conversation yet. Send a message first.")
    project = Projects(services.core.settings, services.core.places).canonical(rest)

    def choose(tx: Transaction) -> None:
        conversations.set_project(tx, event.session_id, project)
        tx.emit(Event("project_chosen", actor=actor_of(event), session_id=event.session_id, project=project))

    await services.core.store.write(choose)
    return f"This conversation's project is now {project}."


async def _correct(services: Services, event: HookEvent, rest: str) -> str:
    project = await _current_project(services, event)
    scope = None if project == GENERAL else project
    note = await services.review.add(_needed(event, rest, "correct TEXT"), _person(event), project=scope)
    if event.session_id:
        await services.core.store.write(
            lambda tx: state.RULE_WANTED.set(tx, event.session_id, rule_request(note))
        )
    undo = f"Undo that with: {command_prefix(event)} reject {note.id}"
    return f"Saved as a reminder for {scope or 'every project'}. {undo}"


async def _pending(services: Services, event: HookEvent, rest: str) -> str:
    pending = (await services.vault().refresh()).pending
    lines = [
        f"{note.id} ({'rule' if note.rule else 'reminder'}): {one_line(note.title, 100)}" for note in pending
    ]
    more = [f"… and {len(lines) - _LISTED} more."] if len(lines) > _LISTED else []
    prefix = command_prefix(event)
    how = f"Read one with {prefix} why ID. Then: {prefix} approve ID, or {prefix} reject ID"
    return "\n".join([*lines[:_LISTED], *more, how]) if lines else "Nothing to review."


async def _approve(services: Services, event: HookEvent, rest: str) -> str:
    note_id, _, action = _needed(event, rest, "approve ID").rpartition(" ")
    if action.lower() not in ("warn", "block") or not note_id:
        note_id, action = rest, ""
    note = await services.review.approve(note_id, _person(event), action=action.lower())
    return f"Approved: {await describe_note(note, await services.vault().refresh(), services.core)}"


async def _reject(services: Services, event: HookEvent, rest: str) -> str:
    note = await services.review.retire(_needed(event, rest, "reject ID"), _person(event))
    return f"{note.id} is retired: it is no longer recalled or enforced."


async def _current_project(services: Services, event: HookEvent) -> str:
    return (await caller(services.core, event.session_id, folder=event.folder))[1].name


_COMMANDS: dict[str, Callable[[Services, HookEvent, str], Awaitable[str]]] = {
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
