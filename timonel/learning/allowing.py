"""Narrows a rule so that it lets through the evident kind of a call that it stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from timonel.actions.spellings import as_written
from timonel.learning.drafting import head_of, literal
from timonel.learning.review import Person, Review
from timonel.lessons.model import Lesson, Proposal
from timonel.policy.exceptions import Allowance, narrowed
from timonel.policy.listing import Listing
from timonel.rules import phrases
from timonel.rules.amending import catches
from timonel.rules.compiler import WrittenRule
from timonel.rules.globs import exact_glob
from timonel.rules.matchers.base import Matcher, example_shell
from timonel.rules.matchers.command import CommandMatcher
from timonel.rules.matchers.files import ContentMatcher
from timonel.rules.matchers.paths import PathsMatcher
from timonel.rules.matchers.reads import ReadsMatcher
from timonel.rules.matchers.staged import StagedMatcher
from timonel.rules.matchers.tool import ToolMatcher
from timonel.store.findings import StoredFinding
from timonel.util.errors import TimonelError
from timonel.util.scrub import MASK
from timonel.util.translatable import gettext

_OF_FILES = PathsMatcher | ReadsMatcher | StagedMatcher
_NO_EXCEPTION = gettext(
    "No exception fits this call, short of ending {id}. To let it through: {prefix} pass. "
    "To pause the lesson here: {prefix} pause {id}. To end it: {prefix} retire {id}"
)


async def allow(
    stopped: Sequence[StoredFinding],
    listing: Listing,
    review: Review,
    person: Person,
    prefix: str = "timonel",
) -> list[tuple[Lesson, Lesson]]:
    """Narrows each finding's lesson, or raises TimonelError and narrows none. Returns them before and after.

    A lesson that is not the person's own is narrowed for them alone.
    """
    planned = []
    for name, project in {each.lesson: each.project for each in stopped}.items():
        if not (lesson := listing.get(name, project)):
            gone = gettext("{id} is no lesson that could be narrowed. To let the call through: {prefix} pass")
            raise TimonelError(gone.format(id=name, prefix=prefix))
        own = [each for each in stopped if each.lesson == name]
        planned.append((holding := listing.as_it_holds(lesson), *narrowing(holding, own, prefix)))
    done = []
    for lesson, allowances, rules in planned:
        if listing.is_own(lesson):
            old, new = zip(
                *(it for it in zip(lesson.all_rules, rules, strict=True) if it[0] != it[1]), strict=True
            )
            after = await review.edit(
                lesson.id, person, Proposal(drops=old, adds=new), version=lesson.version
            )
        else:
            await review.narrow_for_self(listing.exception_key(lesson), allowances, person)
            after = replace(lesson, rules=rules[: len(lesson.rules)])
        done.append((lesson, after))
    await review.note_overridden(stopped)
    return done


def narrowing(
    lesson: Lesson, stopped: Sequence[StoredFinding], prefix: str = "timonel"
) -> tuple[list[Allowance], tuple[WrittenRule, ...]]:
    """Returns the exceptions for those findings, and the lesson's rules with them. Raises TimonelError."""
    if lesson.is_about_secrets or any(each.excerpt == MASK for each in stopped):
        secret = gettext(
            "A rule about secrets takes no exceptions. To let this one call through: {prefix} pass"
        )
        raise TimonelError(secret.format(prefix=prefix))
    by_version, allowances = {rule.version: rule for rule in lesson.all_rules if rule.parsed}, []
    for finding in stopped:
        if finding.rule_version and finding.rule_version not in by_version:
            changed = gettext(
                "Nothing was changed, because {id} is no longer the rule that stopped that call."
            )
            raise TimonelError(changed.format(id=lesson.short_id))
        rule = by_version.get(finding.rule_version)
        if not (allowance := rule and allowance_for(rule, finding.excerpt, finding.path)):
            raise TimonelError(_NO_EXCEPTION.format(id=lesson.short_id, prefix=prefix))
        allowances.append(allowance)
    return allowances, tuple(narrowed(rule, *allowances) for rule in lesson.all_rules)


def allowance_for(rule: WrittenRule, text: str, path: str = "") -> Allowance | None:
    """`text` is what the rule matched. None if every exception would undo the rule or miss a bad example."""
    matcher = rule.checked().matcher
    allowances = (Allowance(matcher=matcher.key, adds=adds) for adds in _widest_first(rule, text, path))
    return next((it for it in allowances if _is_narrowed(rule, narrowed(rule, it))), None)


def _widest_first(rule: WrittenRule, text: str, path: str) -> Iterator[dict[str, list[Any]]]:
    matcher, is_whole = rule.checked().matcher, MASK not in text and not text.endswith("…")
    if isinstance(matcher, CommandMatcher) and (commands := example_shell(text).commands):
        words = commands[0].words
        # `git push` is the kind of `git push --force` only to a rule that is not about the option.
        head = as_written(head_of(words))
        if " " in head and MASK not in head and catches(rule, head):
            yield {"unless": [f"^{literal(head)}( |$)"], "good": [text if is_whole else head]}
        if is_whole:
            yield {"unless": [f"^{literal(as_written(words))}$"], "good": [text]}
    elif isinstance(matcher, ToolMatcher):
        name = text.partition(" ")[0]
        if not matcher.args:
            yield {"tool": [f"!{name}"], "good": [name]}
        if is_whole and name != text:
            yield {"unless": [f"^{literal(text)}$"], "good": [text]}
    elif isinstance(matcher, _OF_FILES) and is_whole:
        example = {"read" if isinstance(matcher, ReadsMatcher) else "path": text}
        yield {matcher.key: [f"!{exact_glob(text)}"], "good": [example if " " in text else text]}
    elif isinstance(matcher, ContentMatcher) and path:
        yield {"paths": [f"!{exact_glob(path)}"], "good": [{"path": path, "code": text}]}


def _is_narrowed(old: WrittenRule, new: WrittenRule) -> bool:
    """Whether the new rule differs, and still catches something that the old one names."""
    named = [text for text in _named_by(old.checked().matcher) if catches(old, text)]
    return new != old and (not named or any(catches(new, text) for text in named))


def _named_by(matcher: Matcher) -> list[str]:
    if isinstance(matcher, CommandMatcher):
        return phrases.literals(matcher.regex.sources)
    if isinstance(matcher, _OF_FILES | ToolMatcher):
        return [glob.strip("/") + "/a" * glob.endswith("/") for glob in matcher.globs]
    return []
