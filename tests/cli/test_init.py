import json
from types import SimpleNamespace

import pytest

from testkit.transcripts import TranscriptFile
from tests.support.homes import write
from tests.support.terminal import at_terminal
from tests.support.tools import TIMONEL
from timonel.rules import packs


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


@pytest.mark.cold_start
def test_a_person_answers_each_question_and_reviews_the_batch(home, settings):
    packs.add("secrets", home.vault)
    person = SimpleNamespace(env=home.env, folder=home.shop)
    with at_terminal(person, TIMONEL, "init", ready="Hosts") as terminal:
        for question, answer in [
            ("into Claude Code?", "n"),
            ("Import 2 rules", ""),
            ("2 left", "approve 9"),
            ("Nothing waits under 9", "approve rules"),
            ("[r]epository", "r"),
            ("1 left", "reject 2"),
            ("stopped in them?", ""),
        ]:
            terminal.wait_for(question)
            terminal.press(f"{answer}\n")
        terminal.wait_for("Nothing is enforced until")
        assert "Replaying" in terminal.text and "npmci" in terminal.text
    assert settings.read_text() == "{}\n"
    assert statuses(home) == {"Keep commits small": "retired", "Use pnpm, not npm": "active"}
    assert [file.name for file in (home.shop / ".timonel").iterdir()] == ["use-pnpm-not-npm.md"]


def test_it_names_the_home_once_and_lists_each_step_without_which_no_hook_runs(home):
    for folder in (".codex", ".gemini", ".config/opencode"):
        (home.user_home / folder).mkdir(parents=True)
    home.env["OPENCODE_PURE"] = "1"
    steps = ("Trust all and continue", "/permissions trust", "OPENCODE_PURE")
    output = home.run("init", "--yes", cwd=home.shop).stdout
    assert output.count(str(home.path)) == 1
    assert [step in output.partition("\nNext\n")[2] for step in steps] == [True, True, True]
    write(home.user_home / ".gemini/trustedFolders.json", json.dumps({str(home.shop): "TRUST_FOLDER"}))
    assert "/permissions trust" not in home.run("init", "--yes", cwd=home.shop).stdout
