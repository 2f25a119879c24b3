"""Every matcher, and the one place that says which a rule has."""

from collections.abc import Mapping
from typing import Any

from timonel.policy.fields import is_blank, plain_key
from timonel.policy.matchers.answer import AnswerMatcher
from timonel.policy.matchers.base import Matcher
from timonel.policy.matchers.command import CommandMatcher
from timonel.policy.matchers.commit import CommitMatcher
from timonel.policy.matchers.paths import PathsMatcher
from timonel.policy.matchers.pattern import PatternMatcher
from timonel.policy.matchers.reads import ReadsMatcher
from timonel.policy.matchers.regex import RegexMatcher
from timonel.policy.matchers.removes import RemovesMatcher
from timonel.policy.matchers.staged import StagedMatcher
from timonel.policy.matchers.stop import StopMatcher
from timonel.policy.matchers.tool import ToolMatcher

# A rule has the first whose key it fills in. The last two come last, as their keys also serve the others.
MATCHERS: tuple[type[Matcher], ...] = (
    CommandMatcher,
    RegexMatcher,
    PatternMatcher,
    RemovesMatcher,
    ToolMatcher,
    ReadsMatcher,
    CommitMatcher,
    StagedMatcher,
    AnswerMatcher,
    PathsMatcher,
    StopMatcher,
)


def matcher_of(rule: Mapping[str, Any]) -> type[Matcher] | None:
    filled = {plain_key(key) for key, value in rule.items() if not is_blank(value)}
    return next((matcher for matcher in MATCHERS if matcher.key in filled), None)
