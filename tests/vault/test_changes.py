"""A vault that follows single changes must end up as one that was read afresh."""

import asyncio
import os
import random
import sys
import time
from contextlib import aclosing

import pytest

from timonel.vault import note_files, service, spot_check, watch
from timonel.vault.service import Vault

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")

WORDS = ["nginx", "redis", "kafka", "factura", "facturas", "facturación", "pre-commit"]
PLACES = ["a.md", "b.md", "c.MD", "d.md", "x/a.md", "x/e.md", "x/f.md", "x/.hidden.md", "x/g.txt"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "_mounts", lambda: {"/": "ext4"})
    (tmp_path / "vault" / "x").mkdir(parents=True)
    return tmp_path / "vault"


def is_standard(note):
    return note.type == "standard"


def write(path, title, *lines, kind="standard", body=""):
    path.write_text("\n".join(["---", f"type: {kind}", f"title: {title}", *lines, "---", body]), "utf-8")


async def watched(vault):
    for _ in range(4):
        await vault.refresh()
    return vault


def change(folder, chance):
    path, other = (folder / place for place in chance.sample(PLACES, 2))
    kind = chance.choice(["write"] * 5 + ["delete", "move", "link"])
    if kind == "write" or not path.exists():
        key = chance.choice(["", "", "", "", "status: pending", "id: b", "id: x/a", "id: own", "tags: ["])
        text = " ".join(chance.choices(WORDS, k=3))
        write(
            path, chance.choice(WORDS), key, kind=chance.choice(["standard", "lesson-error", "x"]), body=text
        )
    elif kind == "delete":
        path.unlink()
    elif kind == "move":
        path.replace(other)
    elif not other.exists():
        os.link(path, other)


async def view(vault):
    snapshot = await vault.refresh()
    found = [await vault.recall(word) for word in WORDS]
    recalled = [(each.notes, each.total) for each in found]
    selected = snapshot.pending, snapshot.select(is_standard)
    return list(snapshot.notes.items()), snapshot.problems, snapshot.legacy, selected, recalled


@pytest.mark.parametrize("legacy", [None, "x"])
@pytest.mark.parametrize("seed", range(3))
async def test_any_changes_give_what_a_fresh_reading_gives(folder, tmp_path, seed, legacy):
    chance, legacy = random.Random(seed), legacy and folder / legacy
    (tmp_path / "no cache").touch()
    async with aclosing(await watched(Vault(folder, tmp_path / "cache", legacy=legacy))) as vault:
        for _ in range(25):
            for _ in range(chance.choice([1, 1, 1, 3])):
                change(folder, chance)
            async with aclosing(Vault(folder, tmp_path / "no cache", legacy=legacy)) as fresh:
                assert await view(vault) == await view(fresh)


async def test_one_change_scans_nothing_and_leaves_other_selections_alone(folder, tmp_path, monkeypatch):
    write(folder / "a.md", "nginx")
    write(folder / "b.md", "redis", kind="lesson-error")
    tested = []

    def is_counted_standard(note):
        tested.append(note.id)
        return is_standard(note)

    async with aclosing(await watched(Vault(folder, tmp_path / "cache"))) as vault:
        standards = (await vault.refresh()).select(is_counted_standard)
        monkeypatch.setattr(note_files.Walk, "pages", None)
        tested.clear()
        write(folder / "b.md", "kafka", kind="lesson-error")
        write(folder / "x" / "draft.tmp", "varnish", kind="lesson-error")
        (folder / "x" / "draft.tmp").replace(folder / "x" / "c.md")
        assert {note.id for note in (await vault.recall("redis, kafka or varnish")).notes} == {"b", "c"}
        assert (await vault.refresh()).select(is_counted_standard) is standards
        assert "a" not in tested
        (folder / "a.md").unlink()
        assert (await vault.refresh()).select(is_counted_standard) == ()


async def test_more_changes_than_the_queue_holds_are_all_seen(folder, tmp_path):
    async with aclosing(await watched(Vault(folder, tmp_path / "cache"))) as vault:
        with open("/proc/sys/fs/inotify/max_queued_events") as limit:
            events = int(limit.read())
        if events > 20_000:
            pytest.skip("this machine's queue is too long to fill")
        for name in "ab":
            (folder / name).touch()
        for number in range(events + 1):
            (folder / "ab"[number % 2]).chmod(0o600)
        write(folder / "late.md", "nginx")
        assert list((await vault.refresh()).notes) == ["late"]


@pytest.fixture
async def unwatched(folder, tmp_path, monkeypatch):
    """An old rule and old plain notes, more than a spot check takes, where nothing can watch them."""
    monkeypatch.setattr(watch, "_mounts", lambda: {"/": "nfs"})
    monkeypatch.setattr(spot_check, "_CLOCK_TICK_NS", 0)
    write(folder / "rule.md", "rule", "rule: {command: npm}")
    (folder / "link.md").symlink_to(tmp_path / "later.md")
    for number in range(spot_check.MIN_FILES + 10):
        write(folder / "x" / f"{number}.md", "plain", kind="lesson-error")
    for path in (folder / "rule.md", folder / "x" / "0.md"):
        os.utime(path, (1, 1))
    time.sleep(0.02)  # one tick of this file system's clock
    async with aclosing(await watched(Vault(folder, tmp_path / "cache"))) as vault:
        yield vault


def commands(snapshot):
    return sorted(note.meta["rule"]["command"] for note in snapshot.notes.values() if note.has_rule)


async def test_without_a_watcher_a_call_scans_nothing(unwatched, monkeypatch):
    monkeypatch.setattr(note_files.Walk, "pages", None)
    assert commands(await unwatched.refresh_rules()) == ["npm"]


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("rule.md", ["pip"]),
        ("x/new.md", ["npm", "pip"]),
        (f"x/{spot_check.MIN_FILES + 9}.md", ["npm", "pip"]),
        ("../later.md", ["npm", "pip"]),
    ],
    ids=["edited", "added", "given to a recent note", "behind a link"],
)
async def test_without_a_watcher_a_rule_counts_at_the_next_call(unwatched, folder, place, expected):
    write(folder / place, "rule", "rule: {command: pip}")
    assert commands(await unwatched.refresh_rules()) == expected
    (folder / place).unlink()
    assert "pip" not in commands(await unwatched.refresh_rules())


async def test_without_a_watcher_the_next_prompt_sees_any_edit(unwatched, folder):
    write(folder / "x" / "0.md", "kafka", "rule: {command: pip}")
    assert [note.id for note in (await unwatched.recall("kafka")).notes] == ["0"]
    assert commands(await unwatched.refresh_rules()) == ["npm", "pip"]


async def test_without_a_watcher_calls_alone_find_an_old_notes_first_rule(unwatched, folder, monkeypatch):
    monkeypatch.setattr(service, "_SECONDS_BETWEEN_SCANS", 0)
    write(folder / "x" / "0.md", "kafka", "rule: {command: pip}")
    assert commands(await unwatched.refresh_rules()) == ["npm"]
    async with asyncio.timeout(20):
        while commands(await unwatched.refresh_rules()) != ["npm", "pip"]:
            await asyncio.sleep(0.02)


async def test_a_change_within_one_tick_of_the_clock_is_not_missed(unwatched, folder, monkeypatch):
    monkeypatch.setattr(spot_check, "_CLOCK_TICK_NS", 10**12)
    monkeypatch.setattr(spot_check.SpotCheck, "passes", lambda _: True)  # as if no signature changed
    await unwatched.refresh()
    write(folder / "x" / "new.md", "rule", "rule: {command: pip}")
    assert commands(await unwatched.refresh_rules()) == ["npm", "pip"]
