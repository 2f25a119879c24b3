"""A host's payload in, that host's reply out. The server's `hook` tool and `timonel hook` both come here."""

from dataclasses import replace
from typing import Any

from timonel.app import App
from timonel.hosts.claude_code import translate as claude_code
from timonel.hosts.claude_code.typed import SCHEDULING_TOOLS, remember_scheduled
from timonel.hosts.events import Moment
from timonel.hosts.hermes import translate as hermes
from timonel.hosts.payloads import Payload, text
from timonel.util.text import paragraphs


async def answer(app: App, payload: dict[str, Any]) -> dict[str, Any]:
    """An event that Timonel has no use for gets an empty reply."""
    name = text(payload, "hook_event_name")
    if name in claude_code.MOMENTS:
        return await _answer_claude_code(app, name, payload)
    if name in hermes.MOMENTS and (event := hermes.to_event(payload)):
        return hermes.to_reply(event, await app.hooks.handle(event))
    return {}


async def _answer_claude_code(app: App, name: str, payload: Payload) -> dict[str, Any]:
    event = claude_code.to_event(payload, app.core.places)
    if event.moment is Moment.BEFORE_TOOL and event.tool in SCHEDULING_TOOLS:
        remember_scheduled(text(event.args, "prompt"), app.core.places)
    decision = await app.hooks.handle(event)
    if event.moment is Moment.STOP and not decision.block:  # Claude Code has no event for a turn's end
        ended = await app.hooks.handle(replace(event, moment=Moment.TURN_END))
        decision = replace(decision, notice=paragraphs(decision.notice, ended.notice))
    return claude_code.to_reply(name, event, decision)
