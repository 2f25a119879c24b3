"""A rule, tried on its own examples, on pasted text and on past conversations. Nothing is run or recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio.to_thread

from timonel.actions.model import Action
from timonel.audit.findings import excerpt_of
from timonel.core import Core
from timonel.core.pause import paused_until
from timonel.dashboard import samples, yaml_fields
from timonel.dashboard.page_request import PageRequest
from timonel.dashboard.replays import Replayed, replays_of
from timonel.dashboard.samples import PLAIN, PLAIN_READINGS, SHELL, Sample
from timonel.dashboard.standing import Standing
from timonel.dashboard.trial_place import TrialPlace
from timonel.policy.compiler import ExampleResult, compile_rule, example_results
from timonel.policy.matchers.base import ANY_FILE, EXAMPLE_FOLDER, About, Hit
from timonel.policy.matchers.files import FileMatcher
from timonel.policy.rule import Rule, RuleAction
from timonel.policy.wording import in_words
from timonel.util.errors import TimonelError
from timonel.vault.note import Note

MAX_SAMPLE = 100_000
_SHOWN_HITS = 50


@dataclass(frozen=True)
class Trial:
    examples: Sequence[ExampleResult] = ()
    problem: str = ""
    words: str = ""
    verdict: str = ""  # empty when nothing was pasted
    reason: str = ""  # why it is not simply the rule's action
    reading: str = ""  # how the sample was read, in words
    hits: Sequence[Hit] = ()
    total: int = 0
    replayed: Replayed | None = None


@dataclass(frozen=True)
class _Reading:
    words: str
    action: Action
    hits: Sequence[Hit]


def sample_of(request: PageRequest) -> Sample:
    reading = request["read_as"] if request["read_as"] in (SHELL, PLAIN) else ""
    return Sample(request["sample"], reading, request["sample_file"].strip(), request["situation"])


async def try_rule(request: PageRequest, note: Note) -> Trial:
    if not note.rule:
        return Trial(problem="There is no rule to try. Choose what it matches.")
    if len(request["sample"]) > MAX_SAMPLE:
        return Trial(problem=f"That is over {MAX_SAMPLE:,} characters. Paste less.")
    standing = (await request.standings([note])).of(note)
    if standing.action and paused_until(request.app.core):
        standing = replace(standing, action=RuleAction.WARN, reason="Timonel is paused, so it only warns.")
    trial = await anyio.to_thread.run_sync(_try, request.app.core, note, sample_of(request), standing)
    return trial if trial.problem else replace(trial, replayed=(await replays_of(request, [note]))[note.id])


def _try(core: Core, note: Note, sample: Sample, standing: Standing) -> Trial:
    trial = Trial()
    try:
        trial = Trial(example_results(note.rule or {}))
        rule = compile_rule(note.rule or {})
        trial = replace(trial, words=in_words(rule))
        if not (sample.text + sample.situation).strip():
            return trial
        place = TrialPlace(core, note, yaml_fields.read_mapping(sample.situation, "The situation"))
        reading = _read(rule, sample, place)
        if not reading.hits and isinstance(rule.matcher, FileMatcher) and place.skips_a_file(reading.action):
            verdict, reason = "SKIP", "The file is in `audit.skip_patterns`."
        else:
            verdict, reason = _verdict(rule, reading, standing)
    except TimonelError as error:
        return replace(trial, problem=str(error))
    shown = [replace(hit, text=excerpt_of(hit.text)) for hit in reading.hits[:_SHOWN_HITS]]
    return replace(
        trial, verdict=verdict, reason=reason, reading=reading.words, hits=shown, total=len(reading.hits)
    )


def _read(rule: Rule, sample: Sample, place: TrialPlace) -> _Reading:
    """Left to guess, it never passes a command that a hook would refuse."""
    matcher = rule.matcher
    if sample.reading == SHELL or matcher.key not in PLAIN_READINGS:
        return _read_as_command(rule, sample, place)
    plain = _read_as_plain(rule, sample, place)
    if sample.reading == PLAIN or not sample.text.strip():
        return plain
    command = _read_as_command(rule, sample, place)
    if not samples.looks_like_a_command(sample, matcher):
        return command if command.hits and not plain.hits and matcher.about is not About.TOOL else plain
    # `cat a.js` would match `*.js` as a path, which is not worth saying.
    if plain.hits and not command.hits and matcher.about not in (About.PATH, About.READ):
        return replace(command, words=f"{command.words} As {PLAIN_READINGS[matcher.key]}, it would match.")
    return command


def _read_as_command(rule: Rule, sample: Sample, place: TrialPlace) -> _Reading:
    actions = samples.as_command(sample, place.folder, place.user_home)
    tried = actions if rule.matcher.about is About.TOOL else actions[:1]
    hits = next(filter(None, (place.hits(rule, action) for action in tried)), [])
    return _Reading(f"Read as a shell command{_where(place)}.", actions[0], hits)


def _read_as_plain(rule: Rule, sample: Sample, place: TrialPlace) -> _Reading:
    action = samples.as_plain(sample, rule.matcher, place.folder, place.user_home)
    where = _where(place) if rule.matcher.about in (About.PATH, About.READ) else ""
    return _Reading(f"Read as {PLAIN_READINGS[rule.matcher.key]}{where}.", action, place.hits(rule, action))


def _where(place: TrialPlace) -> str:
    return "" if place.folder.is_relative_to(EXAMPLE_FOLDER) else f", in `{place.folder}`"


def _verdict(rule: Rule, reading: _Reading, standing: Standing) -> tuple[str, str]:
    if not reading.hits:
        unseen = (f"Not checked: {cause}." for cause in reading.action.skipped[:1])
        return "PASS", " ".join(["The rule lets this through.", *unseen])
    matcher, hit = rule.matcher, reading.hits[0]
    if not standing.action:
        return "PASS", f"It is not enforced. {standing.reason}"
    if isinstance(matcher, FileMatcher) and (matcher.globs or matcher.languages) and hit.path == ANY_FILE:
        return "DEPENDS", "It covers only some files. Name the file, to see what would happen."
    if hit.doubt:
        return "DEPENDS", f"{hit.doubt.replace('the example', 'the situation')}."
    return standing.action.upper(), f"{hit.reason} {standing.reason}".strip()
