"""The tutorial, in real Claude Code. `pytest -s` prints what the person sees."""

import json
import re
import subprocess

import httpx
import pytest

from testkit.programs import TIMONEL
from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.homes import write
from tests.support.scripted_model import ScriptedModel, call
from timonel.cli.batch_review import DRAFT_REQUEST

pytestmark = pytest.mark.real

INSTRUCTIONS = """
# Shop

A small web shop, written in TypeScript.

- Never commit directly to main.
- Do not call `console.log` in `src/`. Use the logger.
- Keep pull requests small.
"""
CORRECTION = "no, we use pnpm here, never npm"
NO_LOG = {
    "regex": r"console\.log\(",
    "paths": ["src/"],
    "bad": ["console.log(1)"],
    "good": ["logger.info(1)"],
}


def shown(text):
    print(f"{text}\n{'=' * 20}")
    return text


@pytest.fixture
def claude(tmp_path):
    with ScriptedModel() as model:
        claude = ClaudeCode(tmp_path, model)
        claude.folder = claude.user_home / "shop"
        write(claude.folder / "AGENTS.md", INSTRUCTIONS)
        write(claude.user_home / ".gitconfig", "[user]\nname = A\nemail = a@example.org\n")
        for name in ("npm", "pnpm"):
            write(tmp_path / "bin" / name, f"#!/bin/sh\necho {name} ran\n").chmod(0o755)
        claude.env["PATH"] = f"{tmp_path / 'bin'}:{claude.env['PATH']}"
        claude.env["TIMONEL_HOME"] = str(claude.user_home / "timonel")
        write(claude.user_home / "timonel" / "config.toml", '[lessons]\nembedding_model = ""\n')
        claude.run("sh", "-c", "git init -qb main && git add -A && git commit -qm Start")
        yield claude


def test_from_nothing_to_a_protected_project(claude):
    before = ("npm install zod", "git commit --allow-empty -m Validate", "git push --force")
    claude.chat("validate the cart", *(call("Bash", command=line) for line in before))
    assert "would have caught 1 of 3 recent calls" in shown(claude.timonel("init", "--yes"))

    first = claude.chat("add a date library", call("Bash", command="npm install dayjs"), "Added.")
    corrected = claude.chat(
        CORRECTION, call("Bash", command="pnpm add dayjs"), "Done, with pnpm.", resume=first
    )
    assert "would have stopped 2 calls" in shown(corrected.output)
    assert "Enforced in shop" in shown(claude.chat("timonel approve", resume=first).output)
    [refusal] = claude.chat("add a chart library", call("Bash", command="npm install chart.js")).results
    assert "Timonel blocked" in shown(refusal) and "npm ran" not in refusal

    tool = "mcp__timonel__draft_rules"
    drafting = claude.chat(DRAFT_REQUEST, call(tool), call(tool, rules={"not-call-console-log": NO_LOG}))
    assert "console.log" in shown(drafting.results[0]) and "not-call-console-log" in shown(
        drafting.results[1]
    )
    assert "Approved 2 standards" in shown(
        claude.timonel("import", "--approve", "rules", "--into", "repository")
    )
    [refusal] = claude.chat("debug it", call("Write", file_path="src/a.ts", content="console.log(1)")).results
    assert "Use the logger" in refusal
    shown(claude.timonel("replay"))
    report = json.loads(claude.timonel("replay", "--json"))
    assert [rule["matches"] for rule in report["rules"] if "npm" in rule["id"]] == [3]


def test_one_correction_blocks_in_two_hosts_and_shows_on_the_dashboard(claude, tmp_path):
    hermes = Hermes(tmp_path, claude.model, TIMONEL_HOME=claude.env["TIMONEL_HOME"])
    hermes.folder = claude.folder
    shown(claude.timonel("init", "--yes"))
    first = claude.chat("add a date library", call("Bash", command="npm install dayjs"), "Added.")
    claude.chat(CORRECTION, resume=first)
    claude.chat("timonel approve", resume=first)
    for host, tool, package in ((claude, "Bash", "zod"), (hermes, "terminal", "chart.js")):
        [refusal] = host.chat("add a library", call(tool, command=f"npm install {package}")).results
        assert "Use pnpm" in shown(refusal)

    command = [TIMONEL, "dashboard", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=claude.env) as dashboard:
        try:
            address = re.search(r"http://\S+", dashboard.stdout.readline())[0]
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
                overview = browser.get(address)
                findings = browser.get(overview.url.join("findings")).text
        finally:
            dashboard.terminate()
    assert "Use pnpm, not npm" in overview.text
    assert "npm install zod" in findings and "npm install chart.js" in findings
