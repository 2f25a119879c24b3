"""No teammate loses a rule to a change that their release cannot read."""

import json
from unittest.mock import Mock

import pytest

from tests.lessons.chat import NO_NPM
from tests.team.teams import note, sync
from timonel.learning.review import Person
from timonel.rules import packs
from timonel.team import repository

STAGED = {"staged": ["TODO.md"]}
OLD_PACK_NOTE = "packs/destructive-commands/no-force-push.md"


def enrol(remote, key, **release):
    remote.put({".team/members/old-1.json": json.dumps({"name": "old", "key": key, **release})})


@pytest.fixture
async def one(pair, remote):
    """In a team with a member who publishes no release, and with one shared rule."""
    one, two = pair
    one.key = json.loads(remote.text(f".team/members/{(await two.status())['member']}.json"))["key"]
    enrol(remote, one.key)
    one.note("npm", "Use pnpm.", rule=NO_NPM)
    await sync(one)
    await one.told()
    return one


@pytest.mark.parametrize(
    "rule",
    [
        STAGED,
        [NO_NPM, {"command": "^yarn"}],
        {"command": "^npm", "when": {"subagent": False}},
        {"command": "^npm", "needs": {"on_branch": ["a.md"]}},
        {"command": "^npm", "bad": [{"command": "npm i", "subagent": True}]},
    ],
)
async def test_an_edit_waits_until_everyone_can_read_it(one, remote, rule):
    before = remote.text("npm.md")
    edited = one.note("npm", "Use pnpm.", rule=rule)
    one.note("logs", "Log to a file.")
    assert (await one.sync()).sent == ["logs.md"] and remote.text("npm.md") == before
    assert "old-1 would lose a rule" in await one.told()
    assert "old-1" in (await one.status())["held"]["npm.md"]
    enrol(remote, one.key, release="1.2.0")
    await sync(one)
    assert remote.text("npm.md") == edited.read_text() and "joined" not in await one.told()


async def test_a_member_whose_commits_show_release_1_1_can_be_sent_its_keys(one, remote):
    one.note("npm", "Use pnpm.", rule=NO_NPM | {"action": "ask"})
    assert not (await one.sync()).sent
    script = b"commit refs/heads/main\ncommitter old <> 1 +0000\ndata <<E\nA\n\nTimonel-Screened: yes\nE\n"
    remote.git(
        "fast-import", "--quiet", input=script + b"from refs/heads/main^0\nM 100644 inline a\ndata 0\n"
    )
    assert (await one.sync()).sent == ["npm.md"]


async def test_a_new_rule_is_sent_and_its_sender_is_told_who_lacks_it(one):
    one.note("todo", "Keep it out.", rule=STAGED)
    (one.vault / "npm.md").unlink()
    assert (await one.sync()).sent == ["npm.md", "todo.md"]
    assert "old-1 must upgrade Timonel before these rules apply to them: todo.md" in await one.told()
    assert "old, on Timonel 1.1 or older" in one.run("team", "members").stdout


async def test_the_log_is_read_once_for_both_the_screening_and_the_releases(one, monkeypatch):
    monkeypatch.setattr(repository, "read_history", reading := Mock(wraps=repository.read_history))
    one.note("npm", "Use pnpm, always.", rule=NO_NPM)
    assert (await one.sync()).sent == ["npm.md"] and reading.call_count == 1


async def test_a_rename_to_a_suffix_that_they_ignore_waits(one):
    (one.vault / "npm.md").rename(one.vault / "npm.markdown")
    assert not (await one.sync()).sent


async def test_a_merge_of_two_rules_into_one_note_waits_as_a_whole(one, remote):
    remote.put({"js.md": note("Use pnpm.")})
    for name in ("yarn", "bower"):
        remote.put({f"rule-{name}.md": note("Use pnpm.", lesson="js", rule=f"{{command: ^{name}}}")})
    await sync(one)
    await one.app.review.pin("js", Person("cli"))
    result = await one.sync()
    assert not result.sent and set(result.held) == {"js.md", "rule-yarn.md", "rule-bower.md"}


async def test_an_upgraded_pack_keeps_its_old_notes_in_the_team(one, remote):
    withdrawn = "packs/destructive-commands/gone.md"
    old = {path: note("Old.", rule="{command: ^old}") for path in (OLD_PACK_NOTE, withdrawn)}
    remote.put(old)
    await sync(one)
    for path in old:
        (one.vault / path).unlink()
    packs.add("destructive-commands", one.vault)
    assert set((await one.sync()).held) >= set(old)
    assert {path: remote.text(path) for path in old} == old


async def test_a_note_that_is_made_private_leaves_at_once(one, remote):
    one.note("npm", "Use pnpm.", rule=STAGED, private=True)
    await sync(one)
    assert "npm.md" not in remote.notes()
