"""The audit at each moment of a turn."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.actions.model import Action
from timonel.audit import messages
from timonel.audit.findings import AuditResult, Verdict, excerpt_of
from timonel.audit.request import AuditRequest
from timonel.core.pause import paused_until
from timonel.guard import protection
from timonel.hosts.events import Decision, HookEvent, Origin
from timonel.hosts.registry import HOSTS
from timonel.hosts.tool_calls import action_of
from timonel.stopgate.state import MAX_SEND_BACKS, TurnPlace
from timonel.store.events import AGENT, Event
from timonel.turns.senders import in_host
from timonel.util.errors import SettingsError, StoreError
from timonel.util.text import paragraphs

if TYPE_CHECKING:
    from timonel.app import App


async def turn_started(app: App, event: HookEvent) -> Decision:
    if not _owns_turn(event):
        return Decision()
    with suppress(StoreError):  # the gates report it
        left_over, news = await app.stop_gate.begin(_turn(app, event))
        return Decision(context=left_over, notice=messages.remarks(news))
    return Decision()


async def before_tool(app: App, event: HookEvent) -> Decision:
    if event.tool not in HOSTS[event.host].tools:
        return Decision()
    request, turn = AuditRequest(event.tool, event.session_id, is_tool=True), _turn(app, event)
    action = action_of(event, turn.folder, app.core.places.user_home)
    guarded = await _protect_self(app, event, action)
    if guarded.block:
        return guarded
    policy_at = await app.auditor.policies_now(turn.folder)
    report = await app.auditor.audit(action, policy_at, request)
    notice = paragraphs(guarded.notice, messages.remarks(report.news))
    if report.verdict is Verdict.BLOCK:
        return Decision(
            block=messages.refusal(report.findings, HOSTS[event.host].command_prefix), notice=notice
        )
    with suppress(StoreError):  # the audit's record has reported it
        await app.stop_gate.before_acting(turn, action, policy_at, report)
    return Decision(context=messages.warning(report.findings), notice=notice)


async def after_tool(app: App, event: HookEvent) -> Decision:
    if event.tool in HOSTS[event.host].tools:
        with suppress(StoreError):
            await app.stop_gate.after_acting(_turn(app, event))
    return Decision()


async def stop(app: App, event: HookEvent) -> Decision:
    if not _owns_turn(event):
        return Decision()
    gate, turn = app.stop_gate, _turn(app, event)
    report = await gate.review(turn, event.message)
    news = messages.remarks(report.news)
    if report.verdict is Verdict.BLOCK and await gate.send_back(turn):
        return Decision(
            block=messages.send_back(report.findings, HOSTS[event.host].command_prefix), notice=news
        )
    if report.verdict is Verdict.BLOCK:
        await _fail_mission(app, event, report)
        opening = f"Timonel sent the agent back {MAX_SEND_BACKS} times, and its work is still unfinished:"
    else:
        opening = "Timonel let the agent stop, with a warning:"
    await gate.end(turn)
    return Decision(notice=paragraphs(messages.listing(opening, report.findings), news))


async def turn_ended(app: App, event: HookEvent) -> Decision:
    """Hermes fires no stop event for a turn that changed files only through its terminal."""
    if not _owns_turn(event):
        return Decision()
    gate, turn = app.stop_gate, _turn(app, event)
    # Someone who interrupted the turn does not want to wait for its checks.
    report = await gate.review(turn, with_checks=not event.failed)
    await gate.end(turn, left_over=report.findings)
    found = messages.listing("Timonel found this in the files that the turn changed:", report.findings)
    return Decision(notice=paragraphs(found, messages.remarks(report.news)))


def _owns_turn(event: HookEvent) -> bool:
    """A subagent's changes are its parent's, and a host's housekeeping borrows the person's conversation."""
    return event.origin in (Origin.PERSON, Origin.SCHEDULED)


def _turn(app: App, event: HookEvent) -> TurnPlace:
    is_child = event.origin is Origin.SUBAGENT and event.parent_session_id
    session_id = event.parent_session_id if is_child else event.session_id
    return TurnPlace(session_id, event.folder or app.core.folder, event.remote)


async def _protect_self(app: App, event: HookEvent, action: Action) -> Decision:
    core = app.core
    offence = protection.offence(action, core.places, _vault_folder(app), core.env)
    if not offence:
        return Decision()
    blocked = Event("tampering_blocked", event.tool, "", Verdict.BLOCK, AGENT, offence, event.session_id)
    if paused_until(core):
        await core.store.record(replace(blocked, kind="tampering_allowed", to_state=Verdict.WARN))
        return Decision(notice=f"Timonel is paused, so it let a call through although {offence}.")
    await core.store.record(blocked)
    return Decision(block=in_host(protection.refusal(offence), event.host))


def _vault_folder(app: App) -> Path:
    try:
        return app.core.vault_folder
    except SettingsError:  # a slip in the settings must not leave them open to the agent
        return app.core.places.vault_override or app.core.places.resolve("vault")


async def _fail_mission(app: App, event: HookEvent, report: AuditResult) -> None:
    from timonel.gates import missions  # its state machine would slow every one-shot hook

    titles = dict.fromkeys(each.title for each in report.findings if each.verdict is Verdict.BLOCK)
    cause = excerpt_of(f"unfinished after being sent back {MAX_SEND_BACKS} times: {'; '.join(titles)}", 500)
    await app.core.store.write(lambda tx: missions.end(tx, event.session_id, "fail", cause))
