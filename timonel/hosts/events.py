"""What a host tells Timonel, and what Timonel answers, in terms that fit every host."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum
from pathlib import Path
from typing import Any

from timonel.util.immutable import immutable
from timonel.util.translatable import joined

MAX_OUTPUT_CHARS = 20_000


class Moment(StrEnum):
    CONVERSATION_START = "conversation_start"
    TURN_START = "turn_start"
    BEFORE_TOOL = "before_tool"
    AFTER_TOOL = "after_tool"
    ASK_ANSWERED = "ask_answered"  # the person answered the host's prompt for a call; `failed` is a no
    REMARK = "remark"  # the person typed words that are no prompt, as when refusing `tool`; see `typed`
    COMPACTED = "compacted"  # the model's context was summarised or cleared, and the conversation goes on
    STOP = "stop"
    ANSWER = "answer"  # with no stop, but the host can have `message` written again, without tools
    TURN_END = "turn_end"  # the turn is over, and the agent can no longer be sent back
    CONVERSATION_END = "conversation_end"
    COMMAND = "command"  # a person typed `/timonel …`; `message` is what follows


class Origin(StrEnum):
    """Who started the turn."""

    PERSON = "person"
    SCHEDULED = "scheduled"  # cron and kanban workers
    SUBAGENT = "subagent"
    HOST = "host"  # the host's own housekeeping, such as a background review


@immutable
class HookEvent:
    moment: Moment
    host: str
    session_id: str = ""
    turn_id: str = ""
    folder: Path | None = None  # where the host resolves relative paths
    remote: bool = False  # the host's tools act on another machine
    origin: Origin = Origin.PERSON
    parent_session_id: str = ""
    subagent_id: str = ""  # where a subagent's events carry its parent's `session_id`
    sender: str = ""  # "platform:id" in a chat gateway; empty at the user's own terminal
    room: str = ""  # the chat, if others than the sender can read it
    message: str = ""  # what the gates should read, a command's words, or the agent's last answer
    typed: str = ""  # the part of a turn's message that a person surely typed
    # A turn's message with the markup that `message` leaves out. It is only for the model, after a halt.
    prompt: str = field(default="", compare=False, repr=False)
    tool: str = ""
    args: Mapping[str, Any] = field(default_factory=dict)
    call_id: str = ""  # the same in each event of one tool call
    can_ask: bool = False  # the host would put `Decision.ask` to a person, and wait for the answer
    failed: bool = False  # the call failed or has not finished, or the conversation was interrupted
    in_background: bool = False  # the call goes on running, so it also counts as `failed`
    # The end of what a shell call printed, or None if the host did not say. It is never stored or logged.
    output: str | None = field(default=None, repr=False)
    transcript: Path | None = field(default=None, compare=False)  # the conversation's, if the host names it

    @property
    def context_id(self) -> str:
        """Names the model's context, of which a subagent has its own."""
        return self.subagent_id or self.session_id


def output_end(*streams: str) -> str:
    """Returns the value for `HookEvent.output`. Each stream keeps its end, where summaries stand."""
    printed = list(filter(None, streams))
    return "\n".join(each[-(MAX_OUTPUT_CHARS // len(printed) - 1) :] for each in printed)


@immutable
class Decision:
    """All empty means: go on, and say nothing."""

    block: str = ""  # why the turn is halted, the tool refused, or the agent sent back from stopping
    context: str = ""  # for the model
    notice: str = ""  # for the person; also the answer to a command
    ask: str = ""  # the call waits for the person's yes to this. Only for an event with `can_ask`
    # A refused call's `block` in one line, for the person in a host that shows them no refusal.
    block_line: str = field(default="", compare=False)
    still_halted: str = ""  # why an earlier request still waits, although this turn goes to the model

    @property
    def is_empty(self) -> bool:
        return not any(vars(self).values())

    def joined(self, *others: "Decision") -> "Decision":
        """Returns a decision in which each field has the lines of all of them."""
        said = [each for each in (self, *others) if not each.is_empty]
        if len(said) < 2:
            return said[0] if said else self
        fields = zip(*(vars(each).values() for each in said), strict=True)
        return Decision(*(joined("\n", filter(None, texts)) for texts in fields))
