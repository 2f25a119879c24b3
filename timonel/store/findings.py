"""The findings on record, each with what came of it. Every count and list of findings is a query here."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields
from datetime import date, datetime
from enum import StrEnum

from timonel.store.database import Transaction
from timonel.util.clock import from_stamp, to_stamp
from timonel.util.immutable import immutable
from timonel.util.text import to_json


class Outcome(StrEnum):
    STOPPED = "stopped"
    REMINDED = "reminded"
    WARNED = "warned"
    ASKED = "asked"  # the host put the question to the person. No answer has come, and the call has not run
    ALLOWED = "allowed"  # the person said yes to a rule that asks
    REFUSED = "refused"  # the person said no
    WAIVED = "waived"


STOPPING = (Outcome.STOPPED, Outcome.ASKED, Outcome.REFUSED)
OVERRIDING = (Outcome.ALLOWED, Outcome.WAIVED)


@immutable
class StoredFinding:
    id: int  # that of its `finding_raised` event
    at: datetime
    lesson: str  # a note's id, or a name such as `check:lint`
    rule_version: str  # empty for the judge's findings, a stop check's, and those from before 1.2
    project: str
    session_id: str
    run_id: str  # the audit that raised it
    call_id: int | None  # in `calls`, if a hook reported the call
    tool: str  # or "stop", or the name of Timonel's own command
    actor: str
    title: str
    about: str
    path: str
    line: int | None
    excerpt: str
    reason: str
    fix: str
    action: str  # what Timonel did. It is `warn` in advisory mode, whatever the rule says
    outcome: Outcome
    repeat_of: int | None  # the turn's first finding of the same thing, when the stop gate found it again
    fingerprint: str  # what a waiver of it names
    pass_id: str


@immutable
class Filter:
    """An empty field takes any finding."""

    first_day: date = date.min
    last_day: date = date.max
    lessons: Collection[str] = ()
    project: str = ""
    action: str = ""
    outcomes: Collection[Outcome] = ()
    without_repeats: bool = False


@immutable
class DayCount:
    day: date
    lesson: str
    action: str
    outcome: Outcome
    is_repeat: bool
    total: int


@immutable
class TrackRecord:
    """A lesson's findings by outcome. The counts leave out the stop gate's repeats."""

    stopped: int = 0
    reminded: int = 0
    overridden: int = 0
    last_fired: datetime | None = None


@immutable
class TeamCount:
    """A teammate's findings of one standard, on their local day."""

    member: str
    day: date
    standard: str
    outcome: str  # BLOCK, WARN or waived
    total: int


_FIELDS = [each.name for each in fields(StoredFinding) if each.name != "at"]
_COLUMNS = ", ".join(_FIELDS)
_INSERT = (
    f"INSERT INTO findings (created_at, day, {_COLUMNS}) VALUES (:created_at, :day, :{', :'.join(_FIELDS)})"
)
_CONDITIONS = {
    "lessons": "lesson IN (SELECT value FROM json_each(:lessons))",
    "project": "project = :project COLLATE NOCASE",
    "action": "action = :action",
    "outcomes": "outcome IN (SELECT value FROM json_each(:outcomes))",
}


def add(db: sqlite3.Connection, findings: Iterable[StoredFinding]) -> None:
    """Each one's `at` is in the user's time zone, which decides its day."""
    rows = (vars(each) | {"created_at": to_stamp(each.at), "day": str(each.at.date())} for each in findings)
    db.executemany(_INSERT, rows)


def set_outcome(tx: Transaction, finding: StoredFinding, outcome: Outcome) -> None:
    """Sets it for the stop gate's repeats of the finding too."""
    first = finding.repeat_of or finding.id
    tx.db.execute("UPDATE findings SET outcome = ? WHERE id = ? OR repeat_of = ?", (outcome, first, first))


def with_ids(db: sqlite3.Connection, ids: Iterable[int]) -> dict[int, StoredFinding]:
    found = _rows(db, "id IN (SELECT value FROM json_each(?))", to_json(list(ids)))
    return {each.id: each for each in found}


def unanswered(db: sqlite3.Connection, call_id: int) -> list[StoredFinding]:
    return _rows(db, "call_id = ? AND outcome = 'asked'", call_id)


def last_with_pass_id(db: sqlite3.Connection, pass_id: str) -> list[StoredFinding]:
    """Returns the findings of the latest audit that gave this id."""
    last_run = "SELECT run_id FROM findings WHERE pass_id = ? ORDER BY id DESC LIMIT 1"
    return _rows(db, f"pass_id = ? AND run_id = ({last_run})", pass_id, pass_id)


def last_lessons(db: sqlite3.Connection, session_id: str, limit: int) -> list[str]:
    """The lessons of a conversation's latest findings, newest first."""
    rows = db.execute(
        "SELECT lesson FROM (SELECT id, lesson, session_id FROM findings ORDER BY id DESC LIMIT 1000)"
        " WHERE session_id = ? GROUP BY lesson ORDER BY max(id) DESC LIMIT ?",
        (session_id, limit),
    )
    return [row["lesson"] for row in rows]


def latest(db: sqlite3.Connection, wanted: Filter, limit: int, offset: int = 0) -> list[StoredFinding]:
    """Newest first."""
    where, values = _where(wanted, "repeat_of IS NULL")
    rows = db.execute(
        f"SELECT id FROM findings INDEXED BY findings_by_day WHERE {where}"
        f" ORDER BY day DESC, id DESC LIMIT {limit:d} OFFSET {offset:d}",
        values,
    )
    ids = [row["id"] for row in rows]
    found = with_ids(db, ids)
    return [found[each] for each in ids if each in found]


def total(db: sqlite3.Connection, wanted: Filter) -> int:
    """Counts what `latest` can list, which leaves out the days that are past the retention."""
    where, values = _where(wanted)
    query = (
        f"SELECT total(total) FROM finding_counts WHERE {where} AND day >= (SELECT min(day) FROM findings)"
    )
    return int(db.execute(query, values).fetchone()[0])


def projects(db: sqlite3.Connection, wanted: Filter) -> list[str]:
    where, values = _where(wanted)
    query = f"SELECT DISTINCT project FROM finding_counts WHERE {where} AND project != '' ORDER BY project"
    return [row["project"] for row in db.execute(query, values)]


def by_day(db: sqlite3.Connection, wanted: Filter) -> list[DayCount]:
    where, values = _where(wanted)
    rows = db.execute(
        "SELECT day, lesson, action, outcome, is_repeat, sum(total) FROM finding_counts"
        f" WHERE {where} AND total > 0 GROUP BY 1, 2, 3, 4, 5",
        values,
    )
    return [
        DayCount(date.fromisoformat(day), lesson, action, Outcome(outcome), bool(is_repeat), number)
        for day, lesson, action, outcome, is_repeat, number in rows
    ]


def track_records(
    db: sqlite3.Connection, lessons: Collection[Collection[str]], since: date = date.min
) -> list[TrackRecord]:
    """Returns each lesson's record, in one query. A lesson is given as its id and its former ids."""
    where, values = _where(Filter(since, lessons=[name for ids in lessons for name in ids]))
    rows: defaultdict[str, list[sqlite3.Row]] = defaultdict(list)
    for row in db.execute(
        "SELECT lesson, outcome, is_repeat, sum(total) AS total, max(last_at) AS last_at"
        f" FROM finding_counts WHERE {where} GROUP BY 1, 2, 3",
        values,
    ):
        rows[row["lesson"]].append(row)
    return [_track_record([row for name in set(ids) for row in rows[name]]) for ids in lessons]


def replace_team_counts(tx: Transaction, counts: Iterable[TeamCount]) -> None:
    tx.db.execute("DELETE FROM team_counts")
    tx.db.executemany(
        "REPLACE INTO team_counts (member, day, standard, outcome, total)"
        " VALUES (:member, :day, :standard, :outcome, :total)",
        (vars(each) | {"day": each.day.isoformat()} for each in counts),
    )


def team_counts(db: sqlite3.Connection, day: date) -> list[TeamCount]:
    rows = db.execute(
        "SELECT member, day, standard, outcome, total FROM team_counts WHERE day >= ?", (day.isoformat(),)
    )
    return [TeamCount(**{**row, "day": date.fromisoformat(row["day"])}) for row in rows]


def _track_record(rows: Collection[sqlite3.Row]) -> TrackRecord:
    totals: Counter[str] = Counter()
    for row in rows:
        if not row["is_repeat"]:
            totals[row["outcome"]] += row["total"]
    return TrackRecord(
        stopped=sum(totals[each] for each in STOPPING),
        reminded=totals[Outcome.REMINDED],
        overridden=sum(totals[each] for each in OVERRIDING),
        last_fired=max((from_stamp(row["last_at"]) for row in rows), default=None),
    )


def _where(wanted: Filter, is_first: str = "NOT is_repeat") -> tuple[str, dict[str, str]]:
    """The findings and their counts have the same columns, apart from how they tell a repeat."""
    conditions = [text for name, text in _CONDITIONS.items() if getattr(wanted, name)]
    conditions += ["day BETWEEN :first_day AND :last_day", *[is_first] * wanted.without_repeats]
    values = {name: str(getattr(wanted, name)) for name in ("first_day", "last_day", "project", "action")}
    values |= {name: to_json(list(getattr(wanted, name))) for name in ("lessons", "outcomes")}
    return " AND ".join(conditions), values


def _rows(db: sqlite3.Connection, where: str, *values: object) -> list[StoredFinding]:
    rows = db.execute(f"SELECT {_COLUMNS}, created_at AS at FROM findings WHERE {where}", values)
    return [
        StoredFinding(**{**row, "at": from_stamp(row["at"]), "outcome": Outcome(row["outcome"])})
        for row in rows
    ]
