"""Before and after each tool call."""

import json
from contextlib import suppress
from dataclasses import replace

from timonel.actions.model import Action
from timonel.audit import history, messages
from timonel.audit.request import AuditRequest
from timonel.core.pause import paused_until
from timonel.hosts.events import Decision, HookEvent
from timonel.hosts.tool_calls import action_of
from timonel.policy.findings import AuditResult, Verdict, excerpt_of
from timonel.stopgate.gate import note_acting
from timonel.store import conversations, state
from timonel.store.calls import CallResult
from timonel.store.database import Transaction
from timonel.store.events import AGENT, Event
from timonel.turns import reminders
from timonel.turns.following import log_memory_write, note_added_rules
from timonel.turns.self_protection import protect_self
from timonel.turns.senders import actor_of, command_prefix
from timonel.turns.services import Services
from timonel.turns.stop_gate import place_of
from timonel.turns.turn_state import read_turn_state
from timonel.util.errors import StoreError
from timonel.util.text import digest, paragraphs


async def before_tool(services: Services, event: HookEvent) -> Decision:
    if history.is_timonels(event):
        return Decision()
    place = place_of(services, event)
    turn = await read_turn_state(services.core, event.session_id, place.session_id)
    if turn.refuses(
        event.args
    ):  # some of a host's modes cannot be halted: their turn goes on, but without tools
        return Decision(block=turn.halt)
    request = _request(event, place.session_id)
    action = action_of(event, place.folder, services.core.places.user_home)
    acts = bool(action.changes or action.commands)
    guarded = await protect_self(services.core, event, action, place.session_id) if acts else Decision()
    if guarded.block:
        return guarded
    if action.is_cut_short and _fails_closed(services, place.session_id):
        return await _refuse_unaudited(services, event, action)
    if acts:
        services.recent_work.note_call(place.session_id, request.call_key, action)
    policy_at = await services.auditor.policies_within(place.folder, turn.project, turn.only)
    plan, of_plan = await reminders.about_plan(services, event, policy_at)
    result = await services.auditor.audit(
        replace(action, plan=plan) if plan else action, policy_at, request, of_plan
    )
    notice, prefix = paragraphs(guarded.notice, messages.remarks(result.news)), command_prefix(event)
    if not result.goes_ahead(event.can_ask):
        refusal = messages.refusal(result.findings, prefix, event.can_ask)
        return Decision(refusal, notice=notice, block_line=messages.refusal_line(result.findings, prefix))
    if acts:
        with suppress(StoreError):  # the audit's record has reported it
            await services.stop_gate.before_acting(place, action, policy_at, result, turn.ready)
    await note_added_rules(services, event, action, place.session_id)
    warnings = [finding for finding in result.findings if finding.verdict is Verdict.WARN]
    question = messages.question(result.findings, prefix) if result.blocking else ""
    lessons = await reminders.hand_over(services, event, action, policy_at, request)
    return Decision(context=paragraphs(messages.warning(warnings), lessons), notice=notice, ask=question)


async def after_tool(services: Services, event: HookEvent) -> Decision:
    place = place_of(services, event)
    request = _request(event, place.session_id)
    await log_memory_write(services, event)
    is_for_judge = False

    def settle(tx: Transaction) -> bool:
        nonlocal is_for_judge
        cases = state.JUDGE_CASES.get(tx.db, place.session_id)
        is_for_judge = any(case["call"] == request.call_key for case in cases.values())
        note_acting(tx, place.session_id)
        result = CallResult.FAILED if event.failed else CallResult.OK
        call_id = history.settle(tx, request.owner_id, request.call_key, result, actor_of(event))
        if call_id and (event.output is not None or event.in_background):
            history.note_output(
                tx, call_id, event.output, failed=event.failed, in_background=event.in_background
            )
        return call_id is not None

    with suppress(StoreError):
        if not history.is_timonels(event) and not await services.core.store.write_briefly(settle):
            action = action_of(event, place.folder, services.core.places.user_home)

            def add(tx: Transaction) -> None:
                """Timonel missed its start, as after an outage."""
                project = conversations.project_of(tx.db, request.owner_id)
                history.begin_call(tx, action, AuditResult(project=project), request)
                settle(tx)

            await services.core.store.write(add)
        if is_for_judge:
            await services.rule_judge.start(event.host, place.session_id, place.folder)
    return Decision()


async def ask_answered(services: Services, event: HookEvent) -> Decision:
    request = _request(event, place_of(services, event).session_id)
    result = CallResult.REFUSED if event.failed else CallResult.OPEN
    with suppress(StoreError):
        await services.core.store.write(
            lambda tx: history.settle(tx, request.owner_id, request.call_key, result, actor_of(event))
        )
    return Decision()


def _request(event: HookEvent, owner_id: str) -> AuditRequest:
    key = event.call_id or digest(event.tool, json.dumps(event.args, sort_keys=True, default=str))
    return AuditRequest(
        event.tool,
        event.session_id,
        AGENT,
        owner_id,
        key,
        event.can_ask,
        event.remote,
        host=event.host,
        subagent_id=event.subagent_id,
    )


def _fails_closed(services: Services, session_id: str) -> bool:
    settings = services.core.settings
    is_closed = settings.hooks.on_failure == "block" and settings.audit.enabled
    return is_closed and not paused_until(services.core, session_id)


async def _refuse_unaudited(services: Services, event: HookEvent, action: Action) -> Decision:
    cause = excerpt_of("; ".join(action.skipped), 500)
    await services.core.store.record(
        Event("change_audited", event.tool, "", Verdict.BLOCK, AGENT, cause, event.session_id)
    )
    return Decision(
        block=f"Timonel refused this call, being set to block what it cannot audit: {cause}. Split it "
        f"into smaller, plainer calls. The user can let it through with `{command_prefix(event)} pause`.",
        block_line=messages.blocked_line([cause], f"{command_prefix(event)} pause"),
    )
