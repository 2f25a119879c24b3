"""Ends silent missions, and removes what is past its retention.

Lessons and their evidence are in the vault, which this never touches. The events of notes, the daily
counts and whatever Ultratimonel wrote are kept too.
"""

from contextlib import suppress
from datetime import timedelta
from functools import partial

import anyio

from timonel.core import Core
from timonel.gates import missions
from timonel.lessons import witness_quote
from timonel.store import state
from timonel.store.database import Transaction
from timonel.util.clock import to_stamp
from timonel.util.errors import TimonelError

_FIRST_AFTER_SECONDS = 5  # not while the first turn is waiting
_EVERY_SECONDS = 600
_BATCH = 2000
_EXPIRED = {
    "events": "created_at < :before AND kind NOT LIKE 'note_%'",
    "gate_logs": "created_at < :before AND run_id IS NOT NULL",
    "checkpoints": "created_at < :before AND run_id IS NOT NULL",
    "gate_state": "updated_at < :before AND causes IS NOT NULL",
    "tickets": "raised_at < :before",
    "marks": "updated_at < :before",
}


def tidy(tx: Transaction) -> None:
    """The quick part."""
    missions.end_silent(tx)
    witness_quote.forget_old(tx)


async def prune(core: Core) -> None:
    """Once a day, in short transactions, so that no turn waits for it."""
    from timonel.audit import retention

    days, store = core.settings.store.retention_days, core.store
    today = str(core.clock().date())
    if not days or await store.read(state.PRUNED_ON.get) == today:
        return
    before = to_stamp(core.clock() - timedelta(days=days))
    for table in _EXPIRED:
        while await store.write(partial(_delete_some, table=table, before=before)) == _BATCH:
            await anyio.sleep(0.01)

    def finish(tx: Transaction) -> None:
        retention.prune(tx, before)
        tx.db.execute("DELETE FROM completions WHERE session_id != '' AND created_at < ?", (before,))
        state.PRUNED_ON.set(tx, today)

    await store.write(finish)


async def keep_house(core: Core) -> None:
    await anyio.sleep(_FIRST_AFTER_SECONDS)
    while True:
        with suppress(TimonelError):  # turns report broken settings and stores
            await core.store.write(tidy)
            await prune(core)
        await anyio.sleep(_EVERY_SECONDS)


def _delete_some(tx: Transaction, table: str, before: str) -> int:
    rows = f"SELECT rowid FROM {table} WHERE {_EXPIRED[table]} LIMIT {_BATCH}"
    return tx.db.execute(f"DELETE FROM {table} WHERE rowid IN ({rows})", {"before": before}).rowcount
