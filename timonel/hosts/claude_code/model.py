"""Claude Code's model: through a mod in a running conversation, and else through `claude -p`."""

import json
import os
from pathlib import Path

from timonel.hosts.claude_code.translate import HOST
from timonel.hosts.launch import bridge_line
from timonel.hosts.model import Command, HostModel, NoAnswer, Question
from timonel.hosts.payloads import as_mapping, parsed, text
from timonel.settings.places import Places

_MANIFEST = {
    "name": "timonel-model",
    "description": "Lends Claude Code's model to Timonel.",
    "version": "1.0.0",
}
_HEADLESS = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in the text would send that file
    "CLAUDE_CODE_MAX_RETRIES": "0",
}


class ClaudeCodeModel(HostModel):
    def cheap_model(self) -> str:
        return "haiku"

    def process_id(self) -> str:
        return self.env.get("CLAUDE_PID") or str(os.getppid())

    def command(self, question: Question, folder: Path) -> Command:
        """`--safe-mode` drops hooks, servers and CLAUDE.md. `--bare` would drop the login too."""
        words = [
            *("claude", "-p", "--safe-mode", "--no-session-persistence", "--tools", ""),
            *("--model", question.model, "--effort", "low", "--output-format", "json"),
            *("--system-prompt-file", question.write_instructions(folder)),
        ]
        return Command(words, f"The text:\n{question.text}", _HEADLESS)  # a leading `/` would run a command

    def reply(self, stdout: str) -> str:
        printed = parsed(stdout)
        result = as_mapping(printed[-1] if isinstance(printed, list) else printed)  # a list, with `verbose`
        if result.get("is_error") is not False:
            raise NoAnswer(text(result, "result"))
        return text(result, "result")


def mod_files(folder: Path, places: Places) -> dict[Path, str]:
    script = Path(__file__).with_name("mod.js").read_text(encoding="utf-8")
    return {
        folder / ".claude-plugin" / "plugin.json": json.dumps(_MANIFEST, indent=2) + "\n",
        folder / "hooks" / "hooks.json": json.dumps({"modules": ["./mod.js"]}) + "\n",
        folder / "hooks" / "mod.js": script.replace("[/* bridge */]", json.dumps(bridge_line(places, HOST))),
    }
