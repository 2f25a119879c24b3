"""Gates made from the settings alone: an MCP tool, or a command."""

from collections.abc import Mapping
from typing import Any

from timonel.backends.endpoint import Endpoint
from timonel.backends.external import ExternalBackend
from timonel.backends.failures import Failure, Mistake, ToolFailed
from timonel.backends.mcp_backend import McpBackend
from timonel.gates.context import MAX_MESSAGE_BYTES
from timonel.gates.model import GateAnswer, Query
from timonel.gates.states import GateState
from timonel.settings.gates import PLACEHOLDER
from timonel.settings.projects import GENERAL
from timonel.util.processes import MAX_OUTPUT, run_command
from timonel.util.scrub import scrub
from timonel.util.text import clip, digest, one_line, printable, to_json
from timonel.util.translatable import gettext

MAX_FILLED_MESSAGE = 8000  # systems limit an argument's length; stdin has it whole
_SCRUBBED_CHARS = 64 * 1024
_NOTHING = ("", "[]", "{}", "null")


class _Custom(ExternalBackend):
    def answer_without_asking(self, query: Query) -> GateAnswer | None:
        used = {name for text in self.setup.settings.templates() for name in PLACEHOLDER.findall(text)}
        if query.project == GENERAL and used & {"project", "folder"}:
            return GateAnswer(GateState.SKIP, "No project.")
        if "folder" in used and not query.project_folder:
            return GateAnswer(GateState.SKIP, f"{query.project} has no folder.")
        return None

    def _judge_output(self, output: str) -> GateAnswer:
        if output in _NOTHING:
            return GateAnswer(GateState.PASS, "Nothing to report.")
        state = GateState((self.setup.settings.on_output or "pass").upper())
        if state is GateState.PASS:
            return GateAnswer(state, "It answered.", output=output)
        # A cause for each line, so that a completion lasts until a new one appears.
        causes = frozenset(digest(line.strip()) for line in output.splitlines() if line.strip())
        return GateAnswer(
            state, gettext("It reports: {output}", output=one_line(output, 300)), causes, output=output
        )


class ToolGate(_Custom, McpBackend):
    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        settings = self.setup.settings
        arguments = _filled(settings.arguments, _values(query, MAX_FILLED_MESSAGE))
        try:
            text = await self.call(endpoint, str(settings.tool), **arguments)
        except ToolFailed as failure:  # it may object to this message only
            raise Mistake(
                failure.cause, gettext("Check gates.{gate}.tool and its arguments.", gate=self.setup.name)
            ) from None
        return self._judge_output(clip(printable(endpoint.mask(text[:_SCRUBBED_CHARS])).strip(), MAX_OUTPUT))


class CommandGate(_Custom):
    async def fetch(self, query: Query, endpoint: Endpoint) -> GateAnswer:
        settings = self.setup.settings
        command = _with_arguments(endpoint.command, _values(query, MAX_FILLED_MESSAGE))
        folder = query.project_folder or self.setup.core.places.user_home
        if not folder.is_dir():
            raise Mistake(
                gettext("there is no folder {folder}", folder=folder),
                gettext("Mend projects.{project}.path.", project=query.project),
            )
        stdin = to_json(_values(query, MAX_MESSAGE_BYTES))
        done = await run_command(command, folder, endpoint.env, settings.timeout_ms / 1000, stdin)
        output = endpoint.mask(done.output)
        remedy = gettext("Check gates.{gate}.command.", gate=self.setup.name)
        if done.exit_code is None:
            not_found = "No such file" in output and command[0] in output
            raise Failure(
                gettext("command not found: {command}", command=command[0]) if not_found else f"it {output}",
                remedy,
            )
        if done.exit_code == 0:
            return self._judge_output(output)
        cause = f"exited with status {done.exit_code}: {one_line(output, 300)}".removesuffix(": ")
        if settings.on_output:  # its text is the verdict, so this is an error and no verdict
            raise Mistake(f"it {cause}", remedy)
        causes = frozenset([f"status {done.exit_code}", *map(digest, output.splitlines())])
        return GateAnswer(GateState.BLOCK, f"It {cause}", causes, output=output)


def _values(query: Query, message_chars: int) -> dict[str, str]:
    return {
        "message": clip(scrub(query.message[: message_chars + _SCRUBBED_CHARS]), message_chars),
        "topic": query.topic,
        "project": query.project,
        "folder": str(query.project_folder or ""),
        "sender": query.sender,
        "session_id": query.session_id,
    }


def _filled(template: Any, values: Mapping[str, str]) -> Any:
    """In one pass, so that a placeholder inside a user's text stays text."""
    if isinstance(template, str):
        return PLACEHOLDER.sub(lambda match: values[match[1]], template)
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    return [_filled(item, values) for item in template] if isinstance(template, list) else template


def _with_arguments(command: tuple[str, ...], values: Mapping[str, str]) -> list[str]:
    """A leading space keeps a message like `--force` from being read as an option."""
    words = [command[0]]
    for template in command[1:]:
        word = _filled(template, values)
        becomes_option = word.startswith("-") and not template.startswith("-") and "--" not in words
        words.append(f" {word}" if becomes_option else word)
    return words
