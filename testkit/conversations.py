"""Reads recorded conversations between developers and an agent, for measuring noise and false blocks.

The file is JSON Lines. Each line has the `source` that published the conversation, and its `steps`.
It is no part of the project, so an argument or the variable TIMONEL_CONVERSATIONS names it.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

VARIABLE = "TIMONEL_CONVERSATIONS"
NOT_MEASURED = f"not measured: set {VARIABLE}"


@dataclass(frozen=True)
class Step:
    """A prompt, a tool call or an interruption."""

    prompt: str | None = None  # what the person typed
    tool: str | None = None  # Claude Code's name for it
    command: str | None = None
    path: str | None = None
    failed: bool = False
    refused_with: str | None = None  # what the person typed when refusing the call
    interrupted: bool = False
    branch: str | None = None  # the git branch at this step, if it is known


@dataclass(frozen=True)
class Conversation:
    source: str
    steps: tuple[Step, ...]

    @property
    def prompts(self) -> list[str]:
        return [step.prompt for step in self.steps if step.prompt is not None]

    @property
    def commands(self) -> list[str]:
        return [step.command for step in self.steps if step.command is not None]


def load_conversations(path: str | Path | None = None) -> list[Conversation]:
    """The list is empty if neither `path` nor the variable names a file."""
    if not (path := path or os.environ.get(VARIABLE)):
        return []
    with Path(path).open(encoding="utf-8-sig") as lines:
        return [_conversation(line) for line in lines if line.strip()]


def _conversation(line: str) -> Conversation:
    record, steps, branch = json.loads(line), [], None
    for fields in record["steps"]:
        branch = fields.get("branch", branch)  # the file names a branch only where it changes
        steps.append(Step(**fields | {"branch": branch}))
    return Conversation(record["source"], tuple(steps))
