"""How long `timonel replay` takes over 10,000 real calls. None of them is run.

python -m benchmarks.replay [CONVERSATIONS_FILE]
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.harness import TIMONEL, Row, at_most, scratch_env, table
from testkit.conversations import NOT_MEASURED, Conversation, Step, load_conversations
from testkit.transcripts import TranscriptFile
from timonel.rules import packs

CALLS = 10_000
TARGET_SECONDS = 10
_RECORDED_FOLDER = "/home/user/project"
_LINES_WRITTEN = 20  # by each write and edit, since the recordings have no file's content
_RULES = (
    {"command": "^git push", "needs": {"ran": "test"}},
    {"command": "^git commit", "when": {"branch": "main"}},
    {"command": "^npm "},
)


def measure(path: str | None = None) -> list[Row]:
    if not (conversations := load_conversations(path)):
        return [Row("Replay", NOT_MEASURED)]
    with scratch_env() as env:
        vault = Path(env["TIMONEL_HOME"]) / "vault"
        for pack in packs.available():
            packs.add(pack.name, vault)
        for number, rule in enumerate(_RULES):
            (vault / f"rule-{number}.md").write_text(f"---\ntype: standard\nrule: {json.dumps(rule)}\n---\n")
        commands = _write_transcripts(conversations, Path(env["HOME"]))
        before = sum(os.times()[2:4])
        printed = subprocess.check_output([TIMONEL, "replay", "--json"], env=env, cwd=env["HOME"])
        seconds = sum(os.times()[2:4]) - before
    report = json.loads(printed)
    assert report["calls"] == CALLS
    detail = f"{commands:,} of them shell commands; {len(report['rules'])} rules"
    return [
        at_most(f"Replay of {CALLS:,} real calls, in processor time", seconds, TARGET_SECONDS, " s", detail)
    ]


def _write_transcripts(conversations: Sequence[Conversation], user_home: Path) -> int:
    """Returns how many of the calls are shell commands."""
    project, left, commands = user_home / "project", CALLS, 0
    (project / ".git").mkdir(parents=True)
    for number, conversation in enumerate(cycle(conversations)):
        transcript = TranscriptFile(f"s{number}", project)
        for step in [step for step in conversation.steps if step.tool][:left]:
            transcript.branch = step.branch or ""
            transcript.call(step.tool or "", failed=step.failed, **_arguments(step, project, left))
            left, commands = left - 1, commands + bool(step.command)
        transcript.save(user_home)
        if not left:
            break
    return commands


def _arguments(step: Step, project: Path, seed: int) -> dict[str, str]:
    target = (step.command or step.path or "").replace(_RECORDED_FOLDER, str(project))
    if step.command:
        return {"command": target}
    code = "".join(f"value_{number} = compute({seed})\n" for number in range(_LINES_WRITTEN))
    text = {"Write": {"content": code}, "Edit": {"old_string": "old", "new_string": code}}
    return {"file_path": target, **text.get(step.tool or "", {})}


if __name__ == "__main__":
    print(table(measure(*sys.argv[1:])))
