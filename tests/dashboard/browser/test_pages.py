import re
from urllib.parse import urlencode

import pytest
from playwright.async_api import expect

from tests.dashboard.agent import NO_PRINT, OVERDUE, Agent

pytestmark = pytest.mark.real


async def test_a_rule_approved_here_blocks_a_teammates_write_and_shows_in_my_heat_map(
    page, home, other_home, remote, agent
):
    for member in (home, other_home):
        assert member.run("team", "join", remote).returncode == 0
    await agent.propose_rule()

    async def sync():
        await page.get_by_role("link", name="Overview").first.click()
        await page.get_by_role("link", name="Team", exact=True).click()
        await page.get_by_role("link", name="Last 7 days", exact=True).click()
        await page.get_by_role("button", name="Sync now").click()
        await expect(page.get_by_role("status")).to_contain_text("Synced")
        assert "period=week" in page.url

    async with other_home.open() as other:
        teammate = Agent(other, other_home.shop)
        await page.reload()
        await other.team.sync()
        assert not (await teammate.write("cart.py", "print(total)\n")).block

        await page.get_by_role("link", name="Review 1 pending").first.click()
        await page.get_by_role("button", name="Approve", exact=True).click()
        await page.get_by_role("link", name="Standards").click()
        await page.get_by_role("link", name="Log with the logger").click()
        await page.get_by_text("Share it with your team…").click()
        await expect(page.locator("#share")).to_contain_text("Your team would get this")
        await page.get_by_role("button", name="Share", exact=True).click()
        await sync()
        await other.team.sync()
        assert "logger.info" in (await teammate.write("cart.py", "print(total)\n")).block
        await other.team.sync()

    await sync()
    row = page.get_by_role("row", name="Log with the logger")
    await expect(row.get_by_title("1 finding")).to_have_text("1")
    await row.locator(".total a").click()
    await expect(page.get_by_role("status")).to_contain_text("Your teammates had 1 more finding.")


async def test_the_timeline_is_live_and_keeps_the_keyboard_where_it_was(page, home, agent):
    home.note("no-print", rule=NO_PRINT)
    home.note("totals", "Total the cart last.")
    await agent.turn("Total the cart")
    await agent.write("cart.py", "print(total)\n")
    await page.goto(f"{page.url}conversation?id=s1")
    await page.get_by_text("The brief that the model saw").press("Enter")
    await page.get_by_label("Reason").focus()
    await page.keyboard.type("a false")

    await agent.shell("ls")
    await agent.turn("Now mend the checkout")
    await expect(page.get_by_text("Audit of Bash")).to_be_visible()
    await expect(page.get_by_role("heading", name="Now mend the checkout", level=2)).to_be_visible()
    await expect(page.locator("details[open]")).to_have_count(1)
    await page.keyboard.type(" alarm\n")
    await expect(page.get_by_role("status")).to_contain_text("Waived")
    assert [each["cause"] for each in home.log("finding_waived")] == ["a false alarm"]


async def test_testing_the_judge_keeps_a_typed_key_and_holds_up_no_audit(page, home, judge, agent):
    await page.get_by_role("link", name="Settings").click()
    await page.get_by_label("Provider").select_option("custom")
    for label, text in {"Base URL": judge.url, "Model": "a-model", "API key": "typed-once"}.items():
        await page.get_by_label(label, exact=True).fill(text)
    working, judge.reply = judge.reply, (429, "{}", {"Retry-After": "3600"})
    await page.get_by_role("button", name="Test the judge").click()
    await expect(page.get_by_role("alert")).to_contain_text(re.compile(r"no more calls until \d\d:\d\d"))
    judge.reply = working
    await page.get_by_role("button", name="Test the judge").click()
    await expect(page.get_by_text("It works")).to_be_visible()
    await page.get_by_role("button", name="Save the judge").click()
    await expect(page.get_by_text("The judge is saved")).to_be_visible()
    assert (home.path / "keys" / "judge.key").read_text() == "typed-once\n"

    judge.reply = 429, "{}", {"Retry-After": "3600"}
    await page.get_by_role("button", name="Test the judge").click()
    await expect(page.get_by_role("alert")).to_contain_text("until")
    judge.reply, asked = working, len(judge.requests)
    home.note("clear", "Name things clearly.", type="standard")
    await agent.write("cart.py", "x = 1\n")
    assert len(judge.requests) == asked + 1


async def test_every_page_fits_a_phone_and_labels_its_fields(page, home, agent):
    long = "x" * 150
    home.note("long", long, title=long, tags=[long], rule=NO_PRINT)
    rule = urlencode({"id": await agent.propose_rule()})
    await agent.write(f"{long}.py", f"print({long})\n")
    home.board(OVERDUE)
    await agent.turn(long)

    root = page.url
    await page.set_viewport_size({"width": 320, "height": 640})
    lists = ("", "?period=week", "conversations", "findings", "review", "notes", "settings")
    for name in (*lists, "conversation?id=s1", "note?id=long", f"edit?{rule}"):
        assert (await page.goto(root + name)).ok
        assert await page.locator("html").evaluate("html => html.scrollWidth") == 320, name
        fields = page.locator("input:not([type=hidden]), select, textarea")
        assert await fields.evaluate_all("all => all.every(each => each.labels.length || each.ariaLabel)"), (
            name
        )
