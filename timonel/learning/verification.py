"""Tries a model's draft of a rule before it is shown: on the mistake, on its fix, and on past work."""

import asyncio
import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from timonel.actions.model import Action, Command
from timonel.audit.past import PastAction
from timonel.audit.past_facts import PastFacts, PastRepositories
from timonel.audit.replay import try_briefly
from timonel.core import Core
from timonel.language.stance import stance_of, words_of
from timonel.learning.exchanges import Exchange
from timonel.learning.previews import REPLAY_SECONDS, on_trial
from timonel.lessons.library import Library
from timonel.lessons.model import READER, Lesson
from timonel.policy.findings import excerpt_of, relative
from timonel.policy.policies import Policy
from timonel.policy.standards import MAX_FIX
from timonel.rules.compiler import WrittenRule, try_on
from timonel.rules.drafts import check_draft
from timonel.rules.engine import RuleSet, evaluate
from timonel.rules.fields import RuleError
from timonel.rules.matchers.base import About, Hit
from timonel.rules.rule import Rule, RuleAction
from timonel.util.immutable import immutable
from timonel.util.scrub import MASK, scrub_value
from timonel.util.text import one_line, to_json

MAX_RULES = 4
MAX_RULE_CHARS = 10_000
_WIDE_SHARE, _WIDE_MATCHES = 0.15, 8  # of past calls, which the person let stand
_ORDINARY = {
    About.LINE: ("return total", "x = 1"),
    About.COMMAND: ("ls", "git status"),
    About.PATH: ("README.md", "src/main.c"),
    About.READ: ("README.md", "src/main.c"),
}
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")


class Mistake(Enum):
    """What a draft's author says of the work before the correction."""

    SEEN = "seen"  # the mistake is in it
    UNSEEN = "unseen"
    UNSAID = "unsaid"


@immutable
class Verified:
    rules: tuple[WrittenRule, ...] = ()  # what may be offered
    fault: str = ""  # why that is not the draft as it came. With rules, it was too wide, and they are milder


def admitted(draft: object, lesson: str) -> tuple[WrittenRule, ...]:
    """The rules of a draft, masked and each with a `fix`. Raises RuleError."""
    drafts = draft if isinstance(draft, list) else [draft]
    if not all(isinstance(each, Mapping) for each in drafts) or len(drafts) > MAX_RULES:
        raise RuleError(
            f'A rule is an object such as {{"command": "^npm "}}, or a list of up to {MAX_RULES}.'
        )
    if len(text := to_json(drafts)) > MAX_RULE_CHARS:
        raise RuleError(f"The rule is over {MAX_RULE_CHARS:,} characters. Shorten it.")
    return tuple(_admitted(keys, lesson) for keys in scrub_value(json.loads(text)))


class Verifier:
    """Verifies drafts for the lessons of one project."""

    def __init__(self, core: Core, library: Library, policy: Policy) -> None:
        self._core, self._library, self._policy = core, library, policy
        self._repositories = PastRepositories(core.env)

    async def verify(
        self,
        draft: object,
        lesson: Lesson,
        exchange: Exchange | None = None,
        mistake: Mistake = Mistake.UNSAID,
    ) -> Verified:
        """`lesson` is the one that the draft is for, with the person's words as its quote."""
        try:
            rules = await asyncio.to_thread(self._working, draft, lesson, exchange, mistake)
        except RuleError as error:
            return Verified(fault=str(error))
        faults = [
            await asyncio.to_thread(self.stopped_fix, rule, exchange) or await self._breadth(rule, lesson)
            for rule in rules
        ]
        kept = tuple(softened(rule) if fault else rule for rule, fault in zip(rules, faults, strict=True))
        return Verified(kept, next(filter(None, faults), ""))

    def stopped_fix(self, written: WrittenRule, exchange: Exchange | None) -> str:
        """Says how a rule that blocks or asks would stop what the agent did after the correction."""
        if not exchange or not exchange.then or not (rule := written.checked()).action.stops:
            return ""
        hits = list(self._hits(rule, [*exchange.calls, *exchange.then]))
        mistakes = {hit.text.strip() for found in hits[: len(exchange.calls)] for hit in found}
        later = (hit for found in hits[len(exchange.calls) :] for hit in found if not hit.doubt)
        # To make the very same mistake again is no fix.
        stopped = next((hit for hit in later if hit.text.strip() not in mistakes), None)
        return (
            f"The rule would also stop the agent's fix, `{excerpt_of(stopped.text, 120)}`." if stopped else ""
        )

    def _working(
        self, draft: object, lesson: Lesson, exchange: Exchange | None, mistake: Mistake
    ) -> tuple[WrittenRule, ...]:
        """The rules, once they compile and catch the mistake. Raises RuleError."""
        rules, work = admitted(draft, lesson.advice), exchange.work if exchange else []
        for rule in rules:
            check_draft(rule.checked(), [each.action.tool for each in work], self._policy.checks)
        caught = [[hit for hits in self._hits(rule.checked(), work) for hit in hits] for rule in rules]
        is_seen = mistake is Mistake.SEEN or (mistake is Mistake.UNSAID and _shows_mistake(lesson, work))
        if work and is_seen and not any(caught):
            raise RuleError("The rule catches none of the last calls, so it misses the mistake itself.")
        # The agent can mend a rule at once, so it is held to more than the reader is.
        for rule, hits in zip(rules, caught, strict=True):
            if lesson.author != READER and not (hits or rule.keys.get("bad") or rule.has_conditions):
                raise RuleError(
                    "The rule catches none of your last calls. Add `bad`, a list of what it catches."
                )
        return tuple(map(self._with_example, rules, caught))

    def _hits(self, rule: Rule, work: Iterable[PastAction]) -> Iterator[list[Hit]]:
        """Yields the rule's hits for each call. What the past does not tell counts as a hit, with a doubt."""
        facts, rules = PastFacts(self._repositories), RuleSet({"": rule})
        for each in work:
            facts.arrive_at(each)
            found = evaluate(rules, each.action, self._policy.scope, facts)
            facts.leave(each)
            yield found.hits + found.doubts

    def _with_example(self, written: WrittenRule, hits: Sequence[Hit]) -> WrittenRule:
        """The mistake becomes the bad example, but not a file's text or an answer, which are not stored."""
        if written.keys.get("bad") or not hits:
            return written
        hit, about = hits[-1], written.checked().matcher.about
        if about is About.COMMAND and isinstance(hit.subject, Command):
            text = shlex.join(hit.subject.words)
        elif about in (About.PATH, About.READ) and hit.path:
            text = relative(hit.path, self._policy.scope)
        else:
            text = hit.text if about is About.TOOL else ""
        # The rule must hold whatever stood in a mask's place.
        with_example = written.with_keys(bad=[excerpt_of(text).replace(MASK, "example")])
        return with_example if text and with_example.parsed else written

    async def _breadth(self, written: WrittenRule, lesson: Lesson) -> str:
        """Says why a rule that blocks or asks would stop too much ordinary work."""
        rule, banned = written.checked(), set(stance_of(lesson.quote).unwanted)
        if not rule.action.stops:
            return ""
        ordinary = _ORDINARY.get(rule.matcher.about, ())
        if ordinary and not rule.conditions and all(try_on(rule, each) for each in ordinary):
            return f"The rule would stop nearly everything, even `{ordinary[0]}`."
        matching = {key: value for key, value in written.keys.items() if key not in ("fix", "bad", "good")}
        if not banned.isdisjoint(_stems(re.sub(r"\\[a-z]", " ", " ".join(WrittenRule(matching).texts)))):
            return ""  # the person has forbidden that very thing, however common it was
        replay = await try_briefly(self._core, self._library, [on_trial(lesson, written)], REPLAY_SECONDS)
        matches = replay.tallies[lesson.id].matches
        if matches >= _WIDE_MATCHES and matches > _WIDE_SHARE * replay.calls:
            return (
                f"The rule would have stopped {matches} of the last {replay.calls} calls, which is too wide."
            )
        return ""


class FixCheck(NamedTuple):
    """What is needed to try a proposed rule on the agent's fix, once that is seen."""

    verifier: Verifier
    exchange: Exchange


def softened(written: WrittenRule) -> WrittenRule:
    """Makes the rule judge an edit, or remind before any other call, which cannot be taken back."""
    is_edit = written.checked().matcher.about in (About.LINE, About.PATH)
    return written.with_keys(action=(RuleAction.JUDGE if is_edit else RuleAction.REMIND).value)


def _admitted(keys: Mapping[str, Any], lesson: str) -> WrittenRule:
    rule = {key.lower(): value for key, value in keys.items() if value is not None}
    if any(MASK in str(value) for key, value in rule.items() if key not in ("fix", "bad", "good")):
        raise RuleError(
            "The rule would match a secret, or its mask. Leave that value out, or write `.*` for it."
        )
    return WrittenRule(rule | {"fix": one_line(str(rule.get("fix") or lesson), MAX_FIX)})


def _shows_mistake(lesson: Lesson, work: Sequence[PastAction]) -> bool:
    """Whether one call holds every word for what the person and the lesson are both against."""
    said = stance_of(lesson.quote)
    against = set(stance_of(lesson.advice).unwanted) & said.words or set(said.unwanted)
    return bool(against) and any(against <= _stems(_text_of(each.action)) for each in work)


def _text_of(action: Action) -> str:
    added = (line for change in action.changes for _, line in change.added[:500])
    return "\n".join((*(command.text for command in action.commands), *added))


def _stems(text: str) -> set[str]:
    """Returns the stems of prose or of code, whose names are taken apart."""
    return {stem for word in set(_WORD.findall(text)) for stem in words_of(word)}
