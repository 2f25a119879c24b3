"""Ends silent missions, and removes what is past its retention.

Lessons and their evidence are in the vault, which this never touches.
"""

from contextlib import suppress
from datetime import timedelta
from functools import partial

import anyio

from timonel.core import Core
from timonel.gates import missions
from timonel.lessons import witness_quote
from timonel.store import retention, state
from timonel.store.database import Transaction
from timonel.util.errors import TimonelError

_FIRST_AFTER_SECONDS = 5  # not while the first turn is waiting
_EVERY_SECONDS = 600


def tidy(tx: Transaction) -> None:
    """The quick part."""
    missions.end_silent(tx)
    witness_quote.forget_old(tx)


async def prune(core: Core) -> None:
    """Once a day, in short transactions, so that no turn waits for it."""
    days, store = core.settings.store.retention_days, core.store
    today = str(core.clock().date())
    if not days or await store.read(state.PRUNED_ON.get) == today:
        return
    before = core.clock() - timedelta(days=days)
    for table in retention.TABLES:
        while await store.write(partial(retention.delete_some, table=table, before=before)):
            await anyio.sleep(0.01)

    def finish(tx: Transaction) -> None:
        retention.delete_completions(tx, before)
        state.PRUNED_ON.set(tx, today)

    await store.write(finish)


async def keep_house(core: Core) -> None:
    await anyio.sleep(_FIRST_AFTER_SECONDS)
    while True:
        with suppress(TimonelError):  # turns report broken settings and stores
            await core.store.write(tidy)
            await prune(core)
        await anyio.sleep(_EVERY_SECONDS)
