import asyncio
import errno
import os
import shutil
import subprocess
import sys
import threading
from contextlib import aclosing

import pytest

from timonel.util.errors import TimonelError
from timonel.vault import cache_file, catalog, note_files, spot_check, watch
from timonel.vault.note_files import could_hold_note
from timonel.vault.service import Vault

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def write(path, title, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["---", "type: standard", f"title: {title}", *lines, "---", ""]), "utf-8")
    return path


async def titles(vault):
    return sorted(note.title for note in (await vault.refresh()).notes.values())


async def recalled(vault, query):
    return [note.title for note in (await vault.recall(query)).notes]


async def warm(vault):
    """Watching starts after a few calls."""
    for _ in range(4):
        snapshot = await vault.refresh()
    return snapshot


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "home" / "vault"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(params=["watching", "scanning"])
async def vault(request, folder, cache, monkeypatch):
    if request.param == "scanning":
        monkeypatch.setattr(watch, "_mounts", lambda: {"/": "nfs4"})
    async with aclosing(Vault(folder, cache)) as vault:
        yield vault


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files that get parsed."""
    names = []

    def read_page(content, path, **options):
        names.append(path.name)
        return note_files.read_page(content, path, **options)

    monkeypatch.setattr(catalog, "read_page", read_page)
    return names


async def test_every_change_counts_from_the_next_call(vault, folder):
    assert not (await warm(vault)).notes
    assert not folder.exists()
    path = write(folder / "a" / "b" / "note.md", "nginx")
    assert await recalled(vault, "nginx") == ["nginx"]
    write(path, "redis")
    assert (await recalled(vault, "nginx"), await recalled(vault, "redis")) == ([], ["redis"])
    (folder / "a").rename(folder / "c")
    assert (await vault.refresh()).notes["note"].path == folder / "c" / "b" / "note.md"
    write(folder / "c" / "b" / "draft.tmp", "kafka").replace(folder / "c" / "b" / "note.md")
    assert await titles(vault) == ["kafka"]
    (folder / "c" / "b" / "note.md").unlink()
    assert await recalled(vault, "kafka") == []


async def test_an_edit_counts_even_if_the_clock_has_not_ticked(vault, folder, monkeypatch):
    path = write(folder / "a.md", "word0")
    frozen, real = os.stat(path), os.stat
    monkeypatch.setattr(os, "stat", lambda name, **rest: frozen if name == str(path) else real(name, **rest))
    monkeypatch.setattr(spot_check, "_CLOCK_TICK_NS", 10**12)
    for number in range(10):
        write(path, f"word{number}")
        assert await titles(vault) == [f"word{number}"]


async def test_the_whole_vault_can_be_swapped(vault, folder, tmp_path):
    write(folder / "a.md", "old")
    write(tmp_path / "other" / "vault" / "a.md", "new")
    await warm(vault)
    folder.parent.rename(tmp_path / "gone")
    (tmp_path / "other").rename(folder.parent)
    assert await titles(vault) == ["new"]
    write(folder / "a.md", "newer")
    assert await titles(vault) == ["newer"]


@posix
async def test_edits_through_links_count(vault, folder, tmp_path):
    write(folder / "hard.md", "hard")
    (folder / "soft.md").symlink_to(tmp_path / "away" / "soft.md")
    (folder / "shared").symlink_to(write(tmp_path / "shared" / "team.md", "team").parent)
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.md")
    await warm(vault)
    os.link(folder / "hard.md", tmp_path / "hard.md")
    assert await titles(vault) == ["hard", "team"]
    for path in ("hard.md", "away/soft.md", "away/soft.md", "shared/team.md", "shared/new.md"):
        title = f"edit {os.urandom(4).hex()}"
        write(tmp_path / path, title)
        assert title in await titles(vault)


async def test_the_snapshot_is_the_same_until_a_note_changes(vault, folder):
    path = write(folder / "a.md", "one", "status: pending")
    first = await vault.refresh()
    (folder / "diary.md").write_text("No note.")
    write(path, "one", "status: pending")
    assert await warm(vault) is first is (await vault.recall("one")).snapshot
    assert [note.id for note in first.pending] == ["a"]
    write(path, "one")
    assert not (await vault.refresh()).pending
    assert first.pending


@linux
async def test_a_quiet_vault_is_not_scanned(folder, cache, monkeypatch):
    monkeypatch.setattr(watch, "_mounts", lambda: {"/": "ext4"})
    write(folder / "a.md", "nginx")
    async with aclosing(Vault(folder, cache)) as vault:
        await warm(vault)
        monkeypatch.setattr(catalog, "Walk", None)
        assert await recalled(vault, "nginx") == ["nginx"]


@linux
async def test_without_watches_left_it_scans(vault, folder, monkeypatch):
    def add_watch(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("inotify_simple.INotify.add_watch", add_watch)
    write(folder / "a.md", "one")
    await warm(vault)
    write(folder / "a.md", "two")
    assert await titles(vault) == ["two"]


async def test_broken_notes_are_named_and_left_alone_and_other_pages_are_ignored(vault, folder):
    text = write(folder / "good.MD", "café").read_text("utf-8")
    files = {
        "yaml.md": b"---\ntype: standard\ntitle: [\n---\n",
        "latin.md": text.encode("cp1252"),
        "wide.md": text.encode("utf-16"),
        "huge.md": text.encode() + b"x" * 1_000_000,
        "dated.md": b"---\ntype: standard\ndate: 01/02/2026\n---\n",
        "diary.md": "café".encode("cp1252"),
        "book.md": b"x" * 1_000_001,
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for hidden in ("boards/shop.md", ".trash/a.md", "a/.obsidian/b.md", "a.txt"):
        write(folder / hidden, "hidden")
    snapshot = await vault.refresh()
    causes = {problem.path.stem: problem.cause for problem in snapshot.problems}
    expected = {"yaml": "YAML", "latin": "UTF-8", "wide": "UTF-8", "huge": "larger", "dated": "YYYY-MM-DD"}
    assert causes.keys() == expected.keys()
    assert all(expected[name] in cause for name, cause in causes.items())
    assert set(snapshot.notes) == {"good", "dated"}
    assert all((folder / name).read_bytes() == content for name, content in files.items())


async def test_a_file_that_cannot_be_read_is_named_and_tried_again(vault, folder, monkeypatch):
    def read_start(name):
        raise OSError(errno.EIO, "Input/output error")

    write(folder / "a.md", "one")
    with monkeypatch.context() as failing:
        failing.setattr(catalog, "read_start", read_start)
        assert "Input/output error" in (await warm(vault)).problems[0].cause
    assert await titles(vault) == ["one"]


async def test_notes_that_share_an_id_all_count(vault, folder):
    for name in ("team/uv.md", "uv.md", "uv 2.md"):
        write(folder / name, name, "id: uv")
    notes = (await vault.refresh()).notes
    assert {key: note.title for key, note in notes.items()} == {
        "uv": "uv.md",
        "uv 2": "uv 2.md",
        "team/uv": "team/uv.md",
    }
    assert {note.id for note in (await vault.recall("uv")).notes} == notes.keys()


@pytest.mark.parametrize(
    ("name", "could"),
    [
        ("a.md", True),
        ("x/boards/a.MD", True),
        ("boards/../a.md", True),
        ("boards/a.md", False),
        (".obsidian/a.md", False),
        ("a.png", False),
        ("../a.md", False),
    ],
)
def test_could_hold_note(folder, name, could):
    assert could_hold_note(folder, folder / name) is could


@posix
def test_could_hold_note_sees_through_links(folder, tmp_path):
    write(folder / "a.md", "one")
    (tmp_path / "door").symlink_to(folder)
    (tmp_path / "alias.txt").symlink_to(folder / "a.md")
    assert could_hold_note(tmp_path / "door", folder / "new.md")
    assert could_hold_note(folder, tmp_path / "door" / "new.md")
    assert could_hold_note(folder, tmp_path / "alias.txt")


async def test_concurrent_calls_each_see_their_own_write(vault, folder):
    async def add(number):
        write(folder / f"{number}.md", f"word{number:02}")
        return await recalled(vault, f"word{number:02}")

    assert await asyncio.gather(*map(add, range(30))) == [[f"word{number:02}"] for number in range(30)]


@pytest.fixture
def held(monkeypatch):
    """Holds the worker at b.md until `resume` is set."""
    reached, resume = threading.Event(), threading.Event()

    def read_start(name):
        if name.endswith("b.md"):
            reached.set()
            resume.wait(30)
        return note_files.read_start(name)

    monkeypatch.setattr(catalog, "read_start", read_start)
    return reached, resume


async def test_indexing_goes_on_when_its_caller_is_cancelled(vault, folder, parsed, held):
    reached, resume = held
    for name in "abc":
        write(folder / f"{name}.md", name)
    call = asyncio.create_task(vault.refresh())
    await asyncio.to_thread(reached.wait, 30)
    call.cancel()
    resume.set()
    assert await titles(vault) == ["a", "b", "c"]
    assert parsed == ["a.md", "b.md", "c.md"]


async def test_closing_during_the_first_indexing_keeps_its_progress(vault, folder, cache, parsed, held):
    reached, resume = held
    for name in "abc":
        write(folder / f"{name}.md", name)
    call = asyncio.create_task(vault.refresh())
    await asyncio.to_thread(reached.wait, 30)
    asyncio.get_running_loop().call_soon(resume.set)
    await vault.aclose()
    with pytest.raises(TimonelError, match="closed"):
        await call
    async with aclosing(Vault(folder, cache)) as later:
        assert await titles(later) == ["a", "b", "c"]
    assert parsed == ["a.md", "b.md", "c.md"]


async def test_the_cache_gives_the_same_notes_and_only_changes_are_parsed(vault, folder, cache, parsed):
    write(folder / "a.md", "nginx", "tags: [x]", "rule: {bad: [y]}", "status: pending", "project: shop")
    write(folder / "b.md", "redis")
    write(folder / "c.md", "[")
    first = await vault.refresh()
    await vault.aclose()
    write(folder / "b.md", "kafka")
    parsed.clear()
    async with aclosing(Vault(folder, cache)) as later:
        second = await later.refresh()
        assert (second.pending, second.problems) == (first.pending, first.problems)
        assert await recalled(later, "redis or kafka") == ["kafka"]
    assert parsed == ["b.md"]


def flip_a_byte(path):
    path.write_bytes(path.read_bytes().replace(b"nginx", b"ngimx", 1))


def put_a_file_in_its_way(path):
    shutil.rmtree(path.parent)
    path.parent.touch()


@pytest.mark.parametrize(
    "damage", [os.remove, lambda path: os.truncate(path, 100), flip_a_byte, put_a_file_in_its_way]
)
async def test_a_damaged_cache_changes_nothing(folder, cache, damage):
    write(folder / "a.md", "nginx")
    for _ in range(2):
        async with aclosing(Vault(folder, cache)) as vault:
            assert await recalled(vault, "nginx") == ["nginx"]
        for path in list(cache.glob("*.index")):
            damage(path)


async def test_a_full_disk_changes_nothing(vault, folder, monkeypatch):
    def write_atomically(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache_file, "write_atomically", write_atomically)
    write(folder / "a.md", "nginx")
    assert await recalled(vault, "nginx") == ["nginx"]
    await vault.aclose()


async def test_vaults_share_a_cache_folder(tmp_path, cache):
    for name in ("nginx", "redis") * 2:
        async with aclosing(Vault(write(tmp_path / name / "a.md", name).parent, cache)) as vault:
            assert await recalled(vault, "nginx or redis") == [name]


ONE_SHOT = """
import asyncio, os, pathlib, sys
from timonel.vault.service import Vault
if sys.argv[3] == "die":
    os.fsync = lambda _: os._exit(9)
vault = Vault(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]))
print(asyncio.run(vault.recall("nginx")).total, *{"yaml", "numpy", "inotify_simple"} & sys.modules.keys())
"""


def test_a_process_killed_while_saving_does_no_harm_and_a_cached_start_needs_no_yaml(folder, cache):
    def run(fate):
        return subprocess.run([sys.executable, "-c", ONE_SHOT, folder, cache, fate], capture_output=True)

    write(folder / "a.md", "nginx")
    assert run("die").returncode == 9
    (draft,) = cache.iterdir()
    os.utime(draft, (0, 0))
    assert run("live").stdout.split() == [b"1", b"yaml"]
    assert run("live").stdout.split() == [b"1"]
    assert not draft.exists()
