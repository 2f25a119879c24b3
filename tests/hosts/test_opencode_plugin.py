"""OpenCode's plugin under Node, with a Timonel that misbehaves. An error in a hook would refuse the call."""

import json
import subprocess

import pytest

from tests.support.homes import write
from tests.support.tools import bare_env, require
from timonel.hosts.opencode.install import plugin_text

CALL_TWICE = """
import { Timonel } from "./plugin.mjs"
const toasts = []
const client = {
  session: { get: async () => ({ data: {} }) },
  tui: { showToast: async ({ body }) => toasts.push(body.message) },
}
const hook = (await Timonel({ client, directory: "." }))["tool.execute.before"]
const call = () => hook({ tool: "bash", sessionID: "s", callID: "1" }, { args: { command: "x".repeat(1e6) } })
const outcomes = []
for (const _ of [1, 2]) outcomes.push(await call().then(() => "ran", (error) => error.message))
console.log(JSON.stringify({ outcomes, toasts }))
"""


def call_twice(folder, script, seconds=60):
    start = {"command": "sh", "args": ["-c", script], "eventSeconds": seconds, "cannotStart": "It is down."}
    write(folder / "plugin.mjs", plugin_text(start))
    command = [require("node"), write(folder / "main.mjs", CALL_TWICE)]
    return json.loads(subprocess.check_output(command, env=bare_env(folder), timeout=120))


@pytest.mark.parametrize(
    ("script", "seconds"), [("exit 2", 60), ("echo '{'", 60), ("echo null", 60), ("exec sleep 100", 0.1)]
)
def test_a_crash_garbage_or_a_hang_lets_the_call_run_and_is_told_once(tmp_path, script, seconds):
    assert call_twice(tmp_path, script, seconds) == {"outcomes": ["ran", "ran"], "toasts": ["It is down."]}


def test_a_block_refuses_the_call(tmp_path):
    assert call_twice(tmp_path, """echo '{"block": "No."}'""") == {"outcomes": ["No.", "No."], "toasts": []}


def test_a_toast_keeps_the_notice_that_it_would_cover(tmp_path):
    script = """cat >/dev/null; cd; echo >> calls; echo '{"notice": "Call '$(grep -c '' calls)'."}'"""
    assert call_twice(tmp_path, script)["toasts"] == ["Call 1.", "Call 1.\n\nCall 2."]
