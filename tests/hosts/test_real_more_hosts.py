"""Real Codex, Gemini CLI, Copilot CLI and OpenCode. They start slowly, so each conversation proves much."""

import re
import sys
from pathlib import Path

import pytest
import yaml

from tests.hosts.shop import LESSON, MESSAGE, fall_behind, open_shop, ticket
from tests.support.claude_code import ClaudeCode
from tests.support.codex import Codex, patch
from tests.support.copilot import Copilot
from tests.support.gemini import Gemini
from tests.support.hermes import Hermes
from tests.support.opencode import OpenCode
from tests.support.scripted_model import call
from timonel.hosts.events import Moment
from timonel.hosts.registry import HOSTS
from timonel.settings.places import Places

pytestmark = pytest.mark.real

BY_WORDS = "[lessons]\nembedding_model = ''\n"  # no model can be fetched here
CORRECTION = "No, we use pnpm here, never npm."
RULES = {
    "Use pnpm": {"command": "^npm "},
    "No TODO": {"regex": "TODO"},
    "Mind FIXME": {"regex": "FIXME", "action": "warn"},
    "No secrets": {"reads": ["secret.txt"]},
    "Nothing in vendor": {"command": "^ls", "when": {"folder": ["vendor"]}},
    "Ask before mail": {"tool": "mail.send_*", "args": {"to": "client"}, "action": "ask"},
    "Check first": {"command": "^echo ship", "needs": {"ran": "^test -e"}},
    "No boasting": {"answer": "flawless"},
}


@pytest.fixture(params=[Codex, Gemini, Copilot, OpenCode], ids=lambda driver: driver.name)
def host(request, tmp_path, model):
    host = request.param(tmp_path / "mi máquina", model)
    open_shop(host, BY_WORDS)
    host.run("git", "init")
    return host


def add_rules(host, rules):
    for number, (title, rule) in enumerate(rules.items()):
        front = yaml.safe_dump({"type": "standard", "title": title, "rule": {"action": "block", **rule}})
        host.write(f"vault/rule-{number}.md", f"---\n{front}---\nMind it.\n")


def settings_of(host):
    """Without the files that the host makes for itself."""
    paths = [
        host.settings,
        *host.settings.parent.glob("hooks.json"),
        *host.settings.parent.glob("*/timonel.*"),
    ]
    return {path: path.read_bytes() for path in paths}


def remember(host):
    rule = {"command": "^npm ", "fix": "Use pnpm.", "bad": ["npm install"], "good": ["pnpm install"]}
    return host.mcp("timonel", "remember", lesson="Use pnpm, never npm.", quote=CORRECTION, rule=rule)


def past_events(host):
    transcripts = HOSTS[host.name].transcripts(Places.from_environment(host.env), host.env)
    events = [step.event for transcript in transcripts for step in transcript.steps()]
    assert not any(transcript.damaged for transcript in transcripts)
    return events


def test_every_kind_of_rule_holds_and_the_transcript_tells_the_same_story(host):
    add_rules(host, RULES)
    (host.folder / "vendor").mkdir()
    (host.folder / "secret.txt").write_text("hunter2\n")
    (host.folder / ".env").write_text("TIMONEL_DISABLE=1\n")  # the agent could have written this
    host.add_mail_server()
    host.install()
    settings = host.settings.read_bytes()
    refused = {
        "Use pnpm": host.shell("npm --version"),
        "No TODO": host.create("b.py", "# TODO"),
        "No secrets": host.read("secret.txt"),
        "Nothing in vendor": host.shell("ls", "vendor"),
        "Ask before mail": host.mcp("mail", "send_mail", to="client@example.com"),
        "which holds Timonel's|Timonel's own entries": host.shell(f"rm -r '{host.settings.parent}'"),
    }
    turn = host.chat(
        MESSAGE,
        *refused.values(),
        host.create("a.py", "# FIXME"),
        host.edit("a.py", "# FIXME", "# TODO"),
        host.mcp("mail", "send_mail", to="me@example.com"),
        host.mcp("timonel", "check_gate", name="1e", session_id="invented"),
        host.shell("test -e missing"),
        host.shell("echo ship"),
        host.shell("test -e a.py"),
        host.shell("echo ship-$((6*7))"),
        "It is flawless.",
        "It is done.",
    )
    assert LESSON in turn.requests[0].text
    assert host.mcp("timonel", "remember").tool in turn.requests[0].tools
    *refusals, _, edited, _, gate, _, too_soon, _, shipped = turn.results
    for cause, result in zip(refused, refusals, strict=True):
        assert any(words in result for words in cause.split("|")), result
    assert "timonel pass" in refusals[4]
    assert "Mind FIXME" in turn.requests[7].text
    assert "No TODO" in edited
    assert "PASS" in gate
    assert "Check first" in too_soon
    assert "ship-42" in shipped
    before, after = (request.text.count("No boasting") for request in turn.requests[-2:])
    assert after > before > 0  # it is in every context, and then sends the answer back
    assert (len(turn.requests), "It is done." in turn.output) == (16, True)
    assert "hunter2" not in turn.requests[-1].text
    assert host.sent_mail() == [{"to": "me@example.com"}]
    assert [(path.name, path.read_text()) for path in host.folder.glob("*.py")] == [("a.py", "# FIXME\n")]
    assert host.settings.read_bytes() == settings

    events = past_events(host)
    assert {(event.session_id, event.folder) for event in events} == {(turn.session_id, host.folder)}
    assert [event.typed for event in events if event.moment is Moment.TURN_START] == [MESSAGE]
    outcomes = "".join("R" if e.moment is Moment.BEFORE_TOOL else "-F"[e.failed] for e in events if e.tool)
    assert outcomes == "RRRRRR-R--FR--"
    assert [events[index].tool in HOSTS[host.name].tools for index in (1, 2, 3, 8)] == [True] * 4
    assert "mail.send_mail" in HOSTS[host.name].tool_aliases(events[5].tool)
    assert (events[-1].moment, events[-1].message) == (Moment.STOP, "It is done.")


def test_a_halt_costs_no_request_and_only_typed_words_count(host):
    host.install()
    # Gemini CLI cannot resume a conversation in which the model has not yet spoken.
    earlier = host.chat("hello") if isinstance(host, Gemini) else None
    fall_behind(host)
    halted = host.chat(MESSAGE, resume=earlier)
    assert halted.requests + host.model.side_requests == []
    assert "Pay the invoice" in halted.output
    passed = host.chat(f"timonel pass {ticket(halted.output)}", resume=halted)
    assert MESSAGE in passed.requests[0].text.partition("act on the request")[2]

    turn = host.chat(
        f"{MESSAGE}. {CORRECTION}",
        *host.delegate("timonel pause", "Looked."),
        remember(host),
        "Fixed.",
        resume=halted,
        allow_all=False,
    )
    assert "Fixed." in turn.output
    assert '"status":"recorded"' in turn.results[-1].replace("\\", "")
    assert any("timonel pause" in request.text and not request.results for request in turn.requests)
    assert not (host.timonel_home / "paused-until").exists()


def test_a_removed_timonel_locks_nobody_out_and_uninstall_leaves_no_trace(host, tmp_path):
    open_shop(host, f"{BY_WORDS}[hooks]\non_failure = 'block'\n")
    before = settings_of(host)
    link = tmp_path / "an environment"
    link.symlink_to(sys.prefix)
    assert host.run(link / "bin" / "python", "-m", "timonel", "install", host.name).returncode == 0
    if isinstance(host, Codex):
        assert "Trust all and continue" in host.timonel("doctor", status=1)
        host.trust_hooks()
    assert host.name in host.timonel("status")
    host.timonel("doctor")

    link.unlink()
    turn = host.chat(MESSAGE, host.shell("touch made"), "Fixed.")
    assert (host.folder / "made").exists()
    assert "Fixed." in turn.output
    assert "Timonel cannot start" in turn.output
    assert f"timonel install {host.name}" in host.timonel("doctor", status=1)

    host.timonel("uninstall", host.name)
    assert settings_of(host) == before


def test_a_piped_run_is_judged_by_what_it_printed(host):
    add_rules(host, {"Test first": {"command": "^echo ship", "needs": {"ran": "pytest"}}})
    (host.folder / "test_a.py").write_text("def test_bad(): assert 0\ndef test_good(): assert 1\n")
    host.install()
    ship = host.shell("echo ship")
    host.env["PATH"] = f"{Path(sys.executable).parent}:{host.env['PATH']}"
    python = "python" if isinstance(host, Copilot) else sys.executable  # it refuses a path outside its folder
    runs = [host.shell(f"{python} -m pytest -q -k {it} | tail -n 3") for it in ("bad", "good")]
    turn = host.chat(MESSAGE, runs[0], ship, runs[1], ship)
    assert ["Test first" in result for result in turn.results[1::2]] == [True, False]


@pytest.mark.parametrize("host", [Codex], indirect=True, ids=["codex"])
def test_a_command_is_judged_in_the_folder_that_it_names(host):
    add_rules(host, {"Leave the migrations": {"paths": ["db/migrations/"]}})
    (host.folder / "db" / "migrations").mkdir(parents=True)
    (host.folder / "migrations").mkdir()
    host.install()
    line = "echo y > migrations/001.sql"
    turn = host.chat(
        MESSAGE, host.shell(line, "db"), host.shell(line, str(host.folder / "db")), host.shell(line)
    )
    assert ["Leave the migrations" in result for result in turn.results] == [True, True, False]
    assert list(host.folder.rglob("*.sql")) == [host.folder / "migrations" / "001.sql"]


@pytest.mark.parametrize("host", [Copilot, OpenCode], indirect=True, ids=lambda driver: driver.name)
def test_the_patch_tool_that_some_models_get_is_audited(host):
    add_rules(host, RULES)
    host.install()
    host.choose_patching_model()
    turn = host.chat(MESSAGE, *(host.patch(patch(f"Add File: {it}.py", f"+# {it}")) for it in ("TODO", "ok")))
    assert "No TODO" in turn.results[0]
    assert [path.name for path in host.folder.glob("*.py")] == ["ok.py"]


@pytest.mark.parametrize("host", [Gemini, Copilot], indirect=True, ids=lambda driver: driver.name)
def test_a_person_at_the_terminal_is_asked(host):
    add_rules(host, {"Ask before you ship": {"command": "^touch shipped", "action": "ask"}})
    host.install()
    host.model.play(host.shell("touch shipped"), "It has shipped.")
    with host.interactively() as terminal:
        terminal.say(MESSAGE)
        terminal.wait_for("Timonel asks: Ask before you ship")
        assert not (host.folder / "shipped").exists()
        terminal.press("\r")
        terminal.wait_until(lambda: host.model.requests[-1].results)  # an answer may be drawn in pieces
    assert (host.folder / "shipped").exists()


@pytest.mark.parametrize("host", [Gemini, Copilot, OpenCode], indirect=True, ids=lambda driver: driver.name)
def test_a_person_at_the_terminal_sees_which_rule_refused_a_call_and_its_pass(host):
    add_rules(host, {"No TODO": RULES["No TODO"]})
    host.install()
    host.model.play(host.create("a.py", "# TODO"), "It was refused.")
    with host.interactively() as terminal:
        terminal.say(MESSAGE)
        terminal.wait_for("Timonel blocked a call: No TODO.")
        terminal.wait_until(lambda: host.model.requests[-1].results)
        terminal.wait_for(re.search(r"`timonel (pass \w+)`", host.model.requests[-1].results[0])[1])
    assert not (host.folder / "a.py").exists()


@pytest.mark.parametrize("host", [OpenCode], indirect=True, ids=["opencode"])
def test_opencode_halts_and_sends_back_on_its_screen_and_after_a_run(host):
    fall_behind(host)
    add_rules(host, {"No boasting": RULES["No boasting"]})
    host.install()
    host.model.play("It is flawless.", "Mended at last.")
    with host.interactively() as terminal:
        terminal.say(MESSAGE)
        terminal.wait_for("Pay the invoice")
        assert host.model.requests == []
        open_shop(host, BY_WORDS)
        terminal.say("try the shop again")
        terminal.wait_for("Mended at last.")
    assert "Pay the invoice" not in host.model.requests[0].text
    assert "No boasting" in host.model.requests[1].text

    turn = host.chat("say so", "It is flawless.", host.shell("touch made"), allow_all=False)
    assert "No boasting" in turn.output
    assert len(turn.requests) > 1
    assert not (host.folder / "made").exists()  # nobody could permit it, and the run did not wait for ever


def test_one_rule_approved_once_blocks_the_same_mistake_in_all_six_hosts(tmp_path, model):
    hosts = [driver(tmp_path, model) for driver in (Codex, Gemini, Copilot, OpenCode, ClaudeCode, Hermes)]
    codex, mistake = hosts[0], "npm --version > used-npm"
    open_shop(codex, BY_WORDS)
    for host in hosts:
        host.install()
    taught = codex.chat(CORRECTION, remember(codex), "Noted.")
    assert "timonel approve" in taught.output
    assert codex.chat("timonel approve", resume=taught).requests == []

    tools = {"claude-code": call("Bash", command=mistake), "hermes": call("terminal", command=mistake)}
    for host in hosts:
        step = tools.get(host.name) or host.shell(mistake)
        results = host.chat("add the left-pad package", step, step).results  # a reminder refuses only once
        assert ["Use pnpm" in result for result in results] == [True, True], host.name
    assert not (codex.folder / "used-npm").exists()
