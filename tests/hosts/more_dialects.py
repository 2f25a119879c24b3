"""The dialects of Codex, Gemini CLI, Copilot CLI and OpenCode, as `dialects` describes them."""

import json


def last_line(output):
    """A status other than 0 would refuse the call, or the prompt, in some of these hosts."""
    assert output.status == 0
    return json.loads(output.stdout.splitlines()[-1])


def specific(output):
    return last_line(output).get("hookSpecificOutput", {})


class Dialect:
    names = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
    shell_tool = "Bash"

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": "s", **fields}

    def prompt(self, words):
        return self.event(self.names[0], prompt=words)

    def call(self, tool, /, **args):
        return self.event(self.names[1], tool_name=tool, tool_input=args)

    def shell(self, line):
        return self.call(self.shell_tool, command=line)

    def shell_done(self, line):
        return self.shell(line) | {"hook_event_name": self.names[2]}

    def stop(self):
        return self.event(self.names[3])

    def block(self, output):
        if specific(output).get("permissionDecision") == "deny":
            return specific(output)["permissionDecisionReason"]
        return last_line(output)["reason"] if last_line(output).get("decision") == "block" else ""

    def context(self, output):
        return specific(output).get("additionalContext", "")


class CodexDialect(Dialect):
    disabling_command = "codex mcp remove timonel"
    mcp_tool = "mcp__mail__send"

    def write(self, path, content):
        added = "".join(f"+{line}\n" for line in content.splitlines())
        return self.call(
            "apply_patch", command=f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
        )


class GeminiDialect(Dialect):
    names = ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")
    shell_tool = "run_shell_command"
    disabling_command = "gemini mcp disable timonel"
    mcp_tool = "mcp_mail_send"

    def write(self, path, content):
        return self.call("write_file", file_path=path, content=content)

    def block(self, output):
        return last_line(output)["reason"] if last_line(output).get("decision") == "deny" else ""


class CopilotDialect(Dialect):
    disabling_command = "copilot mcp remove timonel"
    mcp_tool = "mail-send"

    def write(self, path, content):
        return self.call("Write", path=path, file_text=content)

    def context(self, output):
        return last_line(output).get("additionalContext") or super().context(output)


class OpenCodeDialect(Dialect):
    names = ("message", "before_tool", "after_tool", "stop")
    shell_tool = "bash"
    disabling_command = "opencode uninstall --force"
    mcp_tool = "mail_send"

    def write(self, path, content):
        return self.call("write", filePath=path, content=content)

    def block(self, output):
        return last_line(output).get("block", "")

    def context(self, output):
        return last_line(output).get("context", "")


MORE_DIALECTS = {
    "codex": CodexDialect(),
    "gemini": GeminiDialect(),
    "copilot": CopilotDialect(),
    "opencode": OpenCodeDialect(),
}
