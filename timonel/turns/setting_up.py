"""What `timonel init` offers, for a person who is in a conversation: packs, an import and past lessons."""

import json
from contextlib import suppress
from dataclasses import replace

from timonel.audit import past
from timonel.hosts.events import HookEvent
from timonel.learning.from_past import BATCH_MESSAGES, Learner, Progress
from timonel.learning.importing.model_drafts import Drafter
from timonel.learning.importing.service import Importer
from timonel.models.service import Purpose
from timonel.rules import packs
from timonel.store import notices
from timonel.turns import lesson_commands
from timonel.turns.callers import caller
from timonel.turns.senders import command_prefix
from timonel.turns.services import Services
from timonel.util.errors import TimonelError, describe
from timonel.util.processes import start_detached
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined, ngettext
from timonel.vault.note import NoteStatus

_TO_SEE = gettext("To see what waits for you: {prefix} pending")


def welcome(services: Services, event: HookEvent) -> str:
    """It leaves out what is already on."""
    core, prefix = services.core, command_prefix(event)
    lines = [
        gettext(
            'Timonel is on. Correct your agent as you always do ("no, we use pnpm here"), then type '
            "{prefix} approve. You can also type these as a prompt:"
        )
    ]
    with suppress(TimonelError):  # the first turn reports faulty settings
        if core.settings.model.provider == "off":
            lines.append(
                gettext(
                    "{prefix} model on: notice more corrections, by sending what you type and your agent's "
                    "latest changes, with secrets masked, to your agent's model, billed to your plan or key"
                )
            )
        if not packs.installed(core.vault_folder):
            lines.append(gettext("{prefix} packs add secrets destructive-commands: turn on starter rules"))
    lines += [
        gettext("{prefix} import: propose the rules in your instruction files, such as AGENTS.md"),
        gettext("{prefix} learn: have the lent model find lessons in your past conversations"),
        gettext("{prefix} help: list the rest. A terminal has more, such as `timonel doctor`."),
    ]
    return joined("\n  ", [line.format(prefix=prefix) for line in lines])


async def change_packs(services: Services, event: HookEvent, rest: str) -> str:
    verb, *names = rest.lower().split() or ["list"]
    vault, known = services.core.vault_folder, [pack.name for pack in packs.available()]
    how = gettext(
        "To change that: {prefix} packs add NAME, or {prefix} packs remove NAME. The names are: {names}",
        prefix=command_prefix(event),
        names=", ".join(known),
    )
    if verb not in ("list", "add", "remove") or not set(names) <= set(known):
        raise TimonelError(gettext("Nothing was changed.") + " " + how)
    for name in names if verb != "list" else ():
        (packs.add if verb == "add" else packs.remove)(name, vault)
    added = ", ".join(sorted(packs.installed(vault)))
    state = gettext("Starter packs in force: {names}.", names=added) if added else gettext("No pack is on.")
    return joined("\n", [state, how])


async def import_rules(services: Services, event: HookEvent, rest: str) -> str:
    core = replace(services.core, folder=event.folder or services.core.folder)
    result = await Importer(core, services.lessons).run()
    found = ngettext(
        "Found {number} new rule in your instruction files.",
        "Found {number} new rules in your instruction files.",
        len(result.new),
    )
    lines = [found, *(one_line(problem, 300) for problem in result.problems)]
    policy = await services.auditor.policy_of(result.project)
    if await Drafter(core, services.models, services.lessons, policy).plan():
        _start(services, event, "draft")
        lines.append(gettext("Your model is drafting rules for them. Timonel tells you when it is done."))
    elif result.new:
        lines.append(await lesson_commands.pending(services, event, ""))
    return joined("\n", lines)


async def learn(services: Services, event: HookEvent, rest: str) -> str:
    if services.core.settings.model.provider == "off":
        said = gettext("That takes a model, and none is lent. First type: {prefix} model on")
        raise TimonelError(said.format(prefix=command_prefix(event)))
    calls = await services.models.calls_left_today(Purpose.READ)
    _start(services, event, "learn")
    started = gettext("Your model is reading your past conversations. Timonel tells you when it is done.")
    limit = gettext("It makes one call for up to {messages} messages, and {calls} calls at most today.")
    is_limited = services.core.settings.model.daily_limit
    return started + " " + limit.format(messages=BATCH_MESSAGES, calls=calls) if is_limited else started


def _start(services: Services, event: HookEvent, job: str) -> None:
    """It can take minutes, which neither a hook nor the server that answers the hooks can spare."""
    order = {"job": job, "folder": str(event.folder or services.core.folder)}
    start_detached("timonel.hooks.detached_setup", json.dumps(order), services.core.env)


async def work_and_tell(services: Services, job: str) -> None:
    """The news goes to the next person who speaks, since the conversation may have ended by then."""
    try:
        news = await (_learn if job == "learn" else _draft)(services)
    except (TimonelError, OSError) as error:
        news = _unfinished(describe(error))
    text = news + " " + _TO_SEE.format(prefix=notices.PREFIX)
    await services.core.store.write(lambda tx: notices.post(tx, notices.ANYONE, text))


async def _draft(services: Services) -> str:
    _, project = await caller(services.core, "", folder=services.core.folder)
    policy = await services.auditor.policy_of(project)
    drafter = Drafter(services.core, services.models, services.lessons, policy)
    number = sum([await drafter.draft(each) for each in await drafter.plan()])
    return gettext("Timonel has finished the import. Rules that your model drafted: {number}.", number=number)


async def _learn(services: Services) -> str:
    core, progress = services.core, Progress()
    learner = Learner(core, services.models, services.lessons, services.auditor)
    plan = await learner.plan(past.in_transcripts(past.find_transcripts(core), core))
    await learner.read(plan, progress, lambda: None)
    news = gettext(
        "Timonel has read your past conversations. Messages read: {read}. Left unread: {left}. "
        "Lessons found: {found}.",
        read=progress.messages,
        left=len(plan.messages) + plan.over_limit - progress.messages,
        found=sum(lesson.status is NoteStatus.PENDING for lesson in progress.taught.values()),
    )
    return news + " " + _unfinished(progress.failure) if progress.failure else news


def _unfinished(cause: str) -> str:
    said = gettext("Timonel's model did not finish ({cause}). Type the same command to go on.")
    return said.format(cause=one_line(cause, 300))
