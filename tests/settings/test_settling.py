"""What was saved while projects were named after their folders stays with the repository that made it."""

import shutil
from contextlib import asynccontextmanager

import pytest

from tests.lessons.chat import Chat
from tests.support.gates import ask
from tests.support.repositories import NORTH, SOUTH, clone, make, names
from timonel.hosts.events import Moment
from timonel.settings.projects import Projects
from timonel.settings.registry import Checkout


@pytest.fixture
def before_1_2(home, monkeypatch):
    def by_folder(self, location):
        return location.checkout and Checkout(str(location.checkout), location.checkout.name)

    @asynccontextmanager
    async def opened(folder):
        with monkeypatch.context() as patch:
            patch.setattr(Projects, "checkout_at", by_folder)
            async with home.open(folder=folder) as app:
                yield app

    return opened


@pytest.fixture
def work(before_1_2):
    async def work(folder, tool, *, checkpoint=True):
        """A conversation that leaves a rule against the tool, a handover and a checkpoint that name it."""
        async with before_1_2(folder) as app:
            chat, words = Chat(app, folder, f"old-{tool}"), f"no, never run {tool} in this codebase"
            await chat.say(words)
            await chat.remember(f"Never run {tool}.", words, {"command": f"^{tool}", "bad": [tool]})
            await chat.end()
            await chat.type("approve")
            await chat.say(f"go on without {tool}")
            if checkpoint:
                await app.checkpoints.set(folder.name, f"saved beside {tool}", None)
            await chat.send(Moment.TURN_END, message=f"Finished with {tool}.")

    return work


@pytest.fixture
def north(home):
    return make(home, "north/api", NORTH)


@pytest.fixture
def south(home):
    return make(home, "south/api", SOUTH)


class Visit(Chat):
    count = 0

    @classmethod
    async def to(cls, app, folder):
        cls.count += 1
        chat = cls(app, folder, f"new-{cls.count}")
        decision = await chat.send(Moment.TURN_START, message="fix the login", typed="fix the login")
        chat.brief, chat.notice = decision.context, decision.notice
        return chat

    async def blocks(self, *tools):
        return [tool for tool in tools or ("yarn", "poetry") if await self.run(tool)]


@pytest.mark.parametrize("first", [0, 1])
async def test_each_keeps_what_it_made_whichever_is_opened_first(app, home, work, north, south, first):
    await work(north, "yarn")
    await work(south, "poetry")
    assert home.rows("SELECT DISTINCT project FROM handovers") == [("api",)]
    visits = {it: await Visit.to(app, it) for it in (north, south)[:: -1 if first else 1]}
    assert [await visits[north].blocks(), await visits[south].blocks()] == [["yarn"], ["poetry"]]
    assert "Finished with yarn" in visits[north].brief and "poetry" not in visits[north].brief
    assert "saved beside poetry" in visits[south].brief and "yarn" not in visits[south].brief
    assert "claim" not in visits[north].notice + visits[south].notice


async def test_a_namesake_that_is_opened_first_does_not_take_the_name(app, work, north, south):
    await work(north, "yarn")
    visit = await Visit.to(app, south)
    assert await visit.blocks() == [] and "yarn" not in visit.brief
    assert names(app, north, south) == ["api", "south-api"]


async def test_rules_hold_in_both_until_a_turn_has_sorted_them_out(app, work, north, south):
    await work(north, "yarn")
    await work(south, "poetry")
    assert [await Visit(app, north).blocks("yarn"), await Visit(app, south).blocks("poetry")] == [
        ["yarn"],
        ["poetry"],
    ]


@pytest.mark.parametrize("owner", [0, 1])
async def test_what_cannot_be_told_is_asked_once(app, home, work, north, south, owner):
    await work(north, "yarn", checkpoint=False)
    await work(south, "poetry", checkpoint=False)
    home.note("by-hand", rule={"command": "^make"}, project="api")
    home.rows("INSERT INTO project_checkpoints VALUES ('api', '\"of unknown origin\"', 3, '2026-01-01')")
    folders = (north, south)[:: -1 if owner else 1]
    for folder in folders:
        visit = await Visit.to(app, folder)
        assert "timonel project claim" in visit.notice and "unknown origin" not in visit.brief
        assert await visit.blocks("make") == ["make"]
        assert "claim" not in (await Visit.to(app, folder)).notice
    assert "project claim" in home.run("status", cwd=south).stdout
    assert "now belongs to" in await Chat(app, folders[0]).type("project claim")
    mine, other = [await Visit.to(app, folder) for folder in folders]
    assert "unknown origin" in mine.brief and "unknown origin" not in other.brief
    assert [await mine.blocks("make"), await other.blocks("make")] == [["make"], []]
    assert await (await Visit.to(app, south)).blocks() == ["poetry"]
    assert "nothing to claim" in await other.type("project claim")


async def test_two_clones_become_one_project_with_the_newer_checkpoint(app, home, work, north):
    second = clone(home, north, "api2", NORTH)
    await work(north, "yarn")
    await work(second, "poetry")
    for folder in (north, second):
        visit = await Visit.to(app, folder)
        assert await visit.blocks() == ["yarn", "poetry"] and "saved beside poetry" in visit.brief
        assert "project" not in visit.notice
    assert len(home.rows("SELECT * FROM project_checkpoints")) == 2


@pytest.mark.parametrize(("answer", "is_it"), [("claim", True), ("bind south-api", False)])
async def test_a_folder_that_was_moved_before_the_upgrade_is_asked_about(
    app, home, work, north, answer, is_it
):
    await work(north, "yarn")
    moved = home.user_home / "south" / "api"
    shutil.move(north.parent, moved.parent)
    visit = await Visit.to(app, moved)
    assert f"timonel project {answer}" in visit.notice
    assert (
        await visit.blocks() == ["yarn"]
        and "saved beside" not in visit.brief
        and "Finished" not in visit.brief
    )
    await visit.type(f"project {answer}")
    visit = await Visit.to(app, moved)
    assert (bool(await visit.blocks()), "saved beside" in visit.brief) == (is_it, is_it)


async def test_a_folder_that_was_renamed_before_the_upgrade_is_offered_its_project(app, work, north):
    await work(north, "yarn")
    visit = await Visit.to(app, north.rename(north.with_name("backend")))
    assert visit.notice.endswith("timonel project bind api")
    assert await visit.type("project bind api") == "This repository's project is now api."
    assert await visit.blocks() == ["yarn"]


async def test_a_person_renames_a_project_and_parts_a_clone(app, home, north):
    second = clone(home, north, "api2", NORTH)
    home.note("no-yarn", rule={"command": "^yarn"}, project="api")
    home.board("- [ ] Renew the certificate", "api")
    names(app, north, second)
    await app.checkpoints.set("api", "half done", None)
    assert home.run("project", "bind", "billing", cwd=north).returncode == 0
    visit = await Visit.to(app, second)
    assert names(app, north, second) == ["billing", "billing"]
    assert await visit.blocks() == ["yarn"] and "half done" in visit.brief and "certificate" in visit.brief
    await visit.type("project bind blog")
    assert names(app, north, second) == ["billing", "blog"] and await visit.blocks() == []


@pytest.mark.parametrize(
    ("place", "name", "cause"),
    [
        ("shop", "blog", "projects.shop.path"),
        ("", "blog", "no git repository"),
        ("north/api", "general", "another name"),
    ],
)
def test_what_cannot_be_bound_is_refused(home, north, place, name, cause):
    done = home.run("project", "bind", name, cwd=home.user_home / place)
    assert done.returncode == 1 and cause in done.stderr


async def test_a_client_with_no_hooks_is_asked_in_the_reply(app, north, south):
    assert "notices" not in await ask(app, "fix it", folder=north)
    reply = await ask(app, "fix it", session="s2", folder=south)
    assert reply["notices"][0].endswith("timonel project bind api") and reply["degraded"] == []
    assert "notices" not in await ask(app, "fix it", session="s3", folder=south)
