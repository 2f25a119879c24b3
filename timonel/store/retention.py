"""Removes what is past its retention.

The events of notes, all counts by day, and whatever Ultratimonel wrote are kept for ever.
"""

import sqlite3
from datetime import datetime, timedelta

from timonel.store.database import Transaction
from timonel.util.clock import from_stamp, to_stamp

_BATCH = 2000
_ABANDONED_AFTER = timedelta(days=2)  # work in progress goes sooner than a record does
_EXPIRED = {
    "sessions": "seen_at < :before AND topic != ''",  # Ultratimonel's have no `seen_at`
    "events": "created_at < :before AND kind NOT LIKE 'note_%' AND kind NOT LIKE 'rule_%'",
    "findings": "day < date(:before, 'localtime')",  # whole days, so that a list and its count agree
    "gate_logs": "created_at < :before AND run_id IS NOT NULL",
    "checkpoints": "created_at < :before AND run_id IS NOT NULL",
    "gate_state": "updated_at < :before AND causes IS NOT NULL",
    "tickets": "raised_at < :before",
    "marks": "updated_at < :before",
    "observations": "created_at < :before",
    "calls": "created_at < :before",
    "handovers": "updated_at < :before",
    "waivers": "created_at < :before",
    "judge_verdicts": "created_at < :before",
    "check_results": "created_at < :before",
    "baselines": "created_at < :abandoned",
    "blocked_writes": "created_at < :abandoned",
}
TABLES = tuple(_EXPIRED)


def last_event(db: sqlite3.Connection, before: datetime) -> datetime | None:
    query = "SELECT max(created_at) FROM events WHERE created_at < ?"
    stamp = db.execute(query, (to_stamp(before),)).fetchone()[0]
    return from_stamp(stamp) if stamp else None


def delete_some(tx: Transaction, table: str, before: datetime, now: datetime) -> bool:
    """Deletes one batch, so that no turn waits long for the lock. Returns whether there may be more."""
    abandoned = max(before, now - _ABANDONED_AFTER)
    stamps = {"before": to_stamp(before), "abandoned": to_stamp(abandoned)}
    rows = f"SELECT rowid FROM {table} WHERE {_EXPIRED[table]} LIMIT {_BATCH}"
    # A conversation's row stays, since it ties a project to its folder and to its missions.
    removal = "UPDATE sessions SET topic = ''" if table == "sessions" else f"DELETE FROM {table}"
    return tx.db.execute(f"{removal} WHERE rowid IN ({rows})", stamps).rowcount == _BATCH


def delete_completions(tx: Transaction, before: datetime) -> None:
    """Deletes the agent's old completions. A person's last for as long as their cause does."""
    tx.db.execute("DELETE FROM completions WHERE session_id != '' AND created_at < ?", (to_stamp(before),))
