"""Lists are complete, pages say what is true now, and nothing moves while it is read."""

import re

import pytest
from playwright.async_api import expect

from tests.dashboard.agent import NO_PRINT, OVERDUE, Agent
from tests.dashboard.records import age_waivers, block_a_stop, import_a_block, trust_a_rule
from tests.support.audits import NO_PIP

pytestmark = pytest.mark.real


async def test_each_figure_and_cell_leads_to_a_complete_list(page, go, press, shows, home, agent):
    for number in range(300):
        status = "retired" if number >= 290 else "active"
        home.note(f"note-{number}", "Deploy with care.", type="standard", status=status)
    home.note("uv", "Use uv.", title="Packages", project="shop", rule=NO_PIP, repeats=1)
    home.note("tabs", "Indent with spaces.")
    for _ in range(7):
        await agent.shell("pip install httpx")

    figures = {"Corrections made 2": 2, "Enforced 1": 1, "Had to be repeated 1": 1, "Mistakes stopped 7": 7}
    for figure, rows in figures.items():
        await go("")
        await page.get_by_role("link", name=figure).click()
        await expect(page.locator("tbody tr, .rows > li")).to_have_count(rows)
    await go("")
    await page.get_by_role("link", name="Last 7 days", exact=True).click()
    await expect(page.locator(".heat tbody td")).to_have_count(7 + 1)
    await page.get_by_title("7 findings").get_by_role("link").click()
    await expect(page.locator(".rows > li")).to_have_count(7)
    await page.get_by_label("Action").select_option("warn")
    await press("Filter")
    await shows("No finding matches")

    for query, rows in {
        "deploy&status=retired": 10,
        "deploy note-299": 1,
        "pip3? shop": 1,
        "deploy uv": 0,
    }.items():
        await go(f"notes?q={query}")
        await expect(page.locator("tbody tr")).to_have_count(rows)


async def test_nothing_moves_while_calls_and_turns_arrive(page, go, home, agent):
    home.note("no-print", rule=NO_PRINT)
    await agent.turn("Total the cart")
    await agent.write("cart.py", "print(total)\n")
    await go("conversation?id=s1")
    assert (await page.get_by_text("SKIP", exact=True).bounding_box())["width"] > 20
    await page.get_by_label("Reason").fill("a false alarm")
    line = page.get_by_text("print(total)", exact=True)
    await line.click(click_count=3)
    selected, place = await page.evaluate("String(getSelection())"), await line.bounding_box()
    assert "print(total)" in selected

    await agent.write("cart.py", "print(tax)\n")
    for message in ("Mend the checkout", "Deploy it"):
        await agent.turn(message)
        await agent.shell("ls")
        await expect(page.get_by_role("heading", name=message, level=2)).to_be_attached()
        assert await line.bounding_box() == pytest.approx(place, abs=1)
    assert await page.evaluate("String(getSelection())") == selected
    await expect(page.get_by_label("Reason").first).to_have_value("a false alarm")
    await page.get_by_role("link", name="Newer activity above").click()
    await expect(page.get_by_role("heading", name="Deploy it", level=2)).to_be_in_viewport()


async def test_a_live_page_keeps_its_order_its_heading_and_its_place(
    page, go, press, shows, app, home, agent
):
    async def work(*numbers):
        for number in numbers:
            await agent.turn(f"Turn {number}")
            await Agent(app, home.shop, f"other-{number}").turn(f"Other {number}")

    home.note("no-print", rule=NO_PRINT)
    await work(1)
    await agent.write("cart.py", "print(total)\n")
    await work(2)
    listed = await page.context.new_page()
    for tab, name in ((listed, "conversations"), (page, "conversation?id=s1")):
        await tab.set_viewport_size({"width": 900, "height": 250})
        await tab.goto(page.url + name)
    await press("Live")
    await listed.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true}) && 0")
    await work(3, 4, 5)
    await page.evaluate("scrollTo(0, 9999); document.getElementById('live-switch').click()")
    await listed.evaluate("scrollTo(0, 9999); delete document.hidden")
    await expect(page.locator("section h2")).to_have_text(
        [f"PASS Turn {n}" for n in "5432"] + ["BLOCK Turn 1"]
    )
    await expect(page.locator("h1")).to_have_text("Turn 5")
    fresh = await page.request.get(listed.url)
    await expect(listed.locator(".name")).to_have_text(
        re.findall(r'class="name"[^>]*>([^<]+)', await fresh.text())
    )

    for number in range(6, 19):
        await agent.turn(f"Turn {number}")
    await expect(page.locator("section h2")).to_have_count(18)
    await press("Waive this finding")
    await expect(page.locator("li:target")).to_contain_text("A person has since waived it.")
    await expect(page.locator("li:target")).to_be_in_viewport()
    await press("Take the waiver back")
    await shows("The waiver has ended")
    await expect(page.locator("li:target")).to_contain_text("Blocked")
    assert (await agent.write("cart.py", "print(total)\n")).block


async def test_a_turn_names_its_lessons_and_each_stop_has_its_way_through(
    page, go, press, shows, home, agent
):
    home.note("totals", "Round the cart totals last.", title="Rounding")
    for _ in range(2):
        await agent.turn("Round the cart totals")
    command = "timonel pause 1h"
    assert (await agent.shell(command)).block
    home.board(OVERDUE)
    assert (await agent.turn("Deploy it")).block

    await go("")
    await press("Pass this gate")
    await shows("This gate has since been passed.")
    await (
        page.get_by_role("listitem")
        .filter(has_text=command)
        .get_by_role("link", name="Show its turn")
        .click()
    )
    await expect(page.locator("li:target pre")).to_have_text(command)
    await expect(page.locator("section").nth(1).get_by_role("link", name="Rounding")).to_be_visible()
    await press("Allow this call once")
    await shows("A person has allowed this call once.")
    assert not (await agent.shell(command)).block
    await shows("The same call has since been let through.")
    await expect(page.locator(".back")).to_have_text("Overview")


async def test_a_block_is_explained_and_shown_as_it_stands(page, go, press, shows, app, home, agent, judge):
    await block_a_stop(app, home, "checked")
    trust_a_rule(home, "no-pip", title="Install with uv", rule=NO_PIP)
    await agent.turn("Add httpx")
    await agent.shell("pip install httpx")
    await go("")
    await shows("1 stop")
    for text in (
        "The check lint fails",
        "Now it exits 1: a TODO is left",
        "Install with uv",
        "Fix: Run uv add.",
    ):
        await shows(text)
    await go("conversations")
    await expect(page.locator("#row-s1 .badge")).to_have_text("BLOCK")

    for number in range(16):
        await agent.turn(f"Turn {number}")
    await go("findings")
    await page.get_by_title("Show it in its conversation").first.click()
    await expect(page.locator("li:target")).to_be_in_viewport()
    await page.locator("li:target").get_by_role("button", name="Waive this finding").click()
    await expect(page.locator("li:target")).to_contain_text("A person has since waived it.")
    await expect(page.locator("li:target")).to_be_in_viewport()
    age_waivers(home)
    await page.reload()
    await expect(page.locator("li:target")).to_contain_text("Its waiver has ended")

    import_a_block(home, "old")
    await go("conversations")
    await expect(page.locator("#row-old .badge")).to_have_text("imported")

    home.settings(judge.settings("api_key_env = 'UNSET_KEY'"))
    home.note("clear", "Name things clearly.", type="standard")
    await Agent(app, home.shop, "judged").write("cart.py", "x = 1\n")
    await go("")
    await shows("its key is missing: UNSET_KEY is empty or not set")
    await expect(page.get_by_text("Nothing has failed")).to_have_count(0)
    await expect(page.get_by_text("is stopped at a gate")).to_have_count(0)
