import pytest
from playwright.async_api import expect

from tests.support.audits import NO_PIP, NO_PRINT, Agent

pytestmark = pytest.mark.real
ASK_TO_PUSH = {"command": "^git push", "action": "ask"}


def row(page, text):
    return page.get_by_role("listitem").filter(has_text=text)


async def waive(page, text):
    await row(page, text).get_by_role("button", name="Waive this finding").click()


async def test_the_push_that_was_waived_is_the_one_shown_as_allowed(page, home, agent):
    home.note("push", rule=ASK_TO_PUSH)
    for branch in ("docs", "main"):
        await agent.shell(f"git push origin {branch}")
    await page.goto(f"{page.url}findings")
    await waive(page, "origin docs")
    await expect(row(page, "origin docs").locator(".badge")).to_have_text("Allowed")
    await expect(row(page, "origin main").locator(".badge")).to_have_text("Asked")
    assert (await agent.shell("git push origin main")).block
    assert not (await agent.shell("git push origin docs")).block


async def test_a_lessons_page_counts_each_yes(page, app, home):
    home.note("push", rule=ASK_TO_PUSH)
    for _ in range(7):
        await Agent(app, home.shop, can_ask=True).did("Bash", command="git push")
    await page.goto(f"{page.url}note?id=push")
    await expect(page.locator(".record div", has_text="Overridden").locator("dd")).to_have_text("7")
    often = page.locator(".card", has_text="Often overridden")
    for count in (1, 0):
        await page.get_by_role("link", name="Overview").first.click()
        await expect(often).to_have_count(count)
        if count:
            await often.get_by_role("link").click()
            await page.get_by_role("button", name="Retire", exact=True).click()


async def test_waiving_again_from_another_tab_changes_nothing(page, home, agent):
    home.note("no-pip", rule=NO_PIP)
    for name in "ab":
        await agent.shell(f"pip install {name}")
    tabs = [page, await page.context.new_page()]
    for tab in tabs:
        await tab.goto(page.url)
        await expect(tab.get_by_role("link", name="Mistakes stopped 2")).to_be_visible()
    for tab, said in zip(tabs, ("Waived for a day", "already waived"), strict=True):
        await waive(tab, "pip install a")
        await expect(tab.get_by_role("status")).to_contain_text(said)
        await expect(tab.get_by_role("link", name="Mistakes stopped 1")).to_be_visible()
    assert len(home.log("finding_waived")) == len(home.rows("SELECT * FROM waivers")) == 1


async def test_a_waiver_leaves_the_calls_other_findings_standing(page, home, agent):
    home.note("no-print", rule=NO_PRINT)
    home.note("no-keys", tags=["secrets"], rule={"regex": r"acme_\d+"})
    content = "print(1)\nkey = 'acme_111'\n"
    await agent.write("a.py", content)
    await page.goto(f"{page.url}findings")
    await waive(page, "print(1)")
    await expect(page.get_by_role("button", name="Waive this finding")).to_have_count(1)
    block = (await agent.write("a.py", content)).block
    assert "[no-keys]" in block and "[no-print]" not in block
