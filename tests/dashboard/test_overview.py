import re
from datetime import date, timedelta

import pytest

from tests.dashboard.agent import NO_PRINT, OVERDUE, Agent
from tests.dashboard.pages import visiting
from tests.support.homes import write
from timonel.dashboard.overview import heat_map
from timonel.store.events import Event


def cells(page):
    return re.findall(r'<td class="level-\d" title="([^"]+)"', page.html)


@pytest.mark.parametrize(
    ("name", "scope", "advice"),
    [
        ("", "", "timonel packs add secrets"),
        ("", "team", "timonel team join"),
        ("conversations", "", "timonel install hermes"),
        ("conversation", "", "timonel audit --staged"),
        ("findings", "", "Choose a longer period"),
        ("review", "", "write one yourself"),
        ("notes", "", "Write your first standard"),
        ("settings", "team", "timonel team join"),
    ],
)
async def test_an_empty_page_says_what_to_do_next(visitor, name, scope, advice):
    page = await visitor.open(name, scope=scope)
    assert page.status == 200 and advice in page.text


async def test_today_is_the_local_day_and_the_heat_map_has_each_one(visitor, home, agent, clock):
    home.note("no-print", title="Use the logger", rule=NO_PRINT)
    await agent.turn("Total the cart")
    await agent.write("cart.py", "print(1)\nprint(2)\n")
    clock.advance(days=1, hours=11)  # already the day after in UTC
    await agent.write("cart.py", "print(3)\n")
    home.board(OVERDUE)
    await agent.turn("Deploy it")

    page = await visitor.open()
    assert "Turns today 1 1 tool call audited" in page.text
    assert "Interruptions today 2 1 tool call, 1 turn, 0 stops: every block and question" in page.text
    assert cells(page) == ["15 Jan: 2 findings", "16 Jan: 1 finding"]
    assert "Deploy it in shop is stopped at a gate" in page.text
    assert re.search(r"TLS certificate.*print\(3\).*print\(2\).*print\(1\)", page.text)
    assert re.search(r"Gate latency [\d.]+ m?s", page.text)
    clock.advance(days=1)
    assert "stopped at a gate" not in (await visitor.open()).text


async def test_a_lesson_with_a_rule_is_no_reminder(visitor, home):
    home.note("logger", "Use the logger.")
    home.note("no-print", type="standard", lesson="logger", rule=NO_PRINT)
    home.note("old", "Use tabs.", status="retired")
    home.note("waiting", "Use uv.", status="pending")
    assert "1 rule enforced 0 reminders" in (await visitor.open()).text
    home.note("brief", "Be brief.")
    assert "1 rule enforced 1 reminder " in (await visitor.open()).text


async def test_an_outage_shows_with_its_cause(visitor, app):
    await app.core.store.record(Event("source_failed", "1e", to_state="SKIP", cause="Deck is in maintenance"))
    page = await visitor.open()
    assert "Outages today 1" in page.text and "Deck is in maintenance" in page.text


async def test_the_team_view_adds_teammates_findings_to_mine(visitor, app, home, other_home, remote, clock):
    home.note("no-print", title="Use the logger", rule=NO_PRINT)
    await app.team.join(remote)
    await Agent(app, home.shop).write("cart.py", "print(1)\n")
    async with other_home.open(clock=clock) as other:
        await other.team.join(remote)
        await Agent(other, other_home.shop).write("cart.py", "print(1)\nprint(2)\n")
        await other.team.sync()

    page = await visitor.press(await visitor.open(scope="team"), "Sync now")
    assert cells(page) == ["15 Jan: 3 findings"]
    assert cells(await visitor.open()) == ["15 Jan: 1 finding"]


def test_the_heat_map_hides_no_standard_and_loses_no_finding():
    today = date(2027, 1, 15)
    findings = [(f"rule-{number}", today, number) for number in range(1, 31)]
    heat = heat_map([*findings, ("rule-1", today + timedelta(days=1), 1)], [today])
    assert len(heat.rows) == 30 and heat.rows[0].standard == "rule-30"
    assert sum(row.by_day[today] for row in heat.rows) == sum(range(31)) + 1


async def test_broken_settings_give_a_page_that_names_the_mistake(visitor, home):
    home.settings("[audit]\nmod = 'advisory'")
    for name in ("", "review", "notes", "settings"):
        page = await visitor.open(name)
        assert page.status == (503 if name == "settings" else 200)  # the last good settings hold
        assert "audit.mod is not a setting. Did you mean mode?" in page.text
    home.settings()
    assert (await visitor.open()).status == 200


async def test_a_broken_database_is_named_and_notes_still_work(home):
    write(home.path / "timonel.db", "not a database, " * 100)
    home.note("waiting", "Use uv.", status="pending")
    async with home.open() as app, visiting(app) as visitor:
        for name in ("", "conversations", "notes"):
            assert "Move it aside" in (await visitor.open(name)).text
        assert "Use uv." in (await visitor.open("note", id="waiting")).text
        assert "Approved" in (await visitor.press(await visitor.open("review"), "Approve")).text
