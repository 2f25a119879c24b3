"""Random histories, and a crash at every step."""

import random
import re
import shutil
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from tests.support.examples import examples
from tests.support.homes import write
from tests.team.teams import Mate, note, sync
from timonel.team import repository, state, vault_writes

NAMES = ["a", "b", "c", "deep/d", "deep/e"]


class Crash(BaseException):
    pass


@contextmanager
def crash_at(step):
    """As in a killed process, nothing is written after the crash. Yields the steps that were begun."""
    steps = []

    def tick():
        steps.append(None)
        if len(steps) > step:
            raise Crash

    async def run_git(*given, real=repository.run_git):
        tick()
        return await real(*given)

    def write_atomically(*given, real=state.write_atomically, **options):
        tick()
        real(*given, **options)

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        patch.setattr(repository, "run_git", run_git)
        for module in (state, vault_writes):
            patch.setattr(module, "write_atomically", write_atomically)
        yield steps


def pages(mate):
    return {path.relative_to(mate.vault).as_posix(): path.read_text() for path in mate.vault.rglob("*.md")}


async def test_a_sync_that_dies_at_any_step_mends_itself(pair, remote, tmp_path, clock):
    one, two = pair
    for name in ("counted", "doomed", "later"):
        one.note(name, name)
    await sync(one, two)
    one.note("uv", "First.")
    one.note("counted", "counted", repeats=2)
    one.note("later", "Once.")
    (one.vault / "doomed.md").unlink()
    await sync(one)
    two.note("uv", "Second.")
    two.note("counted", "counted", repeats=3)
    two.note("logs", "Edited.")
    saved = {
        folder: shutil.copytree(folder, tmp_path / "saved" / folder.name)
        for folder in (remote.path, two.path)
    }

    for step in count():
        shutil.rmtree(remote.path)
        shutil.copytree(saved[remote.path], remote.path)
        again = Mate(tmp_path, f"again{step}")
        shutil.copytree(saved[two.path], again.path, dirs_exist_ok=True)
        async with again.open(clock=clock) as again.app:
            with crash_at(step) as steps:
                await again.sync()
            remote.put({"later.md": note("Twice.")})
            await again.sync()
            wanted = {"uv": "First.", "logs": "Edited.", "counted": "counted", "later": "Twice."}
            assert await again.bodies() == wanted, step
            assert list((await again.bodies("pending")).values()) == ["Second."], step
        assert {path: remote.text(path) for path in remote.notes()}.items() <= pages(again).items()
        assert remote.text("counted.md") == note("counted", repeats=5), step
        if len(steps) <= step:
            break
    assert step > 12


async def test_what_a_killed_git_or_a_cleaner_leaves_is_mended(pair):
    one, two = pair
    for leftover in ("packed-refs.lock", "refs/heads/main.lock", "refs/timonel/outgoing.lock"):
        write(two.path / "team" / "repository.git" / leftover, "")
    shutil.rmtree(one.path / "team" / "repository.git")
    write(one.path / "team" / "base.json", "{")
    one.note("from-one", "One.")
    two.note("from-two", "Two.")
    await sync(one, two, one)
    assert pages(one) == pages(two) and len(pages(one)) == 4


class History:
    """Each edit writes a word of its own. It may vanish only if someone who could see it replaced it."""

    def __init__(self, seed):
        self.random, self.numbers, self.owed = random.Random(seed), count(), set()

    def act(self, mate):
        path, other = (mate.vault / f"{name}.md" for name in self.random.sample(NAMES, 2))
        deed = self.random.choice(["edit"] * 4 + ["private", "pending", "delete", "rename", "repeat"])
        old = path.read_text() if path.exists() else ""
        if deed == "rename" and old and not other.exists():
            other.parent.mkdir(exist_ok=True)
            path.rename(other)
        elif deed == "repeat" and old and "repeats" not in old:
            write(path, old.replace("\n", "\nrepeats: 1\n", 1))
        elif deed not in ("rename", "repeat"):
            self.owed -= words(old)
            path.unlink(missing_ok=True)
            if deed != "delete":
                meta = {"private": {"private": True}, "pending": {"status": "pending"}}.get(deed, {})
                self.owed.add(word := f"{'UNSEEN' if meta else 'word'}{next(self.numbers)}")
                write(path, note(word, **meta))


def words(text):
    return set(re.findall(r"(?:word|UNSEEN)\d+", text))


@pytest.mark.parametrize("seed", range(examples(6)))
async def test_random_edits_converge_and_lose_nothing(new_mate, remote, seed):
    history, mates = History(seed), [await new_mate(name) for name in ("one", "two", "three")]
    for mate in mates:
        await mate.app.team.join(remote.url)
    for _ in range(90):
        mate, chance = history.random.choice(mates), history.random.random()
        if chance < 0.65:
            history.act(mate)
        else:
            with crash_at(history.random.randrange(14) if chance < 0.75 else 10**6):
                await mate.sync()
    await sync(*mates, *mates)

    shared, tips = {path: remote.text(path) for path in remote.notes()}, remote.tips()
    for mate in mates:
        outcome = await mate.sync()
        assert (outcome.received, outcome.sent, outcome.held) == ([], [], {})
        assert {
            path: text for path, text in pages(mate).items() if not re.search("private|pending", text)
        } == shared
        assert (await mate.snapshot()).problems == ()
    assert remote.tips() == tips
    assert history.owed <= words(str([pages(mate) for mate in mates]))
    assert "UNSEEN" not in remote.everything()
