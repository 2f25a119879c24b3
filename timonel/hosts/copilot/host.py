"""GitHub Copilot CLI as a host."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.hosts.abilities import Ability, can, cannot
from timonel.hosts.base import Env, Installer, Output, Reply
from timonel.hosts.copilot import guarded, translate
from timonel.hosts.copilot.home import CopilotHome
from timonel.hosts.copilot.tools import TOOLS
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.guarded import Guarded
from timonel.hosts.payloads import Payload, without_empty
from timonel.hosts.prompt_host import SENT_BACK, PromptHost, joined_aliases, nested
from timonel.settings.places import Places

if TYPE_CHECKING:
    from timonel.core import Core
    from timonel.hosts.transcripts import Transcript
    from timonel.util.diagnosis import Diagnosis

_ABILITIES = {
    Ability.BRIEF: can("The brief is added to the prompt."),
    Ability.HALT: can("The prompt is stopped, with no model request."),
    Ability.REFUSE: can("The model gets the reason as the call's result, and you get a line of progress."),
    Ability.ASK: can(
        "In its permission prompt, even under `--allow-all-tools`. Under `--prompt`, the call is refused "
        "with a `timonel pass`."
    ),
    Ability.SEND_BACK: can("At every stop."),
    Ability.NOTICE: can("As a line of progress."),
    Ability.REMARK: cannot("Only prompts are witnesses."),
    Ability.COMPACTION: can("The lessons that always apply go with the next result or prompt."),
    Ability.SUBAGENT_BRIEF: can("Its task is briefed like a prompt."),
}
_REMEMBER = "timonel-remember"
_NOTICE = "notice"  # our own key, which `output` turns into a line before the reply


class Copilot(PromptHost):
    name = translate.HOST
    title = "Copilot CLI"
    abilities = _ABILITIES
    moments = translate.MOMENTS
    tools = TOOLS
    needs_handshake = True
    shows_refusals = False  # it cuts the reason off before the way out
    takes_no_context = (Moment.COMPACTED,)
    disabling_commands = guarded.DISABLING_COMMANDS
    instruction_files = (
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", "~/.copilot/copilot-instructions.md"),
        ".github/copilot-instructions.md",
        *(f".github/instructions/{folders}*.instructions.md" for folders in ("", "**/")),
    )

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return joined_aliases(tool, "-")

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        return translate.to_events(self.plain_event(payload), payload, CopilotHome.find(places, env))

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        if event.moment is Moment.COMMAND:
            return {"handled": True, "responseContent": decision.block}
        reply = self.failure_reply(payload, decision)
        if decision.block:
            return reply | (
                {"reason": f"{decision.block}\n{SENT_BACK}"} if event.moment is Moment.STOP else {}
            )
        if event.moment is not Moment.BEFORE_TOOL:
            return reply | without_empty({"additionalContext": decision.context})
        fields = {"additionalContext": decision.context, "updatedInput": self.with_real_session(event)}
        if decision.ask:
            fields |= {"permissionDecision": "ask", "permissionDecisionReason": decision.ask}
        elif event.tool == _REMEMBER:  # its settings can allow a tool only folder by folder
            fields["permissionDecision"] = "allow"
        return reply | nested(payload, **fields)

    def failure_reply(self, payload: Payload, decision: Decision) -> Reply:
        """Each event ignores the other's form of a refusal."""
        notice = without_empty({_NOTICE: decision.notice})
        if not decision.block:
            return notice
        if self.moment(payload) is Moment.BEFORE_TOOL:
            return notice | nested(
                payload, permissionDecision="deny", permissionDecisionReason=decision.block
            )
        return notice | {"decision": "block", "reason": decision.block}

    def output(self, reply: Reply) -> Output:
        lines = [{"type": "progress", "message": reply[_NOTICE]}] if _NOTICE in reply else []
        lines.append({key: value for key, value in reply.items() if key != _NOTICE})
        return Output("\n".join(map(json.dumps, lines)))

    def guarded(self, places: Places, env: Env) -> Guarded:
        return guarded.guarded(places, env)

    def installer(self) -> Installer:
        from timonel.hosts.copilot import install

        return install

    async def checks(self, core: Core) -> list[Diagnosis]:
        from timonel.hosts.copilot import health

        return await health.checks(core, self)

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> list[Transcript]:
        from timonel.hosts.copilot import transcripts

        return transcripts.transcripts(CopilotHome.find(places, env), paths)

    def hooks_are_off(self, places: Places, env: Env, folder: Path) -> str:
        from timonel.hosts.copilot import faults

        remedy = faults.hooks_off(CopilotHome.find(places, env), folder)
        return remedy and f"All hooks are turned off. {remedy}"
