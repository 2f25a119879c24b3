"""What a person sees of a proposed rule before approving it."""

import asyncio
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from timonel.actions.model import Action, Change
from timonel.audit.findings import excerpt_of
from timonel.policy.compiler import ExampleResult, compile_rule, example_results
from timonel.policy.engine import RuleSet, evaluate
from timonel.policy.facts import Facts
from timonel.policy.fields import RuleError
from timonel.policy.globs import Scope
from timonel.policy.matchers.base import About, Hit
from timonel.policy.rule import Rule
from timonel.util.errors import describe
from timonel.util.translatable import gettext, joined, ngettext
from timonel.working_tree import files
from timonel.working_tree.git import GitError
from timonel.working_tree.revisions import files_at

SECONDS = 2.0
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


async def preview_rule(rule: Mapping[str, Any], folder: Path | None) -> str:
    return joined("\n", await asyncio.to_thread(list, _lines(rule, folder)))


def _lines(mapping: Mapping[str, Any], folder: Path | None) -> Iterator[str]:
    try:
        yield from [*map(_example, example_results(mapping))] or [gettext("It has no examples.")]
        rule = compile_rule(mapping)
    except RuleError as error:
        yield gettext("It would not be enforced. {cause}", cause=describe(error))
        return
    if rule.matcher.about is About.COMMAND:
        yield gettext("It matches commands as they are run, so it flags no lines of the project.")
    elif rule.matcher.about not in (About.LINE, About.PATH):
        yield gettext("It matches what the agent does, so it flags no lines of the project.")
    elif not folder or not folder.is_dir():
        yield gettext("There is no project folder to try it on.")
    else:
        try:
            yield _summary(survey_of(rule, folder.resolve()), rule, folder)
        except GitError as error:
            yield gettext("It could not be tried on {folder}: {cause}.", folder=folder, cause=describe(error))


def _example(result: ExampleResult) -> str:
    return gettext(
        "Example ({outcome}): {text}",
        outcome=_OUTCOMES[result.should_match, result.matched],
        text=excerpt_of(result.text, 120),
    )


def survey_of(rule: Rule, folder: Path) -> Survey:
    survey, rules, deadline = Survey(), RuleSet({"": rule}), time.monotonic() + SECONDS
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
    return sentence + " " + early.format(seconds=f"{SECONDS:g}", files=_files(survey.read_files))


def _files(number: int) -> str:
    return ngettext("{number} file", "{number} files", number)
