import re

import pytest

from tests.dashboard.agent import NO_PRINT, OVERDUE, Agent
from timonel.dashboard import conversations, timeline


def buttons(page):
    return [label for form in page.forms for label in form["buttons"]]


async def test_a_turn_shows_its_gates_its_brief_and_its_audits(visitor, home, agent):
    home.note("no-print", "Cart totals go to the logger.", title="Use the logger", rule=NO_PRINT)
    brief = (await agent.turn("Log the cart totals")).context
    for _ in range(3):
        await agent.shell("ls")
    await agent.write("cart.py", "print(total)\n")

    page = await visitor.follow(await visitor.open("conversations"), "Log the cart totals")
    assert re.search(r"PASS 1a Lessons by Timonel .* 1b Checkpoint .* SKIP 1e Board", page.text)
    assert brief and " ".join(brief.split()) in page.text
    assert "PASS Audit of Bash × 3 by the agent" in page.text
    assert re.search(r"BLOCK Audit of Write .* Blocked: Use the logger cart.py:1 print\(total\)", page.text)


async def test_the_button_passes_a_blocked_gate(visitor, home, agent, clock):
    home.board(OVERDUE)
    for _ in range(2):
        clock.advance(minutes=1)
        assert (await agent.turn("Deploy it")).block
    page = await visitor.open("conversation", id="s1")
    assert buttons(page) == ["Pass this gate"]

    page = await visitor.press(page, "Pass this gate", reason="renewed today")
    assert "Gate 1e is passed" in page.text and not buttons(page)
    assert [(each["actor"], each["cause"]) for each in home.log("gate_completed")] == [
        ("person", "renewed today")
    ]
    assert not (await agent.turn("Deploy it")).block


async def test_an_old_page_passes_only_what_it_showed(visitor, home, agent):
    home.board(OVERDUE)
    await agent.turn("Deploy it")
    page = await visitor.open("conversation", id="s1")
    home.board(OVERDUE + "- [ ] Pay the host due:2020-02-02\n")
    await agent.turn("Deploy it")

    assert "has a newer cause" in (await visitor.press(page, "Pass this gate")).text
    assert (await agent.turn("Deploy it")).block


async def test_a_finding_can_be_waived_and_is_counted(visitor, home, agent):
    home.note("no-print", rule=NO_PRINT)
    assert (await agent.write("cart.py", "print(total)\n")).block

    page = await visitor.follow(await visitor.open("conversations"), "s1")  # its gates never ran
    page = await visitor.press(page, "Waive this finding")
    assert "has since waived it" in page.text and buttons(page) == ["Take the waiver back", "Narrow the rule"]
    assert not (await agent.write("cart.py", "print(total)\n")).block
    assert "Stopped 0 Overridden 1" in (await visitor.open("note", id="no-print")).text


async def test_paging_shows_every_event_of_a_long_conversation_once(visitor, home, agent, monkeypatch):
    monkeypatch.setattr(timeline, "MAX_EVENTS", 17)
    home.note("no-print", rule=NO_PRINT)
    written = 0
    for writes in [1, 0, 2, 30, 1, 1, 3]:
        await agent.turn("Go on with the cart")
        for _ in range(writes):
            await agent.write("cart.py", f"print({(written := written + 1)})\n")

    page = await visitor.open("conversation", id="s1")
    text = page.text
    while "Older" in page.links:
        page = await visitor.follow(page, "Older")
        text += page.text
    assert sorted(map(int, re.findall(r"print\((\d+)\)", text))) == list(range(1, written + 1))
    assert text.count("1a Lessons by") == 7


async def test_the_list_is_paged(visitor, app, home, clock, monkeypatch):
    monkeypatch.setattr(conversations, "PAGE_SIZE", 2)
    for name in ("first", "second", "third"):
        clock.advance(minutes=1)
        await Agent(app, home.shop, name).turn(f"Mend the {name} bug")
    page = await visitor.open("conversations")
    assert re.findall(r"the (\w+) bug", page.text) == ["third", "second"]
    assert re.findall(r"the (\w+) bug", (await visitor.follow(page, "Next")).text) == ["first"]


@pytest.mark.parametrize("session_id", ["a/../b?c=d&e#f", "telegram:año 1"])
async def test_any_id_can_be_opened(visitor, app, home, session_id):
    await Agent(app, home.shop, session_id).turn("Mend the cart")
    assert session_id in (await visitor.follow(await visitor.open("conversations"), "Mend the cart")).text


async def test_odd_addresses_get_a_page(visitor):
    assert (await visitor.open("conversation", id="unknown")).status == 404
    assert (await visitor.open("nowhere")).status == 404
    for number in ("-1", "²", "9" * 15, "9" * 5000):
        for name in ("conversations", "conversation", "notes", "review"):
            assert (await visitor.open(name, page=number, before=number)).status == 200


async def test_a_carried_over_topic_is_not_shown_as_the_turns_words(visitor, agent, monkeypatch):
    def titles(page):
        return re.findall(r'<h2>\s*<span class="badge[^>]*>\w+</span>\s*(?:<em[^>]*>)?([\w ]*\w)', page.html)

    for message in ("ship it", "go on", "mend the cart", "yes"):
        await agent.turn(message)
    page = await visitor.open("conversation", id="s1")
    assert titles(page) == ["No new topic", "mend the cart", "No new topic", "ship it"]
    monkeypatch.setattr(timeline, "MAX_TURNS", 1)  # the turn before is on an older page
    assert titles(await visitor.open("conversation", id="s1")) == ["No new topic"]
