"""Lessons that no matcher can decide arrive before the work is called done, in real hosts."""

import json
import re

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.scripted_model import ScriptedModel, call

pytestmark = pytest.mark.real

NO_SHIMS, REAL_DB = "Do not add backwards compatibility.", "Test against the real database, and not a mock."
LESSONS = {
    "no-shims": (NO_SHIMS, {"regex": "(?i)compat|legacy", "paths": ["*.py"], "action": "judge"}),
    "real-db": (REAL_DB, {"regex": "(?i)mock", "paths": ["test_*.py"], "action": "judge"}),
}
RENAMED = "def pay():\n    return 1\n"
SHIM = RENAMED + "# Kept for backwards compatibility\ncharge = pay\n"
MOCKED, TESTED = "from unittest.mock import Mock\ndb = Mock()\n", "from shop import connect\ndb = connect()\n"
# A prompt, its file, the mistake, the mended file, the lesson, and the line that breaks it.
TURNS = [
    ("rename charge to pay", "pay.py", SHIM, RENAMED, "no-shims", 3),
    ("now write tests", "test_pay.py", MOCKED, TESTED, "real-db", 2),
]
HOSTS = pytest.mark.parametrize("driver", [ClaudeCode, Hermes])


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


def taught(host, provider, lessons=LESSONS):
    host.write("config.toml", f'[lessons]\nembedding_model = ""\n[model]\nprovider = "{provider}"\n')
    for name, (text, rule) in lessons.items():
        host.write(f"vault/{name}.md", f"---\ntype: lesson-error\nrule: {json.dumps(rule)}\n---\n{text}\n")
    host.install()
    if isinstance(host, ClaudeCode):
        host.env["PATH"] += f":{host.program.parent}"
    return host


def write(host, name, text):
    if isinstance(host, Hermes):
        return call("write_file", path=name, content=text)
    return call("Write", file_path=str(host.folder / name), content=text)


@HOSTS
def test_with_no_model_the_lesson_comes_before_the_edit(tmp_path, model, driver):
    host, turn = taught(driver(tmp_path, model), "off"), None
    for prompt, name, mistake, mended, lesson, line in TURNS:
        turn = host.chat(prompt, write(host, name, mistake), write(host, name, mended), "Done.", resume=turn)
        assert LESSONS[lesson][0] not in turn.requests[0].text
        assert LESSONS[lesson][0] in turn.requests[1].results[-1]
        assert f"{name}:{line if lesson == 'no-shims' else 1}" in turn.requests[1].results[-1]
        assert (host.folder / name).read_text() == mended
    assert not model.timonel_requests


@HOSTS
def test_with_the_hosts_model_a_breach_sends_the_agent_back(tmp_path, model, driver):
    host, turn = taught(driver(tmp_path, model), "host"), None
    for prompt, name, mistake, mended, lesson, line in TURNS:
        breach = {"lesson": lesson, "path": name, "line": line, "reason": "It is there.", "fix": "Remove it."}
        model.play_for_timonel(*[{"breaches": [breach], "lessons": []}] * 2)  # the reader may ask first
        steps = write(host, name, mistake), "Done.", write(host, name, mended), "Mended."
        turn = host.chat(prompt, *steps, resume=turn)
        before_the_stop, sent_back = turn.requests[1].text, turn.requests[2].text
        assert LESSONS[lesson][0] not in before_the_stop
        assert LESSONS[lesson][0] in sent_back
        assert f"{name}:{line}: {mistake.splitlines()[line - 1]}" in sent_back
        assert "Mended." in turn.output and (host.folder / name).read_text() == mended
        [judged] = [each.text for each in model.timonel_requests if '"user_asked"' in each.text]
        assert prompt in judged and mistake.splitlines()[line - 1] in judged


def test_claude_codes_plan_is_written_and_then_meets_its_lessons(tmp_path, model):
    no_summaries = ("Make no summary files.", {"paths": ["*.md"], "change": "create"})
    claude = taught(ClaudeCode(tmp_path, model), "host", LESSONS | {"no-summaries": no_summaries})

    def write_plan(request):
        [path] = set(re.findall(r"/\S+/\.claude/plans/[\w-]+\.md", request.text))
        return call("Write", file_path=path, content="1. Rename it.\n2. Keep an alias for compatibility.\n")

    model.play_for_timonel({"breaches": [{"lesson": "no-shims", "path": "(plan)", "reason": "Step 2 does."}]})
    steps = call("EnterPlanMode"), write_plan, call("ExitPlanMode"), "I will change the plan."
    turn = claude.chat_with_person("plan the rename", *steps, answers=[True, True])
    assert len(list(claude.user_home.glob(".claude/plans/*.md"))) == 1
    assert NO_SHIMS in turn.requests[2].text
    assert "Step 2 does." in turn.results[-1]


@HOSTS
def test_a_lesson_on_paths_comes_with_the_read(tmp_path, model, driver):
    host = taught(driver(tmp_path, model), "off", {"db": (REAL_DB, {"paths": "test_*", "action": "remind"})})
    path = host.folder / "test_pay.py"
    path.write_text("x = 1\n")
    read = call("read_file", path=path.name) if driver is Hermes else call("Read", file_path=str(path))
    turn = host.chat("go on", read, write(host, path.name, TESTED), "Done.")
    assert REAL_DB not in turn.requests[0].text and REAL_DB in turn.requests[1].text
    assert path.read_text() == TESTED
