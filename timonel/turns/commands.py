"""What a person can type to Timonel inside a host."""

import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from timonel.gates.passing import snooze
from timonel.hosts.events import HookEvent
from timonel.hosts.registry import HOSTS
from timonel.language.corrections import describes
from timonel.settings.projects import Projects
from timonel.store import conversations, decisions, tickets
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns import changing, lesson_commands, lesson_lists, task_scope
from timonel.turns.callers import caller
from timonel.turns.passes import conversation_meant, explain, latest_block, let_pass
from timonel.turns.pausing import pause_command, resume_command
from timonel.turns.senders import actor_of, command_prefix, is_owner
from timonel.turns.services import Services
from timonel.turns.status import gather_status, status_lines
from timonel.util.errors import SettingsError, StoreError, TimonelError, describe
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined

HELP = joined(
    "\n",
    [
        gettext("{prefix} approve [ID|all] [warn], {prefix} reject [ID|all]: decide on what was proposed"),
        gettext("{prefix} never [TEXT]: make a rule against the agent's last call"),
        gettext("{prefix} pass [ID] [REASON]: let through the one call or turn that was just stopped"),
        gettext("{prefix} allow: let calls like the one just stopped through, for good"),
        gettext("{prefix} undo: take back your last decision"),
        "",
        gettext("{prefix} status: what is on, and what happened today"),
        gettext("{prefix} lessons, {prefix} pending: list what is in force here, or what waits for you"),
        gettext("{prefix} review [DAYS]: what each lesson has done this week"),
        gettext("{prefix} why [ID]: explain a block, or show a lesson"),
        gettext("{prefix} correct TEXT: save a correction"),
        gettext("{prefix} retire [ID]: end a lesson"),
        gettext("{prefix} widen [ID]: apply a lesson to every project"),
        gettext("{prefix} pin [ID] [off]: send a lesson whatever the message says"),
        gettext("{prefix} share [ID]: send a lesson to your team"),
        gettext("{prefix} only GLOB…, {prefix} only off: the files that this conversation may change"),
        gettext("{prefix} pause [ID] [30m], {prefix} resume: pause this conversation, or one lesson in it"),
        gettext("{prefix} pause all [30m]: stop blocking in every conversation"),
        gettext("{prefix} snooze [ID] [7d]: let what halts a turn rest for a while"),
        gettext("{prefix} model on, {prefix} model off: lend Timonel your agent's model, or stop"),
        gettext("{prefix} packs, import, learn: get lessons from starter packs, AGENTS.md or the past"),
        gettext("{prefix} project [bind] NAME: set this conversation's project, or this repository's"),
    ],
)
NOTHING_TO_PASS = gettext("Nothing has blocked this conversation. For another's block, use: {prefix} pass ID")


async def obey(services: Services, event: HookEvent) -> str:
    """The answer for the person. It never raises."""
    return (await run_command(services, event))[0]


async def run_command(services: Services, event: HookEvent) -> tuple[str, bool]:
    """The answer, and whether the command was carried out."""
    name, rest = _read(event.message)
    name, event = name or "status", replace(event, call_id=secrets.token_hex(6))
    try:
        if name not in _COMMANDS:
            raise TimonelError(
                gettext("There is no command {name}.", name=repr(one_line(name, 40)))
                + "\n"
                + await _help(services, event, "")
            )
        if not _may_use(services, event, name) and not await _is_for_guests(services, event, name, rest):
            raise TimonelError(
                gettext("Only an owner may do that. Owners are listed in the setting hooks.owners.")
            )
        if not event.folder:  # the server's own may be another project's
            with suppress(StoreError):
                known = await services.core.store.look_up(lambda db: conversations.get(db, event.session_id))
                event = replace(event, folder=known.folder)
        answer = await _COMMANDS[name](services, event, rest)
        if name in _STOP_UNDO and event.session_id:
            with suppress(StoreError):
                await services.core.store.write(
                    lambda tx: decisions.note(tx, event.session_id, event.call_id, {"command": name})
                )
        return answer, True
    except Exception as error:
        return describe(error), False


def is_command(text: str) -> bool:
    """For a host whose commands are plain prompts: "resume the login work" is a request, not `resume`."""
    name, rest = _read(text)
    if name == "never" and describes(rest):  # "Timonel never works"
        return False
    return name in _COMMANDS and re.fullmatch(_ARGUMENTS.get(name, ""), rest, re.S | re.I) is not None


def _read(text: str) -> tuple[str, str]:
    """The command's name and the rest, less the stop that a phone adds and an "it" that stands for no id."""
    name, rest = _first_word(text)
    name = name.lower() if rest else name.lower().rstrip(".!")
    if name not in ("correct", "never"):  # those take a sentence
        rest = re.sub(r"(?<=[^\s./!])[.!]+$|(?<=/)[.!]$", "", rest)  # `.` and `a/..` are paths
    return name, "" if name in ("pass", "why", "snooze") and rest.lower() in lesson_commands.NO_ID else rest


def _may_use(services: Services, event: HookEvent, name: str) -> bool:
    try:
        return not event.sender or is_owner(event, services.core.settings)
    except SettingsError:
        if name in (
            "pause",
            "help",
        ):  # the way out must stay open, even when we cannot tell who the owners are
            return True
        raise


async def _is_for_guests(services: Services, event: HookEvent, name: str, rest: str) -> bool:
    """A guest may ask for help, whether Timonel is on, and why their own conversation was stopped."""
    if name != "why":
        return name in ("help", "status")
    ticket_id = one_line(rest, 200) or await latest_block(services, await conversation_meant(services, event))
    ticket = await services.core.store.read(lambda db: tickets.find(db, ticket_id))
    if not ticket or ticket.session_id != event.session_id:
        return False
    return ticket.kind == "finding" or services.core.settings.project(ticket.project).shared


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest).strip()


def _needed(event: HookEvent, text: str, usage: str) -> str:
    if not text:
        raise TimonelError(
            gettext("Something is missing. Use: {prefix} {usage}", prefix=command_prefix(event), usage=usage)
        )
    return text


async def _in_a_terminal(services: Services, event: HookEvent, rest: str) -> str:
    return gettext("Run that in a terminal: timonel {command}", command=one_line(event.message, 80))


async def _help(services: Services, event: HookEvent, rest: str) -> str:
    return HELP.format(prefix=command_prefix(event))


async def _status(services: Services, event: HookEvent, rest: str) -> str:
    lines = status_lines(await gather_status(services, event.session_id, event.folder))
    return joined("\n", lines) if is_owner(event, services.core.settings) else lines[0]


async def _pass(services: Services, event: HookEvent, rest: str) -> str:
    (target, reason), prefix = _first_word(rest), command_prefix(event)
    if not (target := target or await latest_block(services, event.session_id or None)):
        raise TimonelError(NOTHING_TO_PASS.format(prefix=prefix))
    session_id = await conversation_meant(services, event)
    return await let_pass(
        services, target, reason, actor_of(event), session_id, None, prefix, event.session_id, event.call_id
    )


async def _snooze(services: Services, event: HookEvent, rest: str) -> str:
    session_id = await conversation_meant(services, event)
    return await snooze(services.core, rest, actor_of(event), session_id, prefix=command_prefix(event))


async def _why(services: Services, event: HookEvent, rest: str) -> str:
    session_id = await conversation_meant(services, event)
    return await explain(
        services, rest, partial(lesson_commands.show, services, event), session_id, command_prefix(event)
    )


async def _project(services: Services, event: HookEvent, rest: str) -> str:
    verb, name = _first_word(rest)
    if verb.lower() in ("bind", "claim"):
        folder, actor = event.folder or services.core.folder, actor_of(event)
        if verb.lower() == "claim":
            return await services.settling.claim(folder, actor, event.session_id)
        return await services.settling.bind(
            folder, _needed(event, name, "project bind NAME"), actor, event.session_id
        )
    if not rest:
        return gettext(
            "This conversation's project is {project}.", project=await _current_project(services, event)
        )
    if not event.session_id:
        raise TimonelError(gettext("There is no conversation yet. Send a message first."))
    project = Projects(services.core.settings, services.core.places).canonical(rest)

    def choose(tx: Transaction) -> None:
        conversations.set_project(tx, event.session_id, project)
        tx.emit(Event("project_chosen", actor=actor_of(event), session_id=event.session_id, project=project))

    await services.core.store.write(choose)
    return gettext("This conversation's project is now {project}.", project=project)


async def _model(services: Services, event: HookEvent, rest: str) -> str:
    from timonel.models import lending  # it loads the installers, which no other command needs

    match rest.lower():
        case "on":
            return await lending.turn_on(services.core, actor_of(event), HOSTS.get(event.host))
        case "off":
            return await lending.turn_off(services.core, actor_of(event))
    return _needed(event, "", "model on|off")


async def _set_up(services: Services, event: HookEvent, rest: str) -> str:
    from timonel.turns import setting_up  # it loads the importers and the installers too

    commands = {
        "packs": setting_up.change_packs,
        "import": setting_up.import_rules,
        "learn": setting_up.learn,
    }
    name, _ = _read(event.message)
    return await (_in_a_terminal if rest and name != "packs" else commands[name])(services, event, rest)


async def _correct(services: Services, event: HookEvent, rest: str) -> str:
    return await lesson_commands.correct(services, event, _needed(event, rest, "correct TEXT"))


async def _current_project(services: Services, event: HookEvent) -> str:
    return (await caller(services.core, event.session_id, folder=event.folder))[1].name


_COMMANDS: dict[str, Callable[[Services, HookEvent, str], Awaitable[str]]] = {
    "help": _help,
    "status": _status,
    "pass": _pass,
    "snooze": _snooze,
    "why": _why,
    "pause": pause_command,
    "resume": resume_command,
    "project": _project,
    "model": _model,
    "correct": _correct,
    "never": lesson_commands.never,
    "pending": lesson_commands.pending,
    "lessons": lesson_lists.in_force,
    "review": lesson_lists.review,
    "allow": changing.allow,
    "retire": changing.retire,
    "undo": changing.undo,
    "only": task_scope.only,
    "approve": lesson_commands.approve,
    "reject": lesson_commands.reject,
    "share": lesson_commands.share,
    "widen": lesson_commands.widen,
    "pin": lesson_commands.pin,
    **dict.fromkeys(("packs", "import", "learn"), _set_up),
    **dict.fromkeys(("doctor", "init", "install", "uninstall", "dashboard"), _in_a_terminal),
}
# After one of these, `undo` must not reach past it unasked. A pass of a call can be undone all the same.
_STOP_UNDO = ("pass", "snooze", "pause", "share")
_SEVERAL_IDS = r"(?!.*\b(?:the|my|our|your|of|to|if|is)(?: |$))[\w.-]+(?:,? [\w.-]+){1,30}"
_ARGUMENTS = {
    "pass": r"\S*|\w?\d\w+\s.*",  # a reason may follow a short id or a gate such as 1e
    "snooze": r"\S*(?: ?\d[\w. ]{0,20})?|\d[\w. ]{0,20}",
    "why": r"\S*",
    "model": r"(?:on|off)?",
    "pause": r"(?:\S+ )?\d[\w. ]{0,20}|\S*",
    "resume": r"(?:all)?",
    "project": r"(?:bind )?\S*(?: [^\s?]+)?",
    # "Correct me if I am wrong" and "correct my grammar" ask the model for something, as a question does.
    "correct": r"(?!(?:me|us|my|our|this|that|these|it|if|whether|yourself)\b)(?!.*\?$).*",
    "never": r"(?!.*\?$).{0,300}",
    "approve": rf"\S*(?: warn| block)?|{_SEVERAL_IDS}",
    "reject": rf"\S*|{_SEVERAL_IDS}",
    "packs": r"(?:list|(?:add|remove)(?: +[\w-]+){0,8})?",
    "lessons": r"(?:list)?",
    "review": r"\d{0,4}",
    "allow": r"(?:it|this|that|\w\d\w+)?",
    "retire": r"\S*",
    "install": "|".join(HOSTS),
    "uninstall": "|".join(("", *HOSTS)),
    "undo": r"(?:it|this|that)?",
    # "Timonel only blocks npm" is a remark.
    "only": r"""[^\s?]*|(?:["'`]|[^\s./*]*[./*])[^?]{0,1000}""",
    "share": r"\S*",
    "widen": r"\S*",
    "pin": r"\S*(?: off)?",
}
