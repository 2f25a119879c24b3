"""The lent model drafts rules for imported standards. Only the model is scripted."""

import json

import pytest

from tests.support.audits import commit_all
from tests.support.command_model import CommandModel, Failure
from tests.support.homes import write
from timonel.learning.importing.model_drafts import Drafter
from timonel.learning.importing.service import Importer

PRINT, SLEEP = "Never call print in library code.", "Do not sleep in tests."
NO_PRINT = {"regex": r"\bprint\(", "bad": ["print(1)"]}
NO_SLEEP = {"regex": r"\bsleep\(", "bad": ["sleep(1)"]}


def reply(*drafts):
    return {"lessons": [{"quote": quote, "lesson": "Do otherwise.", "rule": rule} for quote, rule in drafts]}


@pytest.fixture
def model(home, tmp_path):
    commit_all(home)
    write(home.shop / "AGENTS.md", f"- Use pnpm, not npm.\n- {PRINT}\n")
    write(home.shop / "api" / "AGENTS.md", f"- {SLEEP}\n")
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    return model


def rules(home, *options):
    standards = json.loads(home.run("import", "--json", *options, cwd=home.shop).stdout)["standards"]
    return {it["text"]: it["rule"] for it in standards if "pnpm" not in it["text"]}


def test_drafts_wait_within_their_scope_and_nothing_is_asked_twice(home, model):
    model.replies(reply(("do not sleep", NO_SLEEP), ("Never run ls.", {"command": "^ls", "bad": ["ls"]})))
    assert rules(home, "--dry-run") == {PRINT: None, SLEEP: None} and not model.requests
    assert rules(home) == {PRINT: None, SLEEP: NO_SLEEP | {"paths": ["/api/"], "fix": "Do otherwise."}}
    shown = home.run("import", cwd=home.shop).stdout
    assert "Drafted by your model" in shown and "It tells the agent: Do otherwise." in shown
    assert "3 pending standards" in shown
    [request] = model.requests
    assert "pnpm, not npm" not in request


@pytest.mark.parametrize(
    "broken", [{"regex": "(?<!_)print", "bad": ["print(1)"]}, {"regex": "print"}, "no print"]
)
def test_a_draft_that_fails_goes_back_once(home, model, broken):
    model.replies(reply((PRINT, broken), (SLEEP, broken)), reply((PRINT, NO_PRINT), (SLEEP, broken)))
    assert rules(home) == {PRINT: NO_PRINT | {"fix": "Do otherwise."}, SLEEP: None}
    assert len(model.requests) == 2 and '"reason"' in model.requests[1]


def test_a_rule_that_stops_nearly_everything_is_softened(home, model):
    model.replies(reply((PRINT, {"regex": ".", "bad": ["print(1)"]})))
    assert rules(home)[PRINT]["action"] == "judge"


def test_a_skipped_file_is_not_sent(home, model):
    home.settings(model.settings('[audit]\nskip_patterns = ["api/"]'))
    model.replies(reply())
    rules(home)
    assert PRINT in model.requests[0] and SLEEP not in model.requests[0]


async def test_a_hosts_memory_goes_only_to_that_hosts_model(home, model):
    home.settings('[model]\nprovider = "host"')
    home.run("install", "codex")
    memory = write(home.user_home / ".claude/projects/shop/memory/style.md", "Never abbreviate a name.\n")
    async with home.open(folder=home.shop) as app:
        project = (await Importer(app.core, app.lessons).run([memory, home.shop / "AGENTS.md"])).project
        plan = await Drafter(app.core, app.models, app.lessons, await app.auditor.policy_of(project)).plan()
    texts = {each.host: [it.body for it in each.standards] for each in plan}
    assert texts == {"codex": [PRINT], "claude-code": ["Never abbreviate a name."]}


def test_a_model_that_fails_costs_no_standard(home, model):
    model.replies(Failure("no credit"))
    done = home.run("import", cwd=home.shop)
    assert done.returncode == 1 and "no credit" in done.stderr and "3 pending standards" in done.stdout
