"""All that a person should see of a lesson before deciding on it."""

from dataclasses import replace

from timonel.dashboard.rule_terms import Term, terms_of
from timonel.learning.describe import evidence_of
from timonel.lessons.model import Lesson, ProposalKind
from timonel.policy.listing import Listing
from timonel.policy.status import State
from timonel.rules.compiler import ExampleResult, WrittenRule
from timonel.rules.rule import Rule, RuleAction
from timonel.rules.wording import in_words
from timonel.util.immutable import immutable
from timonel.vault.note import NoteStatus

STALE = "stale"  # a version that no lesson has
UNKNOWN_PROJECT = "unknown project"
_TONES = {State.PENDING: "pending", State.REMINDER: "reminder", State.JUDGED: "reminder"} | dict.fromkeys(
    (State.BROKEN, State.AUDIT_OFF), "block"
)


@immutable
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


def is_enforced(lesson: Lesson, listing: Listing) -> bool:
    """Whether the lesson's rule is enforced in some project that is known to exist."""
    has_force = bool(lesson.rules) and listing.status(lesson).is_enforced
    return has_force and badge_of(lesson, listing).word != UNKNOWN_PROJECT


@immutable
class RuleDetails:
    place: int  # among the lesson's rules, by which the editor knows it
    is_waiting: bool
    is_dropped: bool  # by the change that waits
    parsed: Rule | None
    words: str
    terms: list[Term]
    examples: list[ExampleResult]


@immutable
class Details:
    lesson: Lesson
    badge: Badge
    evidence: list[str]
    rules: list[RuleDetails]
    rival: "Details | None"  # the version that approving this one retires

    @property
    def waiting(self) -> RuleDetails | None:
        return next((rule for rule in self.rules if rule.is_waiting), None)

    @property
    def quote(self) -> str:
        """The person's latest words for it, unless its text or its witness already shows them."""
        lesson = self.lesson
        own = "" if lesson.rests_on_quote or lesson.quote == lesson.body else lesson.quote
        return (lesson.proposal and lesson.proposal.quote) or own

    @property
    def proposal(self) -> str:
        """The kind of decision that waits, in a word or two."""
        lesson = self.lesson
        if lesson.is_amended and lesson.proposal:
            return "retirement" if lesson.proposal.kind is ProposalKind.RETIRE else "change"
        if lesson.replaces:
            return "conflict"
        return "new rule" if lesson.status is NoteStatus.ACTIVE else "new lesson"


def details_of(lesson: Lesson, listing: Listing, *, with_rival: bool = False) -> Details:
    rival = listing.library.get(lesson.replaces) if with_rival else None
    return Details(
        lesson,
        badge_of(lesson, listing),
        evidence_of(replace(lesson, quote="", repeats=0)),  # a page shows those by themselves
        [rule_details(at, rule, lesson) for at, rule in enumerate(lesson.all_rules)],
        details_of(rival, listing) if rival else None,
    )


def rule_details(place: int, rule: WrittenRule, lesson: Lesson) -> RuleDetails:
    words = in_words(rule.parsed) if rule.parsed else rule.problem
    is_waiting, is_dropped = rule in lesson.waiting_rules, rule not in lesson.proposed.all_rules
    return RuleDetails(
        place, is_waiting, is_dropped, rule.parsed, words, terms_of(rule.keys), rule.example_results()
    )
