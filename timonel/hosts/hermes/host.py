"""Hermes Agent as a host."""

from collections.abc import Mapping

from timonel.actions.calls import Reader
from timonel.hosts.hermes.tools import TOOLS
from timonel.hosts.payloads import mcp_aliases


class Hermes:
    name = "hermes"
    command_prefix = "/timonel"
    tools: Mapping[str, Reader] = TOOLS

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        return mcp_aliases(tool)
