"""What a rule would have stopped in the person's past conversations, and what it would flag today."""

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from timonel.actions.model import Action, Change
from timonel.audit.replay import example_of, try_briefly
from timonel.core import Core
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson, ProposalKind
from timonel.policy.findings import excerpt_of
from timonel.rules import phrases
from timonel.rules.amending import LostExample, lost_examples
from timonel.rules.compiler import ExampleResult, WrittenRule
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.facts import Facts
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import About, Hit
from timonel.rules.rule import Rule
from timonel.settings.projects import Project, Projects
from timonel.util.errors import describe
from timonel.util.translatable import gettext, joined, ngettext
from timonel.working_tree import files
from timonel.working_tree.git import GitError
from timonel.working_tree.revisions import files_at

SURVEY_SECONDS = 2.0
REPLAY_SECONDS = 0.5  # of the processor's time
_SHOWN_CHARS = 80
_SHOWN_PLACES = 3
_OUTCOMES = {
    (True, True): gettext("bad, caught"),
    (True, False): gettext("bad, MISSED"),
    (False, False): gettext("good, let through"),
    (False, True): gettext("good, CAUGHT"),
}


@dataclass
class Survey:
    places: list[str] = field(default_factory=list)
    flagged_files: int = 0
    read_files: int = 0
    is_complete: bool = True


def on_trial(lesson: Lesson, *rules: WrittenRule) -> Lesson:
    """The lesson as a replay takes it: with only these rules, and the scope that a yes would give it."""
    return replace(lesson, rules=rules, projects=lesson.proposed.projects)


def project_of(lesson: Lesson, core: Core) -> Project:
    """Where its rules are tried: its own project or, for a lesson of every project, the working folder's."""
    projects = Projects(core.settings, core.places)
    if names := lesson.proposed.projects:
        return projects.named(projects.canonical(names[0]), core.folder)
    return projects.holding(core.folder)


async def stopped_before(lesson: Lesson, written: WrittenRule, library: Library, core: Core) -> str:
    """Says what the rule would have stopped. Reads only the newest conversations, since a turn may wait."""
    if not (rule := written.parsed):
        return ""
    replay = await try_briefly(core, library, [on_trial(lesson, written)], REPLAY_SECONDS)
    tally = replay.tallies[lesson.id]
    if tally.matches and not rule.action.stops:
        return ngettext(
            "In your past conversations it would have come up once: `{example}`.",
            "In your past conversations it would have come up {number} times, such as `{example}`.",
            tally.matches,
            example=excerpt_of(tally.examples[0], _SHOWN_CHARS),
        )
    if tally.matches:
        return ngettext(
            "In your past conversations it would have stopped one call: `{example}`.",
            "In your past conversations it would have stopped {number} calls, such as `{example}`.",
            tally.matches,
            example=excerpt_of(tally.examples[0], _SHOWN_CHARS),
        )
    said = []
    # Timonel's own history keeps neither a file's content nor an answer.
    if replay.is_complete and not tally.undecided and rule.matcher.about not in (About.LINE, About.STOP):
        said.append(gettext("It would have stopped nothing in your past conversations."))
    if bad := next((example.call for example in rule.examples if example.should_match), ""):
        said.append(gettext("It stops, for example, `{example}`.", example=excerpt_of(bad, _SHOWN_CHARS)))
    return joined(" ", said)


async def changing_sides(lesson: Lesson, library: Library, core: Core) -> list[str]:
    """Says which past calls and earlier examples the change that waits would let through, or stop."""
    is_retired = lesson.proposal and lesson.proposal.kind is ProposalKind.RETIRE
    if (rules := () if is_retired else lesson.proposed.rules) == lesson.rules:
        return []
    trial = [on_trial(lesson, *lesson.rules), replace(on_trial(lesson, *rules), id=f"{lesson.id} after")]
    replay = await try_briefly(core, library, trial, REPLAY_SECONDS)
    before, after = (replay.tallies[it.id].by_call for it in trial)
    lines = []
    if freed := [example_of(before[call]) for call in before if call not in after]:
        lines.append(
            ngettext(
                "It would let through one past call that is stopped today: `{example}`.",
                "It would let through {number} past calls that are stopped today, such as `{example}`.",
                len(freed),
                example=freed[0],
            )
        )
    if caught := [example_of(after[call]) for call in after if call not in before]:
        lines.append(
            ngettext(
                "It would stop one past call that passes today: `{example}`.",
                "It would stop {number} past calls that pass today, such as `{example}`.",
                len(caught),
                example=caught[0],
            )
        )
    if not is_retired and (lost := lost_examples(lesson.rules, rules)):
        lines.append(joined(" ", [*lost_in_words(lost), gettext("A yes drops those examples.")]))
    return lines


def lost_in_words(lost: Sequence[LostExample]) -> list[str]:
    sentences = {
        True: gettext("The new rule misses the earlier bad example {examples}."),
        False: gettext("The new rule stops the earlier good example {examples}."),
    }
    calls = {side: [excerpt_of(it.call) for it in lost if it.was_stopped is side] for side in sentences}
    return [
        sentences[side].format(examples=phrases.any_of(calls[side], phrases.AND))
        for side in calls
        if calls[side]
    ]


async def flagged_today(written: WrittenRule, folder: Path | None) -> str:
    """Says what the rule would flag in the folder. Returns nothing if it is not about files."""
    rule = written.parsed
    if not rule or rule.matcher.about not in (About.LINE, About.PATH) or not folder or not folder.is_dir():
        return ""
    try:
        survey = await asyncio.to_thread(_survey_of, rule, folder.resolve())
    except GitError:
        return ""
    if not survey.places:
        return gettext("Today it would flag nothing in the project.") if survey.is_complete else ""
    return ngettext(
        "Today it would flag one place in the project: {place}.",
        "Today it would flag {number} places in the project, such as {place}.",
        len(survey.places),
        place=excerpt_of(survey.places[0], _SHOWN_CHARS),
    )


async def preview_rule(written: WrittenRule, folder: Path | None) -> str:
    """Each example with its result, and last a line on what it would flag in the folder."""
    return joined("\n", await asyncio.to_thread(list, _lines(written, folder)))


def _lines(written: WrittenRule, folder: Path | None) -> Iterator[str]:
    yield from map(_example, results := written.example_results())
    if not (rule := written.parsed):
        yield gettext("It would not be enforced. {cause}", cause=written.problem)
        return
    if not results:
        yield gettext("It has no examples.")
    if rule.matcher.about is About.COMMAND:
        yield gettext("It matches commands as they are run, so it flags no lines of the project.")
    elif rule.matcher.about not in (About.LINE, About.PATH):
        yield gettext("It matches what the agent does, so it flags no lines of the project.")
    elif not folder or not folder.is_dir():
        yield gettext("There is no project folder to try it on.")
    else:
        try:
            yield _summary(_survey_of(rule, folder.resolve()), rule, folder)
        except GitError as error:
            yield gettext("It could not be tried on {folder}: {cause}.", folder=folder, cause=describe(error))


def _example(result: ExampleResult) -> str:
    return gettext(
        "Example ({outcome}): {text}",
        outcome=_OUTCOMES[result.should_match, result.matched],
        text=excerpt_of(result.text, 120),
    )


def _survey_of(rule: Rule, folder: Path) -> Survey:
    survey, rules, deadline = Survey(), RuleSet({"": rule}), time.monotonic() + SURVEY_SECONDS
    scope = Scope((folder,))
    for path in files_at(folder, os.environ):
        if time.monotonic() > deadline:
            survey.is_complete = False
            break
        content = files.Content(None) if rule.matcher.about is About.PATH else files.read(path)
        changes = (Change(path, False, None, content.text, by_hand=True),) if content else ()
        found = evaluate(rules, Action(changes), scope, Facts())
        hits = found.hits + found.doubts
        survey.read_files += 1
        survey.flagged_files += bool(hits)
        survey.places += dict.fromkeys(_place(path.relative_to(folder), hit) for hit in hits)
    return survey


def _place(path: Path, hit: Hit) -> str:
    return f"{path.as_posix()}:{hit.line}" if hit.line else path.as_posix()


def _summary(survey: Survey, rule: Rule, folder: Path) -> str:
    if rule.matcher.about is About.PATH:
        amount = _files(len(survey.places))
    else:
        amount = ngettext("{number} line", "{number} lines", len(survey.places))
        if survey.places:
            amount = gettext("{lines} in {files}", lines=amount, files=_files(survey.flagged_files))
    shown = ", ".join(survey.places[:_SHOWN_PLACES]) + ", …" * (len(survey.places) > _SHOWN_PLACES)
    sentence = (
        gettext("Today it would flag {amount} of {folder}: {places}.")
        if shown
        else gettext("Today it would flag {amount} of {folder}.")
    ).format(amount=amount, folder=folder, places=excerpt_of(shown, 300))
    if survey.is_complete:
        return sentence
    early = gettext("The count stopped early, after {seconds} s and {files}.")
    return sentence + " " + early.format(seconds=f"{SURVEY_SECONDS:g}", files=_files(survey.read_files))


def _files(number: int) -> str:
    return ngettext("{number} file", "{number} files", number)
