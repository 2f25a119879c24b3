"""An agent that talks to the audit as a host would, and a judge on loopback."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from timonel.audit.waivers import waive_ticket
from timonel.hosts.events import HookEvent, Moment
from timonel.store import tickets
from timonel.turns import stop_gate, tool_calls

NO_PRINT = {"regex": r"\bprint\(", "paths": ["*.py"], "fix": "Use logger.info.", "bad": ["print(1)"]}
NO_PIP = {"command": r"^pip3? install\b", "fix": "Run `uv add`.", "good": ["uv add httpx"]}


class Agent:
    def __init__(self, app, folder, **fields):
        self.app = app
        self.fields = {"host": "claude-code", "session_id": "s1", "folder": folder, **fields}

    def event(self, moment, **fields):
        return HookEvent(moment, **self.fields | fields)

    async def start(self, **fields):
        return await stop_gate.turn_started(self.app, self.event(Moment.TURN_START, **fields))

    async def call(self, tool, /, **args):
        return await tool_calls.before_tool(self.app, self.event(Moment.BEFORE_TOOL, tool=tool, args=args))

    async def did(self, tool, /, *, failed=False, output=None, effect=None, **args):
        """A call that goes ahead and ends. `effect` is what it really does meanwhile."""
        decision = await self.call(tool, **args)
        assert not decision.block, decision.block
        if effect:
            effect()
        await tool_calls.after_tool(
            self.app, self.event(Moment.AFTER_TOOL, tool=tool, args=args, failed=failed, output=output)
        )
        return decision

    async def write(self, path, content):
        return await self.call("Write", file_path=str(path), content=content)

    async def shell(self, command):
        return await self.call("Bash", command=command)

    async def run(self, command):
        """Really runs the command, as a script whose effects cannot be known beforehand."""
        assert not (await self.shell("./script")).block
        subprocess.run(command, shell=True, cwd=self.fields["folder"], env=self.app.core.env, check=True)
        await tool_calls.after_tool(
            self.app, self.event(Moment.AFTER_TOOL, tool="Bash", args={"command": "./script"})
        )

    async def stop(self, answer="Done.", **fields):
        return await stop_gate.stop(self.app, self.event(Moment.STOP, message=answer, **fields))

    async def end(self, **fields):
        return await stop_gate.turn_ended(self.app, self.event(Moment.TURN_END, **fields))

    async def waive(self, message, reason="a false alarm"):
        ticket = await self.app.core.store.read(lambda db: tickets.find(db, pass_id(message)))
        return await self.app.core.store.write(lambda tx: waive_ticket(tx, ticket, reason, "person"))


def pass_id(message):
    return re.search(r"timonel pass (\w+)", message)[1]


def git(home, *arguments, folder=None, **variables):
    done = subprocess.run(
        ["git", *arguments],
        cwd=folder or home.shop,
        env=home.env | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def commit_all(home, folder=None, **variables):
    """Makes the repository if there is none."""
    settings = "[user]\nname = Ana\nemail = ana@example.org\n[maintenance]\nauto = false\n"
    (home.user_home / ".gitconfig").write_text(settings)
    for arguments in (
        ["init", "-q", "-b", "main"],
        ["add", "-A"],
        ["commit", "-qm", "Work", "--allow-empty"],
    ):
        git(home, *arguments, folder=folder, **variables)


def verdict(*breaches):
    return json.dumps({"breaches": [each for each in breaches if each]})


def completion(content, finish_reason="stop", **more):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice], **more})


class LoopbackJudge:
    """`reply` is a status, a body and any headers, or a function that gives those. None never answers.

    `running` is the body of Ollama's list of loaded models, or a function that gives it.
    """

    def __init__(self):
        self.requests, self.headers, self.paths = [], [], []
        self.closing, self.running = threading.Event(), ""
        self.says()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.judge = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def says(self, **breach):
        """With no breach, it is a pass."""
        self.reply = 200, completion(verdict(breach))

    def settings(self, extra=""):
        return f'[audit.judge]\nbase_url = "{self.url}"\nmodel = "a-model"\n{extra}\n'

    def told(self, role):
        """What the last request said in that role."""
        return next(each["content"] for each in self.requests[-1]["messages"] if each["role"] == role)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        judge = self.server.judge
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        judge.requests.append(request)
        judge.headers.append(self.headers)
        judge.paths.append(self.path)
        reply = judge.reply(request) if callable(judge.reply) else judge.reply
        if reply is None:
            judge.closing.wait()
            return
        self._answer(*reply)

    def do_GET(self):
        running = self.server.judge.running
        self._answer(200 if running else 404, running() if callable(running) else running)

    def _answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body.encode())), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
