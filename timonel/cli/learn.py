"""`timonel learn`: lessons from past conversations, to review with the most repeated first."""

import asyncio
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import anyio
import click

from timonel.app import App
from timonel.audit import past
from timonel.cli.batch_review import Batch, show_lesson
from timonel.cli.common import (
    EXIT_ERROR,
    confirm,
    json_option,
    on_ctrl_c,
    print_json,
    progress_bar,
    say,
    with_app,
)
from timonel.cli.replay import transcripts_in
from timonel.hosts.registry import HOSTS
from timonel.hosts.transcripts import Transcript
from timonel.learning.from_past import Learner, Plan, Progress
from timonel.lessons.model import Lesson
from timonel.store import readings
from timonel.store.readings import Said
from timonel.util.errors import TimonelError
from timonel.util.text import count, one_line
from timonel.vault.note import NoteStatus

_NO_MODEL = (
    "It takes a model to read past conversations, and none is lent. To lend the one that you already use, "
    "with no API key, run `timonel model on`, and then `timonel learn`."
)
_PAGE = 10  # lessons, so that the most repeated stay on the screen


@click.command()
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=click.Path(path_type=Path))
@json_option
@with_app
async def learn(app: App, paths: tuple[Path, ...], as_json: bool) -> int:
    """Propose lessons from the corrections in your past conversations.

    A PATH is a host's transcript, or a folder of them. With none, it reads all that the hosts have kept. The
    model that you lend reads each message once, so run it again to go on, or to review what waits.
    """
    if app.core.settings.model.provider == "off":
        raise TimonelError(_NO_MODEL)
    learning = Learning(app, can_ask=sys.stdin.isatty() and not as_json, is_quiet=as_json)
    if await learning.prepare(transcripts_in(app.core, paths)):
        click.echo(f"{learning.cost}\nIt takes a few more if rules have to be mended.", err=as_json)
        if not learning.can_ask or confirm("Start?"):
            await learning.read()
    if as_json:
        print_json(await learning.as_json())
    else:
        await learning.review()
        if steps := await learning.next_steps():
            say("\n".join(["", *steps]))
    return EXIT_ERROR if learning.has_failed else 0


class Learning:
    """The command's steps, which `init` takes too. If it `is_quiet`, it speaks only on stderr."""

    def __init__(self, app: App, *, can_ask: bool, is_quiet: bool = False) -> None:
        self._app, self.can_ask, self._is_quiet = app, can_ask, is_quiet
        self._learner = Learner(app.core, app.models, app.lessons, app.auditor)
        self._plan, self._progress = Plan(), Progress()
        self._readable = 0  # messages, with those that this run leaves for later
        self.has_failed = False

    @property
    def _unread(self) -> int:
        return self._readable - self._progress.messages

    @property
    def cost(self) -> str:
        messages, provider = self._plan.messages, self._app.core.settings.model.provider
        conversations = count(len({each.message.session_id for each in messages}), "conversation")
        calls = calls_in_words([batch.host for batch in self._plan.batches], provider)
        read = count(len(messages), "message")
        return f"Reading {read} of yours in {conversations}, newest first, takes {calls}."

    async def prepare(
        self,
        transcripts: Sequence[Transcript],
        *,
        without_hosts: Collection[str] = (),
        max_calls: int | None = None,
    ) -> bool:
        """Says what cannot be read. Returns whether there is anything to read."""
        core = self._app.core
        conversations = past.in_transcripts(transcripts, core)
        with on_ctrl_c(), progress_bar("Searching", conversations) as bar:
            plan = await self._learner.plan(bar)
        self._readable = len(plan.messages) + plan.over_limit
        self._plan = Plan([batch for batch in plan.batches if batch.host not in without_hosts][:max_calls])
        for host, messages in plan.not_lent.items():
            self._say(
                f"Left out {count(messages, 'message')} in {HOSTS[host].title}, which cannot lend its model. "
                "No other host's may read them, but a command can: see [model] in the settings."
            )
        if plan.over_limit:
            older = count(plan.over_limit, "older message")
            self._say(f"Today's limit (model.daily_limit) leaves no call for {older}. They can wait a day.")
        elif not plan.batches:
            self._say(
                "There is no new message to read." if conversations else "There is no past conversation yet."
            )
        return bool(self._plan.batches)

    async def read(self) -> None:
        """Has the model read the prepared messages. Ctrl-C ends the reading, and not the command."""
        progress, total, loop = self._progress, len(self._plan.messages), asyncio.get_running_loop()
        shown = {lesson.id for lesson in (await self._app.lessons.current()).all()}
        if self.can_ask:
            say("Press Ctrl-C at any time to review what has been found so far.\n")
        with (
            anyio.CancelScope() as scope,
            on_ctrl_c(lambda *_: loop.call_soon_threadsafe(scope.cancel)),
            progress_bar("Reading", range(total)) as bar,
        ):

            def show_batch() -> None:
                for lesson in (
                    it for it in progress.taught.values() if it.id not in shown and not bar.hidden
                ):
                    shown.add(lesson.id)
                    click.echo(f"\r{'  Found: ' + one_line(lesson.title, 70):<79}", err=True)
                bar.update(progress.messages - bar.pos)

            await self._learner.read(self._plan, progress, show_batch)
        lessons = sum(lesson.status is NoteStatus.PENDING for lesson in progress.taught.values())
        self._say(f"Read {count(progress.messages, 'message')}, and found {count(lessons, 'lesson')}.")
        if progress.failure:
            self.has_failed = True
            click.echo(one_line(f"The model did not read them all: {progress.failure}.", 600), err=True)

    async def review(self) -> None:
        """Lists the pending lessons and, at a terminal, asks about them."""
        waiting, said = await self.waiting()
        if waiting:
            say(f"\nWaiting for you: {count(len(waiting), 'lesson')}, the most repeated first", bold=True)
        page = _PAGE if self.can_ask else len(waiting) or 1
        for start in range(0, len(waiting), page):
            if start and not confirm(f"\nGo on with the other {len(waiting) - start}?"):
                break
            batch = Batch(self._app, waiting[start : start + page], first=start + 1)
            tallies = await batch.tallies()
            for number, lesson in batch.open.items():
                say()
                show_lesson(number, lesson, tallies, how_often(lesson, said[lesson.id]))
            if self.can_ask:
                await batch.ask()
            self.has_failed |= batch.has_failed

    async def next_steps(self) -> list[str]:
        steps = []
        waiting, _ = await self.waiting()
        if left := len(waiting):
            steps.append(f"To decide on {count(left, 'lesson')}: timonel learn, or timonel approve ID")
        if self._unread:
            steps.append(f"To read the {count(self._unread, 'message')} left: timonel learn")
        return steps

    async def as_json(self) -> dict[str, Any]:
        waiting, said = await self.waiting()
        lessons = [
            {"id": lesson.id, "title": lesson.title, **said[lesson.id]._asdict()}
            for lesson in waiting
            if lesson.id in self._progress.taught
        ]
        return {"messages": self._progress.messages, "unread": self._unread, "lessons": lessons}

    async def waiting(self) -> tuple[list[Lesson], dict[str, Said]]:
        """Returns the pending lessons that were read, most repeated first, and how often each id was said."""
        said = await self._app.core.store.read(readings.said)
        found = filter(None, map((await self._app.lessons.current()).get, said))
        return [lesson for lesson in found if lesson.status is NoteStatus.PENDING], said

    def _say(self, text: str) -> None:
        click.echo(text, err=self._is_quiet)


def calls_in_words(hosts: Sequence[str], provider: str) -> str:
    """Takes each call's host. Returns words such as "2 calls to Codex's model"."""
    owners = " and ".join(dict.fromkeys(f"{HOSTS[host].title}'s" for host in hosts))
    return f"{count(len(hosts), 'call')} to {owners if provider == 'host' else 'your'} model"


def how_often(lesson: Lesson, said: Said) -> list[str]:
    repeated = f"You have said this {said.times} times, in {count(said.conversations, 'conversation')}."
    lines = [
        *[repeated] * (said.times > 1),
        *[f'Your words: "{one_line(lesson.quote, 200)}"'] * bool(lesson.quote),
    ]
    return [*lines, f"It is for {', '.join(lesson.proposed.projects) or 'every project'}."]
