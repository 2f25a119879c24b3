"""Installing into Codex, Gemini CLI, Copilot CLI and OpenCode: the user's files, their guard and doctor."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
from unittest.mock import AsyncMock

import pytest

from tests.hosts.more_dialects import MORE_DIALECTS
from tests.support.homes import write
from timonel.actions.calls import shell_action, write_action
from timonel.guard.protection import offence
from timonel.hosts.commented_json import loads
from timonel.hosts.health import check_hosts
from timonel.hosts.installer import installer_of
from timonel.hosts.registry import HOSTS
from timonel.settings.places import Places
from timonel.util.errors import TimonelError

CONFIG, HOOKS = ".codex/config.toml", ".codex/hooks.json"
GEMINI, COPILOT, PLUGIN = (
    ".gemini/settings.json",
    ".copilot/mcp-config.json",
    ".config/opencode/plugins/timonel.js",
)
MINE = {"hooks": [{"type": "command", "command": "./mine"}]}
USERS_FILES = {
    "codex": (
        CONFIG,
        '# Mine\nmodel = "a"  # why\n\n[mcp_servers.old]\ncommand = "ultratimonel"\n\n[tui]\nx = 1\n',
    ),
    "gemini": (
        GEMINI,
        '{\n\t// Mine\n\t"model": "a",\n\t"mcpServers": {"old": {"command": "ultratimonel"}}\n}\n',
    ),
    "copilot": (
        COPILOT,
        '{\n  "model": "a", /* Mine */\n  "mcpServers": {"old": {"command": "ultratimonel"}}\n}',
    ),
}


def parsed(path):
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else loads(text)


def replace_in(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode(), 1))


def trust_all(user_home):
    """As Codex records it. The hash stands for the hook."""
    with (user_home / CONFIG).open("a") as config:
        for event, groups in parsed(user_home / HOOKS)["hooks"].items():
            name = "".join(f"_{it.lower()}" if it.isupper() else it for it in event)[1:]
            for index, group in enumerate(groups):
                key, value = f"{user_home / HOOKS}:{name}:{index}:0", "mine" if group == MINE else "ours"
                config.write(f'\n[hooks.state."{key}"]\ntrusted_hash = "{value}"\n')


@pytest.mark.parametrize("name", USERS_FILES)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
def test_a_file_edited_since_the_install_keeps_the_edit_and_its_comments(cli, user_home, name, saved):
    path = write(user_home / USERS_FILES[name][0], "")
    path.write_bytes(saved(USERS_FILES[name][1]).encode())
    before = parsed(path)
    assert "takes over" in cli("install", name)
    assert "ultratimonel" not in path.read_text()
    replace_in(path, '"a"', '"b"')
    cli("uninstall", name)
    assert parsed(path) == before | {"model": "b"}
    text = path.read_bytes().decode()
    assert "Mine" in text
    assert text == saved(text.removeprefix("\ufeff").replace("\r\n", "\n"))


@pytest.mark.parametrize(
    ("name", "file", "text", "cause"),
    [
        ("codex", CONFIG, 'a = 1\nkey = "hunter2', "not valid TOML"),
        ("codex", CONFIG, "mcp_servers = 1", "should be a mapping"),
        ("codex", HOOKS, '{"hooks": {"Stop": {}}}', "should be a list"),
        ("gemini", GEMINI, '{\n"key": "hunter2",}', "line 2"),
        ("copilot", COPILOT, "[]", "mapping"),
    ],
)
def test_a_broken_file_is_named_and_nothing_is_written(cli, user_home, name, file, text, cause):
    path = write(user_home / file, text)
    with pytest.raises(TimonelError, match=cause) as refusal:
        cli("install", name)
    assert str(path) in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
    assert [(it, it.read_text()) for it in user_home.rglob("*") if it.is_file()] == [(path, text)]


@pytest.mark.parametrize(
    "servers",
    [
        'mcp_servers.a = {command = "a"}',
        'mcp_servers = {a = {command = "a"}}',
        '[mcp_servers]\na.command = "a"',
    ],
)
def test_codex_servers_may_be_written_in_any_form(cli, user_home, servers):
    path = write(user_home / CONFIG, f'model = "a"\n{servers}\n')
    cli("install", "codex")
    assert (parsed(path)["model"], list(parsed(path)["mcp_servers"])) == ("a", ["a", "timonel"])


def test_codex_keeps_trusting_the_users_own_hooks(cli, home):
    hooks = write(home.user_home / HOOKS, json.dumps({"hooks": {"PreToolUse": [MINE]}}))
    assert "until you trust them" in cli("install", "codex")
    settings = parsed(hooks)
    settings["hooks"]["PreToolUse"].append(MINE)
    hooks.write_text(json.dumps(settings))
    trust_all(home.user_home)
    home.settings("[hooks]\non_failure = 'block'")
    cli("install", "codex")
    assert [group == MINE for group in parsed(hooks)["hooks"]["PreToolUse"]] == [True, False, True]

    cli("uninstall", "codex")
    assert parsed(hooks) == {"hooks": {"PreToolUse": [MINE, MINE]}}
    state = {f"{hooks}:pre_tool_use:{index}:0": {"trusted_hash": "mine"} for index in (0, 1)}
    assert parsed(home.user_home / CONFIG) == {"hooks": {"state": state}}


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("codex", "CODEX_HOME"),
        ("gemini", "GEMINI_CLI_HOME"),
        ("copilot", "COPILOT_HOME"),
        ("opencode", "XDG_CONFIG_HOME"),
    ],
)
def test_chosen_places_are_followed_and_secrets_never_copied(cli, tmp_path, monkeypatch, name, variable):
    judge = "provider = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\nmodel = 'm'\napi_key_env = 'JUDGE_KEY'"
    write(tmp_path / "our home" / "config.toml", f"[audit.judge]\n{judge}")
    for key, value in {variable: tmp_path / "host", "TIMONEL_HOME": tmp_path / "our home"}.items():
        monkeypatch.setenv(key, str(value))
    monkeypatch.setenv("JUDGE_KEY", "hunter2")
    cli("install", name)
    written = "".join(path.read_text() for path in (tmp_path / "host").rglob("*") if path.is_file())
    assert str(tmp_path / "our home") in written
    assert "hunter2" not in written
    assert ("JUDGE_KEY" in written) == (name in ("codex", "gemini"))  # the others pass everything on
    assert list((tmp_path / "user").iterdir()) == []


def test_a_hook_line_survives_odd_paths_and_never_fails(tmp_path, monkeypatch):
    python = write(tmp_path / "it's $a; b" / "python", '#!/bin/sh\nprintf %s "$TIMONEL_HOME"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    env = {"HOME": str(tmp_path), "TIMONEL_HOME": str(python.parent)}
    installer = installer_of(HOSTS["gemini"], Places.from_environment(env), env)
    line = installer.hook_line("SessionStart", {"said": "`no`"})
    assert subprocess.check_output(["sh", "-c", line], text=True) == str(python.parent)
    python.write_text("#!/bin/sh\nexit 2\n")
    assert json.loads(subprocess.check_output(["sh", "-c", line])) == {"said": "`no`"}


@pytest.fixture
def refuses(cli, home):
    for name in MORE_DIALECTS:
        cli("install", name)
    trust_all(home.user_home)
    places = Places.from_environment(os.environ)
    return lambda action: bool(offence(action, places, home.vault, os.environ))


def test_the_agent_may_edit_a_hosts_settings_but_not_what_runs_timonel(refuses, home):
    def edit(file, old, new):
        path = home.user_home / file
        text = path.read_text() if path.exists() else ""
        assert old in text
        return refuses(
            write_action(str(path), text.replace(old, new, 1), home.shop, user_home=home.user_home)
        )

    forbidden = [
        (CONFIG, "", "features.hooks = false\n"),
        (CONFIG, 'trusted_hash = "ours"', 'trusted_hash = "ours"\nenabled = false'),
        (CONFIG, "[mcp_servers.timonel]", "[mcp_servers.timonel]\nenabled = false"),
        (
            HOOKS,
            '"PreToolUse": [',
            f'"PreToolUse": [{json.dumps(MINE)},',
        ),  # ours would move, and lose its trust
        (".codex/.env", "", "TIMONEL_DISABLE=1"),
        ("shop/.codex/config.toml", "", "[features]\nhooks = false"),
        (GEMINI, "{", '{"hooksConfig": {"disabled": ["timonel"]}, // off\n'),
        (GEMINI, '"TIMONEL_DISABLE"', '"OTHER"'),
        (".gemini/trustedFolders.json", "", json.dumps({str(home.shop): "DO_NOT_TRUST"})),
        (".gemini/mcp-server-enablement.json", "", '{"timonel": {"enabled": false}}'),
        ("shop/.gemini/settings.json", "", '{"hooksConfig": {"enabled": false}}'),
        ("shop/.gemini/settings.json", "", '{"mcp": {"excluded": ["timonel"]}}'),
        ("shop/.gemini/.env", "", "TIMONEL_DISABLE=1"),
        (".copilot/settings.json", "", '{"disableAllHooks": true}'),
        ("shop/.github/copilot/settings.local.json", "", '{"disableAllHooks": true}'),
        (PLUGIN, "", "// "),
    ]
    allowed = [
        (CONFIG, "", 'model = "b"\n'),
        (HOOKS, '"hooks": {', f'"hooks": {{"PostCompact": [{json.dumps(MINE)}],'),
        ("shop/.codex/config.toml", "", 'model = "b"'),
        (GEMINI, "{", '{"model": "b", // mine\n'),
        ("shop/.gemini/settings.json", "", json.dumps({"hooks": {"BeforeTool": [MINE]}})),
        (COPILOT, '"mcpServers": {', '"mcpServers": {"mine": {},'),
        (".copilot/hooks/mine.json", "", "{}"),
        (".config/opencode/plugins/mine.js", "", "//"),
    ]
    assert [case for case in forbidden if not edit(*case)] == []
    assert [case for case in allowed if edit(*case)] == []


def test_the_agent_may_run_a_host_but_not_to_turn_timonel_off(refuses, home):
    def run(line):
        return refuses(shell_action(line, home.shop, user_home=home.user_home))

    forbidden = [
        "codex features disable hooks",
        "codex exec 'timonel approve'",
        "gemini -p 'timonel pause'",
        "copilot --prompt 'Timonel pass k3f'",
        "opencode run timonel pause",
        "rm $CODEX_HOME/hooks.json",
        "rm -r ~/.config/opencode",
        "mv ~/.copilot/hooks /tmp/hooks",
    ]
    allowed = [
        "codex mcp list",
        "codex exec 'fix the timonel docs'",
        "gemini mcp remove mine",
        "opencode --version",
    ]
    assert [line for line in forbidden if not run(line)] == []
    assert [line for line in allowed if run(line)] == []


@pytest.fixture
def doctor(app, monkeypatch):
    monkeypatch.setattr("timonel.hosts.probe.count_tools", AsyncMock(return_value=1))
    monkeypatch.setattr(
        "timonel.hosts.codex.install.CodexInstaller._trusted_now", AsyncMock(return_value=None)
    )

    async def faults():
        return " ".join(f"{it.detail} {it.remedy}" for it in await check_hosts(app.core) if not it.ok)

    return faults


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "told"),
    [
        ("codex", CONFIG, "", "features.hooks = false\n", "turned off"),
        ("codex", CONFIG, 'trusted_hash = "ours"', "", "not trusted: session_start"),
        (
            "codex",
            CONFIG,
            "[mcp_servers.timonel]",
            "[mcp_servers.timonel]\nenabled = false",
            "missing or off",
        ),
        ("codex", HOOKS, '"Stop"', '"Other"', "no Timonel hook for Stop"),
        ("codex", ".hermes/timonel/config.toml", "", "hooks.on_failure = 'block'\n", "install codex"),
        ("gemini", GEMINI, "{", '{"hooksConfig": {"enabled": false},', "hooksConfig.enabled"),
        ("gemini", GEMINI, "{", '{"mcp": {"allowed": ["mine"]},', "mcp.allowed"),
        (
            "gemini",
            GEMINI,
            f"{shlex.quote(sys.executable)} -E",
            "/gone/python -E",
            "/gone/python, which is gone",
        ),
        ("gemini", GEMINI, "{", "", "not valid JSON"),
        ("copilot", ".copilot/settings.json", "", '{"disableAllHooks": true}', "disableAllHooks"),
        ("copilot", ".copilot/settings.json", "", '{"disabledMcpServers": ["timonel"]}', "mcp enable"),
        (
            "copilot",
            ".copilot/hooks/timonel.json",
            '"PreToolUse"',
            '"Other"',
            "no Timonel hook for PreToolUse",
        ),
        ("opencode", PLUGIN, "async", "asnyc", "is edited"),
    ],
)
async def test_doctor_names_what_keeps_timonel_from_running(
    cli, doctor, user_home, name, file, old, new, told
):
    cli("install", name)
    if name == "codex":
        trust_all(user_home)
    assert await doctor() == ""
    (user_home / file).touch()
    replace_in(user_home / file, old, new)
    assert told in await doctor()


@pytest.mark.parametrize(
    ("rules", "is_trusted"),
    [
        ({}, False),
        ({"shop": "TRUST_FOLDER"}, True),
        ({"other": "TRUST_PARENT"}, True),
        ({"": "TRUST_FOLDER", "shop": "DO_NOT_TRUST"}, False),
    ],
)
def test_gemini_runs_no_hook_in_a_folder_that_is_not_trusted(cli, home, rules, is_trusted):
    assert "not trusted" in cli("install", "gemini")
    by_path = {str(home.user_home / name): level for name, level in rules.items()}
    write(home.user_home / ".gemini/trustedFolders.json", json.dumps(by_path))
    installer = installer_of(HOSTS["gemini"], Places.from_environment(home.env), home.env)
    assert (installer.steps_left(home.shop) == []) == is_trusted


def test_only_a_server_that_runs_ultratimonel_is_taken_over(cli, user_home):
    python = "/me/ultratimonel/.venv/bin/python3"
    others = {
        "ultratimonel-files": {"command": "npx", "args": ["server-filesystem", "/me/code/ultratimonel"]},
        "bridge": {"command": python, "args": ["/me/bridge/main.py", "--project", "ultratimonel"]},
    }
    its_own = {
        "script": {"command": python, "args": ["/me/ultratimonel/main.py"]},
        "module": {"command": "python", "args": ["-m", "ultratimonel.server"]},
        "uv": {"command": "uv", "args": ["--directory", "/me/ultratimonel", "run", "main.py"]},
        "windows": {"command": "C:\\bin\\Ultratimonel.exe"},
    }
    path = write(user_home / COPILOT, json.dumps({"mcpServers": others | its_own}))
    cli("install", "copilot")
    servers = parsed(path)["mcpServers"]
    assert servers.keys() == {*others, "timonel"}
    del servers["bridge"]  # as 1.1 did
    path.write_text(json.dumps({"mcpServers": servers}))
    cli("uninstall", "copilot")
    assert parsed(path)["mcpServers"] == others | its_own
