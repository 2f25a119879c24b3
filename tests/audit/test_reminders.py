"""Reminders that refuse as little as they can, plans, and what the prompt recalls."""

import pytest

from tests.support.audits import Agent
from tests.support.command_model import CommandModel
from tests.support.gates import turn
from tests.support.homes import write
from timonel.hosts.events import Decision, Moment, Origin

LESSON = "Tests run against the real database."
IN_TESTS = {"paths": ["tests/"], "action": "remind"}
NO_SUMMARIES = {"paths": ["*.md"], "change": "create"}


@pytest.fixture
def agent(app, home):
    write(home.shop / "tests/test_pay.py", "x = 1\n")
    return Agent(app, home.shop)


@pytest.mark.parametrize("action", ["remind", "judge"])
@pytest.mark.parametrize(
    ("tool", "args"), [("Read", {"file_path": "tests/test_pay.py"}), ("Bash", {"command": "cat tests/*.py"})]
)
async def test_a_lesson_on_paths_comes_with_the_read_and_refuses_nothing(agent, home, action, tool, args):
    home.note("real-db", LESSON, rule=IN_TESTS | {"action": action})
    assert await agent.call("Read", file_path="pay.py") == Decision()
    read = await agent.call(tool, **args)
    assert LESSON in read.context and not read.block
    assert await agent.call(tool, **args) == Decision()
    assert await agent.write("tests/test_pay.py", "x = 2\n") == Decision()
    assert len(home.log("lesson_given")) == 1 and not home.log("finding_raised")


@pytest.mark.parametrize(
    "more", [{"action": "block"}, {"regex": "x"}, {"change": "create"}, {"when": {"subagent": True}}]
)
async def test_a_read_is_not_the_moment_of_any_other_rule(agent, home, more):
    home.note("real-db", LESSON, rule=IN_TESTS | more)
    assert await agent.call("Read", file_path="tests/test_pay.py") == Decision()


async def test_all_that_are_due_come_in_one_refusal(agent, home):
    for number in range(8):
        home.note(f"n{number}", f"Lesson {number}.", rule={"regex": "mock", "action": "remind"})
    block = (await agent.write("a.py", "mock\n" * 30)).block
    assert [block.count(f"[n{number}]") for number in range(8)] == [1] * 8
    assert "more finding" not in block
    assert await agent.write("a.py", "mock\n" * 30) == Decision()


async def test_a_lesson_in_the_brief_refuses_nothing(agent, app, home):
    home.note("real-db", LESSON, always=True, rule=IN_TESTS)
    assert LESSON in (await turn(app, folder=home.shop)).context
    assert await agent.write("tests/test_pay.py", "x = 2\n") == Decision()


@pytest.mark.parametrize("ids", [{"subagent_id": "s1:a"}, {"session_id": "child", "host": "hermes"}])
async def test_a_subagent_has_a_context_of_its_own(agent, app, home, ids):
    home.note("no-mail", rule={"tool": "mail", "action": "remind"})
    child = Agent(app, home.shop, origin=Origin.SUBAGENT, parent_session_id="s1", **ids)
    assert [bool((await each.call("mail")).block) for each in (child, child, agent)] == [True, False, True]
    await app.hooks.handle(child.event(Moment.COMPACTED))
    assert [bool((await each.call("mail")).block) for each in (agent, child)] == [False, True]


async def test_a_lesson_with_a_rule_is_recalled_only_by_a_prompt_that_is_plainly_about_it(app, home):
    title, loose, plain = (
        "Never mock the ledger database",
        "make the logo on the invoice page bigger, and align its footer with the banner",
        "mock the ledger database",
    )
    home.note("real-db", "An invoice needs a real one.", title=title, date="2020-01-01")
    assert title in (await turn(app, loose, "s1")).context
    home.note(
        "real-db", "An invoice needs a real one.", title=title, rule={"regex": "Mock", "action": "remind"}
    )
    assert title not in (await turn(app, loose, "s2")).context
    assert title in (await turn(app, plain, "s3")).context
    home.settings("[audit]\nenabled = false\n")
    assert title in (await turn(app, loose, "s4")).context


@pytest.mark.parametrize(
    ("rule", "step"),
    [
        ({"regex": "(?i)compat", "paths": ["*.py"], "action": "judge"}, "Keep an alias for compatibility."),
        ({"command": "^npm"}, "Run `npm install`."),
        ({"command": "^npm"}, "Then:\n```bash\ncd web && npm ci\n```"),
        (NO_SUMMARIES, "Write docs/SUMMARY.md."),
        (None, "Stub the zebrafish ledger."),
    ],
)
async def test_a_plan_is_refused_once_with_the_lessons_that_it_touches(agent, home, rule, step):
    home.note("lesson", LESSON, title="Never stub the zebrafish ledger", **{"rule": rule} if rule else {})
    assert await agent.call("ExitPlanMode", plan="1. Rename `charge` in pay.py.") == Decision()
    assert LESSON in (await agent.call("ExitPlanMode", plan=f"1. Rename it.\n2. {step}")).block
    assert await agent.call("ExitPlanMode", plan=step) == Decision()


@pytest.mark.parametrize("how", ["retired", "skipped"])
async def test_a_lesson_that_you_have_set_aside_refuses_no_plan(agent, app, home, how):
    write(home.vault / ".team/settings.toml", "")
    home.note("lesson", LESSON, title="Never stub the zebrafish ledger", type="standard")
    plan = "Stub the zebrafish ledger."
    assert (await Agent(app, home.shop, session_id="s0").call("ExitPlanMode", plan=plan)).block
    if how == "retired":
        await app.hooks.handle(agent.event(Moment.COMMAND, message="retire lesson"))
    else:
        home.settings(shop="skip_rules = ['lesson']")
    assert await agent.call("ExitPlanMode", plan=plan) == Decision()


async def test_a_lent_model_judges_a_plan(agent, home, tmp_path):
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    home.note("no-shims", rule={"regex": "compat", "action": "judge"})
    model.replies(
        {"breaches": [{"lesson": "no-shims", "path": "(plan)", "reason": "Step 2."}]}, {"breaches": []}
    )
    assert "Step 2." in (await agent.call("ExitPlanMode", plan="1. Rename.\n2. Keep compatibility.")).block
    assert '"1+ 1. Rename."' in model.requests[0]
    assert await agent.call("ExitPlanMode", plan="Keep no compatibility.") == Decision()


async def test_a_plan_file_is_written_and_brings_its_lessons(agent, home):
    home.note("no-summaries", LESSON, rule=NO_SUMMARIES)
    written = await agent.write(home.user_home / ".claude/plans/a.md", "Write SUMMARY.md.")
    assert LESSON in written.context and not written.block
    assert await agent.call("ExitPlanMode", plan="Write SUMMARY.md.") == Decision()
    assert (await agent.write("SUMMARY.md", "Done")).block


@pytest.mark.parametrize(
    "name",
    [
        "~/.claude/plans/a.md",
        "~/.claude/projects/-shop/memory/MEMORY.md",
        "~/.gemini/tmp/shop/s1/plans/a.md",
        "~/.copilot/session-state/s1/plan.md",
        ".hermes/plans/a.md",
    ],
)
async def test_a_glob_catches_a_hosts_own_file_only_by_naming_its_place(agent, home, name):
    home.note("no-summaries", rule=NO_SUMMARIES)
    assert await agent.write(name, "Text") == Decision()
    assert (await agent.write("~/notes/plans/a.md", "Text")).block
    home.note("no-summaries", rule={"paths": [name.rpartition("/")[0] + "/"]})
    assert (await agent.write(name, "Text")).block
