"""A search through a large repository is followed to its end, or is a visible SKIP."""

import pytest

from tests.support.audits import Agent, commit_all
from tests.support.homes import write
from timonel.working_tree import searches


@pytest.fixture
def agent(app, home):
    home.note("no-secrets", rule={"reads": [".env", "/top/*.key", "vendor/node_modules/"], "fix": "Ask."})
    write(home.shop / ".gitignore", "ignored/\n")
    commit_all(home)
    return Agent(app, home.shop)


async def test_a_secret_behind_many_files_is_found(agent, home):
    first = home.shop / "pkg/0"
    write(first, "")
    for number in range(1, 25_000):
        (home.shop / f"pkg/{number}").hardlink_to(first)
    write(home.shop / "pkg/a/b/.env", "API_KEY=1\n")
    write(home.shop / "ignored/a/b/.env", "TOKEN=1\n")
    assert "pkg/a/b/.env" in (await agent.shell("grep -rn API_KEY .")).block
    passed = await agent.shell("rg --hidden TOKEN")
    assert not passed.block and not passed.notice


@pytest.mark.parametrize("name", ["top/a.key", "vendor/node_modules/a/b.js", "ignored/.env"])
async def test_a_search_reaches_whatever_a_rule_names(agent, home, name):
    write(home.shop / name, "API_KEY=1\n")
    assert name in (await agent.shell("grep -r API_KEY .")).block
    assert name in (await agent.shell(f"rg --hidden API_KEY {name.split('/')[0]}")).block


async def test_a_secret_behind_many_other_named_files_is_found(agent, home):
    for number in range(300):
        write(home.shop / f"{number}/.env", "A=1\n")
    write(home.shop / "a/b/.env", "API_KEY=1\n")
    assert "a/b/.env" in (await agent.shell("grep -r API_KEY .")).block


async def test_a_search_that_cannot_be_followed_to_its_end_is_a_skip(agent, monkeypatch):
    monkeypatch.setattr(searches, "SECONDS", 0)
    assert "too large to follow" in (await agent.shell("grep -r API_KEY .")).notice


async def test_a_search_on_another_machine_is_a_skip(agent):
    agent.fields["remote"] = True
    assert "another machine" in (await agent.shell("grep -r API_KEY .")).notice
