"""The audit at each moment of a turn."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from timonel.actions.model import Action
from timonel.audit import messages
from timonel.audit.findings import AuditResult, Verdict, excerpt_of
from timonel.audit.request import AuditRequest
from timonel.core.pause import paused_until
from timonel.guard import protection
from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.hosts.registry import HOSTS
from timonel.hosts.tool_calls import action_of
from timonel.stopgate.gate import MAX_SEND_BACKS, TurnPlace
from timonel.store.events import AGENT, Event
from timonel.turns.senders import command_prefix
from timonel.turns.services import Services
from timonel.turns.standing import read_standing
from timonel.util.errors import SettingsError, StoreError
from timonel.util.text import paragraphs


async def turn_started(services: Services, event: HookEvent) -> Decision:
    if not _owns_turn(event):
        return Decision()
    with suppress(StoreError):  # the gates report it
        left_over, news = await services.stop_gate.begin(_turn(services, event))
        return Decision(context=left_over, notice=messages.remarks(news))
    return Decision()


async def before_tool(services: Services, event: HookEvent) -> Decision:
    turn = _turn(services, event)
    standing = await read_standing(services.core, event.session_id, turn.session_id)
    # Some of a host's modes cannot be halted. Their turn goes on, but without tools.
    if standing.halt and "timonel" not in event.tool:
        return Decision(block=standing.halt)
    if event.tool not in HOSTS[event.host].tools:
        return Decision()
    request = AuditRequest(event.tool, event.session_id, is_tool=True)
    action = action_of(event, turn.folder, services.core.places.user_home)
    guarded = await _protect_self(services, event, action)
    if guarded.block:
        return guarded
    policy_at = await services.auditor.policies_now(turn.folder)
    result = await services.auditor.audit(action, policy_at, request)
    notice = paragraphs(guarded.notice, messages.remarks(result.news))
    if result.verdict is Verdict.BLOCK:
        return Decision(block=messages.refusal(result.findings, command_prefix(event)), notice=notice)
    with suppress(StoreError):  # the audit's record has reported it
        await services.stop_gate.before_acting(turn, action, policy_at, result, standing.ready)
    return Decision(context=messages.warning(result.findings), notice=notice)


async def after_tool(services: Services, event: HookEvent) -> Decision:
    if event.tool in HOSTS[event.host].tools:
        with suppress(StoreError):
            await services.stop_gate.after_acting(_turn(services, event))
    return Decision()


async def stop(services: Services, event: HookEvent) -> Decision:
    if not _owns_turn(event):
        return Decision()
    gate, turn = services.stop_gate, _turn(services, event)
    result = await gate.review(turn, event.message)
    news = messages.remarks(result.news)
    if result.verdict is Verdict.BLOCK and await gate.send_back(turn):
        return Decision(block=messages.send_back(result.findings, command_prefix(event)), notice=news)
    if result.verdict is Verdict.BLOCK:
        await _fail_mission(services, event, result)
        opening = f"Timonel sent the agent back {MAX_SEND_BACKS} times, and its work is still unfinished:"
    else:
        opening = "Timonel let the agent stop, with a warning:"
    await gate.end(turn)
    return Decision(notice=paragraphs(messages.listing(opening, result.findings), news))


async def turn_ended(services: Services, event: HookEvent) -> Decision:
    """A host may fire no stop event, as for a turn that changed files only through its terminal."""
    if not _owns_turn(event):
        return Decision()
    gate, turn = services.stop_gate, _turn(services, event)
    # Someone who interrupted the turn does not want to wait for its checks.
    result = await gate.review(turn, with_checks=not event.failed)
    await gate.end(turn, left_over=result.findings)
    found = messages.listing("Timonel found this in the files that the turn changed:", result.findings)
    return Decision(notice=paragraphs(found, messages.remarks(result.news)))


def _owns_turn(event: HookEvent) -> bool:
    """A subagent's changes are its parent's, and a host's housekeeping borrows the person's conversation."""
    return event.origin in (Origin.PERSON, Origin.SCHEDULED)


def _turn(services: Services, event: HookEvent) -> TurnPlace:
    is_child = event.origin is Origin.SUBAGENT and event.parent_session_id
    session_id = event.parent_session_id if is_child else event.session_id
    return TurnPlace(session_id, event.folder or services.core.folder, event.remote)


async def _protect_self(services: Services, event: HookEvent, action: Action) -> Decision:
    core = services.core
    offence = protection.offence(action, core.places, _vault_folder(services), core.env)
    if not offence:
        return Decision()
    blocked = Event("tampering_blocked", event.tool, "", Verdict.BLOCK, AGENT, offence, event.session_id)
    if paused_until(core):
        await core.store.record(replace(blocked, kind="tampering_allowed", to_state=Verdict.WARN))
        return Decision(notice=f"Timonel is paused, so it let a call through although {offence}.")
    await core.store.record(blocked)
    return Decision(block=protection.refusal(offence, command_prefix(event)))


def _vault_folder(services: Services) -> Path:
    try:
        return services.core.vault_folder
    except SettingsError:  # a slip in the settings must not leave them open to the agent
        return services.core.places.vault_override or services.core.places.resolve("vault")


async def _fail_mission(services: Services, event: HookEvent, result: AuditResult) -> None:
    from timonel.gates import missions  # its state machine would slow every one-shot hook

    titles = dict.fromkeys(each.title for each in result.findings if each.verdict is Verdict.BLOCK)
    cause = excerpt_of(f"unfinished after being sent back {MAX_SEND_BACKS} times: {'; '.join(titles)}", 500)
    await services.core.store.write(lambda tx: missions.end(tx, event.session_id, "fail", cause))
