"""Timonel as users get it: built, installed outside the checkout, and used from an empty HOME."""

import json
import re
import subprocess
import sys

import httpx
import pytest
from uv import find_uv_bin

from testkit.programs import INSTALLER_ENV
from tests.support.tools import ROOT, TIMONEL, bare_env, node_tool, require

pytestmark = pytest.mark.real


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def wheel(folder):
    run(
        find_uv_bin(),
        "build",
        "--quiet",
        "--python",
        sys.executable,
        "--out-dir",
        folder,
        ROOT,
        env=INSTALLER_ENV,
    )
    return next(folder.glob("*.whl"))


def git_url(folder):
    require("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_everything_works_outside_the_checkout(tmp_path, user_home, source):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    pins = ("--python", sys.executable, "--constraints", ROOT / "constraints.txt")
    run(find_uv_bin(), "tool", "install", *pins, source(tmp_path / "dist"), env=INSTALLER_ENV | places)
    program, there = tmp_path / "bin" / "timonel", {"env": bare_env(user_home), "cwd": user_home}
    (user_home / ".hermes").mkdir()
    (user_home / ".claude").mkdir()

    assert "PASS" in run(program, "preflight", "hello", **there)
    run(program, "soul", **there)
    assert "Protocolo Pre-flight" in (user_home / ".hermes" / "SOUL.md").read_text()
    for host in ("hermes", "claude-code"):
        run(program, "install", host, **there)
    assert (user_home / ".hermes" / "plugins" / "timonel" / "plugin.yaml").exists()
    assert str(ROOT) not in (user_home / ".claude.json").read_text()
    run(program, "doctor", **there)

    run(program, "packs", "add", "destructive-commands", **there)
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "s",
        "tool_name": "Bash",
        "tool_input": {"command": "git push --force"},
    }
    assert "timonel pass" in run(program, "hook", status=2, input=json.dumps(event), **there)

    with subprocess.Popen(
        [program, "dashboard", "--port", "0"], stdout=subprocess.PIPE, text=True, **there
    ) as dashboard:
        try:
            address = re.search(r"http://\S+", dashboard.stdout.readline())[0]
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
                page = browser.get(address).raise_for_status()
                style = re.search(r'href="([^"]+\.css[^"]*)"', page.text)[1]
                assert "text/css" in browser.get(page.url.join(style)).headers["content-type"]
        finally:
            dashboard.terminate()


def test_the_mcp_inspector_lists_and_calls_the_tools(home):
    inspector = node_tool("inspector", "@modelcontextprotocol/inspector@2.12.0") / "mcp-inspector"

    def inspect(*arguments):
        done = subprocess.run(
            [inspector, "--cli", TIMONEL, "serve", *arguments],
            env=home.env,
            cwd=home.user_home,
            capture_output=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert len(inspect("--method", "tools/list")["tools"]) == 11
    arguments = ("--tool-arg", "message=fix the shop", "--tool-arg", "session_id=s1")
    [block] = inspect("--method", "tools/call", "--tool-name", "assert_gates", *arguments)["content"]
    assert json.loads(block["text"])["context"]["project"] == "shop"
