"""A slip in a settings file leaves its last good version in force, and is named."""

import json
import shutil

import pytest

from tests.support.audits import NO_PIP, Agent
from tests.support.gates import ask, hook, turn
from tests.support.homes import write
from timonel.hosts import outage
from timonel.hosts.events import Moment
from timonel.settings.team_layer import TEAM_SETTINGS

BLOCK = '[hooks]\non_failure = "block"\n'
SLIPS = {
    "a key": ("[store]\nretention = 3", "retention_days"),
    "a table": ("[stor]", "Did you mean store"),
    "a value": ("[audit]\nmode = 'blockin'", "audit.mode"),
    "a quote": ("[audit]\nmode = 'blocking", "not valid TOML"),
    "a glob": ("[audit]\nskip_patterns = ['!']", "skip_patterns"),
    "the size": ("#" * 300_000, "larger than"),
}
PIP = {"tool": "Bash", "args": {"command": "pip install httpx"}}


@pytest.fixture
async def used(home):
    """A home that has worked, with its vault where only the settings can find it."""
    home.vault = home.user_home / "notes"
    home.note("uv", rule=NO_PIP, project="tienda")
    home.settings("vault = '~/notes'")
    async with home.open() as app:
        assert (await Agent(app, home.shop).shell("pip install httpx")).block
    return home


@pytest.mark.parametrize("is_store_down", [False, True])
@pytest.mark.parametrize(("slip", "cause"), SLIPS.values(), ids=SLIPS)
async def test_a_new_process_keeps_the_settings_and_names_the_slip(used, slip, cause, is_store_down):
    used.settings(f"vault = '~/notes'\n{slip}")
    if is_store_down:
        write(used.path / "timonel.db", "not a database " * 500)
    async with used.open() as app:
        started = await turn(app, folder=used.shop)
        call = await hook(app, Moment.BEFORE_TOOL, folder=used.shop, **PIP)
    assert (started.block, started.notice.count(cause)) == ("", 1)
    assert "uv add" in call.block and cause not in call.notice


async def test_a_slip_in_mid_turn_is_told_at_the_next_call_and_a_mended_file_counts_at_once(used, app):
    agent = Agent(app, used.shop)
    await agent.start()
    used.settings("[stor]")
    assert "last good version holds" in (await agent.shell("ls")).notice
    assert "Did you mean store" in (await ask(app, session="no host"))["notices"][0]
    used.settings("vault = '~/notes'\n[audit]\nenabled = false")
    assert not (await agent.shell("pip install httpx")).block


async def test_a_link_whose_target_is_away_is_a_fault_but_a_deleted_file_is_a_choice(used, app):
    (used.path / "config.toml").unlink()
    assert app.core.settings.vault is None
    (used.path / "config.toml").symlink_to(used.user_home / "dotfiles" / "timonel.toml")
    assert app.core.settings.vault == "~/notes"


async def test_commands_work_and_name_the_slip(used):
    used.settings("[stor]")
    listing, doctor = used.run("lessons", "list"), used.run("doctor", "--json")
    assert (listing.returncode, "uv" in listing.stdout, "Did you mean store" in listing.stderr) == (
        0,
        True,
        True,
    )
    checks = {check["name"]: check for check in json.loads(doctor.stdout)["checks"]}
    assert (doctor.returncode, checks["settings"]["ok"], checks["vault"]["ok"]) == (1, False, True)


async def test_the_agent_cannot_touch_the_copies(used, app):
    agent = Agent(app, used.shop)
    assert "Timonel's home" in (await agent.shell(f"rm -r {used.path}/last-good")).block
    assert (await agent.write(used.path / "last-good" / "config.toml", "")).block


async def test_fail_closed_holds_for_a_file_that_was_never_right(home, app):
    home.settings(BLOCK + "[stor]")
    assert "Did you mean store" in (await hook(app, Moment.BEFORE_TOOL, folder=home.shop, **PIP)).block


@pytest.mark.parametrize(
    ("text", "is_closed"),
    [
        (BLOCK + "[audit", True),
        (BLOCK.replace("hooks", "hook"), True),
        (BLOCK.replace("failure", "falure"), True),
        (BLOCK.replace("block", "blok"), True),
        (BLOCK.replace("block", "Allow"), False),
        ("[gates.1e]\non_failure = 'block'", False),
        ("", False),
    ],
)
async def test_a_host_that_cannot_reach_timonel_reads_on_failure_alike(home, app, text, is_closed):
    home.settings(BLOCK)
    app.core.settings_source.load()
    home.settings(text)
    assert outage.fails_closed(home.path) is is_closed
    assert (app.core.settings.hooks.on_failure == "block") is is_closed


@pytest.mark.parametrize("fault", ["a slip", "a personal key", "no vault", "a damaged trust file"])
async def test_the_teams_settings_hold_too(used, fault):
    file = write(used.vault / TEAM_SETTINGS, "[projects.shop]\nchecks = {a = 'true'}\nstop_checks = ['a']")
    assert used.run("trust").returncode == 0
    if fault == "no vault":
        shutil.rmtree(used.vault)
    elif fault == "a damaged trust file":
        write(file := used.path / "trusted.json", "{")
    else:
        write(file, "[audit" if fault == "a slip" else "vault = 'x'")
    async with used.open() as app:
        assert app.core.settings.project("shop").stop_checks == ("a",)
        assert (await turn(app, folder=used.shop)).notice.count(str(file)) == 1


async def test_deleting_the_teams_settings_counts_at_once(used, app):
    file = write(used.vault / TEAM_SETTINGS, "[audit]\nmax_diff_lines = 7")
    assert app.core.settings.audit.max_diff_lines == 7
    file.unlink()
    assert (app.core.settings.audit.max_diff_lines, app.core.settings_source.load().problems) == (200, [])
