"""A conversation in which a person types, an agent calls tools, and a model may call `remember`."""

from dataclasses import replace

from timonel.hosts.events import HookEvent, Moment
from timonel.learning.reports import LessonReport
from timonel.turns import reporting
from timonel.turns.callers import caller

PNPM = "no, we use pnpm here, never npm"
NO_NPM = {"command": r"^npm\b", "fix": "Use pnpm.", "bad": ["npm install"], "good": ["pnpm install"]}


class Chat:
    def __init__(self, app, folder, session_id="s1", **fields):
        self.app = app
        self.fields = {"host": "claude-code", "session_id": session_id, "folder": folder, **fields}

    async def send(self, moment, **fields):
        return await self.app.hooks.handle(HookEvent(moment, **self.fields | fields))

    async def say(self, words, **fields):
        """What the model is sent beside the words."""
        return (await self.send(Moment.TURN_START, message=words, typed=words, **fields)).context

    async def call(self, tool, **args):
        """Why the call was refused, if it was."""
        return (await self.send(Moment.BEFORE_TOOL, tool=tool, args=args)).block

    async def run(self, command):
        return await self.call("Bash", command=command)

    async def remember(self, lesson, quote, rule=None, always=False, **change):
        report = replace(LessonReport.of_correction(lesson, quote, rule, always), **change)
        conversation, project = await caller(self.app.core, self.fields["session_id"])
        result = await self.app.oracle.record(report, conversation, project)
        if result.taken:
            await reporting.tell_person(self.app, result.taken, conversation, is_news=result.is_news)
        return reporting.as_reply(result, report.names)

    async def end(self):
        """What the person reads when the turn ends."""
        return (await self.send(Moment.TURN_END)).notice

    async def type(self, command, **fields):
        return (await self.send(Moment.COMMAND, message=command, **fields)).notice

    async def correct(self, words):
        """A whole turn, so that the person is shown whatever Timonel proposes."""
        await self.say(words)
        return await self.end()

    async def lessons(self):
        return (await self.app.lessons.current()).all()

    async def standing(self):
        """Each lesson's status, with how many rules it has in force and how many wait."""
        return sorted(
            (it.status, len(it.rules) * (it.status == "active"), len(it.waiting_rules))
            for it in await self.lessons()
        )
