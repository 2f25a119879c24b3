"""Hermes's model, through the plugin's `ctx.llm`: in a running Hermes, or in a command that the plugin adds.

`hermes chat` would keep the text as a conversation, and show it in the list of processes.
"""

import json
import os
from pathlib import Path

from timonel.hosts.hermes.plugin.lending import COMMAND
from timonel.hosts.model import Command, HostModel, NoAnswer, Question
from timonel.hosts.payloads import as_mapping, parsed, text


class HermesModel(HostModel):
    def process_id(self) -> str:
        return str(os.getppid())

    def command(self, question: Question, folder: Path) -> Command:
        return Command(["hermes", COMMAND], json.dumps(question._asdict()))

    def reply(self, stdout: str) -> str:
        answer = as_mapping(parsed(stdout.strip().rpartition("\n")[2]))
        if "text" not in answer:
            raise NoAnswer(
                text(answer, "error") or "Its plugin did not answer. Run `timonel install hermes`."
            )
        return text(answer, "text")
