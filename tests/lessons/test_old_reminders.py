"""The one offer of a rule to each lesson that has none."""

from types import SimpleNamespace

import pytest

from tests.support.audits import Agent
from tests.support.command_model import CommandModel, Failure
from tests.support.gates import command
from tests.support.terminal import at_terminal
from tests.support.tools import TIMONEL
from timonel.learning.old_reminders import offer_rules, without_offer
from timonel.models.service import Unavailable

SHIMS, BRIEF, VAGUE = "Add no backwards compatibility.", "Answer in few words.", "Think of the users."
RULE = {"regex": "(?i)compat", "action": "judge"}
REPLY = {
    "lessons": [{"quote": SHIMS, "lesson": "Other words.", "rule": RULE}, {"quote": BRIEF, "lesson": BRIEF}]
}


@pytest.fixture
def model(home, tmp_path):
    model = CommandModel(tmp_path)
    model.replies(REPLY)
    home.settings(model.settings())
    for name, text in {"shims": SHIMS, "brief": BRIEF, "vague": VAGUE}.items():
        home.note(name, text, project="shop")
    home.note("pinned", "Unsent one.", always=True)
    home.note("ruled", "Unsent two.", rule={"command": "^npm"})
    home.note("kept", "Unsent three.", reminder_only=True)
    return model


async def offered(app):
    lessons = offer_rules(app.core, app.lessons, app.auditor, app.models, "claude-code")
    return {lesson.id: lesson async for lesson in lessons}


async def test_each_is_offered_once_and_nothing_acts_before_the_yes(app, home, model):
    found = await offered(app)
    assert found.keys() == {"shims", "brief"}
    assert found["brief"].proposal.always and not found["brief"].always
    assert found["shims"].body.strip() == SHIMS
    assert await offered(app) == {} and len(model.requests) == 1 and "Unsent" not in model.requests[0]
    assert "in every conversation" in await command(app, "why brief", folder=home.shop)
    home.settings("")
    assert not (await Agent(app, home.shop).write("a.py", "# compat")).block
    await command(app, "approve shims")
    assert SHIMS in (await Agent(app, home.shop, session_id="s2").write("a.py", "# compat")).block


async def test_after_an_outage_the_offer_is_still_due(app, model):
    model.replies(Failure())
    with pytest.raises(Unavailable):
        await offered(app)
    assert len(await without_offer(app.core, await app.lessons.current())) == 3


def test_the_status_points_to_the_review_which_asks_first(home, model):
    assert "lessons with none: 3" in home.run("status").stdout
    assert "for 3 lessons" in home.run("review").stdout and not model.requests
    with at_terminal(
        SimpleNamespace(env=home.env, folder=home.shop), TIMONEL, "review", ready="[y/N]"
    ) as screen:
        screen.press("y\n")
        screen.wait_for("lessons approve")
        assert "Haveamodelcheck" in screen.text and "everyconversation" in screen.text
    assert "lessons with none" not in home.run("status").stdout
    assert home.run("lessons", "approve", "brief").returncode == 0
    assert "always: true" in (home.path / "vault/brief.md").read_text()


async def test_a_no_to_the_rule_keeps_a_lesson_that_rests_on_a_quote(app, home, model):
    home.note("shims", SHIMS, project="shop", witness={"kind": "quote", "quote": SHIMS})
    assert (await offered(app))["shims"].rests_on_quote
    assert home.run("lessons", "reject", "shims").returncode == 0
    lesson = (await app.lessons.current()).get("shims")
    assert (lesson.status, lesson.proposal) == ("active", None)


async def test_a_lesson_from_a_skipped_file_is_not_sent(app, home, model):
    home.settings(model.settings('[audit]\nskip_patterns = ["api/"]'))
    home.note("skipped", "Unsent four.", imported_from="api/AGENTS.md")
    assert await offered(app) and "Unsent" not in "".join(model.requests)
    assert not await without_offer(app.core, await app.lessons.current())
