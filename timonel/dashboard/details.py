"""All that a person should see of a lesson before deciding on it."""

from dataclasses import dataclass

from timonel.audit.listing import Listing
from timonel.audit.status import State
from timonel.dashboard.rule_terms import Term, terms_of
from timonel.learning.describe import evidence_of
from timonel.lessons.model import Lesson
from timonel.policy.compiler import ExampleResult, WrittenRule
from timonel.policy.rule import Rule, RuleAction
from timonel.policy.wording import in_words

STALE = "stale"  # a version that no lesson has
UNKNOWN_PROJECT = "unknown project"
_TONES = {State.PENDING: "pending", State.REMINDER: "reminder", State.JUDGED: "reminder"} | dict.fromkeys(
    (State.BROKEN, State.AUDIT_OFF), "block"
)


@dataclass(frozen=True)
class Badge:
    """A lesson's status, as a page words and colours it."""

    word: str
    tone: str
    reason: str
    action: RuleAction | None = None


def badge_of(lesson: Lesson, listing: Listing) -> Badge:
    status, unknown = listing.status(lesson), listing.unknown_projects(lesson.proposed)
    doubt = listing.about_unknown_project(unknown[0]) if unknown else ""
    if status.fault:
        return Badge("last good version", "block", status.explanation, status.action)
    is_moot = status.state in (State.RETIRED, State.BROKEN, State.UNVERIFIED)
    if unknown and len(unknown) == len(lesson.projects) and not is_moot:
        return Badge(UNKNOWN_PROJECT, "block", doubt)
    reason = f"{status.reason} {doubt}".strip()
    if status.is_enforced:
        return Badge(
            f"{status.action}s",
            "warn" if status.action is RuleAction.WARN else "enforced",
            reason,
            status.action,
        )
    if status.action:
        return Badge(f"pending, {status.action}s", "pending", reason, status.action)
    return Badge(status.state, _TONES.get(status.state, ""), reason)


@dataclass(frozen=True)
class RuleDetails:
    place: int  # among the lesson's rules, by which the editor knows it
    is_waiting: bool
    parsed: Rule | None
    words: str
    terms: list[Term]
    examples: list[ExampleResult]


@dataclass(frozen=True)
class Details:
    lesson: Lesson
    badge: Badge
    evidence: list[str]
    rules: list[RuleDetails]
    rival: "Details | None"  # the version that approving this one retires

    @property
    def waiting(self) -> RuleDetails | None:
        return next((rule for rule in self.rules if rule.is_waiting), None)


def details_of(lesson: Lesson, listing: Listing, *, with_rival: bool = False) -> Details:
    rival = listing.library.get(lesson.replaces) if with_rival else None
    return Details(
        lesson,
        badge_of(lesson, listing),
        evidence_of(lesson),
        [_rule_details(at, rule, lesson) for at, rule in enumerate(lesson.all_rules)],
        details_of(rival, listing) if rival else None,
    )


def _rule_details(place: int, rule: WrittenRule, lesson: Lesson) -> RuleDetails:
    words = in_words(rule.parsed) if rule.parsed else rule.problem
    return RuleDetails(
        place, rule in lesson.waiting_rules, rule.parsed, words, terms_of(rule.keys), rule.example_results()
    )
