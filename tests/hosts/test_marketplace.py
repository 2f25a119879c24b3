"""The plugin for Claude Code, without Claude Code."""

import asyncio
import json
import subprocess
import tomllib

import pytest

from testkit.transcripts import TranscriptFile
from tests.lessons.chat import NO_NPM, Chat
from tests.support.actions import analyse
from tests.support.command_model import CommandModel
from tests.support.homes import write
from tests.support.tools import ROOT
from timonel.guard.protection import offence
from timonel.hooks.dispatch import answer
from timonel.settings.places import Places
from timonel.util.version import __version__

START = ROOT / ".claude-plugin" / "start.sh"
REMEMBER = "mcp__plugin_timonel_timonel__remember"


@pytest.fixture
def data(home):
    """The plugin's data folder, in a Claude Code that has the plugin and no other install."""
    claude = home.user_home / ".claude"
    settings = {"extraKnownMarketplaces": {"timonel": {}}, "enabledPlugins": {"timonel@timonel": True}}
    write(claude / "settings.json", json.dumps(settings))
    write(claude / "plugins" / "installed_plugins.json", json.dumps({"plugins": {"timonel@timonel": [{}]}}))
    (folder := claude / "plugins" / "data" / "timonel-timonel").mkdir(parents=True)
    home.env["PATH"] = "/usr/bin:/bin"
    return folder


async def send(home, name, **fields):
    async with home.open() as app:
        return await answer(
            app, {"hook_event_name": name, "session_id": "s", "cwd": str(home.shop), **fields}
        )


def test_the_plugin_has_the_installers_hooks_and_the_projects_version_and_pythons(home):
    manifest = json.loads(START.with_name("plugin.json").read_bytes())
    home.run("install", "claude-code")
    installed = json.loads((home.user_home / ".claude" / "settings.json").read_bytes())

    def essence(file):
        hooks = {event: groups[0]["hooks"][0] for event, groups in file["hooks"].items()}
        return {event: (it["type"], it["timeout"], it.get("input")) for event, it in hooks.items()}

    assert essence(manifest) == essence(installed) and manifest["version"] == __version__
    pythons = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert f'pythons="{pythons}"' in START.read_text()


@pytest.mark.parametrize(
    ("locale", "words"), [("C", "uv could not install"), ("pt_BR.UTF-8", "não conseguiu")]
)
def test_a_failed_build_is_told_once_and_doctor_knows_it(home, data, tmp_path, locale, words):
    write(tmp_path / "bin" / "uvx", "#!/bin/sh\necho no network >&2; exit 2\n").chmod(0o755)
    env = home.env | {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "LANG": locale}
    env |= {"CLAUDE_PLUGIN_ROOT": str(ROOT), "CLAUDE_PLUGIN_DATA": str(data)}
    hook = {"method": "tools/call", "params": {"arguments": {"prompt": '{"id":9,"method":"ping"}'}}}
    messages = [{"method": "notifications/initialized"}, hook | {"id": 1}, {"id": "two"} | hook]
    given = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in messages)
    done = subprocess.run(["sh", START, "serve"], env=env, input=given, capture_output=True, encoding="utf-8")
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    first, second = (json.loads(each["result"]["content"][0]["text"]) for each in replies)
    assert [each["id"] for each in replies] == [1, "two"] and second == {}
    assert words in first["systemMessage"] and (data / "build.log").read_text() == "no network\n"
    assert f"See {data}/build.log" in home.run("doctor").stdout


def test_the_commands_know_a_plugin_that_is_on_and_one_that_is_off(home, data):
    settings = home.user_home / ".claude" / "settings.json"
    before = settings.read_text()
    status = home.run("status").stdout
    assert "as the plugin timonel@timonel" in status and "out of date" not in status
    assert "already in Claude Code" in home.run("init", "--yes").stdout
    assert "through the plugin alone" in home.run("uninstall", "claude-code").stdout
    home.env["TIMONEL_PLUGIN"] = str(data)
    assert "would end with the plugin" in home.run("install", "claude-code").stdout
    assert settings.read_text() == before
    settings.write_text(before.replace("true", "false"))
    for command in ("status", "doctor"):
        said = home.run(command).stdout
        assert "Nothing is enforced" in said and "claude plugin enable timonel@timonel" in said


async def test_hooks_that_outlived_an_earlier_release_are_to_be_uninstalled(home, data):
    settings = home.user_home / ".claude" / "settings.json"
    left = (ROOT / "tests/release/installs/1.1.0/claude/settings.json").read_text()
    left = left.replace("@PYTHON@", str(home.user_home / "gone"))
    settings.write_text(json.dumps(json.loads(settings.read_text()) | json.loads(left)))
    home.env["TIMONEL_PLUGIN"] = str(data)
    said = [(await send(home, "SessionStart"))["systemMessage"]]
    said += [home.run(*words).stdout for words in (["install", "claude-code"], ["status"])]
    for each in said:
        assert "`timonel uninstall claude-code`" in each and "Already installed" not in each
    assert "through the plugin alone" in home.run("uninstall", "claude-code").stdout
    assert await send(home, "SessionStart") == {}


def test_a_start_says_to_restart_for_as_long_as_its_own_server_stands_by(home, data, tmp_path):
    env = home.env | {"CLAUDE_PLUGIN_ROOT": str(ROOT), "CLAUDE_PLUGIN_DATA": str(data)}

    def start(*parent):
        return subprocess.check_output([*parent, "sh", START, "SessionStart"], env=env, encoding="utf-8")

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", START, "serve"], env=env, **pipes) as server:
        server.stdin.write(b'{"id":1,"method":"ping"}\n')
        server.stdin.flush()
        assert server.stdout.readline()
        write(python := tmp_path / "python", "#!/bin/sh\necho on\n").chmod(0o755)
        write(data / "built", f"checksum\n{python}\n")
        assert "restart Claude Code" in json.loads(start())["systemMessage"]
        assert start("sh", "-c", '"$@"; exit', "another-claude") == "on\n"
        server.kill()  # so it can tidy nothing, and the next start has the same parent
        server.communicate()
    assert start() == "on\n"


async def test_the_welcome_waits_for_a_person_and_lends_nothing(home, data):
    home.env |= {"TIMONEL_PLUGIN": str(data), "CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}
    assert await send(home, "SessionStart") == {}
    home.env |= {"CLAUDE_CODE_ENTRYPOINT": "cli", "LANG": "es_MX.UTF-8"}
    welcome = (await send(home, "UserPromptSubmit", prompt="hola"))["systemMessage"]
    assert all(words in welcome for words in ("está activo", "timonel model on", f"timonel={data}/timonel"))
    assert await send(home, "SessionStart") == {}
    assert "[model]" not in (home.path / "config.toml").read_text()
    assert "alias timonel=" in (await send(home, "UserPromptSubmit", prompt="timonel doctor"))["reason"]


async def test_only_remember_needs_no_permission_and_our_tools_get_the_session(home):
    for tool, permission in ((REMEMBER, "allow"), (REMEMBER.replace("remember", "complete_gate"), None)):
        reply = (await send(home, "PreToolUse", tool_name=tool, tool_input={}))["hookSpecificOutput"]
        assert (reply.get("permissionDecision"), reply["updatedInput"]) == (permission, {"session_id": "s"})


@pytest.mark.parametrize(
    "line",
    [
        "claude plugin disable other@timonel-tools",
        "claude plugin list",
        """echo '{"enabledPlugins": {"other@market": false}}' > .claude/settings.json""",
        "echo > ~/.claude/plugins/cache/market/other/1.0.0/notes.txt",
        "~/.claude/plugins/data/timonel-timonel/timonel doctor",
    ],
)
def test_other_plugins_are_the_agents_to_change(home, data, line):
    action = analyse("Bash", {"command": line}, home.shop, user_home=home.user_home)
    assert offence(action, Places.from_environment(home.env), home.vault, home.env) is None


async def test_packs_and_an_import_are_typed_in_a_conversation(app, home):
    chat = Chat(app, home.shop)
    assert "Nothing was changed" in await chat.type("packs add destructive-commands nonsense")
    assert not await chat.run("git push --force")
    assert "in force: destructive-commands" in await chat.type("packs add destructive-commands")
    assert await chat.run("git push --force")
    assert "No pack is on" in await chat.type("packs remove destructive-commands")

    write(home.shop / "CLAUDE.md", "- Never use `yarn`.\n")
    assert "Block running `yarn`" in await chat.type("import")
    assert not await chat.run("yarn add left-pad")
    await chat.type("approve all")
    assert await chat.run("yarn add left-pad")
    assert "First type: timonel model on" in await chat.type("learn")


@pytest.mark.parametrize(("command", "news"), [("learn", "Lessons found: 1."), ("import", "drafted: 1.")])
async def test_the_lent_model_works_in_the_background_and_the_person_is_told(
    app, home, tmp_path, command, news
):
    model, words = CommandModel(tmp_path), "Always install packages the way that the lock file asks"
    home.settings(model.settings())
    model.replies({"lessons": [{"quote": words, "lesson": "Use pnpm.", "rule": NO_NPM}]})
    write(home.shop / "CLAUDE.md", f"- {words}.\n")
    past = TranscriptFile("past", home.shop)
    past.prompt("add left-pad")
    past.call("Bash", command="npm install left-pad")
    past.answer("Added.")
    past.prompt(words)
    past.save(home.user_home)
    chat = Chat(app, home.shop)
    assert "tells you when it is done" in await chat.type(command)
    async with asyncio.timeout(60):
        while not (told := await chat.end()):
            await asyncio.sleep(0.1)
    assert news in told and "timonel pending" in told
    assert "Block running `npm`" in await chat.type("pending")


async def test_learn_says_how_many_calls_it_may_make(app, home, tmp_path, monkeypatch):
    monkeypatch.setattr("timonel.turns.setting_up.start_detached", lambda *_: None)
    home.settings(CommandModel(tmp_path).settings())
    assert "200 calls at most today" in await Chat(app, home.shop).type("learn")
