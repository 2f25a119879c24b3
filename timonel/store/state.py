"""Every small value that outlives a process, kept as JSON in the `marks` table.

A new one is one line here, and needs no migration. A name that ends in a space is a family: see `about`.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Generic, NotRequired, Self, TypedDict, TypeVar

from timonel.store.database import Transaction
from timonel.util.clock import to_stamp
from timonel.util.immutable import immutable
from timonel.util.translatable import Recipe

T = TypeVar("T")

HOME = ""  # in place of a conversation's id


@immutable
class ConversationValue(Generic[T]):
    """One value in each conversation. `T` is anything that comes back from JSON as it went in."""

    name: str  # as it is stored, so it must never change
    default: T  # what a missing row means. Setting it removes the row

    def about(self, subject: str) -> Self:
        """Returns one of a family of values, such as one for each gate."""
        return replace(self, name=self.name + subject)

    def get(self, db: sqlite3.Connection, session_id: str) -> T:
        row = db.execute(
            "SELECT value FROM marks WHERE scope = ? AND name = ?", (session_id, self.name)
        ).fetchone()
        value: T = json.loads(row["value"]) if row else self.default
        return value

    def set(self, tx: Transaction, session_id: str, value: T) -> None:
        if value == self.default:
            tx.db.execute("DELETE FROM marks WHERE scope = ? AND name = ?", (session_id, self.name))
        else:  # as ASCII, because a file's name need not be valid text
            tx.db.execute(
                "REPLACE INTO marks (scope, name, value, updated_at) VALUES (?, ?, ?, ?)",
                (session_id, self.name, json.dumps(value), tx.stamp),
            )

    def clear(self, tx: Transaction, session_id: str) -> None:
        self.set(tx, session_id, self.default)

    def change(self, tx: Transaction, session_id: str, value: T) -> bool:
        """Sets it, and returns whether it was another value before."""
        is_news = self.get(tx.db, session_id) != value
        if is_news:
            self.set(tx, session_id, value)
        return is_news

    def expire(self, tx: Transaction, before: datetime) -> None:
        """Removes it from every conversation that last set it before that time."""
        tx.db.execute("DELETE FROM marks WHERE name = ? AND updated_at < ?", (self.name, to_stamp(before)))

    def take(self, tx: Transaction, session_id: str) -> T:
        value = self.get(tx.db, session_id)
        if value != self.default:
            self.clear(tx, session_id)
        return value


@immutable
class HomeValue(Generic[T]):
    """One value for every conversation and process of a home."""

    name: str
    default: T

    def about(self, subject: str) -> Self:
        return replace(self, name=self.name + subject)

    def get(self, db: sqlite3.Connection) -> T:
        return ConversationValue(self.name, self.default).get(db, HOME)

    def set(self, tx: Transaction, value: T) -> None:
        ConversationValue(self.name, self.default).set(tx, HOME, value)


class Wait(TypedDict):
    """Why a back end must not be asked."""

    cause: str
    remedy: str
    until: float | None  # in Unix time. None lasts until the login changes


class FoundWork(TypedDict):
    """Uncommitted files that were not the conversation's own when its turn began."""

    head: str
    names: list[str]
    lines: NotRequired[dict[str, str]]  # each file's line hashes
    stashes: NotRequired[dict[str, list[str]]]  # by commit: the names of the turn before it was first seen


class HaltedMessage(TypedDict):
    """A message that a gate halted, scrubbed of secrets."""

    message: str
    typed: str
    sender: str


class Halt(TypedDict):
    held: list[HaltedMessage]  # oldest first
    tickets: list[str]  # those that the person was shown
    at: float  # in Unix time


class JudgeVerdict(TypedDict):
    version: str  # of the matches, or of the file, that it is about
    breaches: list[list[Any]]
    failure: str  # why the model gave none


class JudgeCase(TypedDict):
    """A file in which a `judge` rule has matched. See judge/cases.py."""

    lessons: list[str]
    before: str  # the hashes of the lines that it had
    removed: dict[str, str]  # by hash: those of them that were removed, masked
    is_new: bool
    call: str  # the key of the last call that matched
    is_late: bool  # the turn stopped before its verdict came
    verdict: JudgeVerdict | None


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

# What the person has decided in a conversation.
ONLY = ConversationValue[Sequence[str]]("only", [])  # globs of the files that the agent may change
DECISIONS = ConversationValue[Sequence[list[Any]]]("decisions", [])  # see decisions.py

# A turn.
TURN_ID = ConversationValue[str]("turn id", "")  # the host's own, if it gives one
TURN_BEGAN = ConversationValue[float]("turn began", 0)  # in Unix time, once it has a baseline
EDITED_BY_OTHERS = ConversationValue[Sequence[str]]("edited by others", [])  # paths; see stopgate/authors.py
RULES_ADDED = ConversationValue[Sequence[list[str]]]("rules added", [])  # an instruction file, and a key
STOP_SEEN = ConversationValue[bool]("stop seen", False)  # its answer has been through the rules of the stop
OPEN_TURN = ConversationValue[dict[str, Any] | None]("open turn", None)  # its reply to `assert_gates`
HALT = ConversationValue[Halt | None]("halt", None)  # until a turn goes ahead
HANDOVER_TURN = ConversationValue[HandoverTurn | None]("handover turn", None)
REMOTE = ConversationValue[bool]("remote", False)  # its tools act on another machine
SENT_BACK = ConversationValue[int]("audit-sent-back", 0)  # times, by the stop gate
ACTED_SINCE_SENT_BACK = ConversationValue[bool]("audit-acted-since", False)
FOUND_AT_STOP = ConversationValue[Mapping[str, int]]("found at stop", {})  # findings' ids, by fingerprint
JUDGED = ConversationValue[Sequence[str]]("audit-judged", [])  # digests of the changes that the judge saw
JUDGE_CASES = ConversationValue[Mapping[str, JudgeCase]]("judge cases", {})  # by path
JUDGING_UNTIL = ConversationValue[float]("judging until", 0)  # in Unix time: a process is at those cases

# What the model has been sent, and what waits for its next brief.
BRIEFED = ConversationValue[Mapping[str, Sequence[Any]]]("briefed", {})  # by part: a digest and its turn
LESSONS_SENT = ConversationValue[Mapping[str, int]]("lessons sent", {})  # by a line's digest: its turn
DIGEST_SENT = ConversationValue[list[str]]("digest sent", [])  # the day and the project that it was for
RULE_WANTED = ConversationValue[str]("rule wanted", "")
GIVEN_UP = ConversationValue[Sequence[str]]("audit-given-up", [])  # unmet rules of the stop, once told
LEFT_OVER = ConversationValue[str]("audit-left-over", "")  # findings that came after a turn's end

# What the person has been told, and what waits for them.
TOLD = ConversationValue[str]("told ", "")  # about a topic: its state when they last heard; see notices.py
NOTICES = ConversationValue[Mapping[str, Recipe]]("notices", {})  # by what each is about; see notices.py
NOTICE_VERSIONS = ConversationValue[Mapping[str, str]]("notice versions", {})  # of the lessons that they show
LESSONS_SHOWN = ConversationValue[Sequence[list[str]]]("lessons shown", [])  # see shown.py
COUNTED_CORRECTIONS = ConversationValue[Sequence[list[str]]]("counted", [])  # message digest, lesson

# The whole home.
BACK_OFF = HomeValue[Wait | None]("hold ", None)  # about a back end's identity
STRIKES = HomeValue[Sequence[float]]("strikes ", [])  # about the same: when it failed, in Unix time
JUDGE_CALLS = HomeValue[Mapping[str, int]]("judge-calls", {})  # by day, and only the latest
MODEL_CALLS = HomeValue[Mapping[str, int]]("model-calls ", {})  # the same, about "all" or a purpose
TICKET_WORDING = HomeValue[Recipe]("wording of ", None)  # about a ticket: its message, to be translated
RULE_OFFERED = HomeValue[Sequence[str]]("rule offered", [])  # digests of lessons' ids; see old_reminders.py
PRUNED_ON = HomeValue[str]("pruned", "")
TEAM_ACTIVITY = HomeValue[str | None]("team activity", None)  # a digest of the files that the tables hold
SHOWN_AT_TERMINAL = HomeValue[str]("shown at terminal ", "")  # the version of each waiting lesson, by its id
