"""Forgetting old audits."""

from datetime import timedelta

from timonel.store.database import Transaction
from timonel.util.clock import to_stamp

_RECORDS = ("observations", "waivers", "judge_verdicts", "check_results")
_WORK_IN_PROGRESS = ("baselines", "blocked_writes")
_ABANDONED_AFTER = timedelta(days=2)


def prune(tx: Transaction, before_stamp: str) -> None:
    abandoned = max(before_stamp, to_stamp(tx.now - _ABANDONED_AFTER))
    for tables, stamp in ((_RECORDS, before_stamp), (_WORK_IN_PROGRESS, abandoned)):
        for table in tables:
            tx.db.execute(f"DELETE FROM {table} WHERE created_at < ?", (stamp,))
