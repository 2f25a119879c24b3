"""An agent's work, put through the hooks and the oracle, so that the pages show what the product records."""

from timonel.hosts.events import HookEvent, Moment
from timonel.learning.reports import LessonReport
from timonel.turns.callers import caller

NO_PRINT = {
    "regex": r"\bprint\(",
    "paths": ["*.py"],
    "fix": "Use `logger.info`.",
    "bad": ["print(total)"],
    "good": ["logger.info(total)"],
}
OVERDUE = "## Doing\n- [ ] Renew the TLS certificate due:2020-01-10\n"


class Agent:
    def __init__(self, app, folder, session_id="s1", host="claude-code"):
        self.app, self.session_id = app, session_id
        self._fields = {"host": host, "session_id": session_id, "folder": folder}

    async def turn(self, message):
        return await self._send(Moment.TURN_START, message=message, typed=message)

    async def write(self, path, content):
        return await self._send(
            Moment.BEFORE_TOOL, tool="Write", args={"file_path": path, "content": content}
        )

    async def shell(self, command):
        return await self._send(Moment.BEFORE_TOOL, tool="Bash", args={"command": command})

    async def learn(self, lesson, evidence="", rule=None):
        report = LessonReport(
            "coder", "Total the cart", "", "error", lesson, "chairman_corrigiu", evidence=evidence, rule=rule
        )
        return await self.app.oracle.record(report, *await caller(self.app.core, self.session_id))

    async def propose_rule(self):
        """The id of a lesson in which a rule against `print` waits."""
        await self.turn("Stop using print in the shop, we have a logger")
        result = await self.learn(
            "Log with the logger, never with print.", "stop using print in the shop", NO_PRINT
        )
        return result.taken.lesson.id

    async def _send(self, moment, **fields):
        return await self.app.hooks.handle(HookEvent(moment, **self._fields, **fields))
