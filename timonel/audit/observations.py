"""What audits learn: a blocked line with the one that replaced it, and lines that drew a warning."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from difflib import SequenceMatcher

from timonel.actions.model import Change
from timonel.audit.findings import MAX_EXCERPT, About, AuditResult, Finding, Verdict, excerpt_of
from timonel.store.database import Transaction
from timonel.store.events import Event
from timonel.util.clock import to_stamp
from timonel.util.text import digest, to_json
from timonel.working_tree.line_hashes import hash_line

PAIRING_TIME = timedelta(hours=1)
_CANDIDATES = 20
_MAX_HASHES = 5000


@dataclass(frozen=True)
class Observation:
    standard: str
    kind: str
    project: str
    path: str
    bad: str
    good: str = ""


def recent(db: sqlite3.Connection, standard: str, limit: int) -> list[Observation]:
    """The whole team's, with the pairs that show a remedy first."""
    rows = db.execute(
        "SELECT kind, project, path, bad, good FROM observations WHERE standard = ?"
        " ORDER BY good = '', created_at DESC LIMIT ?",
        (standard, limit),
    )
    return [
        Observation(standard, kind, project, path, excerpt_of(bad), excerpt_of(good))
        for kind, project, path, bad, good in rows
    ]


def last_mended(db: sqlite3.Connection, standard: str) -> tuple[str, str] | None:
    return next(((each.bad, each.good) for each in recent(db, standard, 1) if each.good), None)


def learn(tx: Transaction, session_id: str, report: AuditResult, findings: Sequence[Finding]) -> None:
    """`findings` are those of the report that go on record."""
    for finding in findings:
        if finding.verdict is Verdict.WARN and finding.breaks_a_note:
            _save(tx, Observation(finding.standard, "warn", finding.project, finding.path, finding.excerpt))
    if report.verdict is not Verdict.BLOCK:
        _complete_pairs(tx, session_id, report)
    for finding in reversed(findings):  # so that a standard's first line is the one kept
        if finding.verdict is Verdict.BLOCK and finding.about is About.LINE and finding.change:
            _begin_pair(tx, session_id, finding, finding.change)


def _begin_pair(tx: Transaction, session_id: str, finding: Finding, change: Change) -> None:
    hashes = [hash_line(text) for _, text in _nearest(change.added, finding.line, _MAX_HASHES)]
    tx.db.execute(
        "REPLACE INTO blocked_writes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(session_id, _file_key(change), finding.standard, finding.project, finding.path),
            *(finding.line, finding.excerpt, to_json(hashes), tx.stamp),
        ),
    )


def _complete_pairs(tx: Transaction, session_id: str, report: AuditResult) -> None:
    rows = tx.db.execute(
        "SELECT * FROM blocked_writes WHERE session_id = ? AND created_at > ?",
        (session_id, to_stamp(tx.now - PAIRING_TIME)),
    ).fetchall()
    written = {_file_key(change): change for change in report.changes if change.after} if rows else {}
    unmended = (*report.findings, *report.waived)
    for row in rows:
        if not (change := written.get(row["file"])):
            continue
        key = (session_id, row["file"], row["standard"])
        tx.db.execute("DELETE FROM blocked_writes WHERE session_id = ? AND file = ? AND standard = ?", key)
        # An audit with a gap in it does not show that the write mends anything.
        if report.skipped or any(
            each.standard == row["standard"] and each.change is change for each in unmended
        ):
            continue
        good = _replacement(row, change, {each.text for each in unmended})
        pair = Observation(row["standard"], "pair", row["project"], row["path"], row["bad"], good)
        if _save(tx, pair):
            saved = Event(
                "observation_saved",
                pair.standard,
                session_id=session_id,
                project=pair.project,
                data={"path": pair.path, "bad": pair.bad, "good": pair.good},
            )
            tx.emit(saved)


def _replacement(blocked: sqlite3.Row, change: Change, flagged: set[str]) -> str:
    """Of the lines that the blocked attempt lacked, the most like the bad one. "" if it was just dropped."""
    tried = set(json.loads(blocked["line_hashes"]))
    fresh = [
        (number, text)
        for number, text in _nearest(change.added, blocked["line"], _MAX_HASHES)
        if text.strip() and text not in flagged and hash_line(text) not in tried
    ]
    texts = [text for _, text in fresh[:_CANDIDATES]]
    return excerpt_of(
        max(
            texts,
            key=lambda text: SequenceMatcher(None, blocked["bad"], text[:MAX_EXCERPT]).ratio(),
            default="",
        )
    )


def _nearest(lines: Iterable[tuple[int, str]], line: int | None, limit: int) -> list[tuple[int, str]]:
    return sorted(lines, key=lambda each: abs(each[0] - (line or 1)))[:limit]


def _file_key(change: Change) -> str:
    return digest(str(change.path))


def _save(tx: Transaction, seen: Observation) -> bool:
    """False if it was known already."""
    values = (seen.standard, seen.kind, seen.project, seen.path, seen.bad, seen.good)
    row = (digest(*values), *values, tx.stamp)
    return bool(
        tx.db.execute("INSERT OR IGNORE INTO observations VALUES (?, ?, ?, ?, ?, ?, ?, '', ?)", row).rowcount
    )
