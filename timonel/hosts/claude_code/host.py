"""Claude Code as a host."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.hosts import replies
from timonel.hosts.abilities import Ability, can
from timonel.hosts.base import Env, Host, Installer, Output, Reply
from timonel.hosts.claude_code import guarded, translate
from timonel.hosts.claude_code.home import ClaudeHome
from timonel.hosts.claude_code.tools import TOOLS, aliases_of
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.guarded import Guarded
from timonel.hosts.payloads import Payload, mapping, text
from timonel.settings.places import Places

if TYPE_CHECKING:
    from timonel.core import Core
    from timonel.hosts.transcripts import Transcript
    from timonel.util.diagnosis import Diagnosis

_ABILITIES = {
    Ability.BRIEF: can("The brief is added to the prompt."),
    Ability.HALT: can("The prompt is stopped, with no model request."),
    Ability.REFUSE: can("The model gets the reason as the call's result."),
    Ability.ASK: can(
        "In its permission prompt, even when permissions are bypassed. Under `claude -p`, an SDK or the "
        "`dontAsk` mode, the call is refused with a `timonel pass`."
    ),
    Ability.SEND_BACK: can("At every stop."),
    Ability.NOTICE: can("As a hook message."),
    Ability.REMARK: can(
        "What you type when you refuse a call, or in answer to a question, but not a comment on a yes."
    ),
    Ability.COMPACTION: can("The lessons that always apply are sent again at once."),
    Ability.SUBAGENT_BRIEF: can("When it starts."),
}


class ClaudeCode(Host):
    name = translate.HOST
    title = "Claude Code"
    abilities = _ABILITIES
    command_prefix = "timonel"
    commands_are_prompts = True
    tools = TOOLS
    disabling_commands = guarded.DISABLING_COMMANDS
    instruction_files = (
        *("CLAUDE.md", "CLAUDE.local.md", "**/CLAUDE.md", "~/.claude/CLAUDE.md"),
        *(f"{top}.claude/rules/{files}" for top in ("", "~/") for files in ("*.md", "**/*.md")),
    )

    def __init__(self) -> None:
        self._translator = translate.Translator()

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return aliases_of(tool)

    def moment(self, payload: Payload) -> Moment | None:
        return translate.MOMENTS.get(text(payload, "hook_event_name"))

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        return self._translator.events(payload, places, env)

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        return translate.to_reply(payload["hook_event_name"], event, decision)

    def failure_reply(self, payload: Payload, decision: Decision) -> Reply:
        return replies.block_or_notice(decision)

    def output(self, reply: Reply) -> Output:
        specific = mapping(reply, "hookSpecificOutput")
        denied = specific.get("permissionDecision") == "deny"
        reason = specific["permissionDecisionReason"] if denied else text(reply, "reason")
        return replies.blocking_by_status(reply, reason)

    def guarded(self, places: Places, env: Env) -> Guarded:
        return guarded.guarded(places, env)

    def installer(self) -> Installer:
        from timonel.hosts.claude_code import install

        return install

    async def checks(self, core: Core) -> list[Diagnosis]:
        from timonel.hosts.claude_code import health

        return await health.checks(core)

    def language(self, places: Places, env: Env) -> str:
        from timonel.hosts.claude_code.home import ClaudeHome
        from timonel.hosts.documents import Document

        return str(Document.read(ClaudeHome.find(places, env).settings).get(empty={}).get("language") or "")

    def startup_warning(self, places: Places, env: Env, folder: Path | None) -> str:
        from timonel.hosts.claude_code import faults

        return faults.startup_warning(places, env, folder or Path())

    def hooks_are_off(self, places: Places, env: Env, folder: Path) -> str:
        from timonel.hosts.claude_code import faults

        return " ".join(faults.switched_off(ClaudeHome.find(places, env), folder) or ())

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> list[Transcript]:
        from timonel.hosts.claude_code import transcripts

        return transcripts.transcripts(places, env, paths)

    def memory_files(self, places: Places, env: Env, folder: Path) -> list[Path]:
        return sorted(ClaudeHome.find(places, env).memory(folder).glob("*.md"))
