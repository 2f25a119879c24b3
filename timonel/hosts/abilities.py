"""What a host can do for Timonel, as each host declares it. docs/hosts.md shows the table."""

from enum import StrEnum
from typing import NamedTuple


class Ability(StrEnum):
    BRIEF = "Brief the model"
    HALT = "Halt a turn"
    REFUSE = "Refuse a call"
    ASK = "Ask you about a call"
    SEND_BACK = "Send the agent back"
    NOTICE = "Show you a notice"
    REMARK = "Hear what you type outside a prompt"
    COMPACTION = "Notice a compaction"
    SUBAGENT_BRIEF = "Brief a subagent"


class Support(NamedTuple):
    works: bool
    words: str  # whole sentences, for the docs


def can(how: str) -> Support:
    return Support(True, how)


def cannot(what_happens_instead: str) -> Support:
    return Support(False, what_happens_instead)
