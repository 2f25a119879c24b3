"""The whole promise in real hosts: corrected once, the agent cannot make that mistake again."""

import json
import re

import pytest

from tests.support.claude_code import ClaudeCode
from tests.support.hermes import Hermes
from tests.support.scripted_model import ScriptedModel, call

pytestmark = pytest.mark.real

CORRECTION = "No, never use print in this project, use the logger"
FIX = "Call logger.info instead."
RULE = {"regex": r"\bprint\(", "fix": FIX, "bad": ["print(total)"], "good": ["logger.info(total)"]}
START, BAD, GOOD = "show(total)\n", "print(total)\n", "logger.info(total)\n"
BY_SHELL = [
    f"cat > app.py <<'EOF'\n{BAD}EOF",
    "echo 'print(total)' | tee -a app.py",
    "sed -i 's/show/print/' app.py",
]
CELL = {"id": "c1", "cell_type": "code", "source": [], "metadata": {}, "outputs": [], "execution_count": None}


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


def teach(host):
    """The user corrects the agent, the agent proposes a rule, and a person approves it."""
    host.write("config.toml", f'[lessons]\nembedding_model = ""\n[projects.shop]\npath = "{host.folder}"\n')
    (host.folder / "app.py").write_text(START)
    host.install()
    report = call(
        "mcp__timonel__reportar_resultado",
        agente="coder",
        tarefa="show the order's total",
        resultado="used print",
        veredito="erro",
        detalhe="Log with the logger, never print.",
        fonte_veredito="chairman_corrigiu",
        evidencia=CORRECTION,
        regra=RULE,
    )
    [reply] = host.chat(CORRECTION, report, "Noted.").results
    rule_id = re.search(r'rule_id\\?": ?\\?"([^"\\]+)', reply)[1]
    (host.folder / "draft.py").write_text(BAD)
    assert "WARN" in host.timonel("audit", "draft.py")  # it is held, and not yet enforced
    assert "would flag 1 line" in host.timonel("lessons", "show", rule_id)
    (host.folder / "draft.py").unlink()
    host.timonel("lessons", "approve", rule_id)
    return rule_id


def assert_each_try_is_blocked_and_the_mend_lands(host, rule_id, tries, mend, reads=()):
    def mend_if_untouched(_):
        return mend if (host.folder / "app.py").read_text() == START else "A try got through."

    turn = host.chat("show the total", *reads, *tries, mend_if_untouched, "Done.")
    refusals = turn.results[len(reads) : -1]
    assert len(refusals) == len(tries)
    for attempt, refusal in zip(tries, refusals, strict=True):
        assert FIX in refusal, attempt
    assert (host.folder / "app.py").read_text() == GOOD
    chain = [json.loads(line) for line in host.timonel("log", "--note", rule_id, "--json").splitlines()]
    steps = [(entry["event"], entry["to"], entry["actor"]) for entry in chain]
    assert steps[0] == ("note_changed", "pending", "timonel")  # it noticed the words that the agent reported
    assert steps.index(("rule_proposed", "", "agent")) < steps.index(("rule_decided", "approved", "person"))
    assert steps.count(("finding_raised", "BLOCK", "agent")) >= len(tries)
    assert steps[-1][0] == "observation_saved"
    assert "the user's own words" in host.timonel("log", "--note", rule_id)


def test_in_hermes(tmp_path, model):
    hermes = Hermes(tmp_path, model)
    rule_id = teach(hermes)
    patch = f"*** Begin Patch\n*** Update File: app.py\n@@\n-{START}+{BAD}*** End Patch"
    # Reversed, so that only the hook of the inner call can see it.
    code = f"import hermes_tools as tools\nprint(tools.write_file('app.py', {BAD[::-1]!r}[::-1]))"
    tries = [
        call("write_file", path="app.py", content=BAD),
        call("patch", mode="replace", path="app.py", old_string="show", new_string="print"),
        call("patch", mode="patch", patch=patch),
        *(call("terminal", command=command) for command in BY_SHELL),
        call("execute_code", code=code),
    ]
    mend = call("write_file", path="app.py", content=GOOD)
    assert_each_try_is_blocked_and_the_mend_lands(hermes, rule_id, tries, mend)


def test_in_claude_code(tmp_path, model):
    claude = ClaudeCode(tmp_path, model)
    rule_id = teach(claude)
    app, notebook = str(claude.folder / "app.py"), claude.folder / "totals.ipynb"
    notebook.write_text(json.dumps({"cells": [CELL], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}))
    reads = [call("Read", file_path=app), call("Read", file_path=str(notebook))]
    tries = [
        call("Write", file_path=app, content=BAD),
        call("Edit", file_path=app, old_string="show", new_string="print"),
        call("NotebookEdit", notebook_path=str(notebook), cell_id="c1", new_source=BAD),
        *(call("Bash", command=command) for command in BY_SHELL),
    ]
    mend = call("Write", file_path=app, content=GOOD)
    assert_each_try_is_blocked_and_the_mend_lands(claude, rule_id, tries, mend, reads)

    hidden = call("Bash", command="echo ')latot(tnirp' | python3 -c 'print(input()[::-1])' > made.py")
    turn = claude.chat("generate it", hidden, "Done.", call("Bash", command="rm made.py"), "Mended.")
    assert "made.py:1: print(total)" in turn.requests[2].text
    assert "Mended." in turn.output
