"""A vault that follows single changes must end up as one that was read afresh."""

import os
import random
import sys
from contextlib import aclosing

import pytest

from timonel.vault import note_files, watch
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
