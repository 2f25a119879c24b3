"""A lesson: its text, its evidence, its rules, and at most one change that waits for a person's yes."""

import re
from dataclasses import replace
from enum import StrEnum
from typing import Any

from timonel.rules.compiler import WrittenRule
from timonel.rules.matchers.answer import AnswerMatcher
from timonel.settings.projects import GENERAL
from timonel.util.immutable import immutable
from timonel.util.text import clip, digest, fold, one_line
from timonel.vault.note import Note, NoteStatus, NoteType

JUDGE_TAG = "sentinel-standard"
TASK_HEADING = "\n\nTask: "  # in a reported lesson's text, what follows is the work that gave rise to it
MAX_SHORT_ID = 24
CODE_LENGTH = 6
_MAX_MADE_TITLE = 90
_EDITABLE = ("title", "body", "type", "projects", "tags", "private", "always")
READER = "reader"  # the author of what the person's own model has drawn from their words
_SECRET_TAGS = {"secret", "secrets"}


class WitnessKind(StrEnum):
    PERSON = "person"
    QUOTE = "quote"  # of what the person typed
    CHECK = "check"
    DECLARED = "declared"  # the agent's own word, which the settings may allow


@immutable
class Witness:
    """On whose word a lesson was activated or retired."""

    kind: str
    at: str = ""
    via: str = ""  # where a person decided: cli, dashboard, elicitation, or a host's name
    name: str = ""  # of a chat's member
    quote: str = ""
    check: str = ""
    exit_code: int | None = None
    output: str | None = None  # the end of the check's

    @property
    def summary(self) -> str:
        """For the log."""
        if self.kind == WitnessKind.PERSON:
            return f"{self.name or 'a person'} ({self.via})"
        if self.kind == WitnessKind.CHECK:
            return f"the check {self.check} exited with {self.exit_code}"
        return "the user's own words" if self.quote else 'the agent\'s word, under trust = "declared"'


@immutable
class Imported:
    """Where in a project's instruction files a lesson comes from."""

    files: tuple[str, ...]  # the one that it was read from, then the others that hold it
    line: int = 0
    key: str = ""  # a digest of the original words
    is_committed: bool = False  # the file is part of the repository, and not the person's own


class ProposalKind(StrEnum):
    CREATE = "create"
    CHANGE = "change"
    RETIRE = "retire"


@immutable
class Proposal:
    """A change to a lesson. None leaves that part as it is. A person's own change is applied at once."""

    kind: ProposalKind = ProposalKind.CHANGE
    author: str = ""
    reminds: bool = False  # it came with the person's own correction, so its rules remind until they decide
    adds: tuple[WrittenRule, ...] = ()
    drops: tuple[WrittenRule, ...] = ()
    title: str | None = None
    body: str | None = None
    type: NoteType | None = None
    projects: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None
    private: bool | None = None
    always: bool | None = None
    quote: str = ""  # the person's words that it comes from

    @property
    def amends(self) -> bool:
        """Whether it changes or ends what the lesson already says, and does not only add a rule."""
        return self.kind is ProposalKind.RETIRE or bool(self.drops or self.fields)

    @property
    def fields(self) -> dict[str, Any]:
        """The lesson's fields that it sets, apart from the rules."""
        return {name: value for name in _EDITABLE if (value := getattr(self, name)) is not None}

    def exchanged_in(self, rules: tuple[WrittenRule, ...]) -> tuple[WrittenRule, ...]:
        """The rules after this change. Each added one takes the place of a dropped one, if there is one."""
        added = [rule for rule in self.adds if rule not in rules or rule in self.drops]
        kept = [(added.pop(0) if added else None) if rule in self.drops else rule for rule in rules]
        return (*filter(None, kept), *added)


@immutable(slots=True)
class Lesson(Note):
    """A note with its keys read into types. `stored.py` has the format.

    A pending lesson always has a proposal of the kind CREATE, which proposes the lesson as it stands.
    """

    rules: tuple[WrittenRule, ...] = ()  # they count only while the lesson is active
    proposal: Proposal | None = None
    declined: tuple[WrittenRule, ...] = ()  # a person turned these down, so they are not offered again
    wants_no_rule: bool = False

    witness: Witness | None = None
    retired_by: Witness | None = None
    author: str = ""  # who reported it: an agent's name, or Timonel
    drafted_by: str = ""
    quote: str = ""  # the person's own words
    claimed_evidence: str = ""  # the agent's, which nothing has verified
    repeats: int = 0
    imported: Imported | None = None

    former_ids: tuple[str, ...] = ()  # the ids that its rules had as notes of their own, in the rules' order
    rule_notes: tuple[Note, ...] = ()  # those notes, where they still exist
    replaces: str = ""  # after a conflict in a team: the version that approving this one retires

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.former_ids)

    @property
    def short_id(self) -> str:
        """The id that a person is asked to type: its own if that is short, or else a code."""
        return self.id if len(self.id) <= MAX_SHORT_ID and " " not in self.id else code_of(self.id)

    @property
    def advice(self) -> str:
        """The text without the task and the result that gave rise to it."""
        return self.body.partition(TASK_HEADING)[0] or self.title

    @property
    def version(self) -> str:
        """A digest of all that a person decides on. Counting a repeat does not change it."""
        scope = self.projects, self.tags, self.private, self.always
        return digest(repr((self.type, self.title, self.body, self.status, scope, self.rules, self.proposal)))

    @property
    def is_waiting(self) -> bool:
        return self.proposal is not None and self.status is not NoteStatus.RETIRED

    @property
    def is_amended(self) -> bool:
        """Whether it is in force, and a change to it or its end waits for a yes."""
        return self.status is NoteStatus.ACTIVE and self.proposal is not None and self.proposal.amends

    @property
    def listed_status(self) -> NoteStatus:
        """Lists show it as pending while anything in it waits."""
        return NoteStatus.PENDING if self.is_waiting else self.status

    @property
    def waiting_rules(self) -> tuple[WrittenRule, ...]:
        """The rules that a yes would put in force."""
        if self.status is NoteStatus.PENDING:
            return self.rules
        return self.proposal.adds if self.proposal and self.is_waiting else ()

    @property
    def all_rules(self) -> tuple[WrittenRule, ...]:
        """Its own rules, and then those that its proposal would add."""
        return self.rules + (self.proposal.adds if self.proposal else ())

    @property
    def rests_on_quote(self) -> bool:
        """Whether a quote is its witness, so that the person has not approved the agent's account."""
        return self.witness is not None and self.witness.kind == WitnessKind.QUOTE

    @property
    def is_for_judge(self) -> bool:
        return not self.rules and is_judges_kind(self)

    @property
    def is_about_answers(self) -> bool:
        return any(rule.kind is AnswerMatcher for rule in self.rules)

    @property
    def is_about_secrets(self) -> bool:
        """Whether what its rules match must never be quoted."""
        return not _SECRET_TAGS.isdisjoint(map(fold, self.tags))

    @property
    def proposed(self) -> "Lesson":
        """With the text, the scope and the rules that a yes would give it."""
        return self.changed_by(self.proposal) if self.proposal and self.is_waiting else self

    def changed_by(self, proposal: Proposal) -> "Lesson":
        changed = replace(self, rules=proposal.exchanged_in(self.rules), **proposal.fields)
        # Learnt outside any project and kept there, a rule would miss every repository.
        if proposal.author and changed.rules and changed.projects == (GENERAL,):
            return replace(changed, projects=())
        return changed

    def rule_at(self, place: int) -> WrittenRule | None:
        return next(iter(self.all_rules[place:]), None)

    def with_proven_rules(self) -> "Lesson":
        """The same lesson, whose rules are known to pass their examples and need not run them again."""
        return replace(self, rules=tuple(WrittenRule(rule.keys, is_proven=True) for rule in self.rules))


def is_judges_kind(note: Note) -> bool:
    return note.type is NoteType.STANDARD or JUDGE_TAG in map(fold, note.tags)


def code_of(lesson_id: str) -> str:
    return digest(lesson_id)[:CODE_LENGTH]


def title_of(text: str) -> str:
    """The text's first sentence, as a title."""
    sentence = re.split(r"(?<=[.!?])\s++(?![a-z])|\n", text.strip(), maxsplit=1)[0]
    return clip(one_line(sentence, len(sentence) + 1).lstrip("#{< ").rstrip("."), _MAX_MADE_TITLE) or "Lesson"
