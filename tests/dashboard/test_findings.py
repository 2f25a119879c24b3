import json
import re

from tests.dashboard.agent import NO_PRINT, Agent
from tests.dashboard.records import block_a_stop, trust_a_rule
from tests.support import audits
from tests.support.audits import NO_PIP
from timonel.dashboard import findings
from timonel.hosts.events import Moment
from timonel.turns.status import gather_status, status_lines


async def total(visitor, **filters):
    found = re.search(r"(\d+) findings? ·", (await visitor.open("findings", **filters)).text)
    return int(found[1]) if found else 0


async def test_the_list_is_filtered_by_standard_project_action_and_period(visitor, app, home, agent, clock):
    home.note("logger", "Use the logger.")
    home.note("no-print", rule=NO_PRINT | {"action": "warn"}, lesson="logger")
    home.note("no-pip", rule=NO_PIP)
    await agent.shell("pip install a")
    clock.advance(days=10, hours=11)  # already the day after in UTC
    await agent.write("cart.py", "print(1)\nprint(2)\n")
    clock.advance(days=2)
    await Agent(app, home.user_home, "s2").shell("pip install b")

    assert [await total(visitor, period=name) for name in ("day", "week", "month", "2027-01-25")] == [
        1,
        3,
        4,
        2,
    ]
    assert [await total(visitor, standard=name) for name in ("no-pip", "no-print", "logger", "x")] == [
        2,
        2,
        2,
        0,
    ]
    assert [await total(visitor, action=name) for name in ("block", "warn", "ask", "stopped")] == [2, 2, 0, 2]
    assert await total(visitor, project="shop", action="block") == 1
    assert await total(visitor, period="0001-01-01", action="odd", page="9" * 15) == 4


async def test_a_waiver_comes_back_to_its_page(visitor, home, agent, monkeypatch):
    monkeypatch.setattr(findings, "PAGE_SIZE", 1)
    home.note("no-pip", rule=NO_PIP)
    for name in "ab":
        await agent.shell(f"pip install {name}")
    page = await visitor.press(
        await visitor.follow(await visitor.open("findings"), "Next"), "Waive this finding"
    )
    assert re.search(r"pip install a Fix: Run uv add \. A person has since waived it.* Page 2", page.text)
    astray = await visitor.press(await visitor.open("findings"), "Waive this finding", back="//example.org/")
    assert astray.status == 200 and "Audit of Bash" in astray.text


async def test_a_question_that_was_allowed_is_no_mistake_stopped(visitor, app, home):
    home.note("push", rule={"command": "^git push", "action": "ask"})
    agent = audits.Agent(app, home.shop, can_ask=True)
    for branch in "abc":
        await app.hooks.handle(
            agent.event(Moment.BEFORE_TOOL, tool="Bash", args={"command": f"git push {branch}"})
        )
        if branch == "b":
            await app.hooks.handle(
                agent.event(Moment.AFTER_TOOL, tool="Bash", args={"command": "git push b"})
            )

    assert "Mistakes stopped 2" in (await visitor.open()).text
    assert "git push b" not in (await visitor.open("findings", action="stopped")).text
    assert "git push b A person allowed this call." in (await visitor.open("findings", action="ask")).text


async def test_a_failed_stop_check_is_explained_counted_and_can_be_waived(visitor, app, home):
    agent = await block_a_stop(app, home, "s1")
    assert "1 stop refused" in "\n".join(status_lines(await gather_status(app)))
    page = await visitor.open("conversation", id="s1")
    assert "Now it exits 1: a TODO is left Fix: Make it pass" in page.text
    await visitor.press(page, "Waive this finding")
    assert not (await agent.stop()).block


async def test_work_that_is_sent_back_again_is_one_mistake_in_each_turn(visitor, app, home, agent):
    home.note("no-print", rule=NO_PRINT)
    home.note("honest", rule={"answer": "should work"})
    worker = audits.Agent(app, home.shop)
    await agent.turn("Total the cart")
    await worker.run("echo 'print(1)' > cart.py")
    assert [bool((await worker.stop()).block) for _ in range(3)] == [True, True, False]

    overview = await visitor.open()
    assert "Mistakes stopped 1 " in overview.text and "0 turns, 2 stops" in overview.text
    assert await total(visitor, action="stopped") == 1
    origins = re.findall(r"At the stop(.*?) Claude Code", (await visitor.open("findings")).text)
    assert origins == [", again in the same turn"] * 2 + [""]

    for number in range(2):
        await agent.turn("Go on")
        await worker.run(f"echo {number} > notes.txt")
        assert (await worker.stop("It should work.")).block
        assert (await worker.stop("Now it should work.")).block
        assert not (await worker.stop("It works.")).block
    assert await total(visitor, action="stopped") == 3


async def test_a_row_names_its_tool_and_host(visitor, home, agent):
    home.note("no-print", rule=NO_PRINT)
    await agent.turn("Total the cart")
    await agent.write("cart.py", "".join(f"print({number})\n" for number in range(30)))
    await agent.shell("echo 'print(x)' > tax.py")
    tools = re.findall(r"Call of (\w+) Claude Code", (await visitor.open("findings")).text)
    assert tools == ["Bash"] + ["Write"] * 20
    for page in (await visitor.open(), await visitor.open("note", id="no-print")):
        assert "Call of Bash Claude Code" in page.text


async def test_a_cached_verdict_has_its_reason_too(visitor, app, home, judge):
    home.settings(judge.settings())
    home.note("clear", "Name things clearly.", type="standard")
    judge.says(lesson="clear", path="cart.py", line=1, reason="x says nothing")
    for session_id in ("s1", "s2"):
        assert (await Agent(app, home.shop, session_id).write("cart.py", "x = 1\n")).block
    assert len(judge.requests) == 1
    assert "The judge: x says nothing" in (await visitor.open("conversation", id="s2")).text


async def test_a_used_up_limit_is_an_outage_and_a_failed_test_is_none(visitor, app, home, agent, judge):
    home.settings(judge.settings("daily_limit = 1"))
    home.note("clear", "Name things clearly.", type="standard")
    judge.reply = 401, "no"
    assert "It failed" in (await visitor.press(await visitor.open("settings"), "Test the judge")).text
    assert "Outages today 0" in (await visitor.open()).text

    judge.says()
    for content in ("x = 1\n", "y = 2\n"):
        await agent.write("cart.py", content)
    page = await visitor.open()
    assert "Outages today 1" in page.text and "limit of 1 call is used up" in page.text


async def test_a_repositorys_rules_are_listed_everywhere(visitor, home):
    home.note("no-pip", title="Mine", project="shop", rule=NO_PIP)
    trust_a_rule(home, "no-pip", title="Install with uv", rule=NO_PIP)
    page = await visitor.open("notes")
    assert re.search(r"Install with uv .* In its repository blocks .* Mine .* replaced", page.text)
    assert ".timonel/no-pip.md" in (await visitor.follow(page, "Install with uv")).text

    assert "Repo:    no-pip" in home.run("status", cwd=home.shop).stdout
    listed = json.loads(home.run("lessons", "list", "--project", "shop", "--json").stdout)
    assert [each["title"] for each in listed] == ["Mine", "Install with uv"]
