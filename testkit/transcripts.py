"""Writes past conversations as Claude Code keeps them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

_NUMBERS = count(1)


@dataclass
class TranscriptFile:
    """Each row is a second later than the one before."""

    session_id: str
    folder: Path
    branch: str = ""
    at: float = 1_750_000_000
    is_subagent: bool = False
    rows: list[dict[str, Any]] = field(default_factory=list)

    def prompt(self, text: str) -> None:
        self._add("user", {"content": text})

    def call(self, tool: str, /, *, failed: bool = False, output: str = "Done.", **arguments: Any) -> None:
        call_id = f"toolu_{next(_NUMBERS)}"
        self._add(
            "assistant", {"content": [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}]}
        )
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        self._add("user", {"content": [result]})

    def shell(self, *commands: str) -> "TranscriptFile":
        for command in commands:
            self.call("Bash", command=command)
        return self

    def answer(self, text: str) -> None:
        self._add("assistant", {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})

    def save(self, user_home: Path, name: str = "", more_lines: Iterable[str] = ()) -> Path:
        path = user_home / ".claude" / "projects" / "project" / f"{name or self.session_id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in (*map(json.dumps, self.rows), *more_lines)), "utf-8")
        return path

    def _add(self, role: str, message: dict[str, Any]) -> None:
        self.at += 1
        self.rows.append(
            {
                "type": role,
                "sessionId": self.session_id,
                "cwd": str(self.folder),
                "gitBranch": self.branch,
                "isSidechain": self.is_subagent,
                "timestamp": datetime.fromtimestamp(self.at, UTC).isoformat(),
                "message": {"role": role, **message},
            }
        )
