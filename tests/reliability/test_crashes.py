from testkit.crashes import damage, kill_at_random
from tests.support.tools import TIMONEL


def test_killed_servers_lose_nothing_that_they_acknowledged(home):
    workers = kill_at_random(home.env, rounds=12, program=TIMONEL)
    assert any(worker.runs for worker in workers) and any(worker.lessons for worker in workers)
    assert {kind: number for kind, number in damage(home.path, workers).items() if number} == {}
