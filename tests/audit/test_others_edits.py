"""The stop gate, when a person edits the project during the agent's turn."""

import shutil
import time
from functools import partial

import pytest

from tests.support.audits import NO_PRINT, Agent, commit_all
from tests.support.homes import write
from timonel.hosts.events import Decision


@pytest.fixture
async def agent(app, home):
    home.settings(shop="checks = { lint = '! grep -Hn TODO *.py' }\nstop_checks = ['lint']")
    home.note("no-print", rule=NO_PRINT)
    write(home.shop / "app.py", "x = 1\n")
    commit_all(home)
    agent = Agent(app, home.shop)
    await agent.start()
    await agent.run("true")
    return agent


def person_writes(path, text):
    time.sleep(0.03)  # files' times are coarse
    write(path, text)
    time.sleep(0.03)


async def agent_edits(agent, path, old, new):
    def edit():
        write(path, path.read_text().replace(old, new))

    await agent.did("Edit", file_path=str(path), old_string=old, new_string=new, effect=edit)


async def test_the_person_is_told_of_their_own_edit_and_the_agent_is_not(agent, home):
    person_writes(home.shop / "app.py", "print(x)  # TODO\n")
    await agent.run("ls")
    decision = await agent.stop()
    assert not decision.block and "app.py breaks no-print" in decision.notice
    assert not home.log("finding_raised")


async def test_a_harmless_edit_draws_no_word(agent, home):
    person_writes(home.shop / "app.py", "x = 2\n")
    assert await agent.stop() == Decision()


async def test_the_next_turn_is_not_told_to_mend_it(agent, home):
    person_writes(home.shop / "app.py", "print(x)\n")
    await agent.end()
    assert not (await agent.start()).context


@pytest.mark.parametrize(
    "command", ["echo 'print(1)' > b.py", "echo 'print(1)' > b.py; touch -t 200101010000 b.py"]
)
async def test_the_agents_own_change_is_still_sent_back(agent, home, command):
    await agent.run(command)
    person_writes(home.shop / "app.py", "print(x)\n")
    block = (await agent.stop()).block
    assert "b.py:1" in block and "app.py" not in block


@pytest.mark.parametrize("person_first", [True, False])
async def test_both_edit_one_file(agent, home, person_first):
    path = home.shop / "app.py"
    if person_first:
        person_writes(path, "x = 1\nprint(x)\n")
    await agent_edits(agent, path, "x = 1", "x = 2")
    if not person_first:
        person_writes(path, "x = 2\nprint(x)\n")
    assert not (await agent.stop()).block


async def test_a_script_that_writes_after_the_person_is_the_agents(agent, home):
    person_writes(home.shop / "app.py", "x = 3\n")
    await agent_edits(agent, home.shop / "app.py", "x = 3", "x = 2")
    await agent.run("echo 'print(x)' >> app.py")
    assert "app.py:2" in (await agent.stop()).block


@pytest.mark.parametrize(("own", "is_sent_back"), [("y = 1", False), ("# TODO", True)])
async def test_a_check_that_only_the_persons_edit_fails_is_a_warning(agent, home, own, is_sent_back):
    await agent.run(f"echo '{own}' > b.py")
    person_writes(home.shop / "app.py", "# TODO\n")
    decision = await agent.stop()
    assert bool(decision.block) == is_sent_back
    assert "Someone else changed app.py" in (decision.block or decision.notice)


async def agent_creates(agent, path):
    time.sleep(0.03)
    await agent.did("Write", file_path=str(path), content="a", effect=lambda: write(path, "a"))


@pytest.mark.parametrize(
    ("command", "deleter", "then", "is_sent_back"),
    [
        ("make clean", "agent", "agent", True),
        ("make clean", "person", None, False),
        ("make clean", "person", "person", False),
        ("git status && ls | head", "person", "agent", False),
        (None, "person", "agent", False),
        (None, "person", "shell", False),
        ("make clean", "agent", "shell", True),
    ],
)
async def test_a_new_file_does_not_date_a_deletion_beside_it(app, home, command, deleter, then, is_sent_back):
    home.note("keep", rule={"paths": ["legacy/"]})
    remove = partial(shutil.rmtree, write(home.shop / "legacy/a.py", "x = 1\n").parent)
    commit_all(home)
    agent = Agent(app, home.shop)
    await agent.start()
    await agent_creates(agent, home.shop / "first.md")
    await agent.did("Read", file_path="first.md")
    if command:
        await agent.did("Bash", command=command, effect=remove if deleter == "agent" else None)
    if deleter == "person":
        time.sleep(0.03)
        remove()
        time.sleep(0.03)
    if then == "agent":
        await agent_creates(agent, home.shop / "NOTES.md")
    elif then == "shell":
        await agent.did("Bash", command="touch NOTES.md", effect=(home.shop / "NOTES.md").touch)
    elif then:
        person_writes(home.shop / "NOTES.md", "a")
    decision = await agent.stop()
    assert ("legacy/a.py" in decision.block) == is_sent_back
    assert ("No call of the agent" in decision.notice) != is_sent_back


@pytest.mark.parametrize("command", ["rm app.py", "mv app.py b.py"])
async def test_a_deletion_that_a_call_names_is_the_agents_whoever_writes_beside_it(app, home, command):
    home.settings(shop="checks = { build = 'cat app.py' }\nstop_checks = ['build']")
    path = write(home.shop / "app.py", "x = 1\n")
    commit_all(home)
    agent = Agent(app, home.shop)
    await agent.start()
    await agent.did("Bash", command=command, effect=path.unlink)
    person_writes(home.shop / "NOTES.md", "a")
    block = (await agent.stop()).block
    assert "app.py" in block and "Someone else changed NOTES.md meanwhile" in block
