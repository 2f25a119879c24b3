"""Refuses a call that would change Timonel itself, unless a person has let that one call through."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from timonel.actions.model import Action
from timonel.audit.messages import blocked_line
from timonel.audit.waivers import ACTS_LAST
from timonel.core import Core
from timonel.core.pause import paused_until
from timonel.guard import protection
from timonel.hosts.events import Decision, HookEvent
from timonel.policy.findings import About, Verdict, excerpt_of
from timonel.settings.projects import GENERAL
from timonel.store import conversations, tickets, waivers
from timonel.store.database import Transaction
from timonel.store.events import AGENT, Event
from timonel.turns.senders import command_prefix
from timonel.util.errors import SettingsError, StoreError
from timonel.util.scrub import join_words
from timonel.util.text import digest
from timonel.util.translatable import gettext


async def protect_self(core: Core, event: HookEvent, action: Action, session_id: str) -> Decision:
    """A subagent's `session_id` is its parent's, where the person is."""
    offence = protection.offence(action, core.places, _vault_folder(core), core.env)
    if not offence:
        return Decision()
    call = _fingerprint(action, session_id)
    data = {"call": call, "excerpt": _excerpt(action)}
    blocked = Event(
        "tampering_blocked", event.tool, "", Verdict.BLOCK, AGENT, offence, event.session_id, data=data
    )
    allowed = replace(blocked, kind="tampering_allowed", to_state=Verdict.WARN)
    if paused_until(core, session_id):
        await core.store.record(allowed)
        notice = gettext("Timonel is paused, so it let a call through although {offence}.", offence=offence)
        return Decision(notice=notice)

    def pass_id_unless_passed(tx: Transaction) -> str:
        if waivers.given_since(tx.db, call, tx.now - ACTS_LAST):
            waivers.remove(tx, call)
            tx.emit(allowed)
            return ""
        detail = {"finding": call, "path": "", "about": About.COMMAND, "once": True}
        project = conversations.project_of(tx.db, session_id) or GENERAL
        pass_id = tickets.issue(
            tx, tickets.Ticket("finding", session_id, project, protection.NAME, offence, detail)
        )
        tx.emit(replace(blocked, data=data | {"pass_id": pass_id}))
        return pass_id

    with suppress(StoreError):
        pass_id = await core.store.write(pass_id_unless_passed)
        way_out = f"{command_prefix(event)} pass {pass_id}"
        return _refusal(offence, way_out) if pass_id else Decision()
    core.store.log_only([blocked])
    return _refusal(offence, f"{command_prefix(event)} pause")


def _refusal(offence: str, way_out: str) -> Decision:
    return Decision(protection.refusal(offence, way_out), block_line=blocked_line([offence], way_out))


def _excerpt(action: Action) -> str:
    commands = [join_words(each.words) for each in action.commands]
    return excerpt_of("; ".join(commands or [str(each.path) for each in action.changes]))


def _fingerprint(action: Action, session_id: str) -> str:
    """What the call does, and not how the model describes it this time."""
    commands = [(each.words, each.folder, each.env) for each in action.commands]
    changes = [(each.path, each.deleted, each.text) for each in action.changes]
    return digest(protection.NAME, session_id, repr(commands), repr(changes))


def _vault_folder(core: Core) -> Path:
    try:
        return core.vault_folder
    except SettingsError:  # a slip in the settings must not leave them open to the agent
        return core.places.vault_override or core.places.resolve("vault")
