"""Whether a run counts as a pass: by its call's status, or else by what its output says."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import bare_env, require
from timonel.actions.outputs import with_output
from timonel.audit import call_summary
from timonel.rules.history import History

# The real programs' output and exit status. The second word of each name says how the run went.
RECORDED = json.loads(Path(__file__).with_name("recorded_runs.json").read_text(encoding="utf-8"))
RESULTS = {"passed": "ok", "failed": "failed", "empty": "empty"}


def printed(*names):
    return "".join(RECORDED[name]["output"] for name in names)


@pytest.fixture
def results(shell):
    def of_each_command(line, output=None, *, failed=False, in_background=False):
        def as_stored(action):
            return call_summary.from_text(call_summary.to_text(action))

        history = History()
        ended = with_output(as_stored(shell(line)), output, failed=failed, in_background=in_background)
        history.add(as_stored(ended), 1, failed=failed)
        return {run.command.text: run.result for run in history.runs}

    return of_each_command


# Whether the call's success shows that `t` succeeded.
SHOWN = [
    *("t", "c && t && c", "c; t;", "c || c && t", "(c; t)", "t > log 2>&1", "f() { t; }; f"),
    *("set -o pipefail; t | c", "set -e; t; c", "set -euo pipefail; t | c; c", "set -o errexit; (t; c); c"),
    *("bash -ec 't; c' && c", "bash -o pipefail -c 't | c'", "set -e; c || true; t; c", "set -e\nt\nexit 0"),
    *("t || exit 1; c", "t || exit; c", "t || { c; exit 2; }; c", "t; exit $?", 't; rc=$?; c; exit "$rc"'),
    *("c || exit 1; t", "f() { c && return 0; }; f; t", "(exit 0); t"),
]
HIDDEN = [
    *("t | c", "t; c", "t || true", "t &", "t & wait", "if false; then t; fi", "if t; then c; fi", "! t"),
    *("c || t", "c || (c; t)", "t || exit 0", "t; exit 0", "c && exit 0; t", "c && exit; t", "echo $(t)"),
    *("set -e; t | c", "set -e; t && c; c", "set -e; false && t; c", "set -e; t || c; c", "set -e; t & c"),
    *("set -e; set +e; t; c", "set -e; bash -c 't; c'", "set -e; (t; c) && c", "set -e; { t; c; } || exit 1"),
    *("set -e; f() { t; c; }; f && c", "(t || exit 1); c", "t; c; exit $?", "t; rc=$?; exit $other"),
    *("set -o pipefail; bash -c 't | c'", "while false; do t; done", "f() { return 0; t; }; f"),
]


@pytest.mark.parametrize("line", SHOWN + HIDDEN)
def test_a_status_counts_only_if_bash_would_fail_the_call(results, project, user_home, line):
    script = f"c() {{ :; }}; t() {{ return 1; }}; export -f c t; {line}"
    done = subprocess.run([require("bash"), "-c", script], cwd=project, env=bare_env(user_home))
    assert bool(done.returncode) == (line in SHOWN)
    assert results(line)["t"] == ("ok" if line in SHOWN else "hidden")


@pytest.mark.parametrize(
    ("line", "is_chained"),
    [
        ("set -e; t; c; z", True),
        ("t || exit 1; z", True),
        ("if t; then c; z; fi", True),
        ("if t; then c; else z; fi", False),
        ("if t; then c; elif c; then z; fi", False),
        ("if ! t; then z; fi", False),
        ("if t; then c; fi; z", False),
        ("set -e; t && c; z", False),
        ("t || { z; exit 1; }", False),
    ],
)
def test_a_later_command_of_the_call_can_rely_on_it(shell, line, is_chained):
    last = next(each for each in shell(line).commands if each.text == "z")
    assert ("t" in [each.text for each in last.chained]) == is_chained


@pytest.mark.parametrize("name", RECORDED)
def test_a_real_summary_settles_a_hidden_status(results, name):
    run, expected = RECORDED[name], RESULTS[name.split("-")[1]]
    assert (expected == "failed") <= bool(run["status"]) <= (expected != "passed")
    assert next(iter(results(f"{run['command']}; echo done", run["output"]).values())) == expected


@pytest.mark.parametrize("name", [name for name in RECORDED if "-passed" not in name])
def test_no_part_of_a_bad_runs_output_is_taken_for_a_pass(results, name):
    run = RECORDED[name]
    lines = run["output"].splitlines(keepends=True)
    cuts = {f"tail -{n}": lines[-n:] for n in range(1, 12)} | {f"head -{n}": lines[:n] for n in range(1, 40)}
    cuts |= {f"grep {word}": [each for each in lines if word in each] for word in ("pass", "ok", "Tests")}
    for cut, kept in cuts.items():
        found = results(f"{run['command']} 2>&1 | {cut}", "".join(kept).strip())
        assert next(iter(found.values())) != "ok", cut


@pytest.mark.parametrize("name", [name for name, run in RECORDED.items() if run["status"] == 0])
def test_a_run_of_no_tests_is_no_pass_even_with_status_0(results, name):
    run = RECORDED[name]
    assert [*results(run["command"], run["output"]).values()] == [RESULTS[name.split("-")[1]]]


@pytest.mark.parametrize(
    ("line", "outputs", "expected"),
    [
        ("uv run pytest -q | tail -1", ["pytest-passed"], {"pytest -q": "ok"}),
        ("pytest > log; tail log", ["pytest-passed"], {"pytest": "ok"}),
        ("pytest > /dev/null; cat old.log", ["pytest-passed"], {"pytest": "hidden"}),
        ("if false; then pytest; fi; echo '1 passed in 0.1s'", ["pytest-passed"], {"pytest": "hidden"}),
        ("pytest a | tail; pytest b > log; ls", ["pytest-passed"], {"pytest b": "hidden"}),
        ("pytest a | tail; pytest b | tail", ["pytest-passed", "pytest-failed"], {"pytest b": "failed"}),
        ("ruff check; mypy; ls", ["ruff-failed", "mypy-passed"], {"ruff check": "failed", "mypy": "ok"}),
        ("mypy > log; pytest | tail", ["pytest-passed"], {"mypy": "hidden", "pytest": "ok"}),
        ("npm test | tail -20", ["jest-passed"], {"npm test": "ok"}),
        ("npm test", ["jest-empty"], {"npm test": "empty"}),
        ("make all", ["go-empty"], {"make all": "ok"}),
        ("npm run build && npm test | tail", ["vitest-passed"], {"npm test": "ok"}),
        ("npm run lint; npm test | tail", ["jest-passed"], {"npm run lint": "hidden", "npm test": "ok"}),
        ("make a; make b | tail", ["pytest-passed"], {"make a": "hidden", "make b": "hidden"}),
        ("make check; pytest | tail", ["pytest-passed"], {"make check": "hidden"}),
        ("make check | tail", ["pytest-passed", "tsc-failed"], {"make check": "failed"}),
        ("make test | tail", ["ruff-passed"], {"make test": "hidden"}),
        ("mise run test | head -50", ["go-passed"], {"mise run test": "ok"}),
        ("mise run test | head -2", ["go-passed"], {"mise run test": "hidden"}),
        ("go test | grep -E 'ok|FAIL' | tail", ["go-passed"], {"go test": "ok"}),
        ("go test | grep -v FAIL", ["go-passed"], {"go test": "hidden"}),
        ("go test", ["go-passed", "go-empty"], {"go test": "ok"}),
        ("set -o pipefail; cargo test | tail -3", ["cargo-empty"], {"cargo test": "ok"}),
        ("pytest", ["pytest-failed", "pytest-passed"], {"pytest": "ok"}),
    ],
)
def test_a_summary_counts_for_the_command_that_printed_it(results, line, outputs, expected):
    found = results(line, printed(*outputs))
    assert {text: found[text] for text in expected} == expected


def test_a_task_whose_later_step_complains_has_not_passed(results):
    output = printed("jest-passed") + "Error: the bundle is too large\n"
    assert results("npm test | tail", output)["npm test"] == "hidden"


def test_a_failed_call_can_hold_a_pass_but_cannot_excuse_its_suspects(results):
    output = printed("pytest-passed")
    assert results("pytest | tail; false", output, failed=True)["pytest"] == "ok"
    assert results("pytest", output, failed=True)["pytest"] == "failed"
    assert results("pytest && git push", printed("pytest-failed"), failed=True)["pytest"] == "failed"


def test_a_call_that_goes_on_in_the_background_settles_nothing(results):
    assert results("pytest", printed("pytest-passed"), failed=True, in_background=True) == {
        "pytest": "hidden"
    }


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("npx tsc 2>&1 | head -20", "", "ok"),
        ("npx tsc 2>&1 | head -20", None, "hidden"),
        ("tsc | head", "bash: tsc: command not found\n", "hidden"),
        ("tsc > log | head", "", "hidden"),
        ("tsc | grep src/a.ts | head", "", "hidden"),
        ("timeout 5 tsc | head", "", "hidden"),
        ("if false; then tsc | head; fi", "", "hidden"),
        ("tsc &", "", "hidden"),
    ],
)
def test_silence_is_a_pass_only_where_a_complaint_would_have_shown(results, line, output, expected):
    assert results(line, output)["tsc"] == expected


def test_a_call_that_release_1_1_stored_still_opens():
    stored = (
        '{"tool":"Bash","commands":[{"text":"pytest","folder":"/shop","order":1,"masked":true},'
        '{"text":"tail","folder":"/shop","order":2}]}'
    )
    history = History()
    history.add(call_summary.from_text(stored), 1)
    assert [run.result for run in history.runs] == ["hidden", "ok"]
