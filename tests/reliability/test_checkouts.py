"""Rules, trust and the stop gate in worktrees and nested repositories, and after a teammate's edit."""

import json
import shutil

import pytest

from tests.support.audits import NO_PRINT, Agent, commit_all, git
from tests.support.homes import write
from timonel.settings.projects import Project, Projects
from timonel.settings.repository import digest_of
from timonel.turns.status import gather_status

NO_EVAL = "---\ntype: standard\nrule: {regex: 'eval\\(', fix: Parse it.}\n---\n"
CHECKS = (
    "[projects.shop]\nchecks = { lint = '! grep -rq BROKEN --include=*.txt .' }\nstop_checks = ['lint']\n"
)


@pytest.fixture
def note(home):
    """The path of a trusted note in the repository `shop`."""
    home.note("no-print", rule=NO_PRINT, project="shop")
    home.note("locked", rule={"paths": ["/locked/**", "/vendor/lib/locked/**"]}, project="shop")
    write(home.shop / ".timonel.toml", CHECKS)
    write(home.shop / ".gitignore", "ignored/\n")
    path = write(home.shop / ".timonel" / "no-eval.md", NO_EVAL)
    commit_all(home)
    trust_as_1_0_did(home, path, home.shop / ".timonel.toml")
    return path


def trust_as_1_0_did(home, *files):
    digests = {file.relative_to(home.shop).as_posix(): digest_of(file.read_bytes()) for file in files}
    write(home.path / "trusted.json", json.dumps({str(home.shop): digests}))


@pytest.fixture(params=["named in the settings", "known by its folder"])
def either_project(request, home):
    if request.param == "known by its folder":
        write(home.path / "config.toml", '[lessons]\nembedding_model = ""')


@pytest.mark.parametrize("place", ["../shop-fix", "trees/fix", "ignored/fix"])
async def test_a_worktree_is_as_its_checkout(app, home, note, either_project, place):
    git(home, "worktree", "add", "-q", place)
    agent = Agent(app, (home.shop / place).resolve())
    assert (await agent.start()).notice == ""
    for path, content in (("locked/a.txt", ""), ("a.py", "eval(x)"), ("a.py", "print(x)")):
        assert (await agent.write(path, content)).block
    await agent.run("echo 'eval(x)' > a.py; echo BROKEN > a.txt")
    sent_back = (await agent.stop()).block
    assert "a.py:1" in sent_back and "`lint` fails" in sent_back


async def test_a_worktree_has_the_checkouts_notes_that_its_branch_lacks(app, home, note):
    git(home, "worktree", "add", "-q", "../fix")
    shutil.rmtree(home.user_home / "fix" / ".timonel")
    decision = await Agent(app, home.user_home / "fix").write("a.py", "eval(x)")
    assert (bool(decision.block), decision.notice) == (True, "")


async def test_another_conversations_work_in_a_worktree_is_not_this_turns(app, home, note):
    git(home, "worktree", "add", "-q", "trees/fix")
    agent = Agent(app, home.shop)
    await agent.run("touch a.py")
    write(home.shop / "trees" / "fix" / "b.py", "print(x)")
    assert not (await agent.stop()).block


async def test_a_folder_cannot_claim_to_be_a_worktree(app, home, note):
    git(home, "worktree", "add", "-q", "../fix")
    stranger = shutil.copytree(home.user_home / "fix", home.user_home / "stranger")
    assert app.auditor.policies.checks_for(Project("shop", stranger)) == {}


async def test_a_project_in_a_subfolder_is_that_subfolder_of_a_worktree(app, home, note):
    home.settings("[projects.api]\npath = '~/shop/api'")
    git(home, "worktree", "add", "-q", "../fix")
    projects, api = Projects(app.core.settings, app.core.places), home.user_home / "fix" / "api"
    assert projects.holding(api / "src") == projects.named("api", api) == Project("api", api)


@pytest.mark.parametrize("kind", ["clone", "submodule"])
async def test_a_nested_repository_is_as_the_checkout(app, home, note, either_project, kind):
    inner = write(home.shop / "vendor" / "lib" / "old.py", "print('old')\n").parent
    commit_all(home, inner)
    if kind == "submodule":
        git(home, "submodule", "add", "-q", "./vendor/lib", "vendor/lib")
        commit_all(home)
    agent = Agent(app, home.shop)
    await agent.start()
    for path, content in (("locked/a.txt", ""), ("a.py", "eval(x)"), ("a.py", "print(x)")):
        assert (await agent.write(inner / path, content)).block
    await agent.run("echo 'eval(x)' >> vendor/lib/old.py; echo BROKEN > vendor/lib/a.txt")
    sent_back = (await agent.stop()).block
    assert "old.py:2" in sent_back and "`lint` fails" in sent_back and "old.py:1" not in sent_back


async def test_an_ignored_repository_is_watched_once_the_agent_acts_in_it(app, home, note, either_project):
    inner = write(home.shop / "ignored" / "lib" / "old.py", "").parent
    commit_all(home, inner)
    agent = Agent(app, inner)
    await agent.run("echo 'eval(x)' > old.py")
    assert "old.py:1" in (await agent.stop()).block


async def test_the_turn_is_not_blamed_for_what_it_cloned(app, home, note):
    source = write(home.user_home / "lib" / "old.py", "print('old')\n").parent
    commit_all(home, source, GIT_COMMITTER_DATE="2020-01-01T00:00:00")
    agent = Agent(app, home.shop)
    await agent.run("git clone -q ../lib; echo 'eval(x)' > lib/new.py")
    sent_back = (await agent.stop()).block
    assert "new.py" in sent_back and "old.py" not in sent_back


async def test_a_home_kept_in_git_is_not_every_projects_project(app, home):
    for folder in (home.user_home, home.user_home / "blog"):
        folder.mkdir(exist_ok=True)
        git(home, "init", "-q", folder=folder)
    home.note("dotfiles", rule={"paths": ["/blog/**"]})
    assert not (await Agent(app, home.user_home / "blog").write("a.txt", "")).block


EDITS = {
    "weakened": lambda note: note.write_text(NO_EVAL.replace("eval", "exec")),
    "retired": lambda note: note.write_text(NO_EVAL.replace("rule:", "status: retired\nrule:")),
    "renamed": lambda note: note.rename(note.with_name("other.md")),
    "too large": lambda note: note.write_text("x" * 300_000),
}


@pytest.mark.parametrize("was_seen", [True, False], ids=["from its copy", "from git"])
@pytest.mark.parametrize("edit", EDITS)
async def test_the_trusted_version_holds_after_a_teammates_edit(app, home, note, edit, was_seen):
    if was_seen:
        await Agent(app, home.shop).shell("ls")
        shutil.rmtree(home.shop / ".git")
    EDITS[edit](note)
    commit_all(home)
    async with home.open(folder=home.shop) as new:
        decision = await Agent(new, home.shop).write("a.py", "eval(x)")
        assert "Parse it." in decision.block and "the version that you trusted holds" in decision.notice
        assert not (await Agent(new, home.shop).write("a.py", "exec(x)")).block
        assert "no-eval.md" in " ".join((await gather_status(new))["problems"])


async def test_trusting_the_edit_ends_the_old_version(app, home, note):
    EDITS["weakened"](note)
    assert "FAIL repository" in home.run("doctor").stdout
    assert home.run("trust", cwd=home.shop).returncode == 0
    EDITS["retired"](note)
    agent = Agent(app, home.shop)
    assert (await agent.write("a.py", "exec(x)")).block and not (await agent.write("a.py", "eval(x)")).block


async def test_the_trusted_stop_checks_hold_too(app, home, note):
    write(home.shop / ".timonel.toml", "[audit]\nenabled = false")
    agent = Agent(app, home.shop)
    await agent.run("echo BROKEN > a.txt")
    assert "`lint` fails" in (await agent.stop()).block


@pytest.mark.parametrize("way", ["deleted", "edited with no copy or history"])
async def test_a_trusted_note_that_cannot_hold_is_named_until_that_is_accepted(app, home, note, way):
    if way == "deleted":
        shutil.rmtree(note.parent)
        (home.shop / ".timonel.toml").unlink()
    else:
        shutil.rmtree(home.shop / ".git")
        EDITS["weakened"](note)
    decision = await Agent(app, home.shop).write("a.py", "eval(x)")
    assert not decision.block and "no longer in force: .timonel/no-eval.md" in decision.notice
    home.run("trust", cwd=home.shop)
    assert (await Agent(app, home.shop, session_id="s2").start()).notice == ""


async def test_a_repositorys_slip_in_a_glob_stops_no_audit(app, home, note):
    settings = write(home.shop / ".timonel.toml", "[audit]\nskip_patterns = ['!']")
    trust_as_1_0_did(home, note, settings)
    decision = await Agent(app, home.shop).write("a.py", "eval(x)")
    assert decision.block and "audit.skip_patterns" in decision.notice
