"""Drives real Claude Code against a scripted model.

with ScriptedModel() as model:
    claude = ClaudeCode(tmp_path, model)
    claude.install()
    turn = claude.chat("fix the login", call("Bash", command="ls"), "Fixed.")
"""

import json
import subprocess
import threading
from itertools import chain

from tests.support.host import Host, Turn, next_answer
from tests.support.terminal import at_terminal
from tests.support.tools import node_tool

ALLOWED = ["Bash", "Read", "Write", "Edit", "NotebookEdit", "mcp__timonel", "mcp__mail"]
REFUSAL = (  # as its terminal words it
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file "
    "edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


class ClaudeCode(Host):
    name = "claude-code"

    def __init__(self, root, model, **variables):
        super().__init__(
            root,
            model,
            ANTHROPIC_BASE_URL=model.url,
            ANTHROPIC_API_KEY="none",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1,
            DISABLE_AUTOUPDATER=1,
            **variables,
        )
        self.program = node_tool("claude-code", "@anthropic-ai/claude-code@2.1.358") / "claude"
        self.settings = self.user_home / ".claude" / "settings.json"
        self.settings.parent.mkdir(exist_ok=True)
        self.settings.write_text(json.dumps({"permissions": {"allow": ALLOWED}}, indent=2) + "\n")

    def chat(self, message, *script, resume=None):
        """One turn, in a new conversation unless `resume` is an earlier turn. The model plays `script`."""
        self.model.play(*script)
        again = ["--resume", resume.session_id] if resume else []
        done = self.run(self.program, "-p", message, "--output-format", "stream-json", "--verbose", *again)
        assert done.returncode == 0, done.stdout + done.stderr
        return self._turn([json.loads(line) for line in done.stdout.splitlines()])

    def chat_with_person(self, message, *script, answers=(), then=()):
        """As an editor runs it. The person gives `answers` (see `next_answer`), and `then` more prompts."""
        self.model.play(*script)
        self._put_in_state("customApiKeyResponses", approved=[self.env["ANTHROPIC_API_KEY"]])
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        command = [
            self.program,
            "-p",
            *streams,
            "--permission-prompt-tool",
            "stdio",
            "--permission-mode",
            "default",
        ]
        env = self.env | {"CLAUDE_CODE_ENTRYPOINT": "claude-vscode"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, env=env, cwd=self.folder, **pipes) as process:
            watchdog = threading.Timer(300, process.kill)
            watchdog.start()
            try:
                return self._turn(list(_converse(process, chain([message], then), iter(answers))))
            finally:
                watchdog.cancel()
                process.kill()

    def at_terminal(self):
        """The interactive program, past its first-run questions."""
        self._put_in_state("customApiKeyResponses", approved=[self.env["ANTHROPIC_API_KEY"]])
        self._put_in_state("projects", **{str(self.folder): {"hasTrustDialogAccepted": True}})
        state = self.user_home / ".claude.json"
        state.write_text(json.dumps(json.loads(state.read_bytes()) | {"hasCompletedOnboarding": True}))
        return at_terminal(self, self.program, "--permission-mode", "default", ready="for shortcuts")

    def add_mail_server(self):
        """Returns the name of its tool."""
        self._put_in_state("mcpServers", mail=self.mail_server | {"alwaysLoad": True})
        return "mcp__mail__send_mail"

    def _put_in_state(self, section, **entries):
        path = self.user_home / ".claude.json"
        state = json.loads(path.read_bytes()) if path.exists() else {}
        state.setdefault(section, {}).update(entries)
        path.write_text(json.dumps(state))

    def _turn(self, events):
        notices = [_notice(event) for event in events if event["type"] == "system"]
        result = next(event for event in reversed(events) if event["type"] == "result")
        output = "\n".join(filter(None, [*notices, result["result"]]))
        asked = (event["request"] for event in events if event["type"] == "control_request")
        questions = tuple(request.get("decision_reason", request["tool_name"]) for request in asked)
        return Turn(output, self.model.requests, result["session_id"], questions)

    def command(self, text):
        """Type a person's command, such as `timonel status`, as a prompt."""
        return self.chat(text).output


def _notice(event):
    if event.get("hook_event") == "SessionStart" and event.get("stdout"):
        return json.loads(event["stdout"]).get("systemMessage")
    return str(event.get("content", ""))


def _converse(process, prompts, answers):
    def send(**message):
        print(json.dumps(message), file=process.stdin, flush=True)

    for prompt in prompts:
        send(type="user", message={"role": "user", "content": prompt})
        for event in map(json.loads, process.stdout):
            yield event
            if event["type"] == "result":
                break
            if event["type"] == "control_request":
                response = _permission(event["request"], next_answer(answers))
                reply = {"subtype": "success", "request_id": event["request_id"], "response": response}
                send(type="control_response", response=reply)
    process.communicate()


def _permission(request, answer):
    given = request["input"]
    if request["tool_name"] == "AskUserQuestion":
        chosen = {each["question"]: answer for each in given["questions"]}
        return {"behavior": "allow", "updatedInput": given | {"answers": chosen}}
    if answer is True:
        return {"behavior": "allow", "updatedInput": given}
    return {"behavior": "deny", "message": REFUSAL + (answer or "")}
