"""What the drivers of real hosts share: a user's machine in a temporary folder."""

import subprocess
from dataclasses import dataclass

from testkit.programs import TIMONEL
from tests.support.scripted_model import Request
from tests.support.tools import bare_env


@dataclass(frozen=True)
class Turn:
    output: str  # what the person saw
    requests: list[Request]  # what the model was sent
    session_id: str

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
