import json
import time

import pytest

from testkit.transcripts import TranscriptFile
from tests.support.audits import NO_PRINT, Agent, commit_all, git
from tests.support.homes import write
from timonel.audit.replay import try_briefly
from timonel.cli.replay import run_replay
from timonel.learning.previews import stopped_before
from timonel.rules import packs
from timonel.util.errors import TimonelError

NO_NPM = {"command": "^npm "}
TEST_FIRST = {"command": "^git push", "needs": {"ran": "^pytest"}}
NOT_ON_MAIN = {"command": "^git (commit|push)", "when": {"branch": "main"}}


async def replayed(app, home, rule, **meta):
    home.note("rule", rule=rule, **meta)
    return (await run_replay(app)).tallies["rule"]


async def test_a_rule_is_tried_on_timonels_own_history(app, home):
    first, second = Agent(app, home.shop), Agent(app, home.user_home, session_id="s2")
    await first.shell("npm install a && npm install b")
    await first.shell("pnpm install")
    await second.shell("sudo npm ci")
    tally = await replayed(app, home, NO_NPM)
    assert (tally.matches, tally.conversations) == (2, {"s1", "s2"})
    assert sorted(tally.examples) == ["npm ci", "npm install a"]
    assert (await replayed(app, home, NO_NPM, project="Tienda")).matches == 1


async def test_each_call_is_judged_by_the_history_before_it(app, home):
    agent = Agent(app, home.shop)
    for command in ("git push origin a", "pytest", "git push origin b"):
        await agent.did("Bash", command=command)
    await agent.did("Write", file_path="src/a.py", content="x")
    await agent.did("Bash", command="git push origin c")
    assert (await replayed(app, home, TEST_FIRST)).examples == ["git push origin a", "git push origin c"]
    assert (await replayed(app, home, {"paths": "/src/"})).examples == ["src/a.py"]
    unknown = await replayed(app, home, {"command": "^git push", "when": {"dirty": True}})
    assert (unknown.matches, unknown.undecided) == (0, 3)


async def test_a_piped_run_is_judged_by_its_output_in_a_transcript_and_in_the_history(app, home):
    past, agent = TranscriptFile("s1", home.shop), Agent(app, home.shop, session_id="s2")
    for name, output in {"hidden": "....", "failed": "1 failed in 2s", "passed": "3 passed in 2s"}.items():
        past.call("Bash", command="pytest | tail -1", output=output)
        past.shell(f"git push past {name}")
        await agent.did("Bash", command="pytest | tail -1", output=output)
        await agent.did("Bash", command=f"git push live {name}")
    past.save(home.user_home)
    tally = await replayed(app, home, TEST_FIRST)
    assert (tally.matches, tally.conversations) == (4, {"s1", "s2"})
    assert not [line for line in tally.examples if "passed" in line]


async def test_a_subagent_shares_its_parents_history_and_a_failed_run_does_not_count(app, home):
    parent = TranscriptFile("s1", home.shop)
    parent.call("Bash", command="pytest", failed=True)
    parent.shell("git push origin early")
    TranscriptFile("s1", home.shop, at=parent.at, is_subagent=True).shell("pytest").save(
        home.user_home, "agent"
    )
    parent.at += 10
    parent.shell("git push origin late").save(home.user_home)
    home.note("rule", rule=TEST_FIRST)
    done = await run_replay(app)
    assert (done.conversations, done.calls, done.tallies["rule"].examples) == (
        1,
        4,
        ["git push origin early"],
    )


async def test_a_call_has_the_branch_of_its_time_and_not_todays(app, home):
    commit_all(home)
    past = TranscriptFile("s1", home.shop, "fix").shell("git commit -m a", "git push origin main")
    past.branch = "main"
    past.shell("git commit -m b", "git switch -c new && git commit -m c").save(home.user_home)
    assert (await replayed(app, home, NOT_ON_MAIN)).examples == ["git push origin main", "git commit -m b"]


@pytest.mark.parametrize("noted", ["", "main"], ids=["no branch noted", "noted only at the start"])
async def test_the_reflog_gives_a_branch_that_the_host_did_not_note(app, home, noted):
    past = TranscriptFile("s1", home.shop, noted)
    commit_all(home, GIT_COMMITTER_DATE=f"{past.at - 100:.0f} +0000")
    git(home, "switch", "-c", "fix", GIT_COMMITTER_DATE=f"{past.at + 50:.0f} +0000")
    past.shell("git commit -m before")
    past.at += 100
    past.shell("git commit -m after").save(home.user_home)
    tally = await replayed(app, home, NOT_ON_MAIN)
    assert (tally.examples, tally.undecided) == (["git commit -m before"], 0)


async def test_a_past_write_counts_although_the_file_holds_its_lines_today(app, home):
    write(home.shop / "a.py", "print(1)\n")
    past = TranscriptFile("s1", home.shop)
    past.call("Write", file_path=str(home.shop / "a.py"), content="print(1)\nprint(2)\n")
    past.call("Edit", file_path="b.py", old_string="print(3)\nx", new_string="print(3)\ny")
    past.save(home.user_home)
    tally = await replayed(app, home, NO_PRINT)
    assert (tally.matches, tally.examples) == (1, ["a.py: print(1)"])


async def test_a_call_is_governed_by_the_project_that_held_it(app, home):
    TranscriptFile("s1", home.user_home).shell("npm i outside", "cd shop && npm i inside").save(
        home.user_home
    )
    assert (await replayed(app, home, NO_NPM, project="shop")).examples == ["npm i inside"]
    home.settings(shop='skip_rules = ["rule"]')
    assert (await replayed(app, home, NO_NPM)).examples == ["npm i outside"]
    assert (await run_replay(app, (), "rule")).tallies["rule"].examples == ["npm i outside"]


async def test_an_answer_is_replayed_and_is_no_call(app, home):
    past = TranscriptFile("s1", home.shop)
    past.answer("All tests pass.")
    past.shell("pytest").answer("Now the tests pass.")
    past.save(home.user_home)
    home.note("rule", rule={"answer": "tests pass", "needs": {"ran": "^pytest"}})
    done = await run_replay(app)
    assert (done.calls, done.tallies["rule"].examples) == (1, ["All tests pass."])


async def test_a_repeated_call_is_judged_anew_when_its_situation_differs(app, home):
    TranscriptFile("s1", home.shop).shell("pytest", "git push", "touch a", "git push").save(home.user_home)
    assert (await replayed(app, home, TEST_FIRST)).matches == 1


async def test_what_is_kept_twice_counts_once(app, home):
    await Agent(app, home.shop).did("Bash", command="npm ci")
    past = TranscriptFile("s1", home.shop).shell("npm ci")
    past.save(home.user_home)
    fork = TranscriptFile("s2", home.shop, at=past.at, rows=[row | {"sessionId": "s2"} for row in past.rows])
    fork.shell("npm test").save(home.user_home)
    home.note("rule", rule=NO_NPM)
    done = await run_replay(app)
    assert (done.conversations, done.calls, done.tallies["rule"].matches) == (2, 2, 2)


async def test_calls_that_the_host_has_yet_to_write_come_from_the_history(app, home):
    agent = Agent(app, home.shop)
    await agent.did("Bash", command="npm ci")
    TranscriptFile("s1", home.shop, at=time.time() - 3).shell("npm ci").save(home.user_home)
    await agent.did("Bash", command="npm test")
    assert (await replayed(app, home, NO_NPM)).examples == ["npm ci", "npm test"]


@pytest.mark.parametrize("status", ["pending", "retired"])
async def test_one_note_is_replayed_whatever_its_status_and_a_lesson_stands_for_its_rule(app, home, status):
    TranscriptFile("s1", home.shop).shell("npm ci", "pip install a").save(home.user_home)
    home.note("pip", rule={"command": "^pip "})
    home.note("lesson", status=status)
    home.note("its-rule", rule=NO_NPM, status=status, lesson="lesson")
    assert list((await run_replay(app)).tallies) == ["pip"]
    assert {name: it.matches for name, it in (await run_replay(app, (), "lesson")).tallies.items()} == {
        "lesson": 1
    }


async def test_bad_input_is_refused_with_its_cause(app, home):
    home.note("reminder")
    home.note("broken", rule={"command": "("})
    text = write(home.shop / "notes.txt", "hello")
    for arguments, cause in {
        ((home.shop / "gone",), None): "There is no file or folder",
        ((text,), None): "holds no transcript",
        ((), "reminder"): "no rule to replay",
        ((), "broken"): "cannot be replayed",
        ((), "nothing"): "There is no note",
    }.items():
        with pytest.raises(TimonelError, match=cause):
            await run_replay(app, *arguments)


async def test_the_question_about_a_rule_counts_transcripts_and_stops_at_its_deadline(app, home):
    TranscriptFile("s1", home.shop).shell("npm ci", "npm test").save(home.user_home)
    home.note("rule", rule=NO_NPM, status="pending")
    library = await app.lessons.current()
    lesson = library.get("rule")
    said = await stopped_before(lesson, lesson.rules[0], library, app.core)
    assert "stopped 2 calls, such as `npm ci`" in said
    late = await try_briefly(app.core, library, [lesson], -1)
    assert (late.calls, late.is_complete) == (0, False)


def test_the_command_skips_damaged_lines_shows_no_secret_and_changes_nothing(home):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    packs.add("secrets", home.vault)
    home.note("curl", rule={"command": "^curl "})
    home.note("own", rule={"regex": "vault-word"}, tags=["secrets"])
    home.note("any-line", rule={"regex": "^word = "})
    past = TranscriptFile("s1", home.shop).shell(f"curl -H 'Authorization: Bearer {token}' example.org")
    past.call("Write", file_path="a.py", content=f'key = "{token}"\nword = "vault-word"')
    path = past.save(home.user_home, more_lines=['{"type": "assist', "[1]", ""])
    before = {file: file.read_bytes() for file in (path, *home.vault.rglob("*.md"))}

    shown = [home.run("replay", *flags) for flags in (["--json", path], [], ["--note", "any-line"])]

    report = json.loads(shown[0].stdout)
    assert (report["conversations"], report["calls"], report["damaged_lines"]) == (1, 2, 2)
    matches = {rule["id"]: rule["matches"] for rule in report["rules"]}
    assert (matches["curl"], matches["no-provider-tokens"], matches["no-private-keys"]) == (1, 1, 0)
    assert "Replayed 2 calls in 1 conversation" in shown[1].stdout and "2 damaged lines" in shown[1].stdout
    assert not any(secret in it.stdout + it.stderr for it in shown for secret in (token, "vault-word"))
    assert before == {file: file.read_bytes() for file in before}
    assert home.rows("SELECT count(*) FROM events") == home.rows("SELECT count(*) FROM calls") == [(0,)]


async def test_removed_lines_commits_and_subagents_are_replayed(app, home):
    past = TranscriptFile("s1", home.shop)
    past.call("Edit", file_path="tests/a.py", old_string="assert x\nrun()", new_string="run()")
    past.call("Edit", file_path="src/a.py", old_string="a", new_string="b")
    past.shell("git add TODO.md && git commit -m Plan").shell("git add -A && git commit -m All")
    past.shell("gh pr create").save(home.user_home)
    child = TranscriptFile("s1", home.shop, at=past.at, is_subagent=True)
    child.call("Edit", file_path="src/b.py", old_string="a", new_string="b")
    child.save(home.user_home, "agent")
    assert (await replayed(app, home, {"removes": "assert", "action": "judge"})).matches == 1
    assert (await replayed(app, home, {"paths": "src/", "when": {"subagent": False}})).examples == [
        "src/a.py"
    ]
    # What `git add -A` took, and what the branch held, is not in a transcript.
    staged = await replayed(app, home, {"staged": "TODO.md"})
    on_branch = await replayed(app, home, {"command": "^gh pr", "needs": {"on_branch": ".changeset/"}})
    assert [(each.matches, each.undecided) for each in (staged, on_branch)] == [(1, 1), (0, 1)]
