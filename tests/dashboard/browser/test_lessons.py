"""A lesson's whole life: proposed, reviewed, fired, narrowed, rejected and restored."""

import re

import pytest
from playwright.async_api import expect

from tests.dashboard.agent import Agent
from tests.support.command_model import CommandModel

pytestmark = pytest.mark.real


async def test_a_change_is_edited_approved_and_in_the_next_brief(
    page, go, fill, press, shows, app, home, agent
):
    for command in ("npm install left-pad", "pnpm add left-pad"):
        await agent.shell(command)
    await agent.turn("no, we use pnpm here, never npm")
    await go("review")
    await expect(page.locator("article")).to_have_count(1)
    await press("Approve")
    await shows("Nothing to review")

    await agent.turn("we moved back. use npm, not pnpm")
    await go("review")
    await expect(page.get_by_label("Before")).to_contain_text("Block running npm.")
    await expect(page.get_by_label("After")).to_contain_text("Block running pnpm.")
    await shows("“use npm, not pnpm”")
    await shows("stop one past call that passes today: pnpm add left-pad")
    await page.keyboard.press("e")
    await fill("Text", "Install packages with npm since the move.")
    await page.get_by_label("Always send it").check()
    await press("Save")
    await expect(page.get_by_label("After")).to_contain_text("since the move")
    assert (await agent.shell("npm install")).block
    assert "since the move" not in (await Agent(app, home.shop, "s2").turn("Install the packages")).context

    await press("Approve")
    await shows("Nothing to review")
    assert "since the move" in (await Agent(app, home.shop, "s3").turn("Install the packages")).context
    assert "since the move" in (await agent.shell("pnpm view react")).block
    assert not (await agent.shell("npm install")).block

    await go("notes")
    await expect(page.locator("tbody tr")).to_have_count(1)
    await page.locator("tbody a").click()
    await expect(page.locator(".version")).to_contain_text(["since the move", "never npm"])
    await (
        page.locator(".chain li", has_text="pnpm view react")
        .get_by_role("button", name="Narrow the rule")
        .click()
    )
    await shows("Narrowed.")
    await expect(page.locator("li:target")).to_contain_text("the rule has changed since")
    assert [bool((await agent.shell(f"pnpm {verb} vue")).block) for verb in ("view", "add")] == [False, True]


async def test_a_batch_of_every_kind_is_finished_from_the_keyboard(page, go, press, shows, app, home, agent):
    ending = {"by": "reader", "retire": True, "quote": "forget the tabs"}
    home.note("tabs", "Indent with tabs.", repeats=60, proposal=ending)
    home.note("pnpm", rule={"command": r"^npm\b", "fix": "Use `pnpm add`."})
    home.note("npm", status="pending", repeats=55, rule={"command": r"^pnpm\b", "fix": "Use `npm install`."})
    for number in range(9):
        home.note(f"said-{number:02}", "Be careful.", status="pending", repeats=number)
    await go("review")
    await expect(page.locator("#card-1")).to_contain_text(re.compile("retirement.*forget the tabs", re.S))
    await expect(page.locator("#card-2")).to_contain_text("npm blocks pnpm add, which pnpm tells the agent")
    for key in "jk":
        await page.keyboard.press(key)
    for key in "ar" + "a" * 8 + "r":
        await expect(page.locator("#card-1")).to_be_focused()
        async with page.expect_navigation():
            await page.keyboard.press(key)
    await shows("Nothing to review")
    lessons = (await app.lessons.current()).all()
    assert {it.id for it in lessons if it.status != "active"} == {"tabs", "npm", "said-00"}

    for name, said in {"npm": "waits for your review again", "tabs": "Restored"}.items():
        await go(f"note?id={name}")
        await press("Restore")
        await shows(said)
    assert not (await agent.shell("pnpm add vue")).block
    assert {it.id for it in (await app.lessons.current()).waiting()} == {"npm"}


async def test_the_list_shows_and_sorts_each_record(page, go, press, shows, home, agent):
    home.note("old", rule={"command": "^yarn"})
    home.note("busy", project="shop", rule={"command": "^pip", "action": "warn"}, repeats=2)
    home.note("idle", project="blog", rule={"command": "^conda"})
    home.note("plain", "Be careful.")
    home.note("wide", rule={"command": r"^npm\b"})
    await agent.shell("yarn")
    home.rows(
        "UPDATE finding_counts SET day = date(day, '-36 days'), last_at = datetime(last_at, '-36 days')"
    )
    for command in ("npm ci", "npm test", "pip list"):
        await agent.shell(command)

    await go("notes")
    await page.get_by_role("link", name="Said again").click()
    await expect(page.locator("tbody .name")).to_have_text(["busy", "wide", "idle", "old", "plain"])
    last_fired = ["Today", "Today", "Cannot fire", "36 days ago", "Cannot fire"]
    await expect(page.locator("tbody td:last-child")).to_have_text(last_fired)
    home.note("idle", project="shop", rule={"command": "^conda"})
    home.note("plain", "Be careful.", project="blog")
    await page.get_by_label("Project").select_option("shop")
    await press("Search")
    await expect(page.locator("tbody td:last-child")).to_have_text(
        ["Today", "Today", "Never fired", "36 days ago"]
    )
    await expect(page.locator("[data-label=stopped]")).to_have_text(["2"])

    await page.get_by_role("link", name="busy").click()
    await press("Strengthen it")
    await expect(page.locator("h1 .badge")).to_have_text("blocks")


async def test_the_model_is_turned_on_tested_and_counted(page, go, press, shows, home, tmp_path):
    model = CommandModel(tmp_path)
    home.settings(model.settings().replace('provider = "command"', ""))
    await go("settings")
    await press("Turn it on")
    await shows("The model is on.")
    await press("Test the model")
    await shows("It answered a sample.")
    await go("settings")
    await shows("Today: 1 call of 300.")
    await press("Turn it off")
    await shows("The model is off.")
