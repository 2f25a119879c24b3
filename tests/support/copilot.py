"""Drives real GitHub Copilot CLI against a scripted model."""

import json
import uuid

from tests.support.host import Host, Turn
from tests.support.scripted_model import Call, call
from tests.support.terminal import at_terminal
from tests.support.tools import node_tool


class Copilot(Host):
    name = "copilot"

    def __init__(self, root, model, **variables):
        programs = node_tool("copilot", "@github/copilot@1.0.102")
        super().__init__(
            root,
            model,
            COPILOT_PROVIDER_BASE_URL=f"{model.url}/v1",
            COPILOT_MODEL="scripted",
            COPILOT_OFFLINE="true",
            COPILOT_AUTO_UPDATE="false",
            XDG_CACHE_HOME=programs.parents[1] / "cache",  # or it unpacks itself into each new home
            **variables,
        )
        self.program = programs / "copilot"
        self.settings = self.user_home / ".copilot" / "mcp-config.json"
        self.settings.parent.mkdir(exist_ok=True)
        self.settings.write_text('{\n    "mcpServers": {}\n}\n')
        self.settings.with_name("config.json").write_text(json.dumps({"trustedFolders": [str(self.folder)]}))

    def add_mail_server(self):
        self.settings.write_text(json.dumps({"mcpServers": {"mail": self.mail_server}}, indent=4))

    def shell(self, line, folder=None):
        return call("bash", command=f"(cd {folder} && {line})" if folder else line, description="Run it")

    def create(self, name, line):
        return call("create", path=str(self.folder / name), file_text=f"{line}\n")

    def edit(self, name, old, new):
        return call("edit", path=str(self.folder / name), old_str=old, new_str=new)

    def choose_patching_model(self):
        self.env |= {"COPILOT_MODEL": "gpt-5.4", "COPILOT_PROVIDER_WIRE_API": "responses"}

    def patch(self, text):
        return Call("apply_patch", text)

    def read(self, name):
        return call("view", path=str(self.folder / name))

    def delegate(self, task, answer):
        """The steps of the agent and of a subagent."""
        return [
            call("task", prompt=task, agent_type="general-purpose", description="Help", name="helper"),
            answer,
        ]

    def mcp(self, server, tool, /, **args):
        return call(f"{server}-{tool}", **args)

    def interactively(self):
        return at_terminal(self, self.program, "--allow-all-tools", ready="commands")

    def chat(self, message, *script, resume=None, allow_all=True):
        """One turn, in a new conversation unless `resume` is an earlier turn. The model plays `script`."""
        self.model.play(*script)
        session_id = resume.session_id if resume else str(uuid.uuid4())
        flags = ["--allow-all-tools"] if allow_all else []
        done = self.run(self.program, *flags, f"--session-id={session_id}", "--prompt", message)
        assert done.returncode == 0 or not self.model.requests, done.stdout + done.stderr  # a halt exits 1
        unwrapped = " ".join((done.stdout + done.stderr).split())
        return Turn(unwrapped, self.model.requests, session_id)
