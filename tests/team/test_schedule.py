import anyio

from timonel.team.schedule import Schedule


async def test_the_loop_goes_on_after_a_sync_that_outlasts_its_period(app, monkeypatch):
    syncs = []

    async def sync(_):
        syncs.append("done")
        if len(syncs) == 2:
            scope.cancel()

    monkeypatch.setattr(Schedule, "_sync_if_due", sync)
    monkeypatch.setattr(Schedule, "_seconds_left", lambda _: -1.0)
    with anyio.move_on_after(60) as scope:
        await Schedule(app.core).keep()
    assert len(syncs) == 2
