"""A host's payload in, that host's reply out. The server's `hook` tool and `timonel hook` both come here.

The imports inside functions keep the installers and the commands out of a tool call's one-shot process.
"""

import json
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from timonel.app import App
from timonel.hosts.base import Host
from timonel.hosts.events import Decision, HookEvent, Moment, Origin
from timonel.hosts.launch import plugin_command
from timonel.hosts.memos import DAY, Memos
from timonel.hosts.payloads import Payload
from timonel.hosts.registry import host_of
from timonel.hosts.replies import Reply
from timonel.settings.places import Places
from timonel.turns.language import for_the_person
from timonel.util.errors import TimonelError
from timonel.util.text import paragraphs
from timonel.util.translatable import gettext

_QUESTIONS = "questions"  # the memos of the calls that Timonel has asked a person about
_QUESTION_FIELDS = ("session_id", "turn_id", "call_id", "tool", "origin")
_STARTS = (Moment.CONVERSATION_START, Moment.TURN_START)
_TERMINAL_COMMAND = re.compile(r"(?:`|terminal: )timonel [a-z]")


async def answer(app: App, payload: Payload) -> Reply:
    """An event that Timonel has no use for gets an empty reply."""
    if not (host := host_of(payload)):
        return {}
    places, decision, event = app.core.places, Decision(), None
    for event in _with_answers(host.events(payload, places, app.core.env), Memos(places, _QUESTIONS)):
        event = await _as_command(app, event) if _takes_commands_as_prompts(host) else event
        decision = decision.joined(await _decide(app, host, event))
        if decision.block:
            break
    if event and decision.block and event.moment is Moment.BEFORE_TOOL and not host.shows_refusals:
        line = Decision(notice=decision.block_line or decision.block)
        decision = for_the_person(app.core, event, line).joined(decision)
    if event and plugin_command(app.core.env):
        decision = _as_plugin(app, host, event, decision)
    return host.reply(payload, event, decision) if event else {}


def _as_plugin(app: App, host: Host, event: HookEvent, decision: Decision) -> Decision:
    """Makes up for the `timonel init` and the `timonel install` that a plugin's user has never run."""
    core, command = app.core, plugin_command(app.core.env)
    if event.moment is Moment.CONVERSATION_START:
        from timonel.hosts.installer import installer_of

        with suppress(TimonelError, OSError):  # what lends the model names a Python, which an update moves
            if core.settings.model.provider == "host":
                installer_of(host, core.places, core.env).lending(True).install(core.places, lambda _: None)
    # A plugin that is loaded in mid-conversation misses its start.
    is_start = event.moment in _STARTS and event.origin is Origin.PERSON and not decision.block
    if is_start and host.claim_welcome(core.env):
        from timonel.turns.setting_up import welcome

        decision = for_the_person(core, event, Decision(notice=welcome(app, event))).joined(decision)
    is_prompt = event.moment in (Moment.TURN_START, Moment.COMMAND)
    part = "block" if decision.block and is_prompt else "notice"
    if _TERMINAL_COMMAND.search(getattr(decision, part)) and not shutil.which(
        "timonel", path=core.env.get("PATH", "")
    ):
        alias = f"alias timonel={shlex.quote(shlex.quote(str(command)))}"
        hint = gettext("To have `timonel` in a terminal, first run there: {alias}", alias=alias)
        line = for_the_person(core, event, Decision(notice=hint)).notice
        decision = decision.joined(Decision(block=line) if part == "block" else Decision(notice=line))
    return decision


async def _decide(app: App, host: Host, event: HookEvent) -> Decision:
    decision = _delay_context(host, event, await app.hooks.handle(event), app.core.places)
    if decision.ask and (decision.block or not event.can_ask):  # some hosts would run the call
        return replace(decision, ask="", block=decision.block or decision.ask)
    if decision.ask:
        fields = {name: getattr(event, name) for name in _QUESTION_FIELDS}
        Memos(app.core.places, _QUESTIONS).put(_call_key(event), json.dumps(fields), DAY)
    if event.moment is Moment.COMMAND and _takes_commands_as_prompts(host):
        # Stopping the prompt is the only way to answer it without a model request.
        return Decision(block=decision.block or decision.notice or "Timonel is switched off.")
    if event.origin is Origin.PERSON and (warning := _startup_warning(app, host, event)):
        return for_the_person(app.core, event, Decision(notice=warning)).joined(decision)
    return decision


def _startup_warning(app: App, host: Host, event: HookEvent) -> str:
    """In a host with no event for a conversation's start, its first turn gets the warning."""
    has_start = Moment.CONVERSATION_START in host.moments.values()
    if event.moment is not (Moment.CONVERSATION_START if has_start else Moment.TURN_START):
        return ""
    from timonel.hosts.installer import installer_of

    warning = installer_of(host, app.core.places, app.core.env).startup_warning(event.folder or Path())
    if warning and not has_start:
        told = Memos(app.core.places, "startup-warnings")
        if told.get(event.session_id) is not None:
            return ""
        told.put(event.session_id, "", DAY)
    return warning


def _takes_commands_as_prompts(host: Host) -> bool:
    return Moment.COMMAND not in host.moments.values()


async def _as_command(app: App, event: HookEvent) -> HookEvent:
    words = event.typed.split(maxsplit=1) if event.moment is Moment.TURN_START else []
    if len(words) < 2 or words[0].lower() not in ("timonel", "/timonel"):
        return event
    from timonel.turns.commands import is_command
    from timonel.turns.halts import call_to_release, pending_halt, releasing_command

    if releasing_command(event.typed) and (
        await pending_halt(app, event) or await call_to_release(app, event)
    ):
        return event  # the turn's start obeys it, and goes on with the message or the call that was stopped
    command = replace(event, moment=Moment.COMMAND, message=words[1], typed="")
    return command if is_command(words[1]) else event


def _delay_context(host: Host, event: HookEvent, decision: Decision, places: Places) -> Decision:
    """Keeps context that the host cannot take now for the same call's result, or else the next prompt."""
    if not host.takes_no_context or decision.block:
        return decision
    kept = Memos(places, "late-context")
    if event.moment in host.takes_no_context and decision.context:
        kept.put(_call_key(event), decision.context, DAY)
        return replace(decision, context="")
    if event.moment in (Moment.TURN_START, Moment.AFTER_TOOL):
        waiting = (kept.take(key) or "" for key in (f"{event.session_id} ", _call_key(event)))
        return replace(decision, context=paragraphs(*waiting, decision.context))
    return decision


def _with_answers(events: list[HookEvent], questions: Memos) -> Iterator[HookEvent]:
    """Adds an event for each answer to a question of Timonel's, and drops the answers to the host's own.

    Hosts seldom report an answer. A call that ran was a yes, and one that the next turn left behind a no.
    """
    for event in events:
        if event.moment in (Moment.TURN_START, Moment.CONVERSATION_END):
            yield from _left_behind(event, questions)
        elif event.moment in (Moment.AFTER_TOOL, Moment.ASK_ANSWERED) and questions.take(_call_key(event)):
            is_no = event.moment is Moment.ASK_ANSWERED and event.failed
            yield replace(event, moment=Moment.ASK_ANSWERED, failed=is_no)
        if event.moment is not Moment.ASK_ANSWERED:
            yield event


def _left_behind(event: HookEvent, questions: Memos) -> Iterator[HookEvent]:
    for fields in map(json.loads, questions.values()):
        origin = Origin(fields.pop("origin"))
        # A prompt can arrive in the middle of a turn, and a subagent can outlast its turn. In a host
        # with no turn ids, a person's prompt is taken for a new turn.
        is_new = fields["turn_id"] != event.turn_id or (not event.turn_id and event.origin is Origin.PERSON)
        is_over = is_new and Origin.SUBAGENT not in (origin, event.origin)
        if event.origin is Origin.HOST or fields["session_id"] != event.session_id:
            continue
        if is_over or event.moment is Moment.CONVERSATION_END:
            no = HookEvent(Moment.ASK_ANSWERED, event.host, folder=event.folder, failed=True, **fields)
            questions.take(_call_key(no))
            yield no


def _call_key(event: HookEvent) -> str:
    return f"{event.session_id} {event.call_id}"
