"""`when.subagent`."""

import pytest

from tests.support.audits import Agent, commit_all
from timonel.hosts.events import Origin

RULE = {"paths": ["src/"], "when": {"subagent": False}, "fix": "Delegate it."}
SHELLS = {"claude-code": "Bash", "hermes": "terminal", "codex": "Bash", "copilot": "Bash", "opencode": "bash"}


@pytest.fixture(autouse=True)
def rule(home):
    home.note("delegate", rule=RULE)
    commit_all(home)


@pytest.mark.parametrize(("host", "tool"), SHELLS.items())
async def test_only_the_main_agent_is_stopped(app, home, host, tool):
    main = Agent(app, home.shop, host=host)
    child = Agent(app, home.shop, host=host, origin=Origin.SUBAGENT, parent_session_id="s1")
    assert "The main agent makes this call." in (await main.call(tool, command="echo a > src/a")).block
    assert not (await child.call(tool, command="echo a > src/a")).block


async def test_a_host_that_does_not_say_gives_a_skip(app, home):
    decision = await Agent(app, home.shop, host="gemini").call("run_shell_command", command="echo a > src/a")
    assert not decision.block and "does not say who" in decision.notice


async def test_the_stop_does_not_blame_the_main_agent_for_a_subagents_script(app, home):
    main = Agent(app, home.shop)
    await main.start()
    await Agent(app, home.shop, origin=Origin.SUBAGENT, parent_session_id="s1").run(
        "mkdir src; echo a > src/a"
    )
    decision = await main.stop()
    assert not decision.block and not decision.notice
