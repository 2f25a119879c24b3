"""Every matcher, and the one place that says which a rule has."""

from collections.abc import Mapping
from typing import Any

from timonel.rules.fields import is_blank, plain_key
from timonel.rules.matchers.answer import AnswerMatcher
from timonel.rules.matchers.base import Matcher
from timonel.rules.matchers.command import CommandMatcher
from timonel.rules.matchers.commit import CommitMatcher
from timonel.rules.matchers.paths import PathsMatcher
from timonel.rules.matchers.pattern import PatternMatcher
from timonel.rules.matchers.reads import ReadsMatcher
from timonel.rules.matchers.regex import RegexMatcher
from timonel.rules.matchers.removes import RemovesMatcher
from timonel.rules.matchers.staged import StagedMatcher
from timonel.rules.matchers.stop import StopMatcher
from timonel.rules.matchers.tool import ToolMatcher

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
