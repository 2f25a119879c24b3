"""Text that crashes or stalls ast-grep is a SKIP, and costs nobody else anything."""

import asyncio

import pytest

from tests.support.audits import Agent
from timonel.rules import compiler, syntax
from timonel.rules.compiler import WrittenRule

NESTED = "- " * 260 + "debug: true\n"
COMMENTS = "def f():\n    eval(x)\n" + "    # a comment that goes on for a while\n" * 20_000


@pytest.fixture
def agent(app, home):
    home.note("no-debug", rule={"pattern": "debug: true", "language": "yaml"})
    home.note("no-eval", rule={"pattern": "eval($A)", "language": "python"})
    home.note("no-todo", rule={"regex": "TODO"})
    return Agent(app, home.shop)


async def test_a_crash_is_a_skip_and_the_other_rules_and_files_are_still_audited(agent):
    crashed = await agent.write("a.yaml", NESTED)
    assert not crashed.block
    assert "no-debug was not applied: the yaml parser crashed on a.yaml" in crashed.notice
    assert (await agent.write("a.yaml", NESTED + "# TODO\n")).block
    assert (await agent.write("b.yaml", "debug: true\n")).block


async def test_a_slow_parse_has_a_deadline_and_nobody_waits_for_it(agent, app, home, monkeypatch):
    other = Agent(app, home.shop, session_id="s2")
    assert (await other.write("b.py", "eval(x)")).block
    monkeypatch.setattr(syntax, "_SECONDS_PER_MILLION_CHARS", 0)
    parsing = asyncio.Event()
    loop, ask = asyncio.get_running_loop(), syntax._ask
    monkeypatch.setattr(
        syntax, "_ask", lambda *given: (loop.call_soon_threadsafe(parsing.set), ask(*given))[1]
    )
    slow = asyncio.create_task(agent.write("a.py", COMMENTS))
    await parsing.wait()
    assert (await other.write("b.txt", "TODO")).block and not slow.done()
    assert "no-eval was not applied: the python parser took over 2 s" in (await slow).notice


@pytest.mark.parametrize(
    "rule",
    [
        {"pattern": NESTED, "language": "yaml"},
        {"pattern": "debug: true", "language": "yaml", "good": [NESTED]},
    ],
)
def test_a_rule_that_crashes_the_parser_does_not_compile(rule):
    assert WrittenRule(rule).problem


async def test_a_worker_that_was_killed_while_idle_is_replaced(agent):
    assert (await agent.write("a.py", "eval(x)")).block
    for worker in syntax._idle:
        worker.kill()
        worker.wait()
    assert (await agent.write("a.py", "eval(y)")).block


async def test_a_new_process_starts_no_parser_for_a_file_that_no_pattern_could_match(
    agent, home, monkeypatch
):
    await agent.shell("ls")
    compiler._compiled.cache_clear()
    monkeypatch.setattr(syntax, "_free_worker", None)
    async with home.open() as new:
        assert (await Agent(new, home.shop).write("a.py", "x = 1  # TODO")).block
