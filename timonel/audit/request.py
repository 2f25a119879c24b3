"""Who or what asked for an audit."""

import time
from dataclasses import dataclass, field

from timonel.store.events import AGENT


@dataclass(frozen=True)
class AuditRequest:
    name: str  # a tool, or one of Timonel's own doors
    session_id: str = ""
    is_tool: bool = False  # `match_tools` applies
    actor: str = AGENT
    started: float = field(default_factory=time.perf_counter)
