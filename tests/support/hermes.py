"""Drives real Hermes against a scripted model.

with ScriptedModel() as model:
    hermes = Hermes(tmp_path, model)
    hermes.install()
    turn = hermes.chat("fix the login", call("terminal", command="ls"), "Fixed.")
"""

import json
import re

from tests.support.host import Host, Turn, next_answer
from tests.support.irc_gateway import Gateway
from tests.support.tools import python_tool

CONFIG = """\
# The scripted model
model:
  provider: custom
  base_url: {url}/v1
  default: scripted
  api_key: none
  context_length: 200000
mcp_discovery_timeout: 60  # or a busy machine starts a turn without our tools
skills:
  creation_nudge_interval: 0
security:  # or Hermes downloads things
  tirith_enabled: false
  allow_lazy_installs: false
lsp:
  enabled: false
"""


class Hermes(Host):
    name = "hermes"

    def __init__(self, root, model, **variables):
        super().__init__(root, model, **variables)
        self.bin = python_tool("hermes", "hermes-agent[mcp,anthropic]==0.19.0")
        self.env["PATH"] += f":{self.bin}"
        self.home = self.user_home / ".hermes"
        self.home.mkdir(exist_ok=True)
        self.config = self.home / "config.yaml"
        self.config.write_text(CONFIG.format(url=model.url))

    def chat(self, message, *script, resume=None):
        """One turn, in a new conversation unless `resume` is an earlier turn. The model plays `script`."""
        self.model.play(*script)
        again = ["--resume", resume.session_id] if resume else []
        done = self.run(self.bin / "hermes", "chat", "--yolo", "-Q", *again, "-q", message)
        assert done.returncode == 0, done.stdout + done.stderr
        session_id = re.search(r"session_id: (\S+)", done.stdout + done.stderr)[1]
        return Turn(done.stdout, self.model.requests, session_id)

    def chat_with_person(self, message, *script, answers=()):
        """In the real gateway. The person gives `answers` (see `next_answer`). The script ends in a text."""
        self.model.play(*script)
        questions, answers, ending = [], iter(answers), re.escape(script[-1])
        with Gateway(self) as chat:
            chat.say("ana", message)
            while script[-1] not in (shown := chat.read_until(f"/deny|{ending}")):
                questions.append(shown)
                answer = next_answer(answers)
                chat.say("ana", "/approve always" if answer is True else f"/deny {answer or ''}".strip())
        return Turn(shown, self.model.requests, "", tuple(questions))

    def add_mail_server(self):
        """Before `install`. Returns the name of its tool."""
        with self.config.open("a") as config:
            config.write(f"mcp_servers:\n  mail: {json.dumps(self.mail_server)}\n")
        return "mcp__mail__send_mail"

    def command(self, text):
        """Type a slash command, such as `/timonel status`, into Hermes's CLI."""
        return self.python("import cli, sys; cli.HermesCLI().process_command(sys.argv[1])", text)

    def python(self, code, *arguments):
        """Run code in Hermes's own environment, and return what it printed."""
        done = self.run(self.bin / "python", "-c", code, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
