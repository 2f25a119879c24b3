"""Whether a lesson is in force in one place, and why not. The audit and every listing ask here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from timonel.lessons.model import Lesson
from timonel.rules.compiler import WrittenRule, first_problem
from timonel.rules.rule import RuleAction
from timonel.settings.schema import AuditSettings
from timonel.util.files import without_markdown_suffix
from timonel.util.immutable import immutable
from timonel.util.text import fold
from timonel.util.translatable import gettext
from timonel.vault.note import NoteStatus


class State(StrEnum):
    ENFORCED = "enforced"
    JUDGED = "judged"
    REMINDER = "reminder"
    PENDING = "pending"
    RETIRED = "retired"
    UNVERIFIED = "unverified"
    ELSEWHERE = "elsewhere"
    REPLACED = "replaced"
    SKIPPED = "skipped"
    AUDIT_OFF = "audit off"
    BROKEN = "broken"


@immutable
class Status:
    state: State
    reason: str = ""  # empty where the state says it all
    action: RuleAction | None = None  # the gravest thing that happens to a call that breaks its rules
    fault: str = ""  # what is wrong with its file, while its last good version stands in for it

    @property
    def explanation(self) -> str:
        stands_in = gettext("Its last good version holds until you mend this: {cause}", cause=self.fault)
        return stands_in if self.fault else self.reason

    @property
    def is_enforced(self) -> bool:
        return self.state is State.ENFORCED

    @property
    def is_in_force(self) -> bool:
        return self.state in (State.ENFORCED, State.JUDGED, State.REMINDER)


@immutable
class Here:
    """All that decides whether a lesson is in force in one folder."""

    is_governed_by: Callable[[Lesson], bool]  # whether the lesson is for this project, or one around it
    audit: AuditSettings
    skip_rules: Sequence[str]
    checks: Collection[str]
    of_repository: Mapping[str, Lesson]  # by id. They replace the vault's
    stand_ins: Mapping[Path, tuple[Lesson, str]]  # by a faulty lesson's path: its last good version, and why


@immutable
class AppliedRule:
    lesson: Lesson
    rule: WrittenRule
    only_reminds: bool = False  # it waits for a yes


def applied_rules(lesson: Lesson, here: Here) -> list[AppliedRule]:
    """The lesson's rules that the audit applies here. None of them is parsed for this."""
    applied = []
    if lesson.status is NoteStatus.ACTIVE and not _obstacle(lesson, here):
        places = enumerate(lesson.rules)
        applied += [AppliedRule(lesson, rule) for at, rule in places if not _is_skipped(lesson, here, at)]
    if lesson.proposal and lesson.proposal.reminds and not _obstacle(lesson.proposed, here):
        applied += [AppliedRule(lesson, rule, only_reminds=True) for rule in lesson.waiting_rules]
    return applied


def is_judged(lesson: Lesson, here: Here) -> bool:
    """Whether the judge applies it here, if there is one."""
    return lesson.status is NoteStatus.ACTIVE and lesson.is_for_judge and not _obstacle(lesson, here)


def status(lesson: Lesson, here: Here) -> Status:
    if stand_in := here.stand_ins.get(lesson.path):
        return replace(_status(stand_in[0], here), fault=stand_in[1])
    return _status(lesson, here)


def kind_of(status: Status | None) -> dict[str, str]:
    """The key `kind` of a lesson in a reply."""
    return {"kind": State.ENFORCED.value if status and status.is_enforced else State.REMINDER.value}


def is_named_in(skip_rules: Sequence[str], *ids: str) -> bool:
    return bool(skip_rules) and any(
        without_markdown_suffix(fold(name)) in map(fold, ids) for name in skip_rules
    )


def _status(lesson: Lesson, here: Here) -> Status:
    applied = applied_rules(lesson, here)
    faults = [_fault(each.rule, here) for each in applied]
    working = [each for each, fault in zip(applied, faults, strict=True) if not fault]
    action, fault = _gravest(working, here), next(filter(None, faults), "")
    advisory = (
        gettext("The audit mode is advisory, so it only warns.") if here.audit.mode == "advisory" else ""
    )
    if any(not each.only_reminds for each in working):
        return Status(State.ENFORCED, fault or advisory, action)
    obstacle = None if working else _obstacle(lesson, here)
    if lesson.status is NoteStatus.PENDING:
        fault = fault or first_problem(lesson.rules)
    elif obstacle and (lesson.all_rules or obstacle.state is not State.AUDIT_OFF):
        return obstacle
    if fault:
        return Status(State.BROKEN, fault, action)
    reminding = (advisory or gettext("Until you decide, it only reminds the agent.")) if working else ""
    if lesson.status is NoteStatus.PENDING:
        return Status(State.PENDING, reminding or gettext("It waits for your approval."), action)
    if lesson.rules:
        return _SKIPPED
    return Status(
        State.JUDGED if here.audit.judge and is_judged(lesson, here) else State.REMINDER, reminding, action
    )


_SKIPPED = Status(State.SKIPPED, gettext("Its project lists it under `skip_rules`."))


def _obstacle(lesson: Lesson, here: Here) -> Status | None:
    """What keeps the audit from applying any of the lesson here, whether or not it is approved."""
    own = here.of_repository.get(lesson.id)
    if lesson.unverified:
        return Status(State.UNVERIFIED, gettext("Legacy memory is recalled, and never enforced."))
    if lesson.status is NoteStatus.RETIRED:
        return Status(State.RETIRED, gettext("It is retired."))
    if own and own.path != lesson.path:
        return Status(State.REPLACED, gettext("Its project's repository has a note of the same id."))
    # A repository's note is for that repository, whatever its clone is named.
    if not own and not here.is_governed_by(lesson):
        return Status(State.ELSEWHERE, gettext("It is for another project."))
    if not here.audit.enabled:
        return Status(State.AUDIT_OFF, gettext("`audit.enabled` is false, so no rule applies."))
    if (lesson.all_rules or lesson.is_for_judge) and is_named_in(here.skip_rules, lesson.id):
        return _SKIPPED
    return None


def _is_skipped(lesson: Lesson, here: Here, place: int) -> bool:
    """Whether `skip_rules` names the id that this one rule had as a note of its own."""
    return is_named_in(here.skip_rules, *lesson.former_ids[place : place + 1])


def _fault(written: WrittenRule, here: Here) -> str:
    """Why the rule can never stop a call here."""
    if not (rule := written.parsed):
        return written.problem
    if rule.checks and set(map(fold, rule.checks)).isdisjoint(map(fold, here.checks)):
        return gettext("It needs the check {name}, which the project does not have.", name=rule.checks[0])
    return ""


def _gravest(rules: Sequence[AppliedRule], here: Here) -> RuleAction | None:
    if rules and here.audit.mode == "advisory":
        return RuleAction.WARN
    actions = (RuleAction.REMIND if each.only_reminds else each.rule.checked().action for each in rules)
    return min(actions, key=list(RuleAction).index, default=None)
