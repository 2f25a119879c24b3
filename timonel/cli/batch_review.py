"""Pending lessons as one numbered list, on which a person decides in a few words."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby

import click

from timonel.app import App
from timonel.audit.replay import Tally, try_briefly
from timonel.cli.common import prompt, say
from timonel.learning.importing import batch
from timonel.learning.importing.agent_drafts import without_rules
from timonel.learning.previews import on_trial
from timonel.learning.questions import rule_in_words
from timonel.learning.review import AT_TERMINAL
from timonel.lessons.model import READER, Lesson
from timonel.settings.projects import Project
from timonel.settings.repository import NOTES_FOLDER
from timonel.util.errors import TimonelError
from timonel.util.text import count, one_line
from timonel.vault.note import NoteStatus

DESTINATIONS = ("vault", "repository")
DRAFT_REQUEST = "Draft my imported rules with Timonel's draft_rules tool."
REPLAY_SECONDS = 3

_SHOWN_CHARS = 500
_VERBS = ("approve", "remind", "reject", "later")
_ALSO_MEANS = {"a": "approve", "r": "reject", "q": "later", "quit": "later", "l": "later"}
_HELP = """
  approve 1-3,7   also: approve all, or approve rules for those that have one
  remind 4        keep it as a reminder, without its rule
  reject 5        also: reject all
  later           leave the rest pending"""


class Batch:
    noun = "lesson"

    def __init__(self, app: App, lessons: Sequence[Lesson], first: int = 1) -> None:
        self._app = app
        self.open = dict(enumerate(lessons, start=first))  # as the person is shown them
        self.has_failed = False

    async def tallies(self) -> dict[str, Tally]:
        """What each waiting rule would have matched in recent conversations."""
        rules = [on_trial(it, *it.waiting_rules) for it in self.open.values() if it.waiting_rules]
        library = await self._app.lessons.current()
        return (await try_briefly(self._app.core, library, rules, REPLAY_SECONDS)).tallies

    async def ask(self) -> None:
        if self.open:
            say(_HELP)
        while self.open:
            typed = prompt(f"\n{len(self.open)} left", "later")
            try:
                if not await self.decide(typed):
                    return
            except click.UsageError as error:
                say(error.message)

    async def decide(self, typed: str) -> bool:
        """Carries out what the person typed. Returns False for "later"."""
        first, _, rest = " ".join(typed.lower().split()).partition(" ")
        verb = _ALSO_MEANS.get(first, first)
        if verb not in _VERBS:
            raise click.UsageError(f"Start with one of: {', '.join(_VERBS)}.")
        if verb == "later":
            return False
        numbers = self._chosen(rest)
        say()
        await self.apply(verb, numbers)
        return True

    async def apply(self, verb: str, numbers: Sequence[int]) -> None:
        chosen = {number: self.open.pop(number) for number in numbers}
        done = {number: await self._apply_to(verb, lesson) for number, lesson in chosen.items()}
        for outcome, times in Counter(filter(None, done.values())).items():
            say(outcome.format(count(times, self.noun)))
        if verb != "reject":
            _say_what_they_do(
                {n: lesson for n, lesson in chosen.items() if done[n]}, verb == "approve", self.noun
            )

    def _chosen(self, typed: str) -> list[int]:
        if typed in ("all", "rules"):
            return [number for number, lesson in self.open.items() if typed == "all" or lesson.waiting_rules]
        return _numbers_in(typed, self.open, "Add numbers such as 1-3,7, or `all`, or `rules`.")

    async def _apply_to(self, verb: str, lesson: Lesson) -> str:
        """Returns a sentence in which `{}` stands for the count. A failure is printed, and returns ""."""
        try:
            if verb == "reject":
                await self._app.review.reject(lesson.id, AT_TERMINAL, version=lesson.version)
                return "Rejected {}."
            return await self._approve(lesson, with_rule=verb == "approve")
        except (TimonelError, OSError) as error:
            self.has_failed = True
            say(f"{lesson.short_id} is still pending. {error}")
            return ""

    async def _approve(self, lesson: Lesson, *, with_rule: bool) -> str:
        approve = self._app.review.approve if with_rule else self._app.review.approve_without_rule
        await approve(lesson.id, AT_TERMINAL, version=lesson.version)
        return "Approved {} into your vault."


class ImportBatch(Batch):
    """A project's imported standards, which may go into its repository."""

    noun = "standard"

    def __init__(self, app: App, project: Project, lessons: Sequence[Lesson], place: str | None) -> None:
        super().__init__(app, lessons)
        self._project, self._place = project, place

    @classmethod
    async def of(cls, app: App, project: Project, place: str | None = None) -> "ImportBatch":
        return cls(app, project, batch.waiting_imports(await app.lessons.current(), project.name), place)

    async def show(self) -> None:
        if not self.open:
            return
        tallies = await self.tallies()
        say(f"\nWaiting for you in {self._project.name}: {count(len(self.open), 'standard')}", bold=True)
        for source, entries in groupby(self.open.items(), lambda each: batch.place_of(each[1])[0]):
            say(f"\n{source}")
            for number, lesson in entries:
                show_lesson(number, lesson, tallies)

    async def next_steps(self) -> list[str]:
        steps = []
        bare = without_rules(await self._app.lessons.current(), self._project.name)
        has_model = self._app.core.settings.model.provider != "off"
        if not has_model and any(lesson.status is NoteStatus.PENDING for lesson in bare):
            lacking = count(len(bare), "imported standard")
            steps.append(f'To have rules drafted for {lacking}, tell your agent: "{DRAFT_REQUEST}"')
        if self.open:
            waiting = count(len(self.open), "pending standard")
            steps.append(
                f"To decide on {waiting}: timonel import (with no terminal, add --approve all or rules)"
            )
        return steps

    async def _approve(self, lesson: Lesson, *, with_rule: bool) -> str:
        if batch.can_move(lesson):
            self._place = self._place or self._ask_for_place()
        if self._place != "repository":
            return await super()._approve(lesson, with_rule=with_rule)
        if not batch.can_move(lesson):
            await super()._approve(lesson, with_rule=with_rule)
            return "Approved {} into your vault, being personal."
        app = self._app
        await batch.move_to_repository(
            app.core,
            app.lessons,
            app.auditor.policies,
            self._project,
            lesson,
            AT_TERMINAL,
            with_rule=with_rule,
        )
        return f"Approved {{}} into {NOTES_FOLDER}/. Commit it, and teammates run `timonel trust`."

    def _ask_for_place(self) -> str:
        if not self._project.folder:
            return DESTINATIONS[0]
        question = f"Keep them in your [v]ault, or in the [r]epository's {NOTES_FOLDER}/ for everyone?"
        choices = click.Choice(["v", "r", *DESTINATIONS], False)
        key = prompt(question, "v", type=choices)
        return next(place for place in DESTINATIONS if place.startswith(key))


def pick(question: str, offered: Collection[int], *, default: bool) -> list[int]:
    """Asks once about a whole numbered list. Returns the numbers that the person wants."""

    def chosen(typed: str) -> list[int]:
        words = " ".join(typed.lower().split()).removeprefix("approve ")
        if words in ("y", "yes", "all", "n", "no", "none", "later"):
            return list(offered) if words in ("y", "yes", "all") else []
        return _numbers_in(words, offered, "Answer y, n, or numbers such as 1-3,7.")

    hint = " Type y for all, n for none, or the numbers that you want" * (len(offered) > 1)
    numbers: list[int] = prompt(f"{question}{hint}", "y" if default else "n", value_proc=chosen)
    return numbers


def _numbers_in(typed: str, offered: Collection[int], advice: str) -> list[int]:
    if not re.fullmatch(r"(?:\d{1,5}(?: ?- ?\d{1,5})?(?:[ ,]+|$))+", typed):
        raise click.UsageError(advice)
    spans = [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?: ?- ?(\d+))?", typed)]
    for first, last in spans:
        if not any(first <= number <= last for number in offered):
            raise click.UsageError(f"{first}{f'-{last}' * (last != first)} is not among the choices.")
    return [number for number in offered if any(first <= number <= last for first, last in spans)]


def _say_what_they_do(approved: dict[int, Lesson], with_rules: bool, noun: str) -> None:
    """Says which of the approved lessons are enforced and which only remind, by their numbers in the list."""
    enforced = [n for n, it in approved.items() if (it.proposed.rules if with_rules else _in_force(it))]
    reminding = [number for number in approved if number not in enforced]
    if enforced:
        say(f"  With a rule that is now enforced: {_as_ranges(enforced, noun)}")
    if reminding:
        say(f"  With no rule, so only a reminder to the agent: {_as_ranges(reminding, noun)}")


def _in_force(lesson: Lesson) -> bool:
    return bool(lesson.rules) and lesson.status is NoteStatus.ACTIVE


def _as_ranges(numbers: list[int], noun: str) -> str:
    """Returns words such as "4 standards (1-3, 7)"."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda it: it[1] - it[0]))
    ranges = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{count(len(numbers), noun)} ({', '.join(ranges)})"


def show_lesson(number: int, lesson: Lesson, tallies: dict[str, Tally], origin: Sequence[str] = ()) -> None:
    """Prints one entry of the list. A model's words are shown whole, since a yes sends them to the agent."""
    scope = f" (only {one_line(', '.join(lesson.paths), 60)})" if lesson.paths else ""
    say(f"{number:>4}  {one_line(lesson.advice, _SHOWN_CHARS)}{scope}  [{lesson.short_id}]")
    lines, author = [*origin], lesson.proposal.author if lesson.proposal else ""
    label = "Drafted by your model" if author == READER else "Drafted by the agent" if author else "Rule"
    for rule in lesson.waiting_rules:
        lines.append(f"{label}: {rule_in_words(rule)}")
        if author and rule.fix != lesson.advice:
            lines.append(f"It tells the agent: {one_line(rule.fix, _SHOWN_CHARS)}")
    if lesson.always and not lesson.waiting_rules:
        lines.append("It has no rule, so the agent would be sent it in every context.")
    if (tally := tallies.get(lesson.id)) and tally.matches:
        verb = "stopped" if tally.action and tally.action.stops else "come up at"
        lines.append(
            f"It would have {verb} {count(tally.matches, 'past call')}, such as `{tally.examples[0]}`."
        )
    for line in lines:
        say(f"      {line}")
