import ast
import json

import pytest

from testkit.conversations import VARIABLE, Step, load_conversations
from testkit.programs import ROOT

FORBIDDEN = {"tests": {"benchmarks"}, "benchmarks": {"tests"}, "testkit": {"tests", "benchmarks"}}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.split(".")[0]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_tests_and_benchmarks_share_only_the_testkit(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert [path for path in files if FORBIDDEN[folder] & set(imported_packages(path))] == []


def test_conversations_come_from_the_argument_or_the_variable(tmp_path, monkeypatch):
    steps = [
        {"prompt": "tidy up"},
        {"tool": "Read", "path": "a.py", "branch": "main"},
        {"tool": "Bash", "command": "rm a.py", "failed": True, "refused_with": "keep it"},
    ]
    file = tmp_path / "conversations.jsonl"
    file.write_text(json.dumps({"source": "shop", "steps": steps}) + "\r\n\r\n", encoding="utf-8-sig")
    assert load_conversations() == []

    monkeypatch.setenv(VARIABLE, str(file))
    [found] = load_conversations()
    assert (found.source, found.prompts, found.commands) == ("shop", ["tidy up"], ["rm a.py"])
    assert found.steps[0].branch is None
    assert found.steps[2] == Step(None, "Bash", "rm a.py", None, True, "keep it", False, "main")

    monkeypatch.setenv(VARIABLE, str(tmp_path / "missing"))
    assert load_conversations(file) == [found]
