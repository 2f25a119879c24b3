"""A rule, tried on its own examples, on pasted text and on past conversations. Nothing is run or recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio.to_thread

from timonel.actions.model import Action
from timonel.audit.findings import excerpt_of
from timonel.core.pause import paused_until
from timonel.dashboard import yaml_fields
from timonel.dashboard.page_request import PageRequest
from timonel.dashboard.replays import Replayed, replays_of
from timonel.dashboard.standing import Standing
from timonel.policy.compiler import ExampleResult, compile_rule, example_results
from timonel.policy.engine import RuleSet, evaluate
from timonel.policy.example import read_example
from timonel.policy.globs import GlobSet, Scope
from timonel.policy.matchers.base import EXAMPLE_FOLDER, EXAMPLE_HOME, Hit, example_path, example_shell
from timonel.policy.matchers.command import CommandMatcher
from timonel.policy.matchers.files import ContentMatcher
from timonel.policy.rule import Rule, RuleAction
from timonel.policy.wording import in_words
from timonel.util.errors import TimonelError
from timonel.vault.note import Note

MAX_SAMPLE = 100_000
_SHOWN_HITS = 50
_SCOPE = Scope((EXAMPLE_FOLDER,), EXAMPLE_HOME)


@dataclass(frozen=True)
class Sample:
    text: str
    file: str
    situation: str  # in the keys of a rule's examples


@dataclass(frozen=True)
class Trial:
    examples: Sequence[ExampleResult] = ()
    problem: str = ""
    words: str = ""
    verdict: str = ""  # empty when nothing was pasted
    reason: str = ""  # why it is not simply the rule's action
    hits: Sequence[Hit] = ()
    total: int = 0
    replayed: Replayed | None = None


def sample_of(request: PageRequest) -> Sample:
    return Sample(request["sample"], request["sample_file"].strip(), request["situation"])


async def try_rule(request: PageRequest, note: Note) -> Trial:
    if not note.rule:
        return Trial(problem="There is no rule to try. Choose what it matches.")
    if len(request["sample"]) > MAX_SAMPLE:
        return Trial(problem=f"That is over {MAX_SAMPLE:,} characters. Paste less.")
    standings = await request.standings([note])
    standing, skipped = standings.of(note), standings.audits_of(note)[0].skip_patterns
    if standing.action and paused_until(request.app.core):
        standing = replace(standing, action=RuleAction.WARN, reason="Timonel is paused, so it only warns.")
    trial = await anyio.to_thread.run_sync(_try, note, sample_of(request), standing, skipped)
    return trial if trial.problem else replace(trial, replayed=(await replays_of(request, [note]))[note.id])


def _try(note: Note, sample: Sample, standing: Standing, skip_patterns: Sequence[str]) -> Trial:
    trial = Trial()
    try:
        trial = Trial(example_results(note.rule or {}))
        rule = compile_rule(note.rule or {})
        trial = replace(trial, words=in_words(rule))
        if not (sample.text + sample.situation).strip():
            return trial
        situation = yaml_fields.read_mapping(sample.situation, "The situation")
        facts = read_example(situation, rule.matcher, "situation").facts
        action = _action(rule, sample, str(situation.get("folder") or ""))
        if any(GlobSet({"skip": skip_patterns}).taking_change(each, _SCOPE) for each in action.changes):
            return replace(trial, verdict="SKIP", reason="The file is in `audit.skip_patterns`.")
        found = evaluate(RuleSet({"": rule}), action, _SCOPE, facts)
    except TimonelError as error:
        return replace(trial, problem=str(error))
    if not (hits := found.hits or found.doubts):
        return replace(trial, verdict="PASS")
    verdict, reason = _verdict(rule, sample, hits[0], standing)
    shown = [replace(hit, text=excerpt_of(hit.text)) for hit in hits[:_SHOWN_HITS]]
    return replace(trial, verdict=verdict, reason=reason, hits=shown, total=len(hits))


def _action(rule: Rule, sample: Sample, folder: str) -> Action:
    if isinstance(rule.matcher, CommandMatcher):
        return example_shell(sample.text, example_path(folder))
    action = replace(rule.matcher.example(sample.text), folder=example_path(folder))
    if isinstance(rule.matcher, ContentMatcher) and sample.file:
        return replace(action, changes=(replace(action.changes[0], path=example_path(sample.file)),))
    return action


def _verdict(rule: Rule, sample: Sample, hit: Hit, standing: Standing) -> tuple[str, str]:
    matcher = rule.matcher
    if not standing.action:
        return "PASS", f"It is not enforced. {standing.reason}"
    if isinstance(matcher, ContentMatcher) and (matcher.globs or matcher.languages) and not sample.file:
        return "DEPENDS", "It covers only some files. Name the file, to see what would happen."
    if hit.doubt:
        return "DEPENDS", f"{hit.doubt.replace('the example', 'the situation')}."
    return standing.action.upper(), f"{hit.reason} {standing.reason}".strip()
