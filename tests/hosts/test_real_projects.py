"""Two repositories called api, and a renamed one, in real Claude Code."""

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.repositories import NORTH, SOUTH, make
from tests.support.scripted_model import call

pytestmark = pytest.mark.real


def test_a_project_is_a_repository(tmp_path, model):
    claude = ClaudeCode(tmp_path, model)
    claude.write("config.toml", '[lessons]\nembedding_model = ""')
    claude.write("vault/no-touch.md", "---\ntype: standard\nproject: api\nrule: {command: ^touch}\n---\n")
    claude.install()
    north, south = make(claude, "north/api", NORTH), make(claude, "south/api", SOUTH)

    def work(folder, message, state):
        claude.folder = folder
        save = call("mcp__timonel__set_checkpoint", project=folder.name, state=state)
        return claude.chat(message, call("Bash", command="touch made"), save, f"Saved {state}.")

    work(north, "rotate the payroll keys", "payroll-step-2")
    turn = work(south, "fix the header", "header-step-5")
    assert "payroll" not in turn.requests[0].text and "timonel project bind api" in turn.output
    assert (south / "made").exists() and not (north / "made").exists()
    assert "south-api" in claude.command("timonel status")

    renamed = north.rename(north.with_name("api2"))
    brief = work(renamed, "go on", "payroll-step-3").requests[0].text
    assert "payroll-step-2" in brief and "rotate the payroll keys" in brief and "header-step" not in brief
    assert not (renamed / "made").exists()
    assert "is now billing" in claude.command("timonel project bind billing")
