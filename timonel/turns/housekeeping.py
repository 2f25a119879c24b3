"""Ends silent missions, and removes what is past its retention.

Lessons and their evidence are in the vault, which this never touches.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import anyio

from timonel.core import Core
from timonel.gates import missions
from timonel.learning import quotes
from timonel.store import retention, state
from timonel.store.database import Database, Transaction
from timonel.util.errors import TimonelError

_FIRST_AFTER_SECONDS = 5  # not while the first turn is waiting
_EVERY_SECONDS = 600
_USUAL_GAP = timedelta(days=7)


def tidy(tx: Transaction) -> None:
    """Ends silent missions, and deletes old messages, halts and judge cases."""
    missions.end_silent(tx)
    quotes.forget_old(tx)
    state.HALT.expire(tx, tx.now - quotes.KEPT_FOR)
    state.JUDGE_CASES.expire(tx, tx.now - quotes.KEPT_FOR)


async def prune(core: Core) -> None:
    """Once a day, in short transactions, so that no turn waits for it."""
    days, store = core.settings.store.retention_days, core.store
    today = str(core.clock().date())
    if not days or await store.read(state.PRUNED_ON.get) == today:
        return
    now = await store.read(partial(_believed_time, now=core.clock(), kept_for=timedelta(days=days)))
    before = now - timedelta(days=days)
    for table in retention.TABLES:
        while await store.write(partial(retention.delete_some, table=table, before=before, now=now)):
            await anyio.sleep(0.01)

    def finish(tx: Transaction) -> None:
        retention.delete_completions(tx, before)
        state.PRUNED_ON.set(tx, today)

    await store.write(finish)


def _believed_time(db: Database, now: datetime, kept_for: timedelta) -> datetime:
    """A clock that has leapt ahead may be wrong, so it counts only if it is still there on another day."""
    if pruned_on := state.PRUNED_ON.get(db):
        last = datetime.fromisoformat(pruned_on).replace(tzinfo=now.tzinfo)
        return last if now - last > _USUAL_GAP else now
    # With no earlier pruning to go by, only a leap past the whole history stands out.
    used = retention.last_event(db, now - timedelta(days=1))
    return used if used and now - used > kept_for + _USUAL_GAP else now


async def keep_house(core: Core) -> None:
    await anyio.sleep(_FIRST_AFTER_SECONDS)
    while True:
        with suppress(TimonelError):  # turns report broken settings and stores
            await core.store.write(tidy)
            await prune(core)
        await anyio.sleep(_EVERY_SECONDS)
