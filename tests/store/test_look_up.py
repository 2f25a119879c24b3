import sqlite3
from contextlib import closing

import pytest

from timonel.store import state
from timonel.util.errors import StoreError


async def pruned_on(app):
    return await app.core.store.look_up(state.PRUNED_ON.get)


async def set_pruned_on(app, day):
    await app.core.store.write(lambda tx: state.PRUNED_ON.set(tx, day))


async def test_it_sees_what_another_process_wrote_and_ignores_its_lock(app, home):
    await set_pruned_on(app, "first")
    assert await pruned_on(app) == "first"
    async with home.open() as other:
        await set_pruned_on(other, "second")
    with closing(sqlite3.connect(app.core.places.database)) as locker:
        locker.execute("BEGIN IMMEDIATE")
        assert await pruned_on(app) == "second"


async def test_it_follows_a_database_that_is_moved_aside(app):
    await set_pruned_on(app, "old")
    assert await pruned_on(app) == "old"
    database = app.core.places.database
    for path in list(database.parent.glob(f"{database.name}*")):
        path.rename(path.with_name(f"aside-{path.name}"))
    assert await pruned_on(app) == ""
    await set_pruned_on(app, "new")
    assert await pruned_on(app) == "new"


async def test_a_failure_is_named_as_a_reads_is(app):
    await set_pruned_on(app, "first")
    with pytest.raises(StoreError, match="no such table"):
        await app.core.store.look_up(lambda db: db.execute("SELECT * FROM nothing_here"))
    assert await pruned_on(app) == "first"
