"""A team's lessons for a project reach that repository, whatever each member calls it, and no other."""

import pytest

from tests.support.audits import Agent
from tests.support.gates import turn
from tests.support.repositories import NORTH, SOUTH, clone, make, names, set_origin
from tests.team.teams import note, sync
from timonel.team.projects import FILE


@pytest.fixture
def api(pair):
    """The first member's repository, with a lesson that is about to be shared."""
    folder = make(pair[0], "api", NORTH)
    names(pair[0].app, folder)
    pair[0].note("no-yarn", rule={"command": "^yarn"}, project="api")
    return folder


async def blocks(mate, folder):
    agent = Agent(mate.app, folder, session_id=folder.name + folder.parent.name)
    return [tool for tool in ("yarn", "poetry") if (await agent.shell(tool)).block]


@pytest.mark.parametrize("is_known_before", [True, False])
async def test_a_clone_under_another_name_is_protected(pair, api, is_known_before):
    one, two = pair
    backend = clone(two, api, "backend", "https://example.org/north/api", "--depth=1")
    if is_known_before:
        names(two.app, backend)
    await sync(one, two)
    assert await blocks(two, backend) == ["yarn"]
    two.note("no-poetry", rule={"command": "^poetry"}, project=names(two.app, backend)[0])
    await sync(two, one)
    assert await blocks(one, api) == await blocks(two, backend) == ["yarn", "poetry"]


async def test_an_unrelated_repository_that_is_opened_later_is_not_bound(pair, api):
    await sync(*pair)
    assert await blocks(pair[1], make(pair[1], "south/api", SOUTH)) == []


@pytest.mark.parametrize("is_private", [True, False])
async def test_an_unrelated_repository_gives_up_the_name_and_keeps_its_own(pair, api, is_private):
    one, two = pair
    south = make(two, "south/api", SOUTH)
    assert names(two.app, south) == ["api"]
    two.note("no-poetry", rule={"command": "^poetry"}, project="api", private=is_private)
    await two.app.checkpoints.set("api", "half done", None)
    await sync(one, two, one)
    assert "now the project south-api" in await two.told()
    assert await blocks(two, south) == ["poetry"]
    assert "half done" in (await turn(two.app, "go on", folder=south)).context
    real = clone(two, api, "backend", NORTH)
    assert await blocks(one, api) == await blocks(two, real) == ["yarn"]
    assert "half done" not in (await turn(two.app, "go on", "s2", folder=real)).context


async def test_only_projects_with_a_shared_lesson_are_listed_and_no_address(pair, remote, api):
    one = pair[0]
    names(one.app, make(one, "payroll", "https://example.org/secret/payroll"))
    one.note("mine", project="payroll", private=True)
    await sync(one)
    assert '"api"' in remote.text(FILE)
    assert "payroll" not in remote.everything() and "north/api" not in remote.everything()
    tips = remote.tips()
    await sync(one, one)
    assert remote.tips() == tips


async def test_the_team_follows_a_repository_to_a_new_address(pair, api):
    one, two = pair
    await sync(one, one)
    set_origin(one, api, moved := "git@example.org:acme/billing.git")
    names(one.app, api)
    await sync(one, two)
    assert await blocks(two, clone(two, api, "billing", moved)) == ["yarn"]


@pytest.mark.parametrize("bindings", [None, "{", '{"api": [{"remotes": 1}]}'])
async def test_a_lesson_whose_project_is_not_listed_goes_by_the_name(pair, remote, bindings):
    two = pair[1]
    folder = make(two, "api", SOUTH)
    names(two.app, folder)
    remote.put(
        {"old.md": note("", project="api", rule="{command: ^yarn}")} | ({FILE: bindings} if bindings else {})
    )
    await sync(two, two)
    assert await blocks(two, folder) == ["yarn"]
    assert (FILE in remote.files()) == bool(bindings)  # a member who only received it does not bind it
