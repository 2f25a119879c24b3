"""Codex CLI as a host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.hosts import replies
from timonel.hosts.abilities import Ability, can, cannot
from timonel.hosts.base import Env, Installer, Reply
from timonel.hosts.codex import guarded, translate
from timonel.hosts.codex.home import CodexHome
from timonel.hosts.codex.tools import TOOLS
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.guarded import Guarded
from timonel.hosts.payloads import Payload, mcp_aliases
from timonel.hosts.prompt_host import PromptHost, event_name, nested
from timonel.settings.places import Places

if TYPE_CHECKING:
    from timonel.core import Core
    from timonel.hosts.transcripts import Transcript
    from timonel.util.diagnosis import Diagnosis

_ABILITIES = {
    Ability.BRIEF: can("The brief is added to the prompt."),
    Ability.HALT: can("The prompt is stopped, with no model request. `codex exec` does not print why."),
    Ability.REFUSE: can("The model gets the reason as the call's result."),
    Ability.ASK: cannot("The call is refused, with a `timonel pass`."),
    Ability.SEND_BACK: can("At every stop."),
    Ability.NOTICE: can("As a hook message, which `codex exec` does not print."),
    Ability.REMARK: cannot("Only prompts are witnesses."),
    Ability.COMPACTION: can("The lessons that always apply are sent again at once."),
    Ability.SUBAGENT_BRIEF: can("Its task is briefed like a prompt."),
}
_TAKE_NO_CONTEXT = ("Stop", "SessionEnd")


class Codex(PromptHost):
    name = translate.HOST
    title = "Codex"
    abilities = _ABILITIES
    moments = translate.MOMENTS
    tools = TOOLS
    needs_handshake = True
    disabling_commands = guarded.DISABLING_COMMANDS
    instruction_files = ("AGENTS.md", "**/AGENTS.md", "AGENTS.override.md", "~/.codex/AGENTS.md")

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        """Codex writes a `-` in a server's name as `_`."""
        aliases = mcp_aliases(tool)
        dashed = (
            f"{server.replace('_', '-')}.{name}" for server, name in (it.split(".", 1) for it in aliases)
        )
        return tuple(dict.fromkeys((*aliases, *dashed)))

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        return translate.to_events(self.plain_event(payload), payload)

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        """One key that Codex does not expect at this event voids the whole reply."""
        context = "" if event_name(payload) in _TAKE_NO_CONTEXT else decision.context
        if event.moment is not Moment.BEFORE_TOOL:
            return replies.block_or_notice(decision) | nested(payload, additionalContext=context)
        if decision.block:
            fields: Reply = {"permissionDecision": "deny", "permissionDecisionReason": decision.block}
        else:
            arguments = self.with_real_session(event)
            fields = {"permissionDecision": "allow", "updatedInput": arguments} if arguments else {}
        notice = replies.block_or_notice(replace(decision, block=""))
        return notice | nested(payload, additionalContext=context, **fields)

    def failure_reply(self, payload: Payload, decision: Decision) -> Reply:
        return replies.block_or_notice(decision)

    def guarded(self, places: Places, env: Env) -> Guarded:
        return guarded.guarded(places, env)

    def installer(self) -> Installer:
        from timonel.hosts.codex import install

        return install

    async def checks(self, core: Core) -> list[Diagnosis]:
        from timonel.hosts.codex import health

        return await health.checks(core, self)

    def startup_warning(self, places: Places, env: Env, folder: Path | None) -> str:
        from timonel.hosts.codex import faults

        return faults.startup_warning(places, env)

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> list[Transcript]:
        from timonel.hosts.codex import transcripts

        return transcripts.transcripts(CodexHome.find(places, env), paths)

    def hooks_are_off(self, places: Places, env: Env, folder: Path) -> str:
        from timonel.hosts.codex import faults

        home = CodexHome.find(places, env)
        return " ".join(faults.switched_off(home, folder) or faults.lack_of_trust(home) or ())
