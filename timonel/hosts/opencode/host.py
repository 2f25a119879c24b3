"""OpenCode as a host. Its hooks are JavaScript, so the payloads and replies are those of our own plugin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.hosts.abilities import Ability, can, cannot
from timonel.hosts.base import Env, Installer, Reply
from timonel.hosts.events import Decision, HookEvent, Moment, Origin, output_end
from timonel.hosts.guarded import GIVES_A_COMMAND, Guarded
from timonel.hosts.opencode.home import HOST, OpenCodeHome
from timonel.hosts.opencode.tools import TOOLS
from timonel.hosts.payloads import Payload, text, without_empty
from timonel.hosts.prompt_host import (
    PromptHost,
    as_last_stop,
    as_subagent,
    as_typed,
    joined_aliases,
)
from timonel.settings.places import Places

if TYPE_CHECKING:
    from timonel.core import Core
    from timonel.hosts.transcripts import Transcript
    from timonel.util.diagnosis import Diagnosis

_ABILITIES = {
    Ability.BRIEF: can("The brief is added to the message."),
    Ability.HALT: can(
        "The message is stopped, with no model request. OpenCode also shows an error of its own."
    ),
    Ability.REFUSE: can("The model gets the reason as the call's result, and you get a toast."),
    Ability.ASK: cannot("The call is refused, with a `timonel pass`."),
    Ability.SEND_BACK: can("At every stop, with a new message. `opencode run` prints its answer to stderr."),
    Ability.NOTICE: can("As a toast, or on stderr under `opencode run`."),
    Ability.REMARK: cannot("Only messages are witnesses."),
    Ability.COMPACTION: can("The lessons that always apply go with the next result or message."),
    Ability.SUBAGENT_BRIEF: can("Its task is briefed like a message."),
}
_MOMENTS = {
    "message": Moment.TURN_START,
    "before_tool": Moment.BEFORE_TOOL,
    "after_tool": Moment.AFTER_TOOL,
    "stop": Moment.STOP,
    "interrupted": Moment.TURN_END,
    "compacted": Moment.COMPACTED,
    "closed": Moment.CONVERSATION_END,
}
_DISABLING_COMMANDS = {"opencode": rf"^uninstall\b|{GIVES_A_COMMAND}"}


class OpenCode(PromptHost):
    name = HOST
    title = "OpenCode"
    abilities = _ABILITIES
    moments = _MOMENTS
    tools = TOOLS
    shows_refusals = False  # it shows a refused edit with no reason
    takes_no_context = (Moment.BEFORE_TOOL, Moment.COMPACTED)
    disabling_commands = _DISABLING_COMMANDS
    instruction_files = (
        "AGENTS.md",
        "~/.config/opencode/AGENTS.md",
    )  # CLAUDE.md only where there is no AGENTS.md

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return () if tool in TOOLS else joined_aliases(tool, "_")

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        failed, output = payload.get("failed") is True, output_end(text(payload, "output"))
        event = replace(self.plain_event(payload), failed=failed, output=output)
        if parent := text(payload, "parent_session_id"):
            return [as_subagent(event, parent)]
        if event.moment is Moment.TURN_START:
            is_typed = payload.get("synthetic") is not True
            return [as_typed(event, event.message) if is_typed else replace(event, origin=Origin.SCHEDULED)]
        return as_last_stop(event, text(payload, "answer")) if event.moment is Moment.STOP else [event]

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        more = {"args": self.with_real_session(event), "answered": event.moment is Moment.COMMAND}
        return self.failure_reply(payload, decision) | without_empty(more)

    def failure_reply(self, payload: Payload, decision: Decision) -> Reply:
        return without_empty(
            {"block": decision.block, "context": decision.context, "notice": decision.notice}
        )

    def guarded(self, places: Places, env: Env) -> Guarded:
        home = OpenCodeHome.find(places, env)
        return Guarded(
            {home.plugin: "Timonel's plugin in OpenCode"}, {}, {"XDG_CONFIG_HOME": home.folder.parent}
        )

    def installer(self) -> Installer:
        from timonel.hosts.opencode import install

        return install

    async def checks(self, core: Core) -> list[Diagnosis]:
        from timonel.hosts.opencode import health

        return await health.checks(core, self)

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> list[Transcript]:
        from timonel.hosts.opencode import transcripts

        return transcripts.transcripts(OpenCodeHome.find(places, env), paths)

    def hooks_are_off(self, places: Places, env: Env, folder: Path) -> str:
        is_pure = env.get("OPENCODE_PURE", "").lower() in ("1", "true")
        return "OPENCODE_PURE is set, so OpenCode loads no plugin. Unset it." if is_pure else ""
