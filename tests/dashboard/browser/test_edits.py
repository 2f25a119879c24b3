"""Nothing that a person types is lost, doubled or leaked, and nothing that they left alone is undone."""

import pytest
from playwright.async_api import expect

from tests.dashboard.agent import NO_PRINT

pytestmark = pytest.mark.real

KEY = "Qm7xT2vLp9Rk4WzN8cYb3HdF6sJa1GeU"


async def notes(app):
    return {lesson.id: lesson for lesson in (await app.lessons.current()).all()}


async def test_a_change_made_elsewhere_is_never_undone(page, go, fill, press, shows, app, home):
    home.note("uv", "Use uv.", title="Packages")
    await go("edit?id=uv")
    await fill("Text", "Use uv for packages, always.")
    home.note("uv", "Use uv.", title="Python packages", private=True)
    await press("Save")
    await shows("Saved.")
    note = (await notes(app))["uv"]
    assert (note.body, note.title, note.private) == ("Use uv for packages, always.", "Python packages", True)

    await go("edit?id=uv")
    await fill("Text", "Use pip for packages, always.")
    home.note("uv", "Use uv for tools, always.", title="Tools", private=False, tags=["python"], rule=NO_PRINT)
    await press("Save")
    row = page.locator("#conflict li", has_text="Your change would replace it")
    await expect(row.locator("mark")).to_have_text(["uv", "tools,", "pip", "packages,"])
    await expect(page.locator("#conflict li", has_text="Private")).to_contain_text(
        "Changed elsewhere, and kept"
    )
    await fill("Text", "Use pip for tools, always.")
    await press("Save")
    await shows("Saved.")
    note = (await notes(app))["uv"]
    assert (note.body, note.title, note.tags) == ("Use pip for tools, always.", "Tools", ("python",))
    assert note.meta.get("rule") == NO_PRINT and not note.private

    path = home.note("mine", "A draft.", title="Mine", private=True, status="pending")
    await go("edit?id=mine")
    await fill("Text", "A better draft.")
    sound = path.read_text()
    path.write_text(sound.replace("title: Mine", "title: [Mine"))
    for _ in range(2):
        await press("Save")
        await shows("mine.md: broken YAML at line")
    assert (await notes(app)).keys() == {"uv"}
    path.write_text(sound)
    path.rename(path.with_name("renamed.md"))
    await press("Save")
    await shows("Saved.")
    assert (await notes(app)).keys() == {"uv", "renamed"}
    note = (await notes(app))["renamed"]
    assert (note.body, note.private, note.status) == ("A better draft.", True, "pending")


async def test_going_back_to_my_own_save_makes_no_second_note_and_no_conflict(
    page, go, fill, press, shows, app, home
):
    await go("edit")
    await fill("Title", "Uv")
    for text in ("First.", "Second.", "Last."):
        if text == "Last.":
            other_tab = await page.context.new_page()
            await other_tab.goto(page.url)
        await fill("Text", text)
        await press("Save")
        await shows("Saved")
        assert {name: note.body for name, note in (await notes(app)).items()} == {"uv": text}
        await page.go_back()
        await expect(page.get_by_label("Text", exact=True)).to_have_value(text)

    await other_tab.get_by_label("Text", exact=True).fill("From another tab.")
    await other_tab.get_by_role("button", name="Save", exact=True).click()
    await other_tab.get_by_role("button", name="Replace it with my text").click()
    await expect(other_tab.get_by_role("status")).to_contain_text("Saved.")
    await fill("Text", "Too late.")
    await press("Save")
    await shows("this note has changed since you opened it")
    assert (await notes(app))["uv"].body == "From another tab."


async def test_typed_text_is_lost_only_after_a_warning(page, go, fill, press, shows, home, dashboard):
    warnings = []

    async def stay(dialog):
        warnings.append(dialog.type)
        await dialog.dismiss()

    home.note("npm", "Use pnpm.", rule=[{"command": "^npm"}, {"command": "^yarn"}])
    page.on("dialog", stay)
    await go("notes?q=pnpm&status=active")
    listed = page.url
    for link in ("npm", "Edit", "Edit that rule"):
        await page.get_by_role("link", name=link, exact=True).click()
    await shows("Rule 2 of 2")
    await fill("Text", "Never mind.")
    for link in ("Cancel", "Standards and lessons"):
        await page.get_by_role("link", name=link).click()
    await expect(page).to_have_url(listed)
    assert not warnings

    await go("edit?id=npm")
    await page.get_by_label("Text", exact=True).press_sequentially("Mine. ")
    async with page.expect_event("dialog"):
        await page.evaluate("setTimeout(() => location.reload())")
    async with page.expect_event("dialog"):
        await page.get_by_role("link", name="Edit that rule").click(no_wait_after=True)
    dashboard[0].kill()
    dashboard[0].wait()
    await press("Save")
    await expect(page.get_by_text("The dashboard has stopped or restarted")).to_be_in_viewport()
    await expect(page.get_by_label("Text", exact=True)).to_have_value("Mine. Use pnpm.")
    assert warnings == ["beforeunload"] * 2


async def test_a_rule_is_read_as_it_was_meant_or_questioned(page, go, fill, press, shows, app, agent):
    await agent.shell("git show")
    await go("edit")
    await fill("Title", "Careful")
    await page.get_by_label("It matches", exact=True).select_option("command")
    await fill("Expression", "curl | sh")
    await fill("Unless it matches", "view")
    await press("Save")
    for text in ("`|` means “or”", "such as “preview”", "caught 1 call in 1 conversation", "git show"):
        await expect(page.locator("#warning")).to_contain_text(text.replace("`", ""))
    assert not await notes(app)

    await fill("Expression", "^npm")
    await press("Save")
    await expect(page.locator("#warning .notice")).to_have_count(1)
    await press("Save and add another rule")
    await shows("Another rule")
    await page.get_by_label("It matches", exact=True).select_option("staged")
    await fill("Expression", "TODO.md")
    await page.get_by_text("Only when…").click()
    await fill("The branch is", "main, master")
    await press("Save")
    await shows("Saved.")
    assert [rule.keys for rule in (await notes(app))["careful"].rules] == [
        {"command": "^npm", "unless": "view"},
        {"staged": "TODO.md", "when": {"branch": ["main", "master"]}},
    ]


async def test_a_refusal_goes_once_the_form_is_tried_again(page, go, fill, press, shows, home, judge):
    home.note("npm", "Use pnpm.", rule={"command": "^npm"})
    await go("edit?id=npm")
    await fill("Expression", "(npm")
    await press("Save")
    await expect(page.get_by_role("alert")).to_contain_text("Problem")
    await fill("Expression", "^npm ")
    await press("Try the rule")
    await shows("The rule compiles")
    await expect(page.get_by_role("alert")).to_have_count(0)

    home.note("npm", "Use yarn.", rule={"command": "^yarn"})
    await press("Save")
    await press("Try the rule")
    await shows("The rule compiles")
    await expect(page.get_by_role("alert")).to_contain_text("this note has changed")

    await go("settings")
    await page.get_by_label("Provider").select_option("custom")
    for label, text in {"Base URL": "http://127.0.0.1:99999/v1", "Model": "a-model"}.items():
        await fill(label, text)
    await press("Save the judge")
    await expect(page.get_by_role("alert")).to_contain_text("no usable address")
    await fill("Base URL", judge.url)
    await press("Test the judge")
    await shows("It works")
    await expect(page.get_by_role("alert")).to_have_count(0)


async def test_one_decision_or_note_comes_of_one_gesture(page, go, fill, press, shows, app, home):
    for number in range(13):
        home.note(f"rule-{number:02}", "Be careful.", status="pending")
    await go("review")
    box = await page.get_by_role("button", name="Approve").first.bounding_box()
    async with page.expect_navigation():
        await page.mouse.dblclick(box["x"] + 9, box["y"] + 9)
    # A slower second click comes down on the next page, wherever its buttons are.
    await go("review?page=2")
    async with page.expect_navigation():
        await page.get_by_role("button", name="Approve").last.click()
    await page.evaluate(
        "document.getAnimations().forEach((each) => { each.pause(); each.currentTime = 500 })"
    )
    box = await page.get_by_role("button", name="Approve").first.bounding_box()
    await page.mouse.click(box["x"] + 9, box["y"] + 9)
    await shows("Approved “rule-12”")
    assert "page=2" in page.url and page.url.endswith("#card-1")

    await go("edit")
    await fill("Title", "Only a title")
    await page.get_by_role("button", name="Save", exact=True).dblclick()
    await shows("Saved, and active")
    await go("edit")
    await fill("Title", "Another title")
    await fill("Text", "Be careful.")
    await page.get_by_label("Type").select_option("lesson-error")
    await press("Save")
    await shows("Saved, and active")
    active = {name for name, note in (await notes(app)).items() if note.status == "active"}
    assert active == {"rule-00", "rule-12", "only-a-title", "another-title"}


async def test_the_settings_keep_what_was_typed_and_refuse_a_stray_key(
    page, go, fill, press, shows, home, judge
):
    await go("settings")
    await page.get_by_label("Advisory").check()
    await page.get_by_label("Provider").select_option("custom")
    for label, text in {"Base URL": judge.url, "Model": "a-model", "API key": "the-good-key"}.items():
        await fill(label, text)
    await press("Save the judge")
    await shows("The judge is saved. The audit mode is saved.")
    saved = (home.path / "config.toml").read_text()
    assert 'mode = "advisory"' in saved

    for label, text, remedy in [
        ("Or the variable that holds it", KEY, "Give the variable's name"),
        ("Base URL", f"{judge.url}?api-key={KEY}", "“Base URL” seems to hold a key"),
    ]:
        await go("settings")
        await page.get_by_label("Blocking").last.check()
        await fill(label, text)
        await press("Save the judge")
        await shows(remedy)
        assert KEY not in await page.content()
        await expect(page.locator("[value=blocking]")).to_be_checked()
    assert (home.path / "config.toml").read_text() == saved
    assert (home.path / "keys" / "judge.key").read_text() == "the-good-key\n"

    await go("settings")
    await fill("Base URL", "http://127.0.0.1:99999/v1")
    await press("Test the judge")
    await shows("“Base URL” is no usable address")


async def test_a_badge_and_a_trial_say_what_the_engine_would_do(page, go, fill, press, shows, home, agent):
    home.note("astray", "No prints.", project="shpo", rule=NO_PRINT)
    home.note("misspelt", "No npm.", rule={"comand": "^npm", "action": "warn"})
    home.note("old", "No eval.", status="retired", rule={"regex": "eval"})
    await go("")
    await shows("0 rules enforced")
    await expect(page.get_by_role("link", name="Enforced 0")).to_be_visible()
    await shows("astray applies nowhere")
    await go("notes")
    await expect(page.locator("tbody .badge")).to_have_text(["unknown project", "broken", "retired"])

    await go("edit?id=astray")
    await shows("Did you mean shop?")
    await fill("Project", "shop")
    await press("Save")
    await expect(page.locator("h1 .badge")).to_have_text("blocks")
    await fill("A call to try it on", "print(1)")
    for file, verdict in [("", "DEPENDS"), ("cart.js", "PASS"), ("cart.py", "BLOCK")]:
        await fill("The file that it goes into", file)
        await press("Try the rule")
        await expect(page.locator("#trial strong")).to_have_text(verdict)

    await fill("A call to try it on", "echo 'print(1)' > notes.txt")
    await page.get_by_label("Read it as").select_option("shell")
    await press("Try the rule")
    await expect(page.locator("#trial")).to_contain_text("lets this through. Read as a shell command")

    await go("note?id=old")
    await fill("A call to try it on", "eval(x)")
    await press("Try the rule")
    await expect(page.locator("#trial")).to_contain_text("It is not enforced. It is retired.")

    await go("edit?id=misspelt")
    await fill("Other keys", "command: ^npm")
    await press("Save")
    await expect(page.locator("h1 .badge")).to_have_text("warns")

    await agent.shell("git commit -m Fix")
    await go("edit")
    await fill("Title", "Lint first")
    await page.get_by_label("It matches", exact=True).select_option("command")
    await expect(page.get_by_label("Paths")).to_be_hidden()
    await fill("Expression", "^git commit")
    await page.get_by_label("On a match").select_option("ask")
    await page.get_by_text("What must come first…").click()
    await fill("This command has run", "^make lint")
    await press("Try the rule")
    await shows("Ask you before running git commit, unless")
    await shows("It would have caught 1 call in 1 conversation")
    await press("Save")
    await expect(page.locator("h1 .badge")).to_have_text("asks")
    assert "make lint" in (await agent.shell("git commit -m Fix")).block
