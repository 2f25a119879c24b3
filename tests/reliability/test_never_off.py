"""Random faults in three members' homes and their team's repository.

After each step, every rule that was in force still blocks, or the person there removed it, or the next turn
names it. A fault on one's own machine must not even cost that much.
"""

import random
import shutil
from contextlib import AsyncExitStack, suppress
from itertools import count

import pytest

from tests.support.audits import Agent, commit_all
from tests.support.examples import examples
from tests.support.gates import turn
from tests.support.homes import write
from tests.team.teams import Mate, Remote
from timonel.audit.messages import MAX_SHOWN
from timonel.learning.review import Person
from timonel.settings.repository import digest_of
from timonel.util.errors import TimonelError

STEPS = 60
TRUSTED = "rule-trusted"
SLIPS = [
    lambda text: text.removeprefix("---\n"),
    lambda text: f"Seen again.\nAsk Ana.\n{text}",
    lambda text: text.replace("rule:", "rul:"),
    lambda text: text.replace("standard", "correction"),
    lambda text: text.replace("'", '"'),
    lambda text: text.replace("^", "^("),
    lambda text: text[: len(text) // 2],
    lambda text: "",
]


def text_of(name):
    return f"---\ntype: standard\nrule:\n  command: '^{name}\\b'\n---\nNever run {name}.\n"


class Member(Mate):
    def __init__(self, folder, name):
        super().__init__(folder, name)
        self.stack, self.in_force = AsyncExitStack(), set()
        self.away, self.backup = self.user_home / "away", self.user_home / "backup"
        self.trusted = write(self.shop / ".timonel" / f"{TRUSTED}.md", text_of(TRUSTED))
        commit_all(self)

    async def restart(self):
        await self.stack.aclose()
        self.app = await self.stack.enter_async_context(self.open())

    def files(self):
        return sorted(path for path in self.vault.rglob("rule-*.md") if "conflict" not in path.name)


class World:
    """Each step is given one member. One that a person takes returns the rules that they chose to end."""

    def __init__(self, folder, seed):
        self.chance, self.remote = random.Random(seed), Remote(folder)
        self.members = [Member(folder, name) for name in ("one", "two", "three")]
        self.names, self.sessions = [TRUSTED], count()

    async def begin(self):
        for me in self.members:
            await me.restart()
            digests = {f".timonel/{TRUSTED}.md": digest_of(me.trusted.read_bytes())}
            me.app.core.settings_source.trust.accept(me.shop, digests)
            await self.add_a_rule(me)
            await self.add_a_rule(me)
            await me.app.team.join(self.remote.url)
            await self.observe(me)
            assert len(me.in_force) == len(self.names)

    async def observe(self, me):
        """What the next turn says, and the rules that have stopped blocking."""
        session = f"s{next(self.sessions)}"
        notice = (await turn(me.app, session=session, folder=me.shop)).notice
        agent, before = Agent(me.app, me.shop, session_id=session), me.in_force
        batches = (self.names[start : start + MAX_SHOWN] for start in range(0, len(self.names), MAX_SHOWN))
        refusals = [(await agent.shell("; ".join(names))).block for names in batches]
        me.in_force = {name for name in self.names if f"Never run {name}." in " ".join(refusals)}
        return notice, before - me.in_force

    def some_file(self, me):
        return self.chance.choice(me.files() or [None])

    def some_of_the_teams(self):
        paths = sorted(path for path in self.remote.notes() if path.startswith("rule-"))
        return self.chance.sample(paths, min(len(paths), self.chance.choice([1, 1, 3])))

    async def add_a_rule(self, me):
        self.names.append(name := f"rule-{len(self.names):02}")
        write(me.vault / f"{name}.md", text_of(name))

    async def delete_a_note(self, me):
        if file := self.some_file(me):
            file.unlink()
        return file and {file.stem}

    async def retire_a_rule(self, me):
        if file := self.some_file(me):
            with suppress(TimonelError):
                review, person = me.app.review, Person("cli")
                await review.retire_stand_in(file.stem, person) or await review.retire(file.stem, person)
                return {file.stem}
        return None

    async def break_a_note(self, me):
        if (file := self.some_file(me)) and file.read_text() == text_of(file.stem):
            file.write_text(self.chance.choice(SLIPS)(file.read_text()))

    async def mend_a_note(self, me):
        if file := self.some_file(me):
            file.write_text(text_of(file.stem))

    async def copy_in_conflict(self, me):
        if file := self.some_file(me):
            shutil.copy(file, file.with_suffix(".sync-conflict-20270115-101500-ABCDEFG.md"))

    async def evict_a_note(self, me):
        if file := self.some_file(me):
            file.rename(file.with_name(f".{file.name}.icloud"))

    async def unmount_or_mount(self, me):
        if me.away.exists():
            shutil.rmtree(me.vault, ignore_errors=True)
            me.away.rename(me.vault)
        elif me.vault.exists():
            me.vault.rename(me.away)
            if self.chance.random() < 0.5:
                me.vault.mkdir()

    async def back_up_or_restore(self, me):
        if me.backup.exists():
            shutil.rmtree(me.vault, ignore_errors=True)
            me.backup.rename(me.vault)
        elif me.vault.exists():
            shutil.copytree(me.vault, me.backup)

    async def edit_the_settings(self, me):
        me.settings(self.chance.choice(["", "[stor]", "[audit", "[audit]\nenabled = flase", "vualt = 'x'"]))

    async def damage_or_clear_the_database(self, me):
        await me.stack.aclose()
        for file in me.path.glob("timonel.db*"):
            file.unlink()
        if self.chance.random() < 0.5:
            write(me.path / "timonel.db", "not a database " * 500)
        await me.restart()

    async def restart(self, me):
        shutil.rmtree(me.path / "cache", ignore_errors=True)
        await me.restart()

    async def pull_an_edit_of_the_trusted_note(self, me):
        me.trusted.write_text(self.chance.choice(SLIPS)(text_of(TRUSTED)))

    async def push_a_deletion(self, _):
        self.remote.put(dict.fromkeys(self.some_of_the_teams()))

    async def push_a_slip(self, _):
        slip = self.chance.choice(SLIPS)
        self.remote.put({path: slip(text_of(path[:-3])) for path in self.some_of_the_teams()})

    async def sync(self, me):
        with suppress(TimonelError):
            await me.sync()


BY_A_PERSON = [World.add_a_rule, World.delete_a_note, World.retire_a_rule, World.mend_a_note]
FAULTS = [
    World.break_a_note,
    World.break_a_note,
    World.copy_in_conflict,
    World.evict_a_note,
    World.unmount_or_mount,
    World.edit_the_settings,
    World.damage_or_clear_the_database,
    World.restart,
    World.pull_an_edit_of_the_trusted_note,
    World.push_a_deletion,
    World.push_a_slip,
]
# These bring other people's decisions, or an older state of one's own.
MAY_END_RULES = [World.sync] * 4 + [World.back_up_or_restore]


@pytest.mark.parametrize("seed", range(examples(4)))
async def test_no_rule_goes_off_without_a_word(tmp_path, seed):
    world, steps = World(tmp_path, seed), []
    async with AsyncExitStack() as stack:
        for member in world.members:
            stack.push_async_callback(member.stack.aclose)
        await world.begin()
        for _ in range(STEPS):
            me = world.chance.choice(world.members)
            step = world.chance.choice(BY_A_PERSON + FAULTS + MAY_END_RULES)
            chosen = await step(world, me) or set()
            steps.append(f"{me.user_home.name}: {step.__name__} {' '.join(chosen)}")
            notice, ended = await world.observe(me)
            story = "\n".join([*steps, notice])
            assert not chosen & me.in_force, story
            if step in MAY_END_RULES or step is World.unmount_or_mount:
                assert not {name for name in ended if name not in notice}, story
            else:
                assert ended <= chosen, story


@pytest.fixture
async def alone(tmp_path):
    """One member of a team whose repository someone changes by hand."""
    world = World(tmp_path, seed=1)
    del world.members[1:]
    async with world.members[0].stack:
        await world.begin()
        yield world, world.members[0]


async def test_a_deletion_waits_while_nobody_could_be_told_of_it(alone):
    world, me = alone
    await me.stack.aclose()
    write(me.path / "timonel.db", "not a database " * 500)
    await me.restart()
    world.remote.put({"rule-01.md": None})
    await world.sync(me)
    assert (await world.observe(me))[1] == set()


async def test_a_rule_that_a_backup_brought_back_is_named_when_the_sync_ends_it_again(alone):
    world, me = alone
    await world.back_up_or_restore(me)
    world.remote.put({"rule-01.md": None})
    for step in (world.sync, world.back_up_or_restore, world.sync):
        await step(me)
        notice, ended = await world.observe(me)
    assert ended == {"rule-01"} and "removed or weakened: rule-01" in notice
