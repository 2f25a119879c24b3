"""What is recorded of each finding, and what a waiver covers."""

from dataclasses import replace

import pytest

from tests.support.audits import NO_PIP, NO_PRINT, Agent, commit_all, pass_id
from tests.support.gates import command
from timonel.hosts.events import Decision, Moment
from timonel.policy.standards import Standards
from timonel.store import findings
from timonel.store.findings import Filter
from timonel.turns.housekeeping import prune
from timonel.turns.status import gather_status

ASK_TO_PUSH = {"command": "^git push", "action": "ask"}


@pytest.fixture
def agent(app, home):
    return Agent(app, home.shop)


async def rows(app):
    return (await app.core.store.read(lambda db: findings.latest(db, Filter(), 100)))[::-1]


async def outcomes(app):
    return [each.outcome for each in await rows(app)]


async def record(app, *ids):
    return await app.core.store.read(lambda db: findings.track_records(db, [ids])[0])


async def test_a_row_has_its_lesson_rule_call_and_words(app, home, agent):
    for rule in (NO_PRINT, dict(reversed(NO_PRINT.items())), NO_PRINT | {"regex": "print"}):
        home.note("no-print", title="Use the logger", rule=rule)
        await agent.write("a.py", "x = 1\nprint(x)\n")
    first, same, changed = await rows(app)
    assert (first.lesson, first.title, first.fix) == ("no-print", "Use the logger", "Use logger.info.")
    assert (first.tool, first.path, first.line, first.excerpt) == ("Write", "a.py", 2, "print(x)")
    assert first.rule_version == same.rule_version != changed.rule_version
    assert len({first.call_id, same.call_id, changed.call_id} - {None}) == 3


async def test_an_answer_goes_to_its_own_call(app, home):
    home.note("push", rule=ASK_TO_PUSH)
    agents = [Agent(app, home.shop, can_ask=True, call_id=name) for name in "abc"]
    for each in agents:
        await each.shell("git push")
    await app.hooks.handle(agents[0].event(Moment.AFTER_TOOL, tool="Bash"))
    await app.hooks.handle(agents[1].event(Moment.ASK_ANSWERED, tool="Bash", failed=True))
    assert await outcomes(app) == ["allowed", "refused", "asked"]


@pytest.mark.parametrize("can_ask", [True, False])
async def test_seven_yeses_are_seven_overrides(app, home, can_ask):
    home.note("push", rule=ASK_TO_PUSH)
    agent = Agent(app, home.shop, can_ask=can_ask)
    for _ in range(7):
        if not can_ask:
            await agent.waive((await agent.shell("git push")).block)
        await agent.did("Bash", command="git push")
    push = await record(app, "push")
    assert (push.stopped, push.overridden) == (0, 7)
    assert (await gather_status(app))["often_waived"] == {"push": 7}


async def test_a_track_record_adds_up_a_lessons_ids_and_outlasts_the_retention(app, home, agent, clock):
    for name, action in {"a": "block", "b": "remind", "c": "warn", "other": "block"}.items():
        home.note(name, rule={"command": f"^run-{name}", "action": action})
        clock.advance(minutes=1)
        await agent.shell(f"run-{name}")
    found = await record(app, "a", "b", "c")
    assert found == findings.TrackRecord(stopped=1, reminded=1, last_fired=(await rows(app))[2].at)
    clock.advance(days=92)
    await prune(app.core)
    assert await rows(app) == [] and await record(app, "a", "b", "c") == found


async def test_passing_twice_is_one_waiver(app, home, agent):
    home.note("no-pip", rule=NO_PIP)
    block = (await agent.shell("pip install a")).block
    assert "Waived" in await agent.waive(block)
    assert "already waived" in await agent.waive(block)
    assert len(home.log("finding_waived")) == 1 and await outcomes(app) == ["waived"]


async def test_a_pass_leaves_out_what_the_refusal_did_not_show(app, home, agent):
    home.note("a-no-print", rule=NO_PRINT)
    home.note("z-no-keys", title="No live keys", tags=["secrets"], rule={"regex": r"acme_\d+"})
    content = "".join(f"print({number})\n" for number in range(8)) + "key = 'acme_111'\n"
    refused = await agent.write("a.py", content)
    assert "- and 3 more findings [a-no-print]\n- and 1 more finding\n" in refused.block
    assert "No live keys" not in refused.block + refused.block_line
    assert "8 findings of a-no-print" in await command(app, "pass")
    again = (await agent.write("a.py", content)).block
    assert "No live keys" in again and "a-no-print" not in again


async def test_each_command_is_shown_before_a_pass_covers_it(home, agent):
    home.note("no-pip", rule=NO_PIP)
    line = "; ".join(f"pip install {name}" for name in "abcdef")
    await agent.waive((await agent.shell(line)).block)
    last = (await agent.shell(line)).block
    assert "pip install f" in last and "pip install a" not in last
    await agent.waive(last)
    assert await agent.shell(line) == Decision()


async def test_the_persons_line_names_every_lesson_that_its_pass_covers(home, agent):
    home.note("long", title="Install with uv, " + "and with nothing else, " * 6, rule=NO_PIP)
    home.note("no-keys", title="No live keys", rule={"command": "acme_"})
    refused = await agent.shell("pip install acme_111")
    assert "No live keys" in refused.block_line and pass_id(refused.block) in refused.block_line


async def test_a_waiver_under_a_former_id_still_holds(home, agent, monkeypatch):
    home.note("rule-no-pip", rule=NO_PIP)
    await agent.waive((await agent.shell("pip install a")).block)
    finding = Standards._finding
    renamed = {"standard": "no-pip", "former_ids": ("rule-no-pip",)}
    monkeypatch.setattr(Standards, "_finding", lambda *given: replace(finding(*given), **renamed))
    assert await agent.shell("pip install a") == Decision()
    assert "[no-pip]" in (await agent.shell("pip install b")).block


async def test_what_is_found_after_the_turn_stopped_nothing(app, home, agent):
    home.note("no-print", rule=NO_PRINT)
    commit_all(home)
    await agent.run("echo 'print(1)' > a.py")
    await agent.end()
    assert await outcomes(app) == ["warned"]


async def test_each_reminder_of_one_refusal_is_on_record(app, home, agent):
    for name in "abcdef":
        home.note(name, rule={"command": "^pip", "action": "remind"})
    await agent.shell("pip list")
    assert await outcomes(app) == ["reminded"] * 6
