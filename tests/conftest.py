import gc
import os
import sqlite3
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings, strategies

from testkit.forking import fork_server
from tests.support.examples import examples
from tests.support.homes import Home, VirtualClock
from timonel.store import schema

# Containers often turn this off, and then every run compiles every test file again.
sys.dont_write_bytecode = False
# The collector would otherwise walk all the imported modules, again and again.
gc.set_threshold(50_000)

settings.register_profile("timonel", settings.default, max_examples=examples(100), deadline=None)
settings.load_profile("timonel")

QUICK, IN_MEMORY = "not real", "/dev/shm"
HOST_VARIABLES = ("HERMES_", "CLAUDE", "CODEX_", "GEMINI_", "COPILOT_", "OPENCODE_", "XDG_CONFIG", "XDG_DATA")


def pytest_configure(config):
    """The quick tests make thousands of files, which takes less time in memory."""
    if config.option.markexpr == QUICK and os.access(IN_MEMORY, os.W_OK):
        disk = os.statvfs(IN_MEMORY)
        if disk.f_bavail * disk.f_frsize > 2**30 and not disk.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", IN_MEMORY)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """The quick tests spend a third of their time waiting for other processes."""
    return (os.cpu_count() or 1) + 1 if config.option.markexpr == QUICK else None


def pytest_collection_finish():
    # On first use, Hypothesis asks the collector who holds its generator. On Python 3.14 a freeze hides that.
    given(strategies.none())(lambda _: None)()
    gc.freeze()


@pytest.fixture(scope="session")
def choose_forking():
    with fork_server() as choose:
        yield choose


@pytest.fixture(autouse=True)
def timonel_command(choose_forking, request):
    """TIMONEL is a fork of a warm process, except in tests marked `real` or `cold_start`."""
    choose_forking(not any(map(request.node.get_closest_marker, ("real", "cold_start"))))


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """Every test gets a HOME of its own, and none of the machine's Timonel or host variables."""
    for name in list(os.environ):
        if name.startswith(("TIMONEL_", "ULTRATIMONEL_", "SENTINELA_", "ANTHROPIC_", *HOST_VARIABLES)):
            monkeypatch.delenv(name)
    home = tmp_path / "user"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr("timonel.vault.embeddings.DEFAULT_MODEL", None)  # or an app would download it
    return home


@pytest.fixture(scope="session")
def migrated():
    with closing(sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)) as db:
        schema._migrate(db, 0)
        yield db


@pytest.fixture(autouse=True)
def quick_disk(migrated, monkeypatch):
    """In this process a new database is a copy of one that was migrated, and no file waits for the disk."""
    migrate = schema._migrate
    monkeypatch.setattr(schema, "_migrate", lambda db, at: migrate(db, at) if at else migrated.backup(db))
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def home(user_home):
    return Home(user_home)


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
async def app(home, clock):
    async with home.open(clock=clock) as app:
        yield app
