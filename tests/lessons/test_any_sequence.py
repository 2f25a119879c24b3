"""Seeded sequences of corrections, proposals, decisions and undos, through the real hooks and files."""

import random
from dataclasses import replace

import pytest

from tests.lessons.chat import Chat
from tests.support.examples import examples
from timonel.actions.calls import shell_action
from timonel.audit.request import AuditRequest
from timonel.learning.questions import rule_in_words
from timonel.learning.reports import LessonReport
from timonel.turns import reporting
from timonel.turns.callers import caller

STEPS = 40
CALLS = (
    "npm install",
    "npm view a",
    "pnpm add a",
    "pnpm why a",
    "yarn add a",
    "git push --force",
    "pip list",
)
WORDS = (
    *(
        "we use pnpm here, never npm",
        "we moved back. use npm, not pnpm",
        "use npm, never yarn",
        "never force push",
    ),
    *("npm view is fine, just never use npm install", "pnpm why is fine", "for this task you can use npm"),
    *("forget the pnpm rule", "forget that rule", "forget the pip rule"),
)
RULES = [
    None,
    *({"command": f"^{start}", "bad": start} for start in ("npm install", "pnpm", "yarn", "git push")),
]
DECISIONS = (
    "approve",
    "approve",
    "approve all",
    "approve ID",
    "reject",
    "reject all",
    "allow",
    "retire",
    "pass",
)


class World:
    def __init__(self, app, home, seed):
        self.app, self.home, self.random = app, home, random.Random(seed)
        self.chats = [Chat(app, home.shop, name) for name in ("s1", "s2")]
        self.read, self.said, self.log = "", dict.fromkeys(self.chats, WORDS[0]), []

    async def state(self):
        policy_at = await self.app.auditor.policies_now(self.home.shop)
        blocked = set()
        for call in CALLS:
            action = shell_action(call, self.home.shop, user_home=self.home.user_home)
            found = await self.app.auditor.examine(action, policy_at, AuditRequest("probe"))
            blocked |= {(call, each.standard) for each in found.findings if each.action == "block"}
        return blocked, {it.id: it for it in await self.chats[0].lessons()}

    async def type(self, chat, words, **fields):
        ids = [it.id for it in await chat.lessons()]
        self.log.append(words := words.replace("ID", self.random.choice(ids)))
        self.read += (answer := await chat.type(words, **fields))
        return answer

    async def anything_but_a_decision(self, chat):
        pick, kind = self.random.choice, self.random.randrange(8)
        self.log.append(kind)
        if kind < 2:
            self.said[chat] = pick(WORDS)
            await chat.say(self.said[chat])
        elif kind < 4:
            report = LessonReport.of_correction(
                pick(WORDS), pick([self.said[chat], "made up"]), pick(RULES), False
            )
            replaces = pick(["", *(it.id for it in await chat.lessons())])
            report = replace(report, replaces=replaces, retires=bool(replaces) and pick([True, False]))
            conversation, project = await caller(self.app.core, chat.fields["session_id"])
            if (result := await self.app.oracle.record(report, conversation, project)).taken:
                await reporting.tell_person(self.app, result.taken, conversation, is_news=result.is_news)
        elif kind == 4:
            await chat.run(pick(CALLS))
        elif kind == 5:
            await self.type(chat, pick([*DECISIONS, "undo"]), sender="irc:guest")
        elif kind == 6:
            await self.type(chat, pick(["pending", "why ID", "lessons", "review"]))
        if pick([True, False]):
            self.read += await chat.end()


def decided_on(lessons):
    return {name: it.version for name, it in lessons.items()}


@pytest.mark.parametrize("seed", range(examples(24)))
async def test_no_lesson_is_lost_and_no_rule_loosens_without_a_yes(app, home, seed):
    home.settings('[hooks]\nowners = ["ana"]')
    home.note("no-npm", "Use pnpm.", rule={"command": r"^npm\b", "bad": "npm install"}, project="shop")
    home.note("packs/workflow/no-pip", "Use uv.", rule={"command": r"^pip\b"})
    world, changes = World(app, home, seed), 0
    for chat in world.chats:
        await chat.say("go")
    for step in range(10 * STEPS):
        if step >= STEPS and changes:
            break
        chat, (blocked, lessons), read = world.random.choice(world.chats), await world.state(), world.read
        words = world.random.choice([*DECISIONS, "undo", "undo"]) if world.random.random() < 0.4 else ""
        answer = await (world.type(chat, words) if words else world.anything_but_a_decision(chat))
        now_blocked, now = await world.state()
        assert {name for name, it in lessons.items() if it.status != "pending"} <= now.keys(), world.log
        if not words:
            assert now_blocked == blocked, world.log
            for name, lesson in (
                (name, it) for name, it in lessons.items() if it.rules and it.status == "active"
            ):
                assert (now[name].status, now[name].rules) == ("active", lesson.rules), world.log
        if words.startswith("approve"):
            for name in {name for _, name in blocked - now_blocked}:
                shown = (
                    [*map(rule_in_words, now[name].rules)] if now[name].status == "active" else ["to retire"]
                )
                assert lessons[name].is_amended and all(text in read for text in shown), world.log
        if words not in ("", "undo") and (now_blocked, decided_on(now)) != (blocked, decided_on(lessons)):
            changes += 1
            if world.random.random() < 0.5:
                await world.type(chat, "undo")
                undone_blocked, undone = await world.state()
                assert (undone_blocked, decided_on(undone)) == (blocked, decided_on(lessons)), (
                    answer,
                    world.log,
                )
    assert changes, "The sequence decided nothing."
