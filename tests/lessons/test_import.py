import json
import re

import pytest

from testkit.transcripts import TranscriptFile
from tests.support.audits import Agent, commit_all
from tests.support.homes import write
from timonel.cli.batch_review import ImportBatch
from timonel.hosts.events import HookEvent, Moment
from timonel.learning.importing.service import Importer
from timonel.learning.review import Person
from timonel.lessons.model import Proposal
from timonel.lessons.stored import read_lesson
from timonel.server.main import Server
from timonel.settings.projects import Project
from timonel.util.errors import TimonelError

RULES = "# Shop\n\nA web shop.\n\n- Use pnpm, not npm.\n- Never call print in library code.\n"
NO_PRINT = {"regex": r"\bprint\(", "bad": ["print(1)"]}


@pytest.fixture
async def app(home):
    commit_all(home)
    async with home.open(folder=home.shop) as app:
        yield app


async def imported(app, *files, **options):
    return await Importer(app.core, app.lessons).run(files, **options)


async def decide(app, home, words, place="vault"):
    await (await ImportBatch.of(app, Project("shop", home.shop), place)).decide(words)


async def draft_rules(app, **arguments):
    return json.loads((await Server(app).call_tool("draft_rules", arguments)).content[0].text)


async def test_every_kind_of_file_is_found_and_keeps_its_source_and_scope(app, home):
    files = {
        "AGENTS.md": ("", ()),
        ".claude/CLAUDE.md": ("", ()),
        "docs/GEMINI.md": ("", ("/docs/",)),
        ".github/copilot-instructions.md": ("", ()),
        ".github/instructions/py.instructions.md": ('---\napplyTo: "**/*.py"\n---\n', ("**/*.py",)),
        "web/CLAUDE.md": ("", ("/web/",)),
        ".claude/rules/db/sql.md": ("---\npaths:\n  - db/**\n---\n", ("db/**",)),
        ".cursor/rules/ts.mdc": ("---\ndescription: Types\nglobs: *.ts\n---\n", ("*.ts",)),
        "api/.cursor/rules/go.mdc": ("", ("/api/",)),
    }
    for number, (name, (front, _)) in enumerate(files.items()):
        write(home.shop / name, f"{front}Never call old{number}.\n")
    for other in ("README.md", "docs/agents.md", "node_modules/a/AGENTS.md"):
        write(home.shop / other, "Never read this.\n")
    before = {file: file.read_bytes() for file in home.shop.rglob("*.md*")}

    notes = (await imported(app)).new

    assert {note.meta["imported_from"]: note.paths for note in notes} == {
        name: it[1] for name, it in files.items()
    }
    assert {(note.type, note.status, note.projects, note.private) for note in notes} == {
        ("standard", "pending", ("shop",), True)
    }
    assert {note.meta["imported_line"] for note in notes} == {1, 4, 5}
    assert before == {file: file.read_bytes() for file in home.shop.rglob("*.md*")}


async def test_personal_files_and_memories_give_private_standards(app, home):
    write(home.shop / "CLAUDE.local.md", "Always answer briefly.\n")
    memory = home.user_home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(home.shop)) / "memory"
    write(memory / "MEMORY.md", "- [No mocks](mocks.md) — never mock the database\n")
    write(
        memory / "mocks.md",
        "---\ntype: feedback\n---\nTests hit a real database.\n\n**Why:** mocks hid a fault.\n",
    )
    write(memory / "links.md", "---\ntype: reference\n---\nAlways look in the wiki.\n")
    assert {(note.body, note.private) for note in (await imported(app)).new} == {
        ("Always answer briefly.", True),
        ("Tests hit a real database.\nWhy: mocks hid a fault.", True),
    }


@pytest.mark.parametrize("second", ["copy", "link", "include"])
async def test_a_rule_in_two_files_is_one_standard_that_neither_host_is_briefed(app, home, second):
    write(home.shop / "AGENTS.md", RULES)
    if second == "link":
        (home.shop / "CLAUDE.md").symlink_to("AGENTS.md")
    else:
        write(
            home.shop / "CLAUDE.md", RULES.upper() if second == "copy" else "See @AGENTS.md and @CLAUDE.md."
        )
    notes = (await imported(app)).new
    assert [list(read_lesson(note).imported.files) for note in notes] == [["AGENTS.md", "CLAUDE.md"]] * 2

    await app.review.pin(notes[1].id, Person("cli"))

    async def brief(session_id):
        event = HookEvent(Moment.TURN_START, "claude-code", session_id, folder=home.shop, message="hello")
        return (await app.hooks.handle(event)).context

    assert "print" not in await brief("s1")
    (home.shop / "CLAUDE.md").unlink()
    assert "print" in await brief("s2")


async def test_nothing_comes_back_after_a_rejection_an_edit_or_a_move(app, home):
    write(home.shop / "AGENTS.md", RULES + "- Keep commits small.\n")
    write(home.shop / "web/AGENTS.md", "Always use pnpm instead of npm.\n")
    assert len((await imported(app, dry_run=True)).new) == 3 and not home.vault.exists()
    _, _, small = (await imported(app)).new
    await app.review.edit(small.id, Person("cli"), Proposal(title="Other", body="Quite other words."))
    await decide(app, home, "reject 1")
    await decide(app, home, "approve 1", "repository")
    again = await imported(app)
    assert (again.new, [file.found for file in again.files]) == ([], [3, 1])


async def test_the_same_rule_for_two_folders_is_two_standards_and_its_opposite_is_another(app, home):
    for folder in ("web", "api"):
        write(home.shop / folder / "AGENTS.md", "Use pnpm, not npm.\n")
    write(home.shop / "AGENTS.md", "Use npm, not pnpm.\n")
    assert [note.paths for note in (await imported(app)).new] == [(), ("/api/",), ("/web/",)]


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + RULES.replace("\n", "\r\n"), "\n\n" + RULES.replace("- ", "*\t").replace(" ", "\xa0")],
)
async def test_a_file_as_editors_save_it_gives_the_same_rules(app, home, saved):
    (home.shop / "agents.md").write_bytes(saved.encode())
    assert [note.body for note in (await imported(app)).new] == [
        "Use pnpm, not npm.",
        "Never call print in library code.",
    ]


async def test_a_bad_file_is_named_a_secret_is_masked_and_the_rest_is_imported(app, home):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    write(home.shop / "AGENTS.md", f"Always deploy with the token {token}.\n")
    (home.shop / "CLAUDE.md").write_bytes(RULES.encode("utf-16"))
    write(home.shop / ".cursorrules", "Never. " * 40_000)
    result = await imported(app)
    assert (
        len(result.new) == 1
        and token[4:16].lower() not in (result.new[0].path.read_text() + result.new[0].id).lower()
    )
    assert ["larger than" in result.problems[0], "Save it as UTF-8" in result.problems[1]] == [True, True]
    with pytest.raises(TimonelError, match="There is no file"):
        await imported(app, home.shop / "gone.md")


@pytest.mark.parametrize("place", ["vault", "repository"])
async def test_the_agent_drafts_in_one_call_and_only_the_person_enforces(app, home, place):
    write(home.shop / "lib/AGENTS.md", "- Never call print.\n- Never call eval.\n- Keep it simple.\n")
    await imported(app)
    home.note("by-hand", status="pending")
    agent, listed = Agent(app, home.shop), await draft_rules(app)
    printing, evaluating, _ = (each["id"] for each in listed["standards"])
    assert "One matcher" in listed["rule_language"] and listed["standards"][0]["only_for"] == ["/lib/"]

    wrong = {"regex": "exec", "bad": ["eval(a)"]}
    reply = await draft_rules(app, rules={printing: NO_PRINT, evaluating: wrong, "by-hand": NO_PRINT})

    assert (reply["saved"], list(reply["errors"])) == ([printing], [evaluating, "by-hand"])
    assert not (await agent.write("lib/a.py", "print(1)")).block
    await decide(app, home, "approve rules", place)
    assert "Never call print" in (await agent.write("lib/a.py", "print(1)")).block
    assert not (await agent.write("a.py", "print(1)")).block
    assert (printing in (await app.vault().refresh()).notes) == (place == "vault")
    assert (home.shop / ".timonel" / f"{printing}.md").exists() == (place == "repository")


async def test_a_draft_for_an_approved_reminder_waits_too(app, home):
    write(home.shop / "AGENTS.md", "Never call print.\n")
    [note] = (await imported(app)).new
    await decide(app, home, "approve all")
    assert (await draft_rules(app, rules={note.id: NO_PRINT}))["saved"] == [note.id]
    assert not (await Agent(app, home.shop).write("a.py", "print(1)")).block
    await decide(app, home, "approve 1")
    assert (await Agent(app, home.shop).write("a.py", "print(1)")).block


@pytest.mark.parametrize("place", ["vault", "repository"])
async def test_a_draft_that_came_after_the_list_was_shown_is_not_approved(app, home, place):
    write(home.shop / "AGENTS.md", "Never call print.\n")
    [note] = (await imported(app)).new
    batch = await ImportBatch.of(app, Project("shop", home.shop), place)
    await draft_rules(app, rules={note.id: NO_PRINT})
    await batch.decide("approve all")
    assert batch.has_failed and (await app.vault().refresh()).notes[note.id].status == "pending"


async def test_remind_turns_down_a_rule_that_came_with_a_correction(app, home):
    write(home.shop / "AGENTS.md", "Never call print.\n")
    [note] = (await imported(app)).new
    home.note(
        "held", type="standard", status="pending", held=True, lesson=note.id, project="shop", rule=NO_PRINT
    )
    await decide(app, home, "remind 1")
    [lesson] = (await app.lessons.current()).all()
    assert (lesson.status, lesson.all_rules, len(lesson.declined)) == ("active", (), 1)
    assert (await draft_rules(app))["standards"] == []


async def test_the_repository_gets_nothing_personal_and_no_other_file_is_trusted(app, home):
    write(home.shop / "AGENTS.md", RULES)
    write(home.shop / "CLAUDE.local.md", "Always answer briefly.\n")
    write(home.shop / ".timonel/other.md", "---\ntype: standard\nrule: {command: ^ls}\n---\n")
    await imported(app)
    await decide(app, home, "remind 1-3", "repository")
    assert [note.body for note in (await app.vault().refresh()).notes.values()] == ["Always answer briefly."]
    trusted = app.auditor.policies.repository_lessons(home.shop)
    assert [(it.status, it.rules, it.projects) for it in trusted] == [("active", (), ())] * 2


async def test_a_rule_approved_into_the_repository_holds_if_its_file_changes_at_once(app, home):
    write(home.shop / "AGENTS.md", "Use pnpm, not npm.\n")
    await imported(app)
    await decide(app, home, "approve all", "repository")
    [note] = (home.shop / ".timonel").glob("*.md")
    note.write_text(note.read_text() + "\nA formatter added this.\n")

    [lesson] = app.auditor.policies.repository_lessons(home.shop)

    assert lesson.rules and lesson.body == "Use pnpm, not npm."


def test_the_command_lists_the_batch_with_what_each_rule_would_have_stopped(home):
    write(home.shop / "AGENTS.md", RULES)
    TranscriptFile("s1", home.shop).shell("npm ci").save(home.user_home)
    listed = home.run("import", cwd=home.shop).stdout
    assert "AGENTS.md: 2 rules, 2 new" in listed and "Rule: Block running `npm`." in listed
    assert "would have stopped 1 past call, such as `npm ci`" in listed and "draft_rules" in listed
    assert (
        "Approved 1 standard into your vault."
        in home.run("import", "--approve", "rules", cwd=home.shop).stdout
    )
    report = json.loads(home.run("import", "--json", cwd=home.shop).stdout)
    assert (report["files"], report["standards"]) == ([{"path": "AGENTS.md", "rules": 2, "new": 0}], [])


async def test_a_new_lesson_takes_no_id_that_a_repositorys_note_has(app, home):
    names = ["generated/protobuf/v1.py", "generated/protobuf/v2.py"]
    for name, place in zip(names, ("repository", "vault"), strict=True):
        write(home.shop / "AGENTS.md", f"Never edit `{name}`.\n")
        assert (await imported(app)).new
        await decide(app, home, "approve all", place)
    assert all([(await Agent(app, home.shop).write(name, "a")).block for name in names])
