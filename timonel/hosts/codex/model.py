"""Codex's model, through `codex exec`.

The person's own settings stay in force, because they name the provider that had the conversation. So each
thing in them that could act is turned off by name.
"""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from timonel.hosts.codex.host import find_home
from timonel.hosts.documents import Document
from timonel.hosts.model import Command, HostModel, NoAnswer, Question
from timonel.hosts.payloads import as_mapping, at, parsed

_FEATURES = (
    *("hooks", "plugins", "apps", "memories", "goals", "multi_agent", "tool_suggest"),
    *("shell_tool", "shell_snapshot", "sleep_tool", "view_image", "image_generation"),
    *("browser_use", "computer_use", "unbounded_connection_retries"),
)
_SETTINGS = {
    **{f"features.{name}": False for name in _FEATURES},
    "agents.enabled": False,
    "approval_policy": "never",
    "developer_instructions": "",
    "model_reasoning_effort": "low",
    "notify": [],
    "skills.include_instructions": False,
    "web_search": "disabled",
}


class CodexModel(HostModel):
    @cached_property
    def _config(self) -> dict[str, Any]:
        return Document.read(find_home(self.places, self.env).servers).data

    def cheap_model(self) -> str:
        """Another provider has other models, so there it is the one in the person's settings."""
        is_openai = self._config.get("model_provider", "openai") == "openai"
        return "gpt-6-luna" if is_openai and not self._config.get("openai_base_url") else ""

    def command(self, question: Question, folder: Path) -> Command:
        settings = {**_SETTINGS, "model_instructions_file": question.write_instructions(folder)}
        overrides = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
        servers = (
            f"{json.dumps(name)}={{enabled=false}}" for name in as_mapping(self._config.get("mcp_servers"))
        )
        words = [
            *("codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"),
            *("--sandbox", "read-only", *(("--model", question.model) if question.model else ())),
            *(word for each in (*overrides, f"mcp_servers={{{','.join(servers)}}}") for word in ("-c", each)),
            "-",
        ]
        return Command(words, question.text)

    def reply(self, stdout: str) -> str:
        events = [as_mapping(parsed(line)) for line in stdout.split("\n")]
        if failures := [
            at(event, "error", "message") for event in events if event.get("type") == "turn.failed"
        ]:
            raise NoAnswer(failures[-1])
        if not (said := [event["item"] for event in events if at(event, "item", "type") == "agent_message"]):
            raise NoAnswer("")
        return str(said[-1].get("text", ""))
