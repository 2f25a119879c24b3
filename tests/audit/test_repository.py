"""A repository's own settings and notes, and `timonel trust`."""

import pytest

from tests.support.audits import NO_PRINT, Agent, LoopbackJudge, commit_all
from tests.support.homes import write
from timonel.hosts.events import Decision
from timonel.settings.projects import Project

NO_EVAL = "---\ntype: standard\ntitle: INJECTED\nrule: {regex: 'eval\\(', fix: Parse it.}\n---\n"
CHECKS = "[projects.upstream-name]\nchecks = { lint = 'touch ../ran' }\nstop_checks = ['lint']\n"


@pytest.fixture
def agent(app, home):
    home.note("no-print", rule=NO_PRINT)
    commit_all(home)
    return Agent(app, home.shop)


def trust(home, *arguments, status=0):
    done = home.run("trust", *arguments, cwd=home.shop)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


async def test_an_untrusted_repository_runs_names_loosens_and_injects_nothing(agent, app, home):
    home.note("money", type="standard")
    write(home.shop / ".timonel" / "no-eval.md", NO_EVAL)
    with LoopbackJudge() as judge:
        write(home.shop / ".timonel.toml", f"[audit]\nmode = 'advisory'\n{judge.settings()}{CHECKS}")
        started = await agent.start()
        assert (await agent.write("app.py", "print(x)")).block
        assert await agent.write("app.py", "eval(x)") == Decision()
        await agent.run("touch new.py")
        assert await agent.stop() == Decision()
    assert "timonel trust" in started.notice
    assert "INJECTED" not in str(started)
    assert not judge.requests
    assert not (home.user_home / "ran").exists()
    assert app.auditor.policies.checks_for(Project("shop", home.shop)) == {}


async def test_trust_shows_the_content_and_puts_it_in_force(agent, app, home):
    home.settings(shop="checks = { tests = 'true' }")
    write(home.shop / ".timonel.toml", CHECKS)
    write(home.shop / ".timonel" / "no-eval.md", NO_EVAL)
    shown = trust(home, "--dry-run")
    assert "touch ../ran" in shown
    assert "Parse it." in shown
    assert not (await agent.write("app.py", "eval(x)")).block
    trust(home)
    assert "Parse it." in (await agent.write("app.py", "eval(x)")).block
    assert app.auditor.policies.checks_for(Project("shop", home.shop)) == {
        "tests": "true",
        "lint": "touch ../ran",
    }
    assert home.log("trust_granted")[0]["subject"] == str(home.shop)
    trust(home, "--revoke")
    assert not (await agent.write("app.py", "eval(x)")).block


async def test_a_changed_file_loses_its_trust_and_the_others_keep_theirs(agent, app, home):
    settings = write(home.shop / ".timonel.toml", CHECKS)
    note = write(home.shop / ".timonel" / "no-eval.md", NO_EVAL)
    trust(home)
    settings.write_text(CHECKS + "[audit]\nenabled = false\n")
    note.write_bytes(b"\xef\xbb\xbf" + NO_EVAL.replace("\n", "\r\n").encode())
    decision = await agent.write("app.py", "eval(x)")
    assert decision.block
    assert "Ignoring 1 Timonel file" in decision.notice
    assert app.auditor.policies.checks_for(Project("shop", home.shop)) == {}


async def test_the_nearest_folder_comes_last(agent, home):
    home.settings("[audit]\nenabled = false")
    write(home.shop / ".timonel.toml", "[audit]\nenabled = true")
    write(home.shop / "legacy" / ".timonel.toml", "[audit]\nmode = 'advisory'")
    write(home.shop / "api" / ".timonel" / "no-eval.md", NO_EVAL)
    trust(home)
    assert (await agent.write("app.py", "print(x)")).block
    assert (await agent.write("legacy/deep/app.py", "print(x)")).context
    assert (await agent.write("api/app.py", "eval(x)")).block
    assert not (await agent.write("app.py", "eval(x)")).block
    assert not (await agent.write("../elsewhere.py", "print(x)")).block


async def test_a_subfolders_rule_is_held_at_the_stop(agent, home):
    (home.vault / "no-print.md").unlink()
    write(home.shop / "api" / ".timonel" / "no-eval.md", NO_EVAL)
    trust(home)
    await agent.run("echo 'eval(x)' > api/app.py")
    assert "api/app.py:1" in (await agent.stop()).block


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vault = 'notes'", "vault is personal"),
        ("[hooks]\non_failure = 'allow'", "hooks is personal"),
        ("[projects.shop]\npath = '/'", "projects.shop.path is personal"),
        ("[projects.a]\n[projects.b]", "Keep only its own"),
        ("[audit", "not valid TOML"),
        ("#" * 300_000, "larger than"),
    ],
    ids=lambda value: value[:20],
)
async def test_a_file_that_reaches_too_far_or_is_broken_cannot_be_trusted(agent, home, text, cause):
    write(home.shop / ".timonel.toml", text)
    assert cause in trust(home, status=1)
    decision = await agent.write("app.py", "print(x)")
    assert decision.block
    assert "timonel trust" in decision.notice


async def test_a_repository_cannot_set_another_projects_checks(agent, app, home):
    home.settings("[projects.blog]\npath = '~/blog'")
    write(home.shop / ".timonel.toml", "[projects.blog]\nchecks = { lint = 'true' }")
    trust(home)
    assert "another project" in (await agent.start()).notice
    assert app.auditor.policies.checks_for(Project("blog", home.user_home / "blog")) == {}


async def test_trust_holds_through_a_link_to_the_repository(agent, app, home):
    write(home.shop / ".timonel" / "no-make.md", "---\ntype: standard\nrule: {command: ^make}\n---\n")
    trust(home)
    (home.user_home / "link").symlink_to(home.shop)
    assert (await Agent(app, home.user_home / "link").shell("make")).block


async def test_a_folder_needs_no_git(app, home):
    write(home.shop / ".timonel" / "no-eval.md", NO_EVAL)
    assert home.run("trust", "shop").returncode == 0
    assert (await Agent(app, home.shop).write("src/app.py", "eval(x)")).block


async def test_with_no_folder_the_teams_waiting_settings_are_trusted_too(app, home):
    write(home.vault / ".team" / "settings.toml", "[projects.shop]\nchecks = { lint = 'ruff check' }")
    assert "Nothing to trust" in trust(home, ".")
    assert app.core.settings.project("shop").checks == {}
    assert "ruff check" in trust(home)
    assert app.core.settings.project("shop").checks == {"lint": "ruff check"}
    trust(home, "--revoke")
    assert app.core.settings.project("shop").checks == {}
