"""Who or what asked for an audit."""

import time
from dataclasses import field

from timonel.store.events import AGENT
from timonel.util.immutable import immutable

STOP = "stop"


@immutable
class AuditRequest:
    name: str  # a tool, STOP, or one of Timonel's own doors
    session_id: str = ""
    actor: str = AGENT
    owner_id: str = ""  # the conversation whose history counts, which for a subagent is its parent's
    call_key: str = ""  # for a call that a hook reports: how its later events are recognised
    can_ask: bool = False
    remote: bool = False
    can_stop: bool = True  # false once the turn is over, or the agent has been sent back enough
    can_wait: bool = True  # for a model's verdict. False once the person has interrupted the turn
    host: str = ""  # whose model may judge it
    subagent_id: str = ""
    started: float = field(default_factory=time.perf_counter)

    @property
    def context_id(self) -> str:
        """Whose reminders count. A subagent has seen none of its parent's."""
        return self.subagent_id or self.session_id

    @property
    def is_stop(self) -> bool:
        return self.name == STOP and not self.call_key
