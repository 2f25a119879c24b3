"""Drives real Codex against a scripted model, through the app server that its own interfaces use.

`codex exec` would not do: it prints neither a hook's message nor why a prompt was stopped.
"""

import json
import subprocess
import threading
from contextlib import contextmanager

from tests.support.host import Host, Turn
from tests.support.scripted_model import Call, call
from tests.support.tools import node_tool

SETTINGS = """\
# My own settings
model = "gpt-5.5"  # a name that it knows, so that it offers apply_patch
model_provider = "scripted"
sandbox_mode = "danger-full-access"
approval_policy = "never"

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""
_SECONDS = 300


class Codex(Host):
    name = "codex"

    def __init__(self, root, model, **variables):
        (root / "tmp").mkdir(parents=True, exist_ok=True)  # it refuses to work from a home inside TMPDIR
        super().__init__(root, model, TMPDIR=root / "tmp", **variables)
        programs = node_tool("codex", "@openai/codex@0.177.3")
        self.env["PATH"] = f"{programs}:{self.env['PATH']}"
        self.settings = self.user_home / ".codex" / "config.toml"
        self.settings.parent.mkdir(exist_ok=True)
        trusted = (
            f'\n[projects.{json.dumps(str(self.folder), ensure_ascii=False)}]\ntrust_level = "trusted"\n'
        )
        self.settings.write_text(SETTINGS.format(url=model.url) + trusted, encoding="utf-8")

    def add_mail_server(self):
        entry = self.mail_server | {"required": True, "default_tools_approval_mode": "approve"}
        lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in entry.items())
        self.settings.write_bytes(self.settings.read_bytes() + f"\n[mcp_servers.mail]\n{lines}".encode())

    def shell(self, line, folder=None):
        return call("exec_command", cmd=line, yield_time_ms=30_000, **({"workdir": folder} if folder else {}))

    def create(self, name, line):
        return Call("apply_patch", patch(f"Add File: {name}", f"+{line}"))

    def edit(self, name, old, new):
        return Call("apply_patch", patch(f"Update File: {name}", "@@", f"-{old}", f"+{new}"))

    def read(self, name):
        return self.shell(f"cat {name}")

    def delegate(self, task, answer):
        """The steps of the agent and of a subagent, whose requests overlap."""

        def step(request):
            if not request.results:
                return answer
            started = json.loads(request.results[-1])["agent_id"]
            return call("multi_agent_v1.wait_agent", targets=[started], timeout_ms=200_000)

        return [call("multi_agent_v1.spawn_agent", message=task), step, step]

    def mcp(self, server, tool, /, **args):
        return call(f"mcp__{server}.{tool}", **args)

    def install(self):
        printed = super().install()
        self.trust_hooks()
        return printed

    def trust_hooks(self):
        """What its "Trust all and continue" does."""
        with self.server() as server:
            hooks = server.ask("hooks/list", cwds=[str(self.folder)])["data"][0]["hooks"]
            state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            server.ask("config/value/write", keyPath="hooks.state", value=state, mergeStrategy="upsert")

    def chat(self, message, *script, resume=None, allow_all=True):
        """One turn, in a new conversation unless `resume` is an earlier turn. The model plays `script`."""
        self.model.play(*script)
        limits = {} if allow_all else {"sandbox": "workspace-write"}
        with self.server() as server:
            if resume:
                thread = server.ask("thread/resume", threadId=resume.session_id, **limits)["thread"]["id"]
            else:
                thread = server.ask("thread/start", cwd=str(self.folder), **limits)["thread"]["id"]
            if "[mcp_servers.timonel]" in self.settings.read_text(encoding="utf-8"):
                server.until(_is_timonel_up_or_down)  # a busy machine starts it slower than a person types
            server.ask("turn/start", threadId=thread, input=[{"type": "text", "text": message}])
            server.until(
                lambda it: it.get("method") == "turn/completed" and it["params"]["threadId"] == thread
            )
        return Turn("\n".join(filter(None, map(_shown, server.heard))), self.model.requests, thread)

    @contextmanager
    def server(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["codex", "app-server"], env=self.env, cwd=self.folder, **pipes) as process:
            watchdog = threading.Timer(_SECONDS, process.terminate)
            watchdog.start()
            try:
                yield _AppServer(process)
            finally:
                watchdog.cancel()
                process.communicate(timeout=_SECONDS)


def patch(*lines):
    return "\n".join(["*** Begin Patch", f"*** {lines[0]}", *lines[1:], "*** End Patch\n"])


class _AppServer:
    def __init__(self, process):
        self._process, self.heard = process, []
        self.ask("initialize", clientInfo={"name": "tests", "version": "1"})

    def ask(self, method, **params):
        self._process.stdin.write(
            json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n"
        )
        self._process.stdin.flush()
        answer = self.until(lambda message: message.get("id") == method)
        assert "result" in answer, answer
        return answer["result"]

    def until(self, is_awaited):
        while not (found := next(filter(is_awaited, self.heard), None)):
            line = self._process.stdout.readline()
            assert line, f"Codex ended after {self.heard[-3:]}"
            self.heard.append(json.loads(line))
        return found


def _is_timonel_up_or_down(message):
    news = message["params"] if message.get("method") == "mcpServer/startupStatus/updated" else {}
    return news.get("name") == "timonel" and news["status"] != "starting"


def _shown(message):
    method, params = message.get("method"), message.get("params", {})
    if method == "hook/completed":
        return "\n".join(entry["text"] for entry in params["run"]["entries"] if entry["kind"] != "context")
    if method == "item/completed" and params["item"]["type"] == "agentMessage":
        return params["item"]["text"]
    return ""
