"""What Timonel asks of a host."""

from collections.abc import Mapping
from typing import Protocol

from timonel.actions.calls import Reader


class Host(Protocol):
    name: str  # as `timonel install` takes it
    command_prefix: str  # how a person's command starts in a conversation
    tools: Mapping[str, Reader]  # by the host's own names

    def tool_aliases(self, tool: str) -> tuple[str, ...]:
        """An MCP tool's name as `SERVER.TOOL`: each reading of it, if it has several."""
