import asyncio
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import pytest

from tests.support.homes import VirtualClock
from tests.team.teams import Mate, Remote, sync
from timonel.team.state import Progress, TeamFolder


@pytest.fixture
def remote(tmp_path):
    return Remote(tmp_path)


@pytest.fixture
async def new_mate(tmp_path, clock):
    async with AsyncExitStack() as stack:

        async def make(name, **env):
            mate = Mate(tmp_path, name)
            mate.env |= env
            mate.app = await stack.enter_async_context(mate.open(clock=clock))
            return mate

        yield make


async def join_two(folder):
    remote, one, two = Remote(folder), Mate(folder, "one"), Mate(folder, "two")
    async with one.open(clock=VirtualClock()) as one.app, two.open(clock=VirtualClock()) as two.app:
        one.note("uv", "Use uv.")
        one.note("logs", "Log to stderr.")
        await one.app.team.join(remote.url)
        await two.app.team.join(remote.url)
        await sync(one)
        await one.told()


@pytest.fixture(scope="session")
def joined_pair(tmp_path_factory):
    """Joining takes some twenty git commands, so it is done once and each test gets a copy."""
    folder = tmp_path_factory.mktemp("pair")
    with ThreadPoolExecutor() as thread:  # this thread's event loop belongs to pytest-asyncio
        thread.submit(asyncio.run, join_two(folder)).result()
    return folder


@pytest.fixture
async def pair(joined_pair, new_mate, remote, tmp_path):
    """Two members who share the notes `uv` and `logs`, and have just synced."""
    shutil.copytree(
        joined_pair, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("cache", "*.sample")
    )
    mates = await new_mate("one"), await new_mate("two")
    for mate in mates:
        team = TeamFolder(mate.app.core.places)
        for file in (team.path / "membership.json", team.path / "repository.git" / "config"):
            file.write_bytes(file.read_bytes().replace(bytes(joined_pair), bytes(tmp_path)))
        team.save(team.load(Progress).model_copy(update={"tried_at": time.time()}))
    return mates
