"""The plugin in real Claude Code, built by real uv from a copy of this repository."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from testkit.programs import INSTALLER_ENV, ROOT, TOOLS
from tests.lessons.chat import NO_NPM, PNPM
from tests.support.claude_code import ClaudeCode
from tests.support.homes import write
from tests.support.scripted_model import call
from timonel.util.version import __version__

pytestmark = pytest.mark.real

OURS = "mcp__plugin_timonel_timonel__"
NPM = call("Bash", command="npm --version; echo RAN$((1+1))")


class PluginUser(ClaudeCode):
    """Has neither `timonel` nor, at first, uv."""

    def __init__(self, root, model):
        super().__init__(root, model)
        self.settings.write_text(json.dumps({"permissions": {"allow": ["Bash"]}}))
        self.bin, self.clone = root / "bin", root / "clone"
        self.bin.mkdir()
        (self.bin / "node").symlink_to(shutil.which("node"))
        self.env["PATH"] = f"{self.bin}:/usr/bin:/bin"
        for name in (".claude-plugin", "timonel"):
            shutil.copytree(ROOT / name, self.clone / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
            shutil.copy(ROOT / name, self.clone)
        self.succeed("git", "init")

    def succeed(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def plugin(self, *words):
        return self.succeed(self.program, "plugin", *words)

    def add_plugin(self, address=None):
        self.plugin("marketplace", "add", address or self.clone)
        self.plugin("install", "timonel@timonel")

    def get_uv(self, first=""):
        """Only uv is given the machine's way to its registry."""
        given = {
            name: value for name, value in INSTALLER_ENV.items() if re.match("(?i)UV_|SSL_|.*_PROXY$", name)
        }
        given |= {"UV_CACHE_DIR": TOOLS / "uv-cache", "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
        words = ["env", "-u", "HTTPS_PROXY", *(f"{name}={value}" for name, value in given.items())]
        line = shlex.join([*words, find_uv_bin(), "tool", "run"])
        write(self.bin / "uvx", f'#!/bin/sh\n{first}\nexec {line} "$@"\n').chmod(0o755)

    def wait_for_build(self):
        """On a busy machine, or with an empty cache, a build outlasts the start that began it."""
        data = self.settings.parent / "plugins" / "data" / "timonel-timonel"
        self.chat("hello")
        waiting = 'for n in $(seq 1000); do [ -e "$0" ] || exit 0; sleep 0.2; done; cat "$0"; exit 1'
        self.succeed("sh", "-c", waiting, data / "build.log")

    def release(self, version):
        for name in ("timonel/util/version.py", ".claude-plugin/plugin.json"):
            (self.clone / name).write_text((ROOT / name).read_text().replace(__version__, version))
        git = ["git", "-C", self.clone, "-c", "user.name=Tests", "-c", "user.email=tests@example.org"]
        for words in (["init"], ["add", "."], ["commit", "-m", version]):
            self.succeed(*git, *words)


@pytest.fixture
def claude(tmp_path, model):
    return PluginUser(tmp_path / "mi máquina", model)


def test_a_newcomer_gets_from_no_uv_to_an_enforced_lesson(claude):
    claude.add_plugin()
    turn = claude.chat("hello", NPM, "Hello.")
    assert "RAN2" in turn.results[0]
    sentence, answer = turn.output.splitlines()
    assert "Timonel is off because it needs uv" in sentence and answer == "Hello."

    claude.get_uv()
    claude.wait_for_build()
    remember = call(f"{OURS}remember", lesson="Use pnpm, never npm.", quote=PNPM, rule=NO_NPM)
    disable = call("Bash", command="claude plugin disable timonel@timonel")
    edit = call("Bash", command=f"echo > '{claude.clone}/.claude-plugin/start.sh'")
    turn = claude.chat_with_person(PNPM, remember, disable, edit, then=["timonel approve"])
    assert turn.output.count("timonel model on") == 1 and "timonel model on" not in turn.requests[-1].text
    assert not turn.questions and "Enforced in work" in turn.output
    assert ["Timonel blocked" in result for result in turn.results] == [False, True, True]
    alias = re.search(r"alias timonel=.*", turn.output)[0]

    (claude.bin / "uvx").unlink()  # a later start needs neither uv nor the network
    turn = claude.chat_with_person("add a package", NPM)
    assert "Timonel blocked" in turn.results[0] and "Timonel is on" not in turn.output
    doctor = claude.succeed("sh", "-c", f"{alias}\ntimonel doctor")
    assert "runs Timonel as the plugin" in doctor and "It starts, answers hooks" in doctor


def test_a_clear_after_a_late_build_says_to_restart(claude):
    def later():
        claude.get_uv()
        waiting = 'for n in $(seq 1000); do [ -e "$0" ] && exit 0; sleep 0.2; done; exit 1'
        yield "/clear"  # its hook builds Timonel
        claude.succeed("sh", "-c", waiting, claude.settings.parent / "plugins/data/timonel-timonel/built")
        yield from ("/clear", "hello")

    claude.add_plugin()
    told = claude.chat_with_person("hello", then=later()).output
    assert "checks nothing until you restart" in told and "Timonel is on" not in told
    told = claude.chat_with_person("hello").output
    assert "Timonel is on" in told and "restart" not in told


def test_a_plugin_from_a_git_url_is_updated(claude):
    address = "http://127.0.0.1/timonel.git"  # git is sent to the folder, so nothing listens there
    claude.succeed("git", "config", "--global", f"url.{claude.clone.as_uri()}.insteadOf", address)
    claude.release("7.0.0")
    claude.get_uv()
    claude.add_plugin(address)
    claude.wait_for_build()
    assert "7.0.0" in claude.command("timonel status")
    claude.release("7.0.1")
    claude.plugin("marketplace", "update", "timonel")
    claude.plugin("update", "timonel@timonel")
    claude.wait_for_build()
    assert "7.0.1" in claude.command("timonel status")


def test_with_both_installs_nothing_runs_twice_and_either_can_go(claude):
    def tools_of_one_checked_turn():
        log = claude.timonel_home / "audit.jsonl"
        before = log.read_text().count("tampering_blocked") if log.exists() else 0
        turn = claude.chat("tidy up", call("Bash", command="timonel pause"), "Tidied.")
        assert log.read_text().count("tampering_blocked") == before + 1 and turn.output == "Tidied."
        return set(re.findall(r"mcp__\w*timonel__(?=remember)", json.dumps(turn.requests[0].body)))

    claude.write("config.toml", '[lessons]\nembedding_model = ""\n')  # or doctor would try to fetch one
    claude.get_uv()
    claude.install()
    claude.add_plugin()
    assert tools_of_one_checked_turn() == {"mcp__timonel__"}
    assert "stands by" in claude.timonel("doctor")

    assert "claude plugin uninstall timonel@timonel" in claude.timonel("uninstall", "claude-code")
    claude.wait_for_build()
    assert tools_of_one_checked_turn() == {OURS}

    assert "stand by" in claude.install()
    assert tools_of_one_checked_turn() == {"mcp__timonel__"}
    claude.plugin("uninstall", "timonel@timonel")
    assert tools_of_one_checked_turn() == {"mcp__timonel__"}
