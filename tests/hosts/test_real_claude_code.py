import json

import pytest

from tests.hosts.shop import BY_WORDS, LESSON, MESSAGE, add_rule, fall_behind, open_shop, ticket
from tests.support.claude_code import ClaudeCode
from tests.support.homes import write
from tests.support.scripted_model import call

pytestmark = pytest.mark.real


@pytest.fixture
def claude(tmp_path, model):
    host = ClaudeCode(tmp_path / "mi máquina", model)
    open_shop(host)
    return host


def test_one_install_enforces_the_gates_on_a_model_that_never_calls_them(claude):
    before = claude.settings.read_bytes()
    claude.install()
    first = claude.chat(MESSAGE).requests[0]
    assert LESSON in first.text
    assert "mcp__timonel__hook" not in first.text

    fall_behind(claude)
    halted = claude.chat(MESSAGE)
    assert halted.requests + claude.model.side_requests == []
    assert all(part in halted.output for part in ("1e", "Pay the invoice"))

    passed = claude.chat(f"timonel pass {ticket(halted.output)}", "Fixed.", resume=halted)
    assert "Fixed." in passed.output and MESSAGE in passed.requests[0].text.partition("act on the request")[2]

    claude.timonel("uninstall", "claude-code")
    assert claude.settings.read_bytes() == before
    assert "mcpServers" not in json.loads((claude.user_home / ".claude.json").read_bytes())


@pytest.mark.parametrize("on_failure", ["allow", "block"])
def test_tools_are_audited_by_either_kind_of_hook(claude, on_failure):
    open_shop(claude, f"[hooks]\non_failure = '{on_failure}'\n")
    claude.install()
    add_rule(claude, "block", paths="locked/**")
    add_rule(claude, "warn", regex="TODO")
    (claude.folder / "locked").mkdir()
    turn = claude.chat(
        MESSAGE,
        call("Write", file_path=str(claude.folder / "a.txt"), content="TODO\n"),
        call("Bash", command="cd locked"),
        call("Bash", command="echo x > b.txt"),
        call("mcp__timonel__check_gate", name="1e", session_id="invented"),
    )
    assert "Rule to warn" in turn.requests[1].text
    assert "Rule to block" in turn.results[2]
    assert sorted(path.name for path in claude.folder.rglob("*")) == ["a.txt", "locked"]
    assert json.loads(turn.results[3])["state"] == "PASS"


def test_a_home_chosen_at_install_is_used_and_the_off_switch_reaches_the_server(claude, tmp_path):
    claude.timonel_home = claude.env["TIMONEL_HOME"] = tmp_path / "elsewhere"
    open_shop(claude)
    fall_behind(claude)
    claude.install()
    del claude.env["TIMONEL_HOME"]
    assert claude.chat(MESSAGE).requests == []
    claude.env["TIMONEL_DISABLE"] = "1"
    assert "Fixed." in claude.chat(MESSAGE, "Fixed.").output


def test_the_agent_is_sent_back_while_a_check_fails(claude):
    open_shop(claude, "checks = { lint = 'test ! -e bad.txt' }\nstop_checks = ['lint']\n")
    claude.run("git", "init")
    claude.install()
    turn = claude.chat(
        MESSAGE, call("Bash", command="touch bad.txt"), "Done.", call("Bash", command="rm bad.txt")
    )
    assert "lint" in turn.requests[2].text.rpartition("Done.")[2]
    assert not (claude.folder / "bad.txt").exists()


def test_a_broken_install_is_reported_and_stops_nothing(claude):
    claude.install()
    (claude.user_home / ".claude.json").write_text("{}")
    turn = claude.chat(MESSAGE, "Fixed.")
    assert "timonel install claude-code" in turn.output
    assert "Fixed." in turn.output


def test_a_conversation_without_our_server_is_told_so_and_doctor_knows(claude):
    open_shop(claude, BY_WORDS)
    claude.install()
    strict = [
        claude.program,
        "-p",
        MESSAGE,
        "--output-format",
        "stream-json",
        "--verbose",
        "--strict-mcp-config",
    ]
    assert "not checking this conversation" in claude.run(*strict).stdout
    assert "--strict-mcp-config" in claude.timonel("doctor", status=1)
    with_server = claude.run(*strict, "--mcp-config", claude.user_home / ".claude.json")
    assert "not checking" not in with_server.stdout
    assert LESSON in claude.model.requests[-1].text
    claude.timonel("doctor")


def test_a_background_job_that_ends_in_mid_turn_does_not_excuse_a_broken_check(claude):
    open_shop(claude, "checks = { lint = 'test ! -e bad.txt' }\nstop_checks = ['lint']\n")
    claude.run("git", "init")
    claude.install()
    turn = claude.chat(
        MESSAGE,
        call("Bash", command="touch bad.txt"),
        call("Bash", command="true", run_in_background=True),
        call("Bash", command="sleep 1.5"),
        call("Bash", command="true"),
        "Finished.",
    )
    assert "task-notification" in turn.requests[4].text
    assert "lint" in turn.requests[5].text.rpartition("Finished.")[2]


def test_where_a_project_turns_hooks_off_the_model_is_asked_to_say_so(claude):
    claude.install()
    write(claude.folder / ".claude" / "settings.json", '{"disableAllHooks": true}')

    def until_the_server_is_up(request):  # no hook waits for it
        return "Ok." if "`remember`" in request.text else call("Bash", command="sleep 1")

    told = claude.chat(MESSAGE, *[until_the_server_is_up] * 40).requests[-1].text
    assert LESSON not in told
    assert "Remove `disableAllHooks`" in told


def test_a_pause_covers_one_conversation_unless_it_is_for_all(claude):
    claude.install()
    add_rule(claude, "block", command="^touch")

    def touch(name, **options):
        turn = claude.chat(MESSAGE, call("Bash", command=f"touch {name}"), "Done.", **options)
        return (claude.folder / name).exists(), "paused in every conversation" in turn.output

    first = claude.chat(MESSAGE)
    paused = claude.chat("timonel pause 1h", resume=first)
    assert "Nothing is blocked in this conversation" in paused.output and not paused.requests
    assert touch("here", resume=first) == (True, False)
    assert touch("elsewhere") == (False, False)
    claude.chat("timonel pause all", resume=first)
    assert touch("everywhere") == (True, True)
