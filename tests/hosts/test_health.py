import json
import sys
from unittest.mock import AsyncMock

import pytest

from tests.support.homes import write
from timonel.app import open_app
from timonel.hooks.dispatch import answer
from timonel.hosts.health import check_hosts, installed_hosts


@pytest.fixture
def doctor(user_home):
    async def run(**variables):
        async with open_app({"HOME": str(user_home), "PATH": "", **variables}, one_shot=True) as app:
            return {check.name: check for check in await check_hosts(app.core)}

    return run


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def failures(checks):
    assert all(check.remedy for check in checks.values() if not check.ok)
    return {name: check.detail for name, check in checks.items() if not check.ok}


async def test_without_a_host_it_says_how_to_install_one(doctor):
    assert "timonel install" in (await doctor())["Hosts"].detail


async def test_fresh_installs_are_healthy(cli, doctor, hermes_home, user_home):
    (hermes_home / ".env").write_text("# where commands run\nexport TERMINAL_ENV='docker'  # mine\n")
    cli("install", "hermes")
    cli("install", "claude-code")
    checks = await doctor()
    assert failures(checks) == {}
    assert len(checks) == 6
    assert "another machine (docker)" in checks["Hermes terminal"].detail
    async with open_app({"HOME": str(user_home)}) as app:
        assert installed_hosts(app.core.places, app.core.env) == ["hermes", "claude-code"]


async def test_each_broken_part_of_hermes_is_named(cli, doctor, hermes_home):
    (hermes_home / "config.yaml").write_text("model: {openai_runtime: codex_app_server}\n")
    cli("install", "hermes")
    replace(hermes_home / "config.yaml", "- serve", "- swerve")
    (hermes_home / "plugins" / "timonel" / "relay.py").unlink()
    cli("soul", "--remove")
    failed = failures(await doctor())
    assert list(failed) == ["Hermes server", "Hermes plugin", "Hermes SOUL.md", "Hermes runtime"]
    assert "swerve" in failed["Hermes server"]


async def test_a_host_that_uses_another_home_is_pointed_out(cli, doctor, tmp_path):
    cli("install", "hermes")
    failed = failures(await doctor(TIMONEL_HOME=str(tmp_path / "elsewhere")))
    assert "elsewhere" in failed["Hermes server"]
    assert "elsewhere" in failed["Hermes plugin"]


async def test_each_broken_part_of_claude_code_is_named(cli, doctor, user_home, hermes_home):
    cli("install", "claude-code")
    replace(user_home / ".claude.json", json.dumps(sys.executable), json.dumps(str(user_home / "python")))
    (hermes_home / "timonel" / "config.toml").write_text('[hooks]\non_failure = "block"\n')
    failed = failures(await doctor())
    assert "gone" in failed["Claude Code server"]
    assert "on_failure" in failed["Claude Code hooks"]
    replace(user_home / ".claude" / "settings.json", "{", "{,")
    assert "not valid JSON" in failures(await doctor())["claude-code"]


@pytest.fixture
def no_probe(monkeypatch):
    monkeypatch.setattr("timonel.hosts.probe.count_tools", AsyncMock(return_value=1))


async def test_a_project_that_turns_hooks_off_is_named_from_anywhere(cli, doctor, home, no_probe):
    cli("install", "claude-code")
    write(home.shop / ".claude" / "settings.json", '{"disableAllHooks": true}')
    assert str(home.shop) in failures(await doctor())["Claude Code protection"]
    write(home.shop / ".claude" / "settings.local.json", '{"disableAllHooks": false}')
    assert failures(await doctor()) == {}


async def test_a_cloned_hermes_profile_is_named_until_it_has_the_plugin(cli, doctor, hermes_home, no_probe):
    cli("install", "hermes")
    write(hermes_home / "profiles" / "bare" / "config.yaml", "model: a\n")
    write(hermes_home / "profiles" / "work" / "config.yaml", (hermes_home / "config.yaml").read_text())
    assert "profile work " in failures(await doctor())["Hermes profile"]
    async with open_app({"HOME": str(hermes_home.parent)}, one_shot=True) as app:
        assert "profile work " in (await answer(app, {"hook_event_name": "on_session_start"}))["notice"]
    (hermes_home / "active_profile").write_text("work")
    cli("install", "hermes")
    assert failures(await doctor()) == {}
