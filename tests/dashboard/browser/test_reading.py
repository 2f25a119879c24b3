"""Lists are complete, pages say what is true now, and nothing moves while it is read."""

import pytest
from playwright.async_api import expect

from tests.dashboard.agent import NO_PRINT, Agent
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
        await expect(page.get_by_role("heading", name=message)).to_be_attached()
        assert await line.bounding_box() == pytest.approx(place, abs=1)
    assert await page.evaluate("String(getSelection())") == selected
    await expect(page.get_by_label("Reason").first).to_have_value("a false alarm")
    await page.get_by_role("link", name="Newer activity above").click()
    await expect(page.get_by_role("heading", name="Deploy it")).to_be_in_viewport()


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
