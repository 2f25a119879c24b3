"""`timonel only`: the files that the agent may change in one conversation. The audit enforces it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from timonel.hosts.events import HookEvent
from timonel.policy.policies import scope_lesson
from timonel.rules import phrases
from timonel.rules.globs import exact_glob, refuse_slips
from timonel.store import decisions, state
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.turns.callers import caller
from timonel.turns.senders import actor_of, command_prefix
from timonel.turns.services import Services
from timonel.turns.stop_gate import place_of
from timonel.util.errors import StoreError, TimonelError
from timonel.util.translatable import gettext, joined

_NAME = re.compile(r"""["'`]([^"'`]+)["'`]|@?((?:\{[^{}]*\}|[^\s,])+)""")
_JOINING = ("and", "y", "e")


async def only(services: Services, event: HookEvent, rest: str) -> str:
    if not event.session_id:
        raise TimonelError(gettext("There is no conversation yet. Send a message first."))
    if not rest:
        return in_words(await globs_of(services, event.session_id))
    if rest.lower() == "off":
        return await _set(services, event, [])
    _, project = await caller(services.core, event.session_id, folder=event.folder)
    folder = event.folder or services.core.folder
    names = [quoted or plain for quoted, plain in _NAME.findall(rest) if plain not in _JOINING]
    globs = [_from_top(name, folder, project.folder or folder) for name in names]
    refuse_slips(globs, "only")
    scope_lesson(tuple(globs)).rules[0].checked()
    audit = (await services.auditor.policies_now(folder, project.name)).of_conversation.audit
    lines = [
        await _set(services, event, globs),
        *[gettext("`audit.enabled` is false, so no rule applies.")] * (not audit.enabled),
        *[gettext("The audit mode is advisory, so it only warns.")] * (audit.mode == "advisory"),
        gettext("End that with: {prefix} only off", prefix=command_prefix(event)),
    ]
    return joined("\n", lines)


async def add_files(services: Services, event: HookEvent, names: Sequence[str]) -> str:
    if not (globs := await globs_of(services, event.session_id)):
        return in_words(globs)
    return await _set(services, event, list(dict.fromkeys([*globs, *map(exact_glob, names)])))


async def context(services: Services, event: HookEvent) -> str:
    """For the model: at each prompt, in each subagent, and after a compaction."""
    with suppress(StoreError):  # the turn's start reports it
        if globs := await globs_of(services, place_of(services, event).session_id):
            return f"Timonel: in this conversation the user lets you change only {', '.join(globs)}."
    return ""


def in_words(globs: Sequence[str]) -> str:
    if not globs:
        return gettext("In this conversation the agent may change any file that no lesson protects.")
    files = joined(", ", (phrases.any_of([glob]) for glob in globs))
    return gettext("In this conversation the agent may change only {files}.", files=files)


async def globs_of(services: Services, session_id: str) -> Sequence[str]:
    return await services.core.store.look_up(lambda db: state.ONLY.get(db, session_id))


async def _set(services: Services, event: HookEvent, globs: list[str]) -> str:
    def write(tx: Transaction) -> None:
        decisions.note(tx, event.session_id, event.call_id, {"only": state.ONLY.get(tx.db, event.session_id)})
        state.ONLY.set(tx, event.session_id, globs)
        cause = " ".join(globs) or "off"
        tx.emit(Event("scope_set", actor=actor_of(event), cause=cause, session_id=event.session_id))

    await services.core.store.write(write)
    return in_words(globs)


def _from_top(name: str, folder: Path, top: Path) -> str:
    """A path that the person gives from the working folder, or in full, is named from the project's top."""
    path = Path(os.path.normpath(folder / name))
    is_path = os.path.isabs(name) or name.startswith(("./", "../")) or os.path.lexists(path)
    if not is_path:
        return name
    if not (root := next((it for it in (top, top.resolve()) if path.is_relative_to(it)), None)):
        return name
    relative = path.relative_to(root).as_posix()
    if relative == ".":
        return "*"
    return (exact_glob(relative) if os.path.lexists(path) else relative) + "/" * path.is_dir()
