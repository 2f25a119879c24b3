"""A rule, tried on its own examples, on pasted text and on past conversations. Nothing is run or recorded."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

import anyio.to_thread

from timonel.actions.model import Action
from timonel.audit.replay import Replay, Tally, try_briefly
from timonel.core import Core
from timonel.core.pause import paused_until
from timonel.dashboard import samples, yaml_fields
from timonel.dashboard.details import Badge, badge_of
from timonel.dashboard.page_request import PageRequest
from timonel.dashboard.samples import PLAIN, PLAIN_READINGS, SHELL, Sample
from timonel.dashboard.trial_place import TrialPlace
from timonel.learning.previews import REPLAY_SECONDS, on_trial, preview_rule, project_of
from timonel.lessons.model import Lesson
from timonel.policy.findings import excerpt_of
from timonel.rules.compiler import ExampleResult, WrittenRule
from timonel.rules.matchers.base import ANY_FILE, EXAMPLE_FOLDER, About, Hit
from timonel.rules.matchers.files import FileMatcher
from timonel.rules.rule import Rule, RuleAction
from timonel.rules.wording import in_words
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable
from timonel.vault.note import NoteStatus

MAX_SAMPLE = 100_000
_SHOWN_HITS = 50
_PIPE = re.compile(r"([^()|]*[^()|\\] )\|( [^()]*)")
_WORD = re.compile(r"\w+")


@immutable
class Replayed:
    tally: Tally
    calls: int
    is_complete: bool
    needs_transcripts: bool  # Timonel's own history keeps neither a file's content nor an answer
    today: str  # empty for a rule that is not about files


@immutable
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
    doubts: Sequence[str] = ()


@immutable
class _Reading:
    words: str
    action: Action
    hits: Sequence[Hit]


def sample_of(request: PageRequest) -> Sample:
    reading = request["read_as"] if request["read_as"] in (SHELL, PLAIN) else ""
    return Sample(request["sample"], reading, request["sample_file"].strip(), request["situation"])


async def replays_of(request: PageRequest, lessons: Sequence[Lesson]) -> dict[str, Replayed]:
    """The lessons come from `on_trial`, and their rules must compile."""
    replay = await try_briefly(request.app.core, (await request.listing()).library, lessons, REPLAY_SECONDS)
    results = await asyncio.gather(*(_replayed(request, lesson, replay) for lesson in lessons))
    return {lesson.id: result for lesson, result in zip(lessons, results, strict=True)}


async def _replayed(request: PageRequest, lesson: Lesson, replay: Replay) -> Replayed:
    rule, today = lesson.rules[0], ""
    about = rule.checked().matcher.about
    if about in (About.LINE, About.PATH):
        # A preview ends with this. The page sets out the examples by itself.
        today = (await preview_rule(rule, project_of(lesson, request.app.core).folder)).splitlines()[-1]
    return Replayed(
        replay.tallies[lesson.id], replay.calls, replay.is_complete, about in (About.LINE, About.STOP), today
    )


async def try_rule(
    request: PageRequest, lesson: Lesson, saved: WrittenRule | None, rule: WrittenRule | None
) -> Trial:
    """Tries the rule as if it stood in the lesson, in the place of the `saved` one."""
    if not rule:
        return Trial(problem="There is no rule to try. Choose what it matches.")
    if len(request["sample"]) > MAX_SAMPLE:
        return Trial(problem=f"That is over {MAX_SAMPLE:,} characters. Paste less.")
    if lesson.status is NoteStatus.ACTIVE and lesson.proposal and saved in lesson.waiting_rules:
        alone = replace(lesson, rules=(), proposal=replace(lesson.proposal, adds=(rule,)))
    else:
        alone = replace(lesson, rules=(rule,), proposal=lesson.proposal and replace(lesson.proposal, adds=()))
    badge, tried = badge_of(alone, await request.listing()), on_trial(alone, rule)
    if badge.action and paused_until(request.app.core):
        badge = replace(badge, action=RuleAction.WARN, reason="Timonel is paused, so it only warns.")
    trial = await anyio.to_thread.run_sync(_try, request.app.core, tried, sample_of(request), badge)
    if trial.problem:
        return trial
    replayed = (await replays_of(request, [tried]))[lesson.id]
    return replace(trial, replayed=replayed, doubts=doubts_about(rule, None))


def doubts_about(rule: WrittenRule, saved: WrittenRule | None) -> list[str]:
    """Finds the new expressions that read like plain text, and would match more than that text."""
    doubts = []
    for key in ("command", "unless"):
        value = rule.keys.get(key)
        for text in map(str, value if isinstance(value, list) else filter(None, [value])):
            if saved and text in saved.texts:
                continue
            if pipe := _PIPE.fullmatch(text):
                doubts.append(
                    f"`{text}` is a regular expression, in which `|` means “or”. It matches whatever holds "
                    f"“{pipe[1]}” or “{pipe[2]}”. Each command of a pipeline is matched by itself."
                )
            elif _WORD.fullmatch(text):
                doubts.append(
                    f"`{text}` is a regular expression, so it also matches inside a longer word, such as "
                    f"“pre{text}”. For the word alone, write `\\b{text}\\b`."
                )
    return doubts


def _try(core: Core, lesson: Lesson, sample: Sample, badge: Badge) -> Trial:
    trial = Trial(lesson.rules[0].example_results())
    try:
        rule = lesson.rules[0].checked()
        trial = replace(trial, words=in_words(rule))
        if not (sample.text + sample.situation).strip():
            return trial
        place = TrialPlace(core, lesson, yaml_fields.read_mapping(sample.situation, "The situation"))
        reading = _read(rule, sample, place)
        if not reading.hits and isinstance(rule.matcher, FileMatcher) and place.skips_a_file(reading.action):
            verdict, reason = "SKIP", "The file is in `audit.skip_patterns`."
        else:
            verdict, reason = _verdict(rule, reading, badge)
    except TimonelError as error:
        return replace(trial, problem=str(error))
    shown = [replace(hit, text=excerpt_of(hit.text)) for hit in reading.hits[:_SHOWN_HITS]]
    return replace(
        trial, verdict=verdict, reason=reason, reading=reading.words, hits=shown, total=len(reading.hits)
    )


def _read(rule: Rule, sample: Sample, place: TrialPlace) -> _Reading:
    """Reads the sample as a command or as plain text. A guess never passes what a hook would refuse."""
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


def _verdict(rule: Rule, reading: _Reading, badge: Badge) -> tuple[str, str]:
    if not reading.hits:
        unseen = (f"Not checked: {cause}." for cause in reading.action.skipped[:1])
        return "PASS", " ".join(["The rule lets this through.", *unseen])
    matcher, hit = rule.matcher, reading.hits[0]
    if not badge.action:
        return "PASS", f"It is not enforced. {badge.reason}"
    if isinstance(matcher, FileMatcher) and (matcher.globs or matcher.languages) and hit.path == ANY_FILE:
        return "DEPENDS", "It covers only some files. Name the file, to see what would happen."
    if hit.doubt:
        return "DEPENDS", f"{hit.doubt.replace('the example', 'the situation')}."
    return badge.action.upper(), f"{hit.reason} {badge.reason}".strip()
