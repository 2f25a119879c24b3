from tests.support.audits import Agent
from timonel.audit.replay import replay_history
from timonel.policy.compiler import compile_rule
from timonel.settings.projects import Projects
from timonel.store import calls


async def replayed(app, rule, only_in=()):
    stored = await app.core.store.read(lambda db: list(calls.of_all(db, 100)))
    return replay_history(compile_rule(rule), stored, Projects(app.core.settings, app.core.places), only_in)


async def test_a_rule_is_tried_on_the_calls_that_were_made(app, home):
    first, second = Agent(app, home.shop), Agent(app, home.user_home, session_id="s2")
    await first.shell("npm install a && npm install b")
    await first.shell("pnpm install")
    await second.shell("sudo npm ci")
    tally = await replayed(app, {"command": "^npm "})
    assert (tally.matches, tally.conversations, tally.examples) == (
        2,
        {"s1", "s2"},
        ["npm install a", "npm ci"],
    )
    assert (await replayed(app, {"command": "^npm "}, ["Shop"])).matches == 1


async def test_each_call_is_judged_by_the_history_before_it(app, home):
    agent = Agent(app, home.shop)
    for command in ("git push origin a", "pytest", "git push origin b"):
        await agent.did("Bash", command=command)
    await agent.did("Write", file_path="src/a.py", content="x")
    await agent.did("Bash", command="git push origin c")
    tally = await replayed(app, {"command": "^git push", "needs": {"ran": "^pytest"}})
    assert tally.examples == ["git push origin a", "git push origin c"]
    assert (await replayed(app, {"paths": "/src/"})).examples == ["src/a.py"]
    assert (await replayed(app, {"command": "^git push", "when": {"dirty": True}})).matches == 0
