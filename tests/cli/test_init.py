import json
import shlex
from types import SimpleNamespace

import pytest

from testkit.transcripts import TranscriptFile
from tests.support.claude_code import ClaudeCode
from tests.support.command_model import CommandModel, Failure
from tests.support.homes import write
from tests.support.scripted_model import ScriptedModel, call
from tests.support.terminal import at_terminal
from tests.support.tools import TIMONEL
from timonel.hosts.health import installed_hosts
from timonel.learning.from_past import BATCH_MESSAGES
from timonel.rules import packs
from timonel.settings.places import Places

WHY = "hang on, why is that mocked?"
MOCKING = {
    "quote": WHY,
    "lesson": "Do not mock the database.",
    "rule": {"regex": r"jest\.mock\(", "paths": ["*.test.ts"], "fix": "Use the test database."},
}
PRINTING = {
    "quote": "Never call print",
    "lesson": "Use the logger.",
    "rule": {"regex": r"\bprint\(", "bad": ["print(1)"]},
}


@pytest.fixture
def home(home):
    """No host is found on the PATH, and Timonel's home is not inside a host's."""
    own = home.user_home / "timonel"
    home.path.rename(own)
    home.path.parent.rmdir()
    home.path, home.vault = own, own / "vault"
    home.env |= {"TIMONEL_HOME": str(own), "PATH": "/usr/bin:/bin"}
    return home


@pytest.fixture
def settings(home):
    write(home.shop / "AGENTS.md", "- Use pnpm, not npm.\n- Keep commits small.\n")
    TranscriptFile("s1", home.shop).shell("npm ci", "git push --force").save(home.user_home)
    return write(home.user_home / ".claude" / "settings.json", "{}\n")


def statuses(home):
    notes = json.loads(home.run("lessons", "list", "--json").stdout)
    return {note["title"]: note["status"] for note in notes if note["projects"]}


def test_yes_protects_a_project_approves_nothing_and_is_safe_to_run_twice(home, settings):
    first = home.run("init", "--yes", cwd=home.shop)
    assert (
        first.returncode == 0
        and "Restart Claude Code." in first.stdout
        and "git push --force" in first.stdout
    )
    assert "PreToolUse" in json.loads(settings.read_text())["hooks"]
    assert packs.installed(home.vault) == {"secrets", "destructive-commands"}
    assert statuses(home) == {"Use pnpm, not npm": "pending", "Keep commits small": "pending"}
    before = {file: file.read_bytes() for file in (*settings.parent.glob("*.*"), *home.vault.rglob("*.md"))}
    assert "already in Claude Code" in home.run("init", "--yes", cwd=home.shop).stdout
    assert before == {
        file: file.read_bytes() for file in (*settings.parent.glob("*.*"), *home.vault.rglob("*.md"))
    }


def test_with_no_terminal_it_changes_nothing_and_says_how_to_go_on(home, settings):
    done = home.run("init", cwd=home.shop)
    assert done.returncode == 0 and "timonel init --yes" in done.stdout
    assert settings.read_text() == "{}\n" and not list(home.vault.rglob("*.md"))


def test_with_no_host_and_no_project_it_says_so(home):
    write(home.user_home / "AGENTS.md", "Never use npm.\n")
    del home.env["TIMONEL_HOME"]  # the default home lies in a host's folder, which is no sign of that host
    done = home.run("init", "--yes")
    assert (
        done.returncode == 0 and "timonel install HOST" in done.stdout and "no git repository" in done.stdout
    )
    assert statuses(home) == {}


def test_a_host_that_cannot_be_installed_into_does_not_stop_the_rest(home, settings):
    settings.write_text("{ broken")
    done = home.run("init", "--yes", cwd=home.shop)
    assert done.returncode == 1 and "Claude Code is not protected" in done.stdout
    assert settings.read_text() == "{ broken" and len(statuses(home)) == 2


@pytest.fixture
def newcomer(home, settings):
    """Has three hosts, two instruction files, and a conversation with a correction in it."""
    for folder in (".codex", ".gemini"):
        (home.user_home / folder).mkdir()
    write(home.shop / "CLAUDE.md", "- Never call print in library code.\n")
    past = TranscriptFile("s2", home.shop, at=1_750_001_000)
    past.prompt("write tests for the orders")
    past.call("Write", file_path="orders.test.ts", content="jest.mock('../db')")
    past.prompt(WHY)
    past.save(home.user_home)
    return past


@pytest.fixture
def model(home, tmp_path):
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    model.replies({"lessons": []})
    return model


def answer(home, *answers, before_each=lambda shown: None):
    """Runs `init` at a terminal, which must wait exactly once for each answer. Returns its screens."""
    screens, person = [], SimpleNamespace(env=home.env, folder=home.shop)
    with at_terminal(person, TIMONEL, "init", ready="home is") as terminal:
        for typed in (*answers, None):
            terminal.wait_until(lambda: terminal.text.endswith(("]:", "approve`.", "opencode.")))
            screens.append(terminal.text)
            assert terminal.text.endswith("]:") == (typed is not None), screens
            before_each(terminal.text)
            if typed is not None:
                terminal.press(f"{typed}\n")
    return screens


def says(screen, *sentences):
    return all("".join(sentence.split()) in screen for sentence in sentences)


def hosts(home):
    return installed_hosts(Places.from_environment(home.env), home.env)


def test_with_no_model_three_questions_put_a_lesson_in_force(home, newcomer):
    _, consent, review, end = answer(home, "", "", "y")
    assert says(consent, "(Claude Code or Codex), billed to your plan")
    assert says(review, "No model is lent", "1 Use pnpm, not npm.", "stopped 1 past call, such as `npm ci`")
    assert says(end, "now enforced: 1 lesson (1)", "only a reminder to the agent: 2 lessons (2-3)")
    assert says(end, "In force - Use pnpm, not npm - 24 starter rules", "caught 2 of 3 recent calls")
    assert hosts(home) == ["claude-code", "codex", "gemini"]
    assert "25 rules in force" in home.run("status", cwd=home.shop).stdout
    assert len(answer(home, "")) == 2  # a second run asks only about the model


@pytest.mark.real
@pytest.mark.cold_start
def test_with_claude_codes_model_four_questions_put_a_learnt_lesson_in_force(tmp_path):
    with ScriptedModel() as model:
        claude = ClaudeCode(tmp_path, model)
        claude.env["PATH"] = f"{claude.program.parent}:{claude.env['PATH']}"
        claude.write("config.toml", "[lessons]\nembedding_model = ''\n")
        write(claude.folder / "CLAUDE.md", "- Never call print in library code.\n")
        claude.run("git", "init", "-q")
        test = claude.folder / "orders.test.ts"
        mocks = call("Write", file_path=str(test), content="jest.mock('../db')")
        claude.chat(WHY, "Sorry.", resume=claude.chat("write tests for the orders", mocks, "Done."))
        test.unlink()
        model.play_for_timonel({"lessons": [PRINTING]}, {"lessons": [MOCKING | {"mistake": 1}]})

        *_, end = answer(SimpleNamespace(env=claude.env, shop=claude.folder), "", "y", "", "y")
        assert says(end, "now enforced: 2 lessons") and len(model.timonel_requests) == 2
        assert "Use the test database." in claude.chat("write tests", mocks, "Done.").results[0]
        assert not test.exists()


def test_lending_a_model_makes_it_four_questions_and_the_calls_are_told_first(home, newcomer, model):
    home.settings()
    write(home.user_home / "bin" / "claude", f"#!/bin/sh\n{shlex.join(model.command)}\n").chmod(0o755)
    model.replies(
        *({"is_error": False, "result": json.dumps({"lessons": [it]})} for it in (PRINTING, MOCKING))
    )
    home.env["PATH"] += f":{home.user_home / 'bin'}"
    calls = []
    _, _, cost, review, end = answer(
        home, "", "y", "", "1-3", before_each=lambda _: calls.append(len(model.requests))
    )
    assert calls == [0, 0, 0, 2, 2]
    assert says(cost, "2 imported standards takes 1 call to", "takes 1 call to Claude Code's model")
    assert says(review, f'Your words: "{WHY}"', "Drafted by your model", "4 Keep commits small.")
    assert says(end, "now enforced: 3 lessons (1-3)", "To decide on 1 pending standard")
    assert statuses(home) == {
        "Do not mock the database": "active",
        "Use pnpm, not npm": "active",
        "Never call print in library code": "active",
        "Keep commits small": "pending",
    }


def test_a_host_and_a_pack_can_be_left_out_and_enter_approves_nothing(home, newcomer, model):
    _, wrong, cost, _, _ = answer(home, "9", "2-4, 6", "n", "")
    assert says(wrong, "9 is not among the choices")
    assert hosts(home) == ["codex", "gemini"] and packs.installed(home.vault) == {"secrets"}
    assert says(cost, "Drafting") and not says(cost, "Reading")  # the conversations are Claude Code's
    assert set(statuses(home).values()) == {"pending"} and not model.requests


def test_no_changes_nothing_and_ends_the_questions(home, settings, newcomer):
    answer(home, "n")
    assert settings.read_text() == "{}\n" and not hosts(home) and not list(home.vault.rglob("*.md"))


def test_a_long_file_and_a_long_history_add_no_question(home, newcomer, model):
    write(home.shop / "CLAUDE.md", "".join(f"- Never run `tool{each} wipe`.\n" for each in range(30)))
    for each in range(7 * BATCH_MESSAGES - 1):
        newcomer.shell("ls").prompt(f"now do step {each}")
    newcomer.save(home.user_home)
    _, cost, review, end = answer(home, "", "", "y")
    assert says(cost, "100 messages of yours", "takes 5 calls") and len(model.requests) == 1 + 5
    assert says(review, "8 of 32", "1 Use pnpm")
    assert says(end, "To decide on 24 pending standards", "To read the 40 messages left: timonel learn")


def test_a_model_that_fails_still_leaves_the_plain_rules_to_approve(home, newcomer, model):
    model.replies(Failure("no credit"))
    *_, review, end = answer(home, "", "", "1")
    assert says(review, "no credit") and says(end, "In force - Use pnpm, not npm")
    assert says(end, "once your model works: timonel import", "1 message left: timonel learn")


def test_a_failed_draft_is_no_error_and_the_named_command_makes_up_for_it(home, newcomer, model):
    model.replies("not JSON")
    done = home.run("init", "--yes", cwd=home.shop)
    assert done.returncode == 0 and "did not draft" in done.stderr and "claude-code" in hosts(home)
    assert "- To have the missing rules drafted, once your model works: timonel import" in done.stdout
    model.replies({"lessons": [PRINTING]})
    assert "drafted rules for 1 of 2" in home.run("import", cwd=home.shop).stderr


def test_the_replay_quotes_no_secret(home, settings):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    past = TranscriptFile("s1", home.shop)
    past.call("Write", file_path="keys.py", content=f"TOKEN = '{key}'")
    past.save(home.user_home)
    shown = home.run("init", "--yes", cwd=home.shop).stdout
    assert "caught 1 of 1 recent call" in shown and key[8:] not in shown


def test_it_names_the_home_once_and_lists_each_step_without_which_no_hook_runs(home):
    for folder in (".codex", ".gemini", ".config/opencode"):
        (home.user_home / folder).mkdir(parents=True)
    home.env["OPENCODE_PURE"] = "1"
    steps = ("Trust all and continue", "/permissions trust", "OPENCODE_PURE")
    output = home.run("init", "--yes", cwd=home.shop).stdout
    assert output.count(str(home.path)) == 1
    assert [step in output.partition("\nNext\n")[2] for step in steps] == [True, True, True]
    assert [output.count(step) for step in steps] == [1, 1, 1]
    write(home.user_home / ".gemini/trustedFolders.json", json.dumps({str(home.shop): "TRUST_FOLDER"}))
    assert "/permissions trust" not in home.run("init", "--yes", cwd=home.shop).stdout
