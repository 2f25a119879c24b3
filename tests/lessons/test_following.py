"""A rule that the agent adds to an instruction file, and a lesson whose line changes there."""

import json
import os
import pty
import re
import subprocess

import anyio
import pytest

from tests.lessons.chat import NO_NPM, PNPM, Chat
from tests.support.audits import commit_all
from tests.support.command_model import CommandModel
from tests.support.homes import write
from tests.support.tools import TIMONEL
from timonel.cli.batch_review import ImportBatch
from timonel.hosts.events import Origin
from timonel.learning import suggestions
from timonel.learning.importing import changed_lines
from timonel.learning.importing.service import Importer
from timonel.learning.review import LessonChanged, Person
from timonel.lessons.model import Proposal
from timonel.settings.projects import Project

START = "# Shop\n\n- Keep functions short.\n"
NO_DEPLOY = "- Never run `make deploy`.\n"
ASKED = "that went live! add that to CLAUDE.md"


@pytest.fixture
async def app(home):
    write(home.shop / "CLAUDE.md", START)
    commit_all(home)
    async with home.open(folder=home.shop) as app:
        yield app


async def writes(chat, file, text):
    assert not await chat.call("Write", file_path=str(file), content=text)
    write(file, text)


async def test_a_rule_added_at_the_persons_word_is_proposed_and_does_nothing_until_a_yes(chat, later, home):
    await chat.say(ASKED)
    await writes(chat, home.shop / "CLAUDE.md", START + NO_DEPLOY)
    notice = await chat.end()
    assert "Block running `make deploy`" in notice and "added to CLAUDE.md" in notice
    assert not await later.run("make deploy")
    assert [it.quote for it in await chat.lessons()] == [ASKED]

    await chat.type("approve")
    assert "make deploy" not in await later.say("run make deploy for me")
    assert await later.run("make deploy")
    assert "make deploy" in await Chat(chat.app, home.shop, "s3", host="codex").say("run make deploy for me")
    assert [it.body for it in (await Importer(chat.app.core, chat.app.lessons).run()).new] == [
        "Keep functions short."
    ]


async def test_a_shell_edit_counts_and_a_rule_of_judgement_is_shown_in_the_files_words(chat, home):
    await chat.say("why is the database mocked in these tests?")
    await chat.run("echo '- Never mock the database in tests.' >> AGENTS.md")
    write(home.shop / "AGENTS.md", "- Never mock the database in tests.\n")
    assert 'to AGENTS.md, and it can be a lesson for shop: "Never mock the database' in await chat.end()


async def test_claude_codes_memory_counts(chat, home):
    folder = home.user_home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(home.shop)) / "memory"
    await chat.say("playwright is too heavy for this")
    await writes(chat, folder / "browser.md", "---\ntype: feedback\n---\nPlaywright is unwelcome here.\n")
    assert "Playwright is unwelcome" in await chat.end()


async def test_hermess_memory_counts_entry_by_entry(app, home):
    chat, entry = Chat(app, home.shop, host="hermes"), "User prefers short commit subjects."
    await chat.say("those commit subjects are far too long")
    await chat.call("memory", target="user", operations=[{"action": "add", "content": entry}])
    write(home.user_home / ".hermes/memories/USER.md", f"Lives in Lima.\n§\n{entry}\n§\nHas a cat.")
    await chat.end()
    assert [it.body for it in await chat.lessons()] == [entry]


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("fix the login page", START + NO_DEPLOY),
        ("update CLAUDE.md", START + "\nThe shop is a Django app.\n"),
        ("fix the wording in CLAUDE.md", START.replace("functions short", "all functions short")),
        ("write a CLAUDE.md", "".join(f"- Never call old{number}.\n" for number in range(20))),
    ],
)
async def test_unprompted_notes_descriptions_rewordings_and_whole_files_are_left(chat, home, said, text):
    await chat.say(said)
    await writes(chat, home.shop / "CLAUDE.md", text)
    assert (await chat.end(), await chat.lessons()) == ("", [])


@pytest.mark.parametrize("line", ["git pull", "git checkout main -- CLAUDE.md", "cp rules.md CLAUDE.md"])
async def test_what_git_or_a_copy_brings_is_left(chat, home, line):
    write(home.shop / "rules.md", START + NO_DEPLOY)
    await chat.say("get the latest CLAUDE.md")
    await chat.run(line)
    write(home.shop / "CLAUDE.md", START + NO_DEPLOY)
    await chat.end()
    assert await chat.lessons() == []


async def test_an_edit_that_never_happened_is_left(chat, home):
    await chat.say(ASKED)
    await chat.call("Write", file_path=str(home.shop / "CLAUDE.md"), content=START + NO_DEPLOY)
    assert (await chat.end(), await chat.lessons()) == ("", [])


async def test_a_scheduled_turn_is_nobodys_word(chat, app, home):
    await chat.correct(ASKED)
    job = Chat(app, home.shop, origin=Origin.SCHEDULED)
    await writes(job, home.shop / "CLAUDE.md", START + NO_DEPLOY)
    await job.end()
    assert await chat.lessons() == []


@pytest.mark.parametrize("remembers", ["never", "first", "last"])
async def test_one_message_gives_one_lesson_and_one_question(chat, home, remembers):
    await chat.say(f"{PNPM}. Add that to CLAUDE.md")
    if remembers == "first":
        await chat.remember("Install packages with pnpm.", PNPM, NO_NPM)
    await writes(chat, home.shop / "CLAUDE.md", START + "- Use pnpm, not npm.\n")
    if remembers == "last":
        await chat.remember("Install packages with pnpm.", PNPM, NO_NPM)
    assert (await chat.end()).count("timonel approve") == 1
    [lesson] = await chat.lessons()
    assert (lesson.imported.files, lesson.repeats, len(lesson.waiting_rules)) == (("CLAUDE.md",), 0, 1)


@pytest.mark.parametrize("is_late", [False, True])
async def test_the_models_reading_and_the_file_give_one_lesson(chat, app, home, tmp_path, is_late):
    model = CommandModel(tmp_path)
    home.settings(model.settings())
    rule = {"command": "^make deploy", "fix": "Leave it to the user."}
    model.replies({"lessons": [{"quote": ASKED, "lesson": "Releases are the user's job.", "rule": rule}]})
    await chat.run("make deploy")
    model.pause()
    await chat.say(ASKED)
    await writes(chat, home.shop / "CLAUDE.md", START + NO_DEPLOY)
    told = await chat.end() if is_late else ""
    model.resume()
    with anyio.fail_after(30):
        while not await chat.lessons():
            await anyio.sleep(0.02)
    told += await chat.end()
    await app.core.background.finish()
    told += await chat.end()
    assert len(model.requests) == 1
    assert [it.imported.files for it in await chat.lessons()] == [("CLAUDE.md",)]
    assert told.count("timonel approve") == 1


async def test_a_report_after_the_turn_joins_the_proposal(chat, home):
    await chat.say(ASKED)
    await writes(chat, home.shop / "CLAUDE.md", START + NO_DEPLOY)
    await chat.end()
    await chat.remember("Leave releases to the user.", ASKED)
    assert [it.imported.files for it in await chat.lessons()] == [("CLAUDE.md",)]


async def test_a_one_off_choice_is_not_saved_but_one_between_rival_programs_is(chat):
    assert await chat.correct("use text-muted instead of text-primary") == ""
    assert await chat.lessons() == []
    assert "Block running `pip`" in await chat.correct("use uv instead of pip")


async def test_a_spoken_ban_is_never_drafted_for_another_subcommand(chat):
    await chat.correct("Never run pnpm publish yourself, only CI may publish releases.")
    assert not await chat.run("pnpm install")


def test_status_counts_what_is_not_imported(home):
    write(home.shop / "AGENTS.md", START + NO_DEPLOY)
    assert "2 rules in your instruction files" in home.run("status", cwd=home.shop).stdout
    home.run("import", cwd=home.shop)
    assert json.loads(home.run("status", "--json", cwd=home.shop).stdout)["not_imported"] == 0


@pytest.fixture
async def approved(app, home):
    write(home.shop / "CLAUDE.md", START + NO_DEPLOY)
    for lesson in (await Importer(app.core, app.lessons).run()).new:
        await app.review.approve(lesson.id, Person("cli"))


async def suggested(app, home):
    return list(changed_lines.suggest(await app.lessons.current(), Project("shop", home.shop), app.core))


async def answer(app, suggestion, accepts):
    await suggestions.decide(suggestion, app.review, app.lessons, Person("cli"), accepts=accepts)


async def test_a_moved_line_or_an_unreadable_file_suggests_nothing(approved, app, home):
    write(
        home.shop / "CLAUDE.md",
        f"\ufeff# New\r\n\r\n{NO_DEPLOY}\r\n## Style\r\n* **Keep functions short**\r\n",
    )
    assert await suggested(app, home) == []
    (home.shop / "CLAUDE.md").write_bytes(b"\xff\xfe\0")
    assert await suggested(app, home) == []


@pytest.mark.parametrize("accepts", [True, False])
async def test_a_changed_line_is_offered_once_with_its_new_rule(approved, app, chat, home, accepts):
    write(home.shop / "CLAUDE.md", START + "- Never run `make release`.\n")
    [suggestion] = await suggested(app, home)
    assert await chat.run("make deploy")
    await answer(app, suggestion, accepts)
    assert [bool(await chat.run(line)) for line in ("make release", "make deploy")] == [accepts, not accepts]
    assert await suggested(app, home) == []


@pytest.mark.parametrize("accepts", [True, False])
async def test_a_line_that_is_gone_retires_its_lesson_or_has_it_briefed(approved, app, chat, home, accepts):
    write(home.shop / "CLAUDE.md", START)
    [suggestion] = await suggested(app, home)
    await answer(app, suggestion, accepts)
    assert ("make deploy" in await chat.say("run make deploy for me")) != accepts
    assert bool(await chat.run("make deploy")) != accepts
    assert await suggested(app, home) == []


async def test_a_yes_is_for_the_lesson_that_was_shown(approved, app, home):
    write(home.shop / "CLAUDE.md", START)
    [suggestion] = await suggested(app, home)
    await app.review.edit(suggestion.lesson.id, Person("cli"), Proposal(body="Deploy only on Mondays."))
    with pytest.raises(LessonChanged):
        await answer(app, suggestion, True)


async def test_review_only_lists_without_a_terminal(approved, app, home):
    write(home.shop / "CLAUDE.md", START)
    shown = home.run("review", cwd=home.shop).stdout
    assert "no longer in CLAUDE.md" in shown and "This rule would end: Block running `make deploy`" in shown
    [listed] = json.loads(home.run("review", "--json", cwd=home.shop).stdout)["suggestions"]
    assert listed["kind"] == "retire"


async def test_review_asks_at_a_terminal(approved, chat, home):
    write(home.shop / "CLAUDE.md", START)
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    subprocess.run([TIMONEL, "review"], env=home.env, cwd=home.shop, stdin=theirs, check=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert not await chat.run("make deploy")


@pytest.mark.parametrize("line", ["Use pnpm, not npm.", "Always use pnpm instead of npm."])
async def test_the_repository_gets_the_files_words_and_not_the_persons(chat, later, home, line):
    await chat.say("use pnpm, not npm, you idiot")
    await writes(chat, home.shop / "CLAUDE.md", f"{START}- {line}\n")
    await chat.end()
    await (await ImportBatch.of(chat.app, Project("shop", home.shop), "repository")).decide("approve all")
    [text] = [note.read_text() for note in (home.shop / ".timonel").glob("*.md")]
    assert line in text and "imported_from: CLAUDE.md" in text and "idiot" not in text
    assert await later.run("npm i")
