"""How each host words its events and reads our replies, for the contract suite.

`block` and `context` get the Output of `timonel hook`, and return what the real host would make of it.
`mcp_tool` is the host's name for the tool `send` of the MCP server `mail`.
"""

import json

from tests.hosts.more_dialects import MORE_DIALECTS


def parsed(output):
    return json.loads(output.stdout or "{}")


class ClaudeCodeDialect:
    disabling_command = "claude mcp remove timonel"
    mcp_tool = "mcp__mail__send"

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": "s", **fields}

    def prompt(self, words):
        return self.event("UserPromptSubmit", prompt=words)

    def shell(self, line):
        return self.event("PreToolUse", tool_name="Bash", tool_input={"command": line})

    def shell_done(self, line):
        return self.shell(line) | {"hook_event_name": "PostToolUse"}

    def write(self, path, content):
        return self.event("PreToolUse", tool_name="Write", tool_input={"file_path": path, "content": content})

    def stop(self):
        return self.event("Stop")

    def block(self, output):
        return output.stderr if output.status == 2 else ""

    def context(self, output):
        return parsed(output).get("hookSpecificOutput", {}).get("additionalContext", "")


class HermesDialect:
    disabling_command = "hermes plugins disable timonel"
    mcp_tool = "mcp__mail__send"

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": "s", **fields}

    def prompt(self, words):
        return self.event("pre_llm_call", extra={"user_message": words})

    def command(self, words):
        return self.event("timonel_command", extra={"words": words})

    def shell(self, line):
        return self.event("pre_tool_call", tool_name="terminal", tool_input={"command": line})

    def shell_done(self, line):
        return self.shell(line) | {"hook_event_name": "post_tool_call"}

    def write(self, path, content):
        return self.event(
            "pre_tool_call", tool_name="write_file", tool_input={"path": path, "content": content}
        )

    def stop(self):
        return self.event("pre_verify")

    def block(self, output):
        reply = parsed(output)
        if reply.get("decision") == "block":
            return reply["reason"]
        return reply["message"] if reply.get("action") in ("block", "continue") else ""

    def context(self, output):
        return parsed(output).get("context", "")


DIALECTS = {"claude-code": ClaudeCodeDialect(), "hermes": HermesDialect(), **MORE_DIALECTS}
