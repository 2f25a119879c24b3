"""Drives real GitHub Copilot CLI against a scripted model."""

import uuid

from tests.support.host import Host, Turn
from tests.support.scripted_model import call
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

    def shell(self, line):
        return call("bash", command=line, description="Run it")

    def mcp(self, server, tool, /, **args):
        return call(f"{server}-{tool}", **args)

    def chat(self, message, *script, resume=None, flags=("--allow-all-tools",)):
        """One turn, in a new conversation unless `resume` is an earlier turn. The model plays `script`."""
        self.model.play(*script)
        session_id = resume.session_id if resume else str(uuid.uuid4())
        done = self.run(self.program, *flags, f"--session-id={session_id}", "--prompt", message)
        assert done.returncode == 0, done.stdout + done.stderr
        return Turn(done.stdout + done.stderr, self.model.requests, session_id)
