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
from timonel.util.text import count
from timonel.working_tree import files
from timonel.working_tree.git import GitError
from timonel.working_tree.revisions import files_at

SECONDS = 2.0
_SHOWN_PLACES = 3
_OUTCOMES = {
    (True, True): "bad, caught",
    (True, False): "bad, MISSED",
    (False, False): "good, let through",
    (False, True): "good, CAUGHT",
}


@dataclass
class Survey:
    places: list[str] = field(default_factory=list)
    flagged_files: int = 0
    read_files: int = 0
    is_complete: bool = True


async def preview_rule(rule: Mapping[str, Any], folder: Path | None) -> str:
    return "\n".join(await asyncio.to_thread(list, _lines(rule, folder)))


def _lines(mapping: Mapping[str, Any], folder: Path | None) -> Iterator[str]:
    try:
        yield from [*map(_example, example_results(mapping))] or ["It has no examples."]
        rule = compile_rule(mapping)
    except RuleError as error:
        yield f"It would not be enforced. {error}"
        return
    if rule.matcher.about is About.COMMAND:
        yield "It matches commands as they are run, so it flags no lines of the project."
    elif rule.matcher.about not in (About.LINE, About.PATH):
        yield "It matches what the agent does, so it flags no lines of the project."
    elif not folder or not folder.is_dir():
        yield "There is no project folder to try it on."
    else:
        try:
            yield _summary(survey_of(rule, folder.resolve()), rule, folder)
        except GitError as error:
            yield f"It could not be tried on {folder}: {error}."


def _example(result: ExampleResult) -> str:
    return f"Example ({_OUTCOMES[result.should_match, result.matched]}): {excerpt_of(result.text, 120)}"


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
    amount = count(len(survey.places), "file" if rule.matcher.about is About.PATH else "line")
    if rule.matcher.about is not About.PATH and survey.places:
        amount += f" in {count(survey.flagged_files, 'file')}"
    shown = ", ".join(survey.places[:_SHOWN_PLACES]) + ", …" * (len(survey.places) > _SHOWN_PLACES)
    sentence = f"Today it would flag {amount} of {folder}" + (f": {excerpt_of(shown, 300)}" if shown else "")
    if survey.is_complete:
        return f"{sentence}."
    return f"{sentence}. The count stopped early, after {SECONDS:g} s and {count(survey.read_files, 'file')}."
