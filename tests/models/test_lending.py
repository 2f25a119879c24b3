"""The model is off until a person says yes."""

import json
import tomllib
from types import SimpleNamespace

import pytest

from tests.support.audits import Agent
from tests.support.command_model import CommandModel, Failure
from tests.support.gates import command
from tests.support.homes import write
from tests.support.terminal import at_terminal
from tests.support.tools import TIMONEL
from timonel.models.service import Purpose, Request, Unavailable
from timonel.turns.commands import is_command


@pytest.fixture
def mod(home):
    """Claude Code is the only host here. Returns the file that its mod would be."""
    home.env["PATH"] = "/usr/bin:/bin"
    write(home.user_home / ".claude" / "settings.json", "{}\n")
    return home.user_home / ".claude" / "skills" / "timonel-model" / "hooks" / "mod.js"


def provider(home):
    return tomllib.loads((home.path / "config.toml").read_text()).get("model", {}).get("provider", "off")


def test_yes_alone_lends_nothing_and_the_option_does(home, mod):
    assert "billed to your plan or to a key in your environment? No." in home.run("init", "--yes").stdout
    assert (provider(home), mod.exists()) == ("off", False)
    assert "The model is on." in home.run("init", "--model", "host").stdout
    assert (provider(home), mod.exists()) == ("host", True)
    assert "The model is already on." in home.run("init", "--yes").stdout
    home.run("uninstall", "claude-code")
    assert [path.name for path in (home.user_home / ".claude").iterdir()] == ["settings.json"]


@pytest.mark.parametrize(("answer", "chosen"), [("", "off"), ("y", "host")])
def test_init_asks_and_enter_is_no(home, mod, answer, chosen):
    home.run("install", "claude-code")
    person = SimpleNamespace(env=home.env, folder=home.shop)
    with at_terminal(person, TIMONEL, "init", ready="Go ahead?") as terminal:
        terminal.press("\n")
        terminal.wait_for("(Claude Code), billed to your plan")
        terminal.press(f"{answer}\n")
        terminal.wait_for("Correct your agent")
    assert provider(home) == chosen


async def test_an_owner_turns_it_on_and_off_in_a_conversation(app, home, mod):
    home.settings("[hooks]\nowners = ['irc:ana']")
    home.run("install", "claude-code")
    assert "Only an owner" in await command(app, "model on", sender="irc:bob")
    assert not app.models.is_lent("claude-code")
    assert "billed to your plan" in await command(app, "model ON", sender="irc:ana")
    assert [app.models.is_lent(host) for host in ("claude-code", "codex", "gemini")] == [True, True, False]
    assert mod.exists()
    assert "is off" in await command(app, "model off")
    assert (app.models.is_lent("claude-code"), mod.exists()) == (False, False)
    assert [entry["actor"] for entry in home.log("settings_changed")] == ["person:irc:ana", "person"]


async def test_a_host_with_no_model_to_lend_says_what_to_use(app, home):
    assert "Gemini CLI cannot lend its own model" in await command(app, "model on", host="gemini")
    assert provider(home) == "off"


async def test_no_other_hosts_model_stands_in(app, home):
    home.settings("[model]\nprovider = 'host'")
    with pytest.raises(Unavailable, match="Gemini CLI cannot lend its own"):
        await app.models.ask(Request("Read.", "why?", {}, Purpose.READ, "gemini"))


def test_on_goes_back_to_the_persons_command(home, tmp_path):
    home.settings(CommandModel(tmp_path).settings())
    home.run("model", "off")
    assert "to /bin/sh" in home.run("model", "on").stdout
    assert provider(home) == "command"


def test_a_request_about_a_model_is_no_command():
    assert [is_command(text) for text in ("model on", "model off.", "model the orders")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "line",
    [
        "timonel model on",
        "timonel init --model host",
        "claude -p 'timonel model on'",
        "codex exec 'timonel model on'",
        "hermes chat -q '/timonel model on'",
        "echo \"provider = 'host'\" >> ~/.hermes/timonel/config.toml",
        "echo x > ~/.claude/skills/timonel-model/hooks/mod.js",
    ],
)
async def test_the_agent_cannot_lend_it(app, home, line):
    assert "Timonel blocked this call" in (await Agent(app, home.shop).shell(line)).block


def test_doctor_sends_a_sample_even_during_a_back_off(home, tmp_path):
    def check():
        checks = json.loads(home.run("doctor", "--json").stdout)["checks"]
        return next((each["ok"], each["detail"]) for each in checks if each["name"] == "model")

    assert check() == (True, "It is off. `timonel model on` turns it on.")
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    model.replies(Failure("no credit"), {"word": "two"})
    assert check() == (False, "It is unavailable: `sh` ended with status 1: no credit.")
    assert check() == (True, "It answered a sample.")


async def test_status_shows_how_to_turn_it_on_and_then_todays_calls(app, home, tmp_path):
    assert "Model:   off. To learn from more corrections: timonel model on" in await command(app, "status")
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    model.replies({}, Failure("no credit"))
    await app.models.ask(Request("Read.", "one", {}, Purpose.READ, "codex"))
    with pytest.raises(Unavailable):
        await app.models.ask(Request("Read.", "two", {}, Purpose.READ, "codex"))
    status = await command(app, "status")
    assert "Model:   command, 1 of 300 calls today" in status
    assert "Problem: The model is unavailable: `sh` ended with status 1: no credit" in status
