"""What the drivers of real hosts share: a user's machine in a temporary folder."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from testkit.programs import TIMONEL
from tests.support.scripted_model import Request
from tests.support.tools import bare_env


@dataclass(frozen=True)
class Turn:
    output: str  # what the person saw
    requests: list[Request]  # what the model was sent
    session_id: str
    questions: tuple[str, ...] = ()  # what the host asked the person

    @property
    def results(self):
        """The text of each tool result that the model got, oldest first."""
        return self.requests[-1].results


class Host:
    name = ""  # as `timonel install` knows it

    def __init__(self, root, model, **variables):
        self.model = model
        self.user_home = root / "user"
        self.timonel_home = self.user_home / ".hermes" / "timonel"
        self.folder = root / "work"  # where the person starts the host
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = bare_env(self.user_home, **variables)
        if model:  # hosts look for updates and model catalogues, and the scripted model refuses to be a proxy
            self.env |= {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1,localhost"}

    def install(self):
        return self.timonel("install", self.name)

    @property
    def mail_server(self):
        """The entry of an MCP server with the tool `send_mail(to, body)`."""
        script = Path(__file__).with_name("mail_server.py")
        return {"command": sys.executable, "args": [str(script), str(self.user_home / "outbox")]}

    def sent_mail(self):
        outbox = self.user_home / "outbox"
        return [json.loads(line) for line in outbox.read_text().splitlines()] if outbox.exists() else []

    def timonel(self, *arguments, status=0):
        """Run `timonel` as the person would, and return what it printed."""
        done = self.run(TIMONEL, *arguments)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def write(self, name, text):
        """Write a file in Timonel's home, such as `config.toml` or `vault/boards/shop.md`."""
        path = self.timonel_home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def run(self, *command):
        return subprocess.run(
            command,
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )


def next_answer(answers):
    """True is a yes, False a no, and text a no with those words. A function is called for one of them."""
    answer = next(answers)
    return answer() if callable(answer) else answer
