import json

import pytest
import yaml

from timonel.util.errors import TimonelError

WITH_ULTRATIMONEL = """\
# Mine
mcp_servers:
    time: {command: uvx}  # handy
    gates:
        command: python
        args: [/opt/ultratimonel/main.py]
    # about files
    files:
        command: npx

# Plugins come next
plugins:
    enabled:
    -   notes  # a favourite
    -   ultratimonel-preflight
display: {bell: yes, skin: ~}
"""
CONFIGS = [
    "",
    "# Only a comment",
    "{}\n",
    "---\nmodel: 'añejo'  # quoted\n...\n",
    "mcp_servers:  # none yet\nplugins: {}  # none\n",
    "mcp_servers: null\nplugins:\n  enabled: []  # none\n  disabled: [timonel]\n",
    "plugins: {enabled: [notes]}\nmcp_servers: {time: {command: uvx}}  # inline\n",
    "plugins:\n  enabled:\n    - notes\n  motto: |\n    two\n    lines\n\n# The end\n",
    "base: &base {a: 1}\nother:\n  <<: *base\n",
    WITH_ULTRATIMONEL,
    "\ufeff" + WITH_ULTRATIMONEL.replace("\n", "\r\n"),
]


@pytest.fixture
def config(hermes_home):
    return hermes_home / "config.yaml"


def load(config):
    return yaml.safe_load(config.read_bytes())


def comments(text):
    return [line[line.index("#") :] for line in text.splitlines() if "#" in line]


@pytest.mark.parametrize("text", CONFIGS)
def test_install_keeps_comments_and_uninstall_gives_back_every_byte(cli, config, text):
    config.write_bytes(text.encode())
    cli("install", "hermes")
    installed = config.read_bytes()
    assert load(config)["mcp_servers"]["timonel"]["args"][-1] == "serve"
    assert load(config)["plugins"]["enabled"].count("timonel") == 1
    assert "timonel" not in load(config)["plugins"].get("disabled", [])
    assert comments(installed.decode()) == comments(text)
    assert "nothing changed" in cli("install", "hermes")
    assert config.read_bytes() == installed
    cli("uninstall", "hermes")
    assert config.read_bytes() == text.encode()


def test_uninstall_keeps_later_edits_and_gives_ultratimonel_back(cli, config):
    config.write_text(WITH_ULTRATIMONEL)
    assert "takes over the MCP server `gates`" in cli("install", "hermes")
    assert list(load(config)["mcp_servers"]) == ["time", "files", "timonel"]
    assert load(config)["plugins"]["enabled"] == ["notes", "timonel"]
    assert "display: {bell: yes, skin: ~}" in config.read_text()
    config.write_text(config.read_text() + "later: 1  # new\n")
    cli("uninstall", "hermes")
    assert load(config) == yaml.safe_load(WITH_ULTRATIMONEL) | {"later": 1}
    assert comments(config.read_text()) == [*comments(WITH_ULTRATIMONEL), "# new"]


def test_an_edit_between_two_installs_survives_the_uninstall(cli, config, hermes_home):
    config.write_text("model: a\n")
    cli("install", "hermes")
    config.write_text(config.read_text().replace("model: a", "model: b"))
    settings = '[audit.judge]\nprovider = "openai"\nmodel = "m"\napi_key_env = "JUDGE_KEY"\n'
    (hermes_home / "timonel" / "config.toml").write_text(settings)
    cli("install", "hermes")
    assert load(config)["mcp_servers"]["timonel"]["env"]["JUDGE_KEY"] == "${JUDGE_KEY}"
    cli("uninstall", "hermes")
    assert config.read_text() == "model: b\n"


def test_uninstall_works_without_the_backups(cli, config, hermes_home):
    config.write_text("model: a\n")
    cli("install", "hermes")
    for backup in hermes_home.glob("*.bak"):
        backup.unlink()
    cli("uninstall", "hermes")
    assert config.read_text() == "model: a\n"


def test_uninstall_removes_what_install_made_and_keeps_the_data(cli, hermes_home):
    cli("install", "hermes")
    note = hermes_home / "timonel" / "note.md"
    note.write_text("mine")
    cli("uninstall", "hermes")
    assert not any((hermes_home / name).exists() for name in ("config.yaml", "SOUL.md", "plugins/timonel"))
    assert note.exists()
    assert "not installed" in cli("uninstall", "hermes")


def test_soul_follows_the_plugin_and_comes_back(cli, hermes_home):
    file = hermes_home / "SOUL.md"
    file.write_text("Ada.\n")
    cli("soul")
    before = file.read_text()
    cli("install", "hermes")
    assert "no hace falta" in file.read_text()
    assert "up to date" in cli("soul")
    file.write_text("Hello. " + file.read_text())
    cli("uninstall", "hermes")
    assert file.read_text() == "Hello. " + before


def test_an_edited_soul_does_not_stop_the_install(cli, config, hermes_home):
    cli("soul")
    file = hermes_home / "SOUL.md"
    file.write_text(edited := file.read_text().replace("detente", "para"))
    assert "--force" in cli("install", "hermes")
    assert "timonel" in load(config)["mcp_servers"]
    assert file.read_text() == edited


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("api_key: hunter2: [\n", r"not valid YAML \(line 1\)"),
        ("- a\n", "should hold a mapping"),
        ("plugins:\n  enabled: notes\n", "`plugins.enabled` should be a list"),
        ("mcp_servers: [a]\n", "`mcp_servers` should be a mapping"),
    ],
)
def test_a_broken_config_is_named_and_nothing_is_written(cli, config, text, cause):
    config.write_text(text)
    with pytest.raises(TimonelError, match=cause) as refusal:
        cli("install", "hermes")
    assert "hunter2" not in str(refusal.value)
    assert list(config.parent.iterdir()) == [config]
    assert config.read_text() == text


def test_a_dry_run_writes_nothing_and_shows_none_of_the_users_lines(cli, config):
    config.write_text("api_key: hunter\n")
    shown = cli("install", "hermes", "--dry-run")
    assert "+mcp_servers:" in shown
    assert "hunter" not in shown
    assert list(config.parent.iterdir()) == [config]


def test_the_active_profile_gets_the_plugin_and_shares_the_terminals_home(cli, hermes_home):
    profile = hermes_home / "profiles" / "work"
    profile.mkdir(parents=True)
    (hermes_home / "active_profile").write_text("work\n")
    cli("install", "hermes")
    server = load(profile / "config.yaml")["mcp_servers"]["timonel"]
    plugin = json.loads((profile / "plugins" / "timonel" / "launch.json").read_text())
    assert server["env"]["TIMONEL_HOME"] == plugin["env"]["TIMONEL_HOME"] == str(hermes_home / "timonel")
    assert not (hermes_home / "config.yaml").exists()


def test_places_chosen_at_install_are_pinned(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "mi casa: ñ"))
    monkeypatch.setenv("TIMONEL_VAULT", "notas")
    cli("install", "hermes")
    env = load(tmp_path / "mi casa: ñ" / "config.yaml")["mcp_servers"]["timonel"]["env"]
    assert env["TIMONEL_HOME"] == str(tmp_path / "mi casa: ñ" / "timonel")
    assert env["TIMONEL_VAULT"] == str(tmp_path / "notas")
    assert env["TIMONEL_DISABLE"] == "${TIMONEL_DISABLE}"
