"""Hermes Agent as a host."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from timonel.hosts import replies
from timonel.hosts.abilities import Ability, can
from timonel.hosts.base import Env, Host, Installer, Output, Reply
from timonel.hosts.events import Decision, HookEvent, Moment
from timonel.hosts.guarded import Guarded
from timonel.hosts.hermes import guarded, translate
from timonel.hosts.hermes.tools import TOOLS
from timonel.hosts.payloads import Payload, mcp_aliases, text
from timonel.settings.places import Places, variable

if TYPE_CHECKING:
    from timonel.core import Core
    from timonel.hosts.transcripts import Transcript
    from timonel.util.diagnosis import Diagnosis

_COMMANDS = {"soul": "timonel.hosts.hermes.soul_command:soul"}
_ABILITIES = {
    Ability.BRIEF: can("The brief is added to your message."),
    Ability.HALT: can("The reason is the answer, with no model request."),
    Ability.REFUSE: can("The model gets the reason as the call's result."),
    Ability.ASK: can(
        'In its approval prompt, where even "always" covers one call. Under `--yolo`, `-q` or ACP, and in '
        "a cron job or a subagent, the call is refused with a `/timonel pass`."
    ),
    Ability.SEND_BACK: can(
        "Only after `write_file` or `patch` changed a file. In any other turn, what Timonel finds in the "
        "files and the answer is shown below the answer, and the model is told in the next turn."
    ),
    Ability.NOTICE: can("Below the answer."),
    Ability.REMARK: can("A reason after `/deny`, a `/steer`, and your own answer to a question."),
    Ability.COMPACTION: can("By the summary that it leaves, before the next model request."),
    Ability.SUBAGENT_BRIEF: can("Its task is briefed like a message."),
}


class Hermes(Host):
    name = translate.HOST
    title = "Hermes"
    abilities = _ABILITIES
    command_prefix = "/timonel"
    commands_are_prompts = False
    tools = TOOLS
    cli_commands = _COMMANDS
    disabling_commands = guarded.DISABLING_COMMANDS
    # It reads CLAUDE.md or Cursor's rules too, but only in a project that has none of the first three.
    instruction_files = (
        ".hermes.md",
        "HERMES.md",
        "AGENTS.md",
        "~/.hermes/SOUL.md",
        "~/.hermes/memories/*.md",
    )

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return mcp_aliases(tool)

    def moment(self, payload: Payload) -> Moment | None:
        return translate.MOMENTS.get(text(payload, "hook_event_name"))

    def events(self, payload: Payload, places: Places, env: Env) -> list[HookEvent]:
        return translate.to_events(payload, places)

    def reply(self, payload: Payload, event: HookEvent, decision: Decision) -> Reply:
        return translate.to_reply(event, decision)

    def failure_reply(self, payload: Payload, decision: Decision) -> Reply:
        return replies.block_or_notice(decision)

    def output(self, reply: Reply) -> Output:
        """Hermes reads stdout whatever the status."""
        return replies.blocking_by_status(reply, text(reply, "reason") or text(reply, "message"))

    def guarded(self, places: Places, env: Env) -> Guarded:
        return guarded.guarded(places)

    def installer(self) -> Installer:
        from timonel.hosts.hermes import install

        return install

    async def checks(self, core: Core) -> list[Diagnosis]:
        from timonel.hosts.hermes import health

        return await health.checks(core)

    def language(self, places: Places, env: Env) -> str:
        from timonel.hosts.documents import Document
        from timonel.hosts.hermes.home import HermesHome

        if chosen := variable(env, "HERMES_LANGUAGE"):
            return chosen
        return str(
            Document.read(HermesHome.find(places).config).get("display", empty={}).get("language") or ""
        )

    def startup_warning(self, places: Places, env: Env, folder: Path | None) -> str:
        from timonel.hosts.hermes import profiles

        return "\n".join(" ".join(profiles.fault(name)) for name in profiles.unprotected(places))

    def transcripts(self, places: Places, env: Env, paths: Sequence[Path] = ()) -> list[Transcript]:
        from timonel.hosts.hermes import transcripts

        return transcripts.transcripts(places, paths)
