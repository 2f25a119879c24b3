"""Drives real OpenCode against a scripted model."""

import json
import re

from tests.support.host import Host, Turn
from tests.support.scripted_model import call
from tests.support.terminal import at_terminal
from tests.support.tools import node_tool


class OpenCode(Host):
    name = "opencode"

    def __init__(self, root, model, **variables):
        super().__init__(
            root,
            model,
            OPENCODE_DISABLE_MODELS_FETCH=1,
            OPENCODE_DISABLE_AUTOUPDATE=1,
            OPENCODE_DISABLE_LSP_DOWNLOAD=1,
            npm_config_offline="true",  # or, with any plugin, it waits a minute for its plugin package
            **variables,
        )
        self.program = node_tool("opencode", "opencode-ai@1.19.5") / "opencode"
        self.settings = self.user_home / ".config" / "opencode" / "opencode.json"
        self.settings.parent.mkdir(parents=True, exist_ok=True)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1"},
            "models": {"scripted": {}, "gpt-5.4": {}},  # the second is offered apply_patch
        }
        schema = {"$schema": "https://opencode.ai/config.json"}  # or it adds this itself
        chosen = {"model": "scripted/scripted", "provider": {"scripted": provider}}
        self.settings.write_text(json.dumps(schema | chosen, indent=2))

    def add_mail_server(self):
        entry = {"type": "local", "command": [self.mail_server["command"], *self.mail_server["args"]]}
        self.settings.write_text(json.dumps(json.loads(self.settings.read_text()) | {"mcp": {"mail": entry}}))

    def shell(self, line, folder=None):
        return call("bash", command=line, **({"workdir": folder} if folder else {}))

    def create(self, name, line):
        return call("write", filePath=str(self.folder / name), content=f"{line}\n")

    def edit(self, name, old, new):
        return call("edit", filePath=str(self.folder / name), oldString=old, newString=new)

    def choose_patching_model(self):
        self.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"model": "scripted/gpt-5.4"})

    def patch(self, text):
        return call("apply_patch", patchText=text)

    def read(self, name):
        return call("read", filePath=str(self.folder / name))

    def delegate(self, task, answer):
        """The steps of the agent and of a subagent."""
        return [call("task", prompt=task, subagent_type="general", description="Help"), answer]

    def mcp(self, server, tool, /, **args):
        return call(f"{server}_{tool}", **args)

    def interactively(self):
        return at_terminal(self, self.program, ready="commands")

    def chat(self, message, *script, resume=None, allow_all=True):
        """One turn, in a new conversation unless `resume` is an earlier turn. The model plays `script`."""
        self.model.play(*script)
        self.env["OPENCODE_PERMISSION"] = json.dumps({} if allow_all else {"bash": "ask"})
        again = ["--session", resume.session_id] if resume else []
        done = self.run(self.program, "run", "--format", "json", *again, message)
        found = re.search(r'"sessionID":"(\w+)"', done.stdout)
        assert found, done.stdout + done.stderr
        events = [json.loads(line) for line in done.stdout.splitlines()]
        said = [event["part"]["text"] for event in events if event["type"] == "text"]
        return Turn("\n".join([*said, done.stderr]), self.model.requests, found[1])
