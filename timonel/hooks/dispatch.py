"""A host's payload in, that host's reply out. The server's `hook` tool and `timonel hook` both come here."""

from dataclasses import replace

from timonel.app import App
from timonel.hooks import late_context, questions
from timonel.hosts.base import Host, Reply
from timonel.hosts.events import Decision, HookEvent, Moment, Origin
from timonel.hosts.payloads import Payload
from timonel.hosts.registry import host_of
from timonel.turns.language import for_the_person


async def answer(app: App, payload: Payload) -> Reply:
    """An event that Timonel has no use for gets an empty reply."""
    if not (host := host_of(payload)):
        return {}
    places, decision, event = app.core.places, Decision(), None
    for event in questions.with_answers(host.events(payload, places, app.core.env), places):
        event = await _as_command(app, event) if host.commands_are_prompts else event
        decision = decision.joined(await _decide(app, host, event))
        if decision.block:
            break
    if event and decision.block and event.moment is Moment.BEFORE_TOOL and not host.shows_refusals:
        line = Decision(notice=decision.block_line or decision.block)
        decision = for_the_person(app.core, event, line).joined(decision)
    return host.reply(payload, event, decision) if event else {}


async def _decide(app: App, host: Host, event: HookEvent) -> Decision:
    decision = late_context.in_time(host, event, await app.hooks.handle(event), app.core.places)
    if decision.ask and (decision.block or not event.can_ask):  # some hosts would run the call
        return replace(decision, ask="", block=decision.block or decision.ask)
    if decision.ask:
        questions.note_asked(event, app.core.places)
    if event.moment is Moment.COMMAND and host.commands_are_prompts:
        # Stopping the prompt is the only way to answer it without a model request.
        return Decision(block=decision.block or decision.notice or "Timonel is switched off.")
    if event.moment is Moment.CONVERSATION_START and event.origin is Origin.PERSON:
        warning = host.startup_warning(app.core.places, app.core.env, event.folder)
        return Decision(notice=warning).joined(decision)
    return decision


async def _as_command(app: App, event: HookEvent) -> HookEvent:
    words = event.typed.split(maxsplit=1) if event.moment is Moment.TURN_START else []
    if len(words) < 2 or words[0].lower() not in ("timonel", "/timonel"):
        return event
    from timonel.turns.commands import is_command  # no other event needs to load the commands
    from timonel.turns.halts import held_by, releasing_command

    if releasing_command(event.typed) and await held_by(app, event):
        return event  # the turn's start obeys it, and goes on with the message that was halted

    return (
        replace(event, moment=Moment.COMMAND, message=words[1], typed="") if is_command(words[1]) else event
    )
