"""A member's home and the team's repository, as each release left them after a week of use.

`verdicts.json` has what that release itself answered. Never edit these folders: add another.
"""

import json
import shutil
from pathlib import Path

import pytest
from pyrage import x25519

from tests.support.gates import hook
from tests.team.teams import Remote
from timonel.hosts.events import Moment

RELEASES = sorted(Path(__file__).with_name("teams").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, home):
    shutil.copytree(request.param / "home", home.path, dirs_exist_ok=True)
    (home.user_home / "blog").mkdir()
    return request.param


@pytest.fixture
def remote(release, home, tmp_path):
    remote = Remote(tmp_path)
    remote.git("fetch", "--quiet", str(release / "repository.bundle"), "main:main")
    path = home.path / "team" / "membership.json"
    filled = {"url": remote.url, "identity": str(x25519.Identity.generate())}
    path.write_text(json.dumps(json.loads(path.read_text()) | filled))
    return remote


@pytest.fixture
def no_team(release, home):
    for folder in (home.path / "team", home.vault / ".team"):
        shutil.rmtree(folder)


async def changed_verdicts(release, home, app):
    changed = {}
    for call, expected in json.loads((release / "verdicts.json").read_text()).items():
        project, _, command = call.partition(": ")
        fields = {"tool": "Bash", "args": {"command": command}, "folder": home.user_home / project}
        first, again = [await hook(app, Moment.BEFORE_TOOL, call, **fields) for _ in range(2)]
        verdict = "block" if again.block else "remind" if first.block else "warn" if first.context else "pass"
        if verdict != expected:
            changed[call] = verdict
    return changed


async def test_a_sync_sends_and_withdraws_no_note_and_the_verdicts_stay(release, remote, home, app):
    before = remote.git("rev-parse", "main").strip()
    result = await app.team.sync()
    assert (result.sent, result.received, result.held) == ([], [], {})
    assert all(
        path.startswith(".team/") for path in remote.git("diff", "--name-only", before, "main").split()
    )
    assert (
        json.loads((home.path / "team" / "base.json").read_text())["vault_mark"]
        == json.loads((release / "home" / "team" / "base.json").read_text())["vault_mark"]
    )
    assert await changed_verdicts(release, home, app) == {}


async def test_with_no_team_the_pairs_are_merged_and_the_verdicts_stay(release, no_team, home, app):
    assert await changed_verdicts(release, home, app) == {}
    assert not (await app.lessons.current()).pairs


async def test_a_merge_that_died_before_deleting_the_rules_notes_ends_the_same(release, no_team, home, app):
    lessons = home.vault / "lessons"
    [by_hand] = [path for path in lessons.glob("*-npm*.md") if not path.name.startswith("rule-")]
    by_hand.write_text(by_hand.read_text().replace("status: active", "status: retired"))
    merged = (await app.lessons.current()).all()
    for path in (release / "home" / "vault" / "lessons").glob("rule-*"):
        shutil.copy(path, lessons)
    again = (await app.lessons.current()).all()
    assert [(it.ids, it.version) for it in again] == [(it.ids, it.version) for it in merged]


async def test_a_merge_that_died_after_saving_only_the_unshared_keys_ends_the_same(
    release, no_team, home, app
):
    merged = (await app.lessons.current()).all()
    assert (home.path / "unshared.json").exists()
    shutil.copytree(release / "home" / "vault" / "lessons", home.vault / "lessons", dirs_exist_ok=True)
    again = (await app.lessons.current()).all()
    assert [(it.ids, it.version) for it in again] == [(it.ids, it.version) for it in merged]
