import json

import pytest

from tests.support.tools import ROOT
from timonel.util.errors import TimonelError

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo timonel"}]}
SETTINGS = {"model": "añejo", "hooks": {"PreToolUse": [THEIRS]}, "env": {"A": "1"}}


@pytest.fixture
def settings(user_home):
    path = user_home / ".claude" / "settings.json"
    path.parent.mkdir()
    path.write_text(json.dumps(SETTINGS))
    return path


@pytest.fixture
def state(user_home):
    return user_home / ".claude.json"


def load(path):
    return json.loads(path.read_bytes())


def kinds(settings, event):
    return [hook["type"] for group in load(settings)["hooks"][event] for hook in group["hooks"]]


@pytest.mark.parametrize(("bom", "newline", "indent"), [("", "\n", None), ("\ufeff", "\r\n", "\t")])
def test_install_keeps_other_hooks_and_uninstall_every_byte(cli, settings, state, bom, newline, indent):
    before = (bom + json.dumps(SETTINGS, indent=indent).replace("\n", newline)).encode()
    settings.write_bytes(before)
    cli("install", "claude-code")
    assert list(load(settings)) == [*SETTINGS, "permissions"]
    assert load(settings)["permissions"] == {"allow": ["mcp__timonel__remember"]}
    assert load(settings)["hooks"]["PreToolUse"][0] == THEIRS
    assert kinds(settings, "UserPromptSubmit") == ["mcp_tool"]
    assert kinds(settings, "SessionStart") == ["command"]
    assert "nothing changed" in cli("install", "claude-code")
    cli("uninstall", "claude-code")
    assert settings.read_bytes() == before
    assert not state.exists()


def test_uninstall_keeps_what_was_written_since(cli, settings, state, monkeypatch, tmp_path):
    monkeypatch.setenv("TIMONEL_HOME", str(tmp_path / "mi timón"))
    servers = {"mcpServers": {"ultratimonel": {"command": "python"}}, "history": "half \ud83d"}
    state.write_text(json.dumps(servers))
    cli("install", "claude-code")
    assert list(load(state)["mcpServers"]) == ["timonel"]
    assert load(settings)["env"]["TIMONEL_HOME"] == str(tmp_path / "mi timón")
    for path in (settings, state):
        path.write_text(json.dumps(load(path) | {"later": 1}))
    cli("uninstall", "claude-code")
    assert load(settings) == SETTINGS | {"later": 1}
    assert load(state) == servers | {"later": 1}


def test_failing_closed_swaps_in_command_hooks(cli, settings, hermes_home):
    cli("install", "claude-code")
    (hermes_home / "timonel" / "config.toml").write_text('[hooks]\non_failure = "block"\n')
    cli("install", "claude-code")
    assert kinds(settings, "UserPromptSubmit") == ["command"]
    assert kinds(settings, "PreToolUse") == ["command", "command"]
    cli("uninstall", "claude-code")
    assert load(settings) == SETTINGS


def test_claude_config_dir_is_followed(cli, tmp_path, monkeypatch, state):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "other"))
    cli("install", "claude-code")
    assert "timonel" in load(tmp_path / "other" / ".claude.json")["mcpServers"]
    assert "Stop" in load(tmp_path / "other" / "settings.json")["hooks"]
    assert not state.exists()


@pytest.mark.parametrize("text", ['{"hooks": {},}', "[]", '{"hooks": {"Stop": {}}}'])
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_broken_settings_are_named_and_left_alone(cli, settings, state, text, command):
    settings.write_text(text)
    with pytest.raises(TimonelError, match=r"settings\.json was left alone"):
        cli(command, "claude-code")
    assert settings.read_text() == text
    assert not state.exists()


def test_an_install_drops_an_earlier_ones_places_and_names_the_users(cli, settings, monkeypatch, tmp_path):
    mine = {"HERMES_HOME": str(tmp_path / "hermes")}
    settings.write_text(json.dumps({"env": mine}))
    with monkeypatch.context() as shell:
        for name in ("TIMONEL_HOME", "TIMONEL_VAULT", "TIMONEL_DB_PATH"):
            shell.setenv(name, str(tmp_path / name))
        shell.setenv("HERMES_HOME", mine["HERMES_HOME"])
        cli("install", "claude-code")
        assert cli("install", "claude-code").startswith("Already installed")
    mine["TIMONEL_VAULT"] = str(tmp_path / "changed by hand")
    settings.write_text(json.dumps(load(settings) | {"env": load(settings)["env"] | mine}))
    assert "sets HERMES_HOME, TIMONEL_VAULT under `env`" in cli("install", "claude-code")
    assert load(settings)["env"] == mine


@pytest.mark.parametrize("in_shell", [(), ("TIMONEL_DB_PATH",), ("TIMONEL_DB_PATH", "HERMES_HOME")])
def test_uninstall_keeps_a_variable_that_was_added_by_hand(cli, settings, monkeypatch, tmp_path, in_shell):
    before, mine = {"HERMES_HOME": "/mine"}, {"TIMONEL_VAULT": str(tmp_path / "vault")}
    settings.write_text(json.dumps({"env": before}))
    monkeypatch.delenv("HERMES_HOME", raising=False)
    for name in in_shell:
        monkeypatch.setenv(name, str(tmp_path / name))
    cli("install", "claude-code")
    settings.write_text(json.dumps(load(settings) | {"env": load(settings)["env"] | mine}))
    monkeypatch.setenv("TIMONEL_VAULT", mine["TIMONEL_VAULT"])
    cli("uninstall", "claude-code")
    assert load(settings) == {"env": before | mine}


def test_an_earlier_releases_variables_are_known_by_the_shells(cli, settings, monkeypatch, tmp_path):
    left = load(ROOT / "tests/release/installs/1.1.0/claude/settings.json")
    monkeypatch.setenv("TIMONEL_HOME", str(tmp_path))
    settings.write_text(json.dumps(left | {"env": {"TIMONEL_HOME": str(tmp_path), "TIMONEL_VAULT": "/mine"}}))
    cli("uninstall", "claude-code")
    assert load(settings) == {"env": {"TIMONEL_VAULT": "/mine"}}
