"""Every small value that outlives a process. A new one is one line here, and needs no migration.

A name that ends in a space or a colon, and the empty one, stand for a family: see `about`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from timonel.store.values import ConversationValue, HomeValue
from timonel.util.translatable import Recipe


class Wait(TypedDict):
    """Why a back end must not be asked."""

    cause: str
    remedy: str
    until: float | None  # in Unix time. None lasts until the login changes


class FoundWork(TypedDict):
    """Uncommitted files that were not the conversation's own when its turn began."""

    head: str
    names: list[str]


class HeldMessage(TypedDict):
    """Scrubbed."""

    message: str
    typed: str
    sender: str


class Halt(TypedDict):
    held: list[HeldMessage]  # oldest first
    tickets: list[str]  # those that the person was shown
    at: float  # in Unix time


class HandoverTurn(TypedDict):
    """The turn whose end is to go into a handover."""

    project: str
    audience: str
    began: float  # in Unix time, as calls have it
    requests: list[str]  # with those of the turns before it that were interrupted


# A conversation's work, beside its calls.
SEEN_CHANGES = ConversationValue[Mapping[str, float]]("seen changes", {})  # by path: when it was written
FOUND_WORK = ConversationValue[Mapping[str, FoundWork]]("found work", {})  # by repository
REMINDED = ConversationValue[Sequence[str]]("reminded", [])  # the rules that have reminded this context

# A turn.
TURN_ID = ConversationValue[str]("turn id", "")  # the host's own, if it gives one
TURN_BEGAN = ConversationValue[float]("turn began", 0)  # in Unix time, once it has a baseline
EDITED_BY_OTHERS = ConversationValue[Sequence[str]]("edited by others", [])  # paths; see stopgate/authors.py
STOP_SEEN = ConversationValue[bool]("stop seen", False)  # its answer has been through the rules of the stop
OPEN_TURN = ConversationValue[dict[str, Any] | None]("open turn", None)  # its reply to `assert_gates`
HALT = ConversationValue[Halt | None]("halt", None)  # until a turn goes ahead
HANDOVER_TURN = ConversationValue[HandoverTurn | None]("handover turn", None)
REMOTE = ConversationValue[bool]("remote", False)  # its tools act on another machine
SENT_BACK = ConversationValue[int]("audit-sent-back", 0)  # times, by the stop gate
ACTED_SINCE_SENT_BACK = ConversationValue[bool]("audit-acted-since", False)
FOUND_AT_STOP = ConversationValue[Mapping[str, int]]("found at stop", {})  # findings' ids, by fingerprint
JUDGED = ConversationValue[Sequence[str]]("audit-judged", [])  # digests of the changes that the judge saw

# What the model has been sent, and what waits for its next brief.
BRIEFED = ConversationValue[Mapping[str, Sequence[Any]]]("briefed", {})  # by part: a digest and its turn
LESSONS_SENT = ConversationValue[Mapping[str, int]]("lessons sent", {})  # by a line's digest: its turn
DIGEST_SENT = ConversationValue[list[str]]("digest sent", [])  # the day and the project that it was for
RULE_WANTED = ConversationValue[str]("rule wanted", "")
GIVEN_UP = ConversationValue[Sequence[str]]("audit-given-up", [])  # unmet rules of the stop, once told
LEFT_OVER = ConversationValue[str]("audit-left-over", "")  # findings that came after a turn's end

# What the person has been told, and what waits for them.
GREETED = ConversationValue[list[str]]("greeted", [])  # the day and the project of the last turn
TOLD_ONCE = ConversationValue[bool]("", False)  # about a notice's digest
TOLD_OF_GATE = ConversationValue[str]("told of ", "")  # about a gate: a digest of its trouble
TOLD_ON_DAY = ConversationValue[str]("audit-said:", "")  # about the digest of an audit's remark
NOTICES = ConversationValue[Mapping[str, Recipe]]("notices", {})  # by what each is about; see notices.py
LESSONS_TOLD = ConversationValue[Sequence[str]]("lessons told", [])  # their ids, oldest first
COUNTED_CORRECTIONS = ConversationValue[Sequence[list[str]]](
    "counted", []
)  # a message's digest, and a lesson

# The whole home.
BACK_OFF = HomeValue[Wait | None]("hold ", None)  # about a back end's identity
STRIKES = HomeValue[Sequence[float]]("strikes ", [])  # about the same: when it failed, in Unix time
JUDGE_CALLS = HomeValue[Mapping[str, int]]("judge-calls", {})  # by day, and only the latest
TICKET_WORDING = HomeValue[Recipe]("wording of ", None)  # about a ticket: its message, to be translated
TOLD_OF_PENDING = HomeValue[Sequence[str]]("told of pending ", [])  # about a project: the day, then the ids
PRUNED_ON = HomeValue[str]("pruned", "")
TEAM_ACTIVITY = HomeValue[str | None]("team activity", None)  # a digest of the files that the tables hold
