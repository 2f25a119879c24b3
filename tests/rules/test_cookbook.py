"""Every rule in the manual's cookbook, saved as a note and met by a real call."""

import re

import pytest
import yaml

from tests.support.audits import Agent, commit_all
from tests.support.homes import write
from tests.support.tools import ROOT
from timonel.rules.compiler import compile_rule
from timonel.rules.drafts import check_draft

PAGE = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
COOKBOOK = dict(re.findall(r'### "([^\n]+)"\n.*?```yaml\n(.*?)```', PAGE, re.DOTALL))
MISTAKES = {
    "pnpm": ("Bash", {"command": "cd web && npm ci"}),
    "before you push": ("Bash", {"command": "git -C . push"}),
    "on main": ("Bash", {"command": "git commit -am Fix"}),
    "linter": ("Bash", {"command": "git commit -am Fix"}),
    "unless the tests": ("Bash", {"command": "git push"}),
    "haven't run them": ("Stop", "The tests now pass."),
    "mail": ("mcp__mail__send_email", {"to": "buyer@client.example", "cc": "me@our-firm.example"}),
    ".env": ("Read", {"file_path": ".env"}),
    "Co-Authored-By": ("Bash", {"command": "git commit -m Fix -m 'Co-authored-by: A'"}),
    "generated": ("Bash", {"command": "echo a >> api.generated.ts"}),
    "summary": ("Write", {"file_path": "NOTES.md", "content": "Done"}),
    "lock file": ("Stop", "Done."),
    "migrations": ("Write", {"file_path": "db/migrations/1.sql", "content": ""}),
    "`any`": ("Write", {"file_path": "a.ts", "content": "function f(a: any) {}"}),
    "uncommitted": ("Bash", {"command": "git clean -fd"}),
    "assertions": ("Bash", {"command": "sed -i /assert/d tests/test_a.py"}),
    "plan files": ("Bash", {"command": "touch TODO.md && git add -A && git commit -m Fix"}),
    "changeset": ("Bash", {"command": "gh pr create --fill"}),
    "subagent": ("Write", {"file_path": "src/a.py", "content": ""}),
    "backwards": ("Write", {"file_path": "a.ts", "content": "// Kept for compatibility"}),
}


def test_the_cookbook_has_twenty_corrections_and_each_is_tried():
    assert [sum(words in title for words in MISTAKES) for title in COOKBOOK] == [1] * 20


@pytest.mark.parametrize("words", MISTAKES)
async def test_a_rule_of_the_cookbook_stops_its_mistake_and_nothing_else(app, home, words):
    rule = yaml.safe_load(next(text for title, text in COOKBOOK.items() if words in title))
    assert rule["bad"] and rule["good"]
    check_draft(compile_rule(rule))
    home.settings(shop="checks = {tests = 'false'}")
    home.note("recipe", rule=rule)
    write(home.shop / "tests/test_a.py", "assert total == 42\n")
    commit_all(home)
    write(home.shop / "mine.txt", "The person's own work.")
    agent, (tool, given) = Agent(app, home.shop), MISTAKES[words]
    assert not (await agent.stop("Hello.")).block
    await agent.did("Bash", command="git status && echo {} > package.json")
    decision = await (agent.stop(given) if tool == "Stop" else agent.call(tool, **given))
    assert "[recipe]" in decision.block
