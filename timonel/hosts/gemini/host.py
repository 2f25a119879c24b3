"""Gemini CLI as a host."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.hosts.abilities import Ability, can, cannot
from timonel.hosts.base import Env, Installer, Reply
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.gemini import guarded, translate
from timonel.hosts.gemini.home import GeminiHome
from timonel.hosts.gemini.tools import TOOLS
from timonel.hosts.guarded import Guarded
from timonel.hosts.payloads import Payload, without_empty
from timonel.hosts.prompt_host import SENT_BACK, PromptHost, joined_aliases, nested
from timonel.settings.places import Places
from timonel.util.text import paragraphs

if TYPE_CHECKING:
    from timonel.core import Core
    from timonel.hosts.transcripts import Transcript
    from timonel.util.diagnosis import Diagnosis

_ABILITIES = {
    Ability.BRIEF: can("The brief is added to the prompt."),
    Ability.HALT: can(
        "The prompt is stopped, with no model request. Gemini CLI also says that the request failed."
    ),
    Ability.REFUSE: can("The model gets the reason as the call's result, and you get a hook message."),
    Ability.ASK: can(
        "In its permission prompt, even under `--yolo`. Under `--prompt` or in an editor, the call is "
        "refused with a `timonel pass`."
    ),
    Ability.SEND_BACK: can("At every stop."),
    Ability.NOTICE: can("As a hook message."),
    Ability.REMARK: cannot("Only prompts are witnesses."),
    Ability.COMPACTION: cannot(
        "Only `/compress` is noticed. Otherwise the brief is repeated after many turns."
    ),
    Ability.SUBAGENT_BRIEF: cannot("A subagent's tools are still audited."),
}


class Gemini(PromptHost):
    name = translate.HOST
    title = "Gemini CLI"
    abilities = _ABILITIES
    moments = translate.MOMENTS
    tools = TOOLS
    disabling_commands = guarded.DISABLING_COMMANDS
    instruction_files = ("GEMINI.md", "**/GEMINI.md", "~/.gemini/GEMINI.md")
    shows_refusals = False  # by default it hides a call that failed
    takes_no_context = (Moment.BEFORE_TOOL, Moment.COMPACTED)

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return joined_aliases(tool.removeprefix("mcp_"), "_") if tool.startswith("mcp_") else ()

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        return translate.to_events(self.plain_event(payload), payload, places)

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        reply = self.failure_reply(payload, decision)
        if decision.block and event.moment is Moment.STOP:
            reply["reason"] = f"{decision.block}\n{SENT_BACK}"
        elif decision.ask:  # its prompt shows the message, and not the reason
            reply |= {"decision": "ask", "systemMessage": paragraphs(decision.ask, decision.notice)}
        arguments = self.with_real_session(event)
        return reply | nested(payload, additionalContext=decision.context, tool_input=arguments)

    def failure_reply(self, payload: Payload, decision: Decision) -> Reply:
        if decision.block and self.moment(payload) is Moment.TURN_START:
            # A halt would show the message in place of its reason.
            return {"decision": "deny", "reason": paragraphs(decision.block, decision.notice)}
        refusal = {"decision": "deny", "reason": decision.block} if decision.block else {}
        return without_empty({"systemMessage": decision.notice, **refusal})

    def guarded(self, places: Places, env: Env) -> Guarded:
        return guarded.guarded(places, env)

    def installer(self) -> Installer:
        from timonel.hosts.gemini import install

        return install

    async def checks(self, core: Core) -> list[Diagnosis]:
        from timonel.hosts.gemini import health

        return await health.checks(core, self)

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> list[Transcript]:
        from timonel.hosts.gemini import transcripts

        return transcripts.transcripts(GeminiHome.find(places, env), paths)

    def hooks_are_off(self, places: Places, env: Env, folder: Path) -> str:
        from timonel.hosts.gemini import faults

        remedy = faults.switched_off(guarded.hook_switches, GeminiHome.find(places, env), folder)
        return remedy and f"Timonel's hooks are turned off. {remedy}"

    def folder_trust_step(self, places: Places, env: Env, folder: Path) -> str:
        from timonel.hosts.gemini import faults

        lack = faults.lack_of_trust(GeminiHome.find(places, env), env, folder)
        return lack and faults.TRUST_EACH_PROJECT
