"""Drives real Gemini CLI against a scripted model."""

import json
import uuid

from tests.support.host import Host, Turn
from tests.support.scripted_model import call
from tests.support.terminal import at_terminal
from tests.support.tools import node_tool

SETTINGS = """\
{
  // My own settings
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
"""


class Gemini(Host):
    name = "gemini"

    def __init__(self, root, model, **variables):
        super().__init__(
            root,
            model,
            GOOGLE_GEMINI_BASE_URL=model.url,
            GEMINI_API_KEY="none",
            GEMINI_CLI_NO_RELAUNCH=1,  # or it starts twice, to get more memory
            **variables,
        )
        self.program = node_tool("gemini", "@google/gemini-cli@0.72.0") / "gemini"
        self.settings = self.user_home / ".gemini" / "settings.json"
        self.settings.parent.mkdir(exist_ok=True)
        self.settings.write_text(SETTINGS)
        self.settings.with_name("trustedFolders.json").write_text(
            json.dumps({str(self.folder): "TRUST_FOLDER"})
        )

    def add_mail_server(self):
        entry = f'  "mcpServers": {json.dumps({"mail": self.mail_server})},\n'
        self.settings.write_text(SETTINGS.replace("{\n", "{\n" + entry, 1))

    def shell(self, line, folder=None):
        return call("run_shell_command", command=line, **({"dir_path": folder} if folder else {}))

    def create(self, name, line):
        return call("write_file", file_path=name, content=f"{line}\n")

    def edit(self, name, old, new):
        return call("replace", file_path=name, old_string=old, new_string=new, instruction="Change it")

    def read(self, name):
        return call("read_file", file_path=name)

    def delegate(self, task, answer):
        """The steps of the agent and of a subagent."""
        return [
            call("invoke_agent", agent_name="generalist", prompt=task),
            call("complete_task", result={"response": answer}),
        ]

    def mcp(self, server, tool, /, **args):
        return call(f"mcp_{server}_{tool}", **args)

    def interactively(self):
        return at_terminal(self, self.program, "--model", "scripted", "--yolo", ready="Type your message")

    def chat(self, message, *script, resume=None, allow_all=True):
        """One turn, in a new conversation unless `resume` is an earlier turn. The model plays `script`."""
        self.model.play(*script)
        session_id = resume.session_id if resume else str(uuid.uuid4())
        flags = ["--yolo"] if allow_all else []
        which = "--resume" if resume else "--session-id"
        done = self.run(self.program, "--model", "scripted", *flags, which, session_id, "--prompt", message)
        assert done.returncode == 0, done.stdout + done.stderr
        return Turn(done.stdout + done.stderr, self.model.requests, session_id)
