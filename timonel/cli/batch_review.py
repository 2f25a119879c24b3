"""Imported standards as one numbered list, on which a person decides in a few words."""

import re
from dataclasses import dataclass
from itertools import groupby

import click

from timonel.app import App
from timonel.audit.replay import Tally, try_briefly
from timonel.cli.common import say
from timonel.lessons.importing import batch
from timonel.lessons.importing.agent_drafts import without_rules
from timonel.lessons.notebook import version_of
from timonel.lessons.pairs import Pair, pair_of, short_id
from timonel.lessons.questions import rule_in_words
from timonel.lessons.review import Person
from timonel.settings.projects import Project
from timonel.settings.repository import NOTES_FOLDER
from timonel.util.errors import TimonelError
from timonel.util.text import count, one_line
from timonel.vault.note import NoteStatus

DESTINATIONS = ("vault", "repository")
DRAFT_REQUEST = "Draft my imported rules with Timonel's draft_rules tool."

_PERSON = Person("cli")
_REPLAY_SECONDS = 3
_VERBS = ("approve", "remind", "reject", "later")
_ALSO_MEANS = {"a": "approve", "r": "reject", "q": "later", "quit": "later", "l": "later"}
_HELP = """
  approve 1-3,7   also: approve all, or approve rules for those that have one
  remind 4        keep it as a reminder, without its rule
  reject 5        also: reject all
  later           leave the rest pending"""


@dataclass(frozen=True)
class _Entry:
    pair: Pair
    version: str  # as the person is shown it


class Batch:
    def __init__(self, app: App, project: Project, pairs: list[Pair], place: str | None) -> None:
        self._app, self._project, self._place = app, project, place
        self._open = {at: _Entry(pair, version_of(*pair.notes)) for at, pair in enumerate(pairs, start=1)}
        self.has_failed = False

    @classmethod
    async def of(cls, app: App, project: Project, place: str | None = None) -> "Batch":
        return cls(app, project, batch.waiting_imports(await app.vault().refresh(), project.name), place)

    async def show(self) -> None:
        if not self._open:
            return
        rules = [note for entry in self._open.values() for note in entry.pair.rules]
        replay = await try_briefly(self._app.core, await self._app.vault().refresh(), rules, _REPLAY_SECONDS)
        say(f"\nWaiting for you in {self._project.name}: {count(len(self._open), 'standard')}", bold=True)
        for source, entries in groupby(
            self._open.items(), lambda each: batch.place_of(each[1].pair.lesson)[0]
        ):
            say(f"\n{source}")
            for number, entry in entries:
                _show_pair(number, entry.pair, replay.tallies)

    async def ask(self) -> None:
        if self._open:
            say(_HELP)
        while self._open:
            typed = click.prompt(f"\n{len(self._open)} left", default="later")
            try:
                if not await self.decide(typed):
                    return
            except click.UsageError as error:
                say(error.message)

    async def decide(self, typed: str, default_place: str | None = None) -> bool:
        """False for "later"."""
        first, _, rest = " ".join(typed.lower().split()).partition(" ")
        verb = _ALSO_MEANS.get(first, first)
        if verb not in _VERBS:
            raise click.UsageError(f"Start with one of: {', '.join(_VERBS)}.")
        if verb == "later":
            return False
        numbers = self._chosen(rest)
        if verb != "reject" and any(batch.can_move(self._open[each].pair) for each in numbers):
            self._place = self._place or default_place or self._ask_for_place()
        say()
        done = [await self._apply(verb, self._open.pop(number)) for number in numbers]
        for outcome in dict.fromkeys(filter(None, done)):
            say(outcome.format(count(done.count(outcome), "standard")))
        return True

    async def next_steps(self) -> list[str]:
        steps = []
        bare = without_rules(await self._app.vault().refresh(), self._project.name)
        if any(note.status is NoteStatus.PENDING for note in bare):
            lacking = count(len(bare), "imported standard")
            steps.append(f'To have rules drafted for {lacking}, tell your agent: "{DRAFT_REQUEST}"')
        if self._open:
            waiting = count(len(self._open), "pending standard")
            steps.append(
                f"To decide on {waiting}: timonel import (with no terminal, add --approve all or rules)"
            )
        return steps

    def _chosen(self, typed: str) -> list[int]:
        if typed in ("all", "rules"):
            return [number for number, entry in self._open.items() if typed == "all" or entry.pair.rules]
        if not re.fullmatch(r"(?:\d{1,5}(?: ?- ?\d{1,5})?(?:[ ,]+|$))+", typed):
            raise click.UsageError("Add numbers such as 1-3,7, or `all`, or `rules`.")
        spans = [
            (int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?: ?- ?(\d+))?", typed)
        ]
        for first, last in spans:
            if not any(first <= number <= last for number in self._open):
                raise click.UsageError(f"Nothing waits under {first}{f'-{last}' * (last != first)}.")
        return [number for number in self._open if any(first <= number <= last for first, last in spans)]

    def _ask_for_place(self) -> str:
        if not self._project.folder:
            return DESTINATIONS[0]
        question = f"Keep them in your [v]ault, or in the [r]epository's {NOTES_FOLDER}/ for everyone?"
        key = click.prompt(
            question, type=click.Choice(["v", "r", *DESTINATIONS], False), default="v", show_choices=False
        )
        return next(place for place in DESTINATIONS if place.startswith(key))

    async def _apply(self, verb: str, entry: _Entry) -> str:
        """What happened, with a place for how many. One that fails does not stop the others."""
        app, pair, version = self._app, entry.pair, entry.version
        try:
            if verb == "reject":
                await app.review.retire(pair.waiting[0].id, _PERSON, version=version)
                return "Rejected {}."
            if verb == "remind" and pair.rules:
                pair = await self._without_rule(entry)
                version = version_of(*pair.notes)
            if self._place == "repository" and batch.can_move(pair):
                await batch.move_to_repository(app.core, app.vault, self._project, pair, version, _PERSON)
                return f"Approved {{}} into {NOTES_FOLDER}/. Commit it, and teammates run `timonel trust`."
            await app.review.approve(pair.lesson.id, _PERSON, version=version)
        except (TimonelError, OSError) as error:
            self.has_failed = True
            say(f"{short_id(pair.lesson)} is still pending. {error}")
            return ""
        return "Approved {} into your vault" + (", being personal." if self._place == "repository" else ".")

    async def _without_rule(self, entry: _Entry) -> Pair:
        review, lesson = self._app.review, entry.pair.lesson
        changes = {"rule": None, "drafted_by": None, "reminder_only": True}
        lesson = await review.edit(lesson.id, _PERSON, changes, version=entry.version)
        for note in (note for note in entry.pair.linked if note.status is NoteStatus.PENDING):
            await review.edit(note.id, _PERSON, {"rule": None})  # or its lesson would be retired with it
            await review.retire(note.id, _PERSON)
        snapshot = await self._app.vault().refresh()
        return pair_of(snapshot.notes[lesson.id], snapshot)


def _show_pair(number: int, pair: Pair, tallies: dict[str, Tally]) -> None:
    lesson = pair.lesson
    scope = f" (only {one_line(', '.join(lesson.paths), 60)})" if lesson.paths else ""
    say(f"{number:>4}  {one_line(lesson.body or lesson.title, 300)}{scope}  [{short_id(lesson)}]")
    for note in pair.rules:
        by_agent = note.meta.get("drafted_by") or note is not lesson
        say(f"      {'Drafted by the agent' if by_agent else 'Rule'}: {rule_in_words(note)}")
        if by_agent:
            say(f"      It tells the agent: {one_line(str((note.rule or {}).get('fix', '')), 500)}")
        if (tally := tallies.get(note.id)) and tally.matches:
            say(
                f"      It would have stopped {count(tally.matches, 'past call')}, "
                f"such as `{tally.examples[0]}`."
            )
