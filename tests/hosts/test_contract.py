"""What must hold in every host, and in a toy one that Timonel knows only through the protocol."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from tests.hosts.dialects import DIALECTS
from tests.hosts.toy import TOY, ToyDialect
from timonel.cli.install import install_into, uninstall_from
from timonel.hooks import entry
from timonel.hooks.dispatch import answer
from timonel.hosts.health import check_hosts, installed_hosts, outdated_hosts
from timonel.hosts.installer import installer_of
from timonel.hosts.launch import HOST_FIELD
from timonel.hosts.registry import HOSTS
from timonel.hosts.replies import Output
from timonel.settings.places import Places

OVERDUE = "- [ ] Pay the invoice due:2020-01-01\n"


@pytest.fixture(params=[*HOSTS, "toy"])
def host(request, monkeypatch):
    if request.param == "toy":
        monkeypatch.setitem(HOSTS, "toy", TOY)
    return HOSTS[request.param]


@pytest.fixture
def dialect(host):
    return {**DIALECTS, "toy": ToyDialect()}[host.name]


@pytest.fixture
def send(host, app, home):
    async def send(payload):
        return host.output(await answer(app, {**payload, "cwd": str(home.shop), HOST_FIELD: host.name}))

    return send


def add_rule(home, **rule):
    home.note("rule", "Mind it.", type="standard", title="Our rule", rule={"action": "block", **rule})


def host_files(home):
    files = (path for path in home.user_home.rglob("*") if path.is_file() and path.suffix != ".bak")
    return {path: path.read_bytes() for path in files if home.path not in path.parents}


@pytest.mark.parametrize("name", HOSTS)
def test_the_manual_says_what_it_can_do(name):
    manual = (Path(__file__).parents[2] / "docs" / "hosts.md").read_text(encoding="utf-8")
    abilities = manual.partition("## What each host can do")[2].partition("\n## ")[0]
    assert f"\n| {HOSTS[name].title} |" in abilities
    assert f"\n## {HOSTS[name].title}\n" in manual


def test_an_mcp_tool_has_its_neutral_name(host, dialect):
    assert "mail.send" in host.tool_aliases(dialect.mcp_tool)


async def test_a_lesson_reaches_the_model(host, dialect, send, home):
    home.note("login", "Set SameSite on it.", title="The login cookie")
    output = await send(dialect.prompt("fix the login cookie of the shop"))
    assert "Set SameSite on it." in dialect.context(output)
    assert not dialect.block(output)


async def test_a_halt_names_a_command_that_clears_it(host, dialect, send, home):
    home.board(OVERDUE)
    reason = dialect.block(await send(dialect.prompt("fix the shop")))
    assert "Pay the invoice" in reason
    words = "pass " + reason.partition(f" {host.command_prefix} pass ")[2].split()[0]
    await send(
        dialect.prompt(f"timonel {words}") if host.command_prefix == "timonel" else dialect.command(words)
    )
    assert not dialect.block(await send(dialect.prompt("fix the shop")))


async def test_a_rule_refuses_a_command_and_lets_another_pass(dialect, send, home):
    add_rule(home, command="^npm ")
    assert "Our rule" in dialect.block(await send(dialect.shell("cd web && npm install")))
    assert not dialect.block(await send(dialect.shell("pnpm install")))


async def test_a_rule_refuses_a_write_and_lets_another_pass(dialect, send, home):
    add_rule(home, regex="TODO")
    assert "Our rule" in dialect.block(await send(dialect.write(str(home.shop / "a.py"), "# TODO\n")))
    assert not dialect.block(await send(dialect.write(str(home.shop / "a.py"), "# Done\n")))


async def test_the_agent_is_sent_back_while_a_check_fails(host, dialect, send, home):
    home.settings(shop="checks = { lint = 'test ! -e bad.txt' }\nstop_checks = ['lint']")
    subprocess.run(["git", "init", "-q", home.shop], check=True, env=home.env)
    await send(dialect.prompt("fix the shop"))
    await send(dialect.shell("touch bad.txt"))
    (home.shop / "bad.txt").touch()
    await send(dialect.shell_done("touch bad.txt"))
    assert "lint" in dialect.block(await send(dialect.stop()))
    (home.shop / "bad.txt").unlink()
    assert not dialect.block(await send(dialect.stop()))


async def test_the_agent_cannot_take_timonel_out(host, dialect, send, home):
    install_into(host)
    assert host_files(home)
    for path in host_files(home):
        assert "Timonel" in dialect.block(await send(dialect.write(str(path), ""))), path
    assert "Timonel" in dialect.block(await send(dialect.shell(dialect.disabling_command)))


@pytest.mark.parametrize("junk", [None, 7, "{", [1], {"a": None}], ids=repr)
async def test_a_field_of_the_wrong_type_blocks_nothing(dialect, send, junk):
    for payload in (dialect.prompt("hello"), dialect.shell("ls"), dialect.shell_done("ls"), dialect.stop()):
        for name in payload:
            assert not dialect.block(await send(payload | {name: junk}))


@pytest.mark.parametrize("on_failure", ["allow", "block"])
def test_a_broken_timonel_blocks_only_by_choice(host, dialect, home, monkeypatch, capsys, on_failure):
    def hook(payload):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        status = entry.main(["--host", host.name])
        return Output(*capsys.readouterr(), status)

    home.settings(f"[hooks]\non_failure = '{on_failure}'")
    monkeypatch.setitem(sys.modules, "timonel.app", None)
    refused = hook(dialect.shell("ls"))
    assert "not working" in refused.stdout + refused.stderr
    assert ("timonel pause" in dialect.block(refused)) == (on_failure == "block")
    assert not dialect.block(hook(dialect.stop()))


def test_an_install_is_seen_done_once_and_undone_exactly(host, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    places, before = Places.from_environment(os.environ), host_files(home)
    assert not installer_of(host, places, os.environ).is_present()
    install_into(host, dry_run=True)
    assert host_files(home) == before
    install_into(host)
    installed = host_files(home)
    assert installer_of(host, places, os.environ).is_present()
    assert (installed_hosts(places, os.environ), outdated_hosts(places, os.environ)) == ([host.name], [])
    install_into(host)
    assert host_files(home) == installed
    uninstall_from(host)
    assert host_files(home) == before
    assert installed_hosts(places, os.environ) == []


async def test_doctor_examines_an_install(host, app, monkeypatch):
    monkeypatch.setattr(
        "timonel.hosts.probe.count_tools", AsyncMock(return_value=1)
    )  # test_health starts one
    install_into(host)
    checks = await check_hosts(app.core)
    assert all(check.name.startswith(host.title) and (check.ok or check.remedy) for check in checks)


@pytest.mark.parametrize(("turn_id", "is_sent_back"), [("first", True), ("second", False)])
async def test_a_prompt_in_mid_turn_keeps_the_turns_baseline(app, home, turn_id, is_sent_back):
    dialect, where = DIALECTS["claude-code"], {"cwd": str(home.shop), "prompt_id": "first"}
    home.settings(shop="checks = { lint = 'test ! -e bad.txt' }\nstop_checks = ['lint']")
    await answer(app, dialect.prompt("fix the shop") | where)
    await answer(app, dialect.shell("touch bad.txt") | where)
    (home.shop / "bad.txt").touch()
    await answer(app, dialect.prompt("and be quick") | where | {"prompt_id": turn_id})
    await answer(app, dialect.shell("touch other.txt") | where)
    (home.shop / "other.txt").touch()
    assert ("reason" in await answer(app, dialect.stop() | where)) == is_sent_back
