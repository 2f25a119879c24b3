import pytest

from tests.support.gates import hook
from timonel.hosts.events import Decision, Moment
from timonel.learning.review import AT_TERMINAL
from timonel.settings.one_reading import one_reading
from timonel.turns import hooks


def test_every_moment_has_a_handler():
    assert hooks.HANDLERS.keys() == set(Moment)


@pytest.mark.parametrize("call", [("read_file", {"path": "app.py"}), ("terminal", {"command": "ls"})])
async def test_a_call_reads_its_conversations_state_without_a_thread(app, home, monkeypatch, call):
    home.settings(f'[projects.shop]\npath = "{home.shop}"\nchecks.tests = "true"\nstop_checks = ["tests"]\n')
    fields = {"tool": call[0], "args": call[1], "folder": home.shop}
    await hook(app, Moment.BEFORE_TOOL, **fields)  # a folder's first call waits for its baseline
    reads, read = [], app.core.store.read
    monkeypatch.setattr(app.core.store, "read", lambda query: reads.append(query) or read(query))
    assert await hook(app, Moment.BEFORE_TOOL, **fields) == Decision()
    assert reads == []


def test_joined_decisions_keep_every_line_of_every_field():
    joined = Decision(block="a", notice="b").joined(Decision(), Decision(notice="c", ask="d"))
    assert joined == Decision(block="a", notice="b\nc", ask="d")


async def test_a_lesson_that_changes_within_a_hook_counts_for_the_rest_of_it(app, home):
    home.note("no-pip", rule={"command": "^pip install"})
    with one_reading():
        assert (await app.auditor.policies_now(home.shop))(home.shop).enforces("no-pip")
        await app.review.retire("no-pip", AT_TERMINAL)
        assert not (await app.auditor.policies_now(home.shop))(home.shop).enforces("no-pip")
