"""A rule that breaks or goes out of reach holds and is named. One that a person removes stops at once."""

import json
import shutil

import pytest

from tests.support.audits import Agent
from tests.support.gates import ask, command, states, turn
from tests.support.homes import write
from timonel.learning.intake import new_lesson
from timonel.learning.review import Person
from timonel.policy import lapses, last_good
from timonel.rules.compiler import WrittenRule
from timonel.turns.status import gather_status

UV = "---\ntype: standard\nrule:\n  command: '^pip install\\b'\n  fix: Run uv add.\n---\nUse uv.\n"
SLIPS = {
    "no opening": UV.removeprefix("---\n"),
    "no closing": UV.replace("\n---", ""),
    "lines above": "Seen again today.\nAsk Ana.\n" + UV,
    "rul": UV.replace("rule:", "rul:"),
    "another type": UV.replace("standard", "correction"),
    "another status": UV.replace("rule:", "status: activ\nrule:"),
    "unindented": UV.replace("\n  ", "\n"),
    "broken YAML": UV.replace("b'", "b"),
    "a bad regex": UV.replace("^pip", "(^pip"),
    "an unknown key": UV.replace("command", "comand"),
    "double quotes": UV.replace("'", '"'),
}
SLIPS_KNOWN_BY_THE_COPY = {
    "empty": "",
    "overwritten": "Shopping list\n",
    "another key": UV.replace("rule:", "policy:"),
    "closed early": UV.replace("rule:", "---\nrule:"),
}


def replaced(vault):
    shutil.rmtree(vault)
    vault.mkdir()


ACCIDENTS = {
    "renamed": lambda vault: vault.rename(vault.with_name("away")),
    "an empty mount point": replaced,
    "evicted": lambda vault: (vault / "uv.md").rename(vault / ".uv.md.icloud"),
    "a dead link": lambda vault: ((vault / "uv.md").unlink(), (vault / "uv.md").symlink_to(vault / "no")),
}


async def blocks(app, home, line="pip install httpx"):
    return bool((await Agent(app, home.shop, session_id="probe").shell(line)).block)


@pytest.fixture
async def note(app, home):
    path = write(home.vault / "uv.md", UV)
    await turn(app, folder=home.shop)
    return path


async def assert_held_and_named(running, home):
    async with home.open() as new:
        for number, app in enumerate((new, running)):
            notice = (await turn(app, session=f"turn {number}", folder=home.shop)).notice
            assert "last good version" in notice and "uv" in notice
            assert await blocks(app, home)
        status = await gather_status(new)
    assert status["notes"]["enforced"] == 1 and "last good version" in status["problems"][-1]


@pytest.mark.parametrize("slip", SLIPS | SLIPS_KNOWN_BY_THE_COPY)
async def test_a_broken_note_holds_until_it_is_mended(app, home, note, slip):
    note.write_text((SLIPS | SLIPS_KNOWN_BY_THE_COPY)[slip])
    await assert_held_and_named(app, home)
    note.write_text(UV.replace("pip", "npm"))
    assert (await blocks(app, home), await blocks(app, home, "npm install x")) == (False, True)
    assert (await gather_status(app))["problems"] == []


@pytest.mark.parametrize("slip", SLIPS)
async def test_a_note_that_never_worked_is_named_too(app, home, slip):
    write(home.vault / "uv.md", SLIPS[slip])
    status = await gather_status(app)
    assert status["notes"]["enforced"] == 0 and "uv" in status["problems"][0]


async def test_a_page_that_quotes_a_note_is_no_concern(app, home):
    write(home.vault / "howto.md", f"# Rules\n\nLike this:\n\n```\n{UV}```\n")
    assert (await gather_status(app))["problems"] == []


@pytest.mark.parametrize("accident", ACCIDENTS)
async def test_a_note_out_of_reach_holds(app, home, note, accident):
    ACCIDENTS[accident](home.vault)
    await assert_held_and_named(app, home)


async def test_with_the_vault_and_the_database_gone_a_real_hook_blocks_and_says_why(home, note):
    replaced(home.vault)
    home.env["TIMONEL_DB_PATH"] = str(write(home.user_home / "bad.db", "not a database " * 500))
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(home.shop), "tool_name": "Bash"}
    done = home.run("hook", input=json.dumps(event | {"tool_input": {"command": "pip install x"}}))
    assert "Run uv add" in done.stdout + done.stderr and "may be unmounted" in done.stdout + done.stderr
    assert "FAIL last good" in home.run("doctor").stdout


async def test_a_lesson_saved_while_the_vault_is_away_does_not_end_the_rules(app, home, note):
    home.vault.rename(home.path / "away")
    assert states(await ask(app, session="s2"))["1a"] == "WARN"
    await app.review.add(new_lesson("No npm.", rules=(WrittenRule({"command": "^npm"}),)), Person("cli"))
    assert await blocks(app, home) and await blocks(app, home, "npm i")


async def test_a_slip_in_the_vaults_path_keeps_the_rules_and_a_real_move_does_not(app, home, note):
    home.settings("vault = '~/ntoes'")
    await assert_held_and_named(app, home)
    (home.user_home / "notes").mkdir()
    home.settings("vault = '~/notes'")
    assert not await blocks(app, home)


async def test_a_restored_backup_keeps_the_newer_rules_and_names_the_older_versions(app, home, note):
    backup = shutil.copytree(home.vault, home.path / "backup")
    home.note("no-npm", rule={"command": "^npm"})
    note.write_text(UV.replace("^pip", "^pip3?"))
    assert await blocks(app, home, "pip3 install x")
    shutil.rmtree(home.vault)
    backup.rename(home.vault)
    notice = (await turn(app, session="s2", folder=home.shop)).notice
    assert "1 rule: no-npm" in notice and "other versions of 1 rule: uv" in notice
    assert await blocks(app, home, "npm i")


async def test_a_folder_that_was_mounted_in_the_vault_holds(app, home, monkeypatch):
    path = write(home.vault / "shared" / "uv.md", UV)
    monkeypatch.setattr(lapses, "is_on_other_device", lambda *_: path.exists())
    assert await blocks(app, home)
    path.unlink()
    await assert_held_and_named(app, home)


@pytest.mark.parametrize("was_broken", [False, True])
@pytest.mark.parametrize("way", ["delete", "retire", "take the rule out", "command", "conversation"])
async def test_what_a_person_removes_stops_at_once_and_in_silence(app, home, note, way, was_broken):
    if was_broken:
        note.write_text(SLIPS["no opening"])
        assert await blocks(app, home)
    if way == "delete":
        note.unlink()
    elif way == "command":
        assert home.run("lessons", "retire", "uv").returncode == 0
    elif way == "conversation":
        await command(app, "reject uv")
    else:
        note.write_text(
            UV.replace("rule:", "status: retired\nrule:") if way == "retire" else "---\ntype: standard\n---\n"
        )
    assert not await blocks(app, home)
    assert "last good" not in (await turn(app, session="s2", folder=home.shop)).notice
    replaced(home.vault)
    assert not await blocks(app, home)


@pytest.mark.parametrize("slip", ["no opening", "empty"])
async def test_the_agent_cannot_finish_off_a_broken_note(app, home, note, slip):
    note.write_text((SLIPS | SLIPS_KNOWN_BY_THE_COPY)[slip])
    assert await blocks(app, home, f"rm {note}")
    assert await blocks(app, home, f"touch {home.vault}/.timonel-seen/x")


@pytest.mark.parametrize(
    "name", ["uv.sync-conflict-20270115-101500-ABCDEFG.md", "uv (Ana's conflicted copy 2027-01-15).md"]
)
async def test_a_conflict_copy_is_named_and_not_enforced(app, home, note, name):
    shutil.copy(note, home.vault / name)
    assert "conflict copy" in (await turn(app, folder=home.shop)).notice
    await app.review.retire("uv", Person("cli"))
    assert not await blocks(app, home)


async def test_while_nothing_changes_nothing_is_read_or_compiled(app, home, note, monkeypatch):
    await blocks(app, home)
    monkeypatch.setattr(last_good.lapses, "rule_problem", None)
    async with home.open() as new:
        assert await blocks(new, home)
    monkeypatch.setattr(last_good.LastGoodRules, "_update", None)
    home.note("plain", "A lesson with no rule.")
    assert await blocks(app, home)


async def test_a_damaged_record_is_made_again(app, home, note):
    [record] = (home.path / "last-good").glob("*rules.json")
    record.write_text("{")
    assert await blocks(app, home)
    replaced(home.vault)
    await assert_held_and_named(app, home)


async def test_status_counts_no_rule_while_the_audit_is_off(app, home, note):
    home.settings("[audit]\nenabled = false")
    assert (await gather_status(app))["notes"]["enforced"] == 0


def test_doctor_names_a_skipped_rule_that_does_not_exist(home):
    home.note("no-pip", rule={"command": "^pip"})
    home.settings(shop="skip_rules = ['No-Pip', 'no-pipp']")
    failed = [each for each in json.loads(home.run("doctor", "--json").stdout)["checks"] if not each["ok"]]
    assert [(each["name"], each["remedy"]) for each in failed] == [
        ("projects.shop.skip_rules", "Did you mean no-pip?")
    ]
