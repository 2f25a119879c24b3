"""What rules would have stopped in past conversations, through the audit's own engine. It changes nothing."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from timonel.actions.model import Action
from timonel.audit import past
from timonel.audit.examination import Examination
from timonel.audit.past import PastAction, PastConversation
from timonel.audit.past_facts import PastFacts, PastRepositories
from timonel.audit.request import AuditRequest
from timonel.core import Core
from timonel.hosts.transcripts import Transcript
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.policy.findings import Finding
from timonel.policy.last_good import InForce
from timonel.policy.policies import Policies, PolicyAt
from timonel.rules.matchers.base import About, Stop
from timonel.rules.rule import RuleAction
from timonel.settings.projects import GENERAL
from timonel.store import calls, conversations
from timonel.store.database import Database
from timonel.util.errors import StoreError
from timonel.util.text import legible, one_line
from timonel.vault.note import NoteStatus

MAX_EXAMPLES = 3
_MAX_EXAMPLE_CHARS = 120
ALL_CALLS = 1_000_000
_RECENT_CALLS = 3000
_RECENT_TRANSCRIPTS = 200
_LONGEST_WAIT = 8  # seconds, on a busy machine or a slow disk
_TRIAL = " on trial"  # keeps a note apart from a copy of it that is in force, or that a repository replaces


@dataclass
class Tally:
    """What one lesson's rules matched. A call counts once, however many of its lines or commands do."""

    lesson: Lesson
    matches: int = 0
    undecided: int = 0  # calls that matched, where a condition asks for what was not recorded
    conversations: set[str] = field(default_factory=set)
    examples: list[str] = field(default_factory=list)
    by_call: dict[int, Finding] = field(default_factory=dict)  # kept in a trial of two, to compare them

    @property
    def action(self) -> RuleAction | None:
        """None for a rule that does not compile."""
        lesson = self.lesson
        rule = next((each.parsed for each in lesson.all_rules), None)
        is_approved = lesson.rules and lesson.status is NoteStatus.ACTIVE
        only_reminds = lesson.proposal and lesson.proposal.reminds and not is_approved
        return None if not rule else RuleAction.REMIND if only_reminds else rule.action

    def add(self, session_id: str, finding: Finding) -> None:
        self.matches += 1
        self.conversations.add(session_id)
        if len(self.examples) < MAX_EXAMPLES and (shown := example_of(finding)) not in self.examples:
            self.examples.append(shown)


class Replay:
    """Replays the rules in force or, with `trial`, the rules of those lessons, whatever their status."""

    def __init__(self, core: Core, library: Library, trial: Sequence[Lesson] | None = None) -> None:
        self.conversations = self.calls = self.caught = self.damaged_lines = self._judged = 0
        self.problems: dict[str, None] = {}  # rules that are broken or not trusted, in the order met
        self.is_complete = True  # false if only the newest conversations were read
        self._is_trial = trial is not None
        self._tallies = {legible(lesson.id) + _TRIAL: Tally(lesson) for lesson in trial or ()}
        in_force = InForce(tuple(library.audited) if trial is None else _on_trial(trial, library))
        self._user_home, self._repositories = core.places.user_home, PastRepositories(core.env)
        self._policies, loaded = Policies(core), core.settings_source.load()
        self._policy_at = cache(lambda *place: PolicyAt(self._policies, loaded, in_force, *place))
        self._seen: set[tuple[str, float]] = set()
        self._harmless: dict[tuple[int, str], Action] = {}  # by identity and project: they matched no rule

    @property
    def tallies(self) -> dict[str, Tally]:
        return {tally.lesson.id: tally for tally in self._tallies.values()}

    @property
    def ranked(self) -> list[Tally]:
        return sorted(
            self._tallies.values(), key=lambda each: (-each.matches, -each.undecided, each.lesson.id)
        )

    def expect(self, lessons: Iterable[Lesson]) -> None:
        """Adds a tally for each lesson, so that its rule is reported even if nothing matches it."""
        self._tallies |= {legible(it.id): tally for it in lessons if (tally := Tally(it)).action}

    def concerns(self, conversation: PastConversation) -> bool:
        """False if it began in a project that has none of the rules."""
        if not conversation.folder:
            return True
        policy = self._policy_at(conversation.folder, conversation.project).of_conversation
        return policy.project.name == GENERAL or not policy.standards.lessons.keys().isdisjoint(self._tallies)

    def add(self, conversation: PastConversation, is_late: Callable[[], bool] = lambda: False) -> None:
        facts = PastFacts(self._repositories)
        for each in conversation.actions():
            if is_late():
                break
            facts.arrive_at(each)
            if each.key not in self._seen:
                self._judge(each, conversation, facts)
                self._seen.update(filter(None, [each.key]))
            facts.leave(each)
        self.conversations += bool(conversation.id)
        self.damaged_lines += conversation.damaged_lines

    def _judge(self, each: PastAction, conversation: PastConversation, facts: PastFacts) -> None:
        action, folder = each.action, each.action.folder or self._user_home
        self.calls += not isinstance(action, Stop)
        self._judged += 1
        if (id(action), conversation.project) in self._harmless:
            return
        request = AuditRequest(action.tool, conversation.id, call_key="past")
        examination = Examination(action, self._policy_at(folder, conversation.project), request)
        found = [it for findings in examination.apply_rules(lambda _: facts).values() for it in findings]
        first = {finding.standard: finding for finding in reversed(found)}
        counted = [(tally, it) for name, it in first.items() if (tally := self._tally(name, examination))]
        for tally, finding in counted:
            tally.add(conversation.id, finding)
            if self._is_trial and len(self._tallies) == 2:
                tally.by_call[self._judged] = replace(finding, change=None)
        for name in examination.doubted - first.keys():
            if tally := self._tally(name, examination):
                tally.undecided += 1
        self.caught += bool(counted) and not isinstance(action, Stop)
        if not (found or examination.doubted or facts.was_asked):
            self._note_harmless(action, conversation.project)
        if not self._is_trial:
            self.problems |= dict.fromkeys(examination.result.problems)

    def _note_harmless(self, action: Action, project: str) -> None:
        if len(self._harmless) >= past.KEPT_ACTIONS:
            self._harmless.clear()
        if not action.changes:  # whose content may be large
            self._harmless[id(action), project] = action

    def _tally(self, name: str, examination: Examination) -> Tally | None:
        """Returns the lesson's tally, and starts one for a rule of a repository that is new to the replay."""
        if name not in self._tallies and not self._is_trial:
            self.expect(filter(None, (policy.standards.lessons.get(name) for policy in examination.policies)))
        return self._tallies.get(name)


async def past_conversations(
    core: Core, transcripts: Sequence[Transcript], *, history: int = ALL_CALLS
) -> list[PastConversation]:
    """Returns the conversations in the transcripts, and in the last `history` calls on record."""
    found = await asyncio.to_thread(past.in_transcripts, transcripts, core)

    def with_history(db: Database) -> list[PastConversation]:
        joined = past.with_history(found, calls.of_all(db, history))
        return [replace(each, project=conversations.project_of(db, each.id)) for each in joined]

    with suppress(StoreError):  # the transcripts can be replayed without it
        return await core.store.read(with_history)
    return found


async def try_briefly(core: Core, library: Library, lessons: Sequence[Lesson], seconds: float) -> Replay:
    """Replays the lessons on their projects' newest conversations, for that much processor time."""
    replay, deadline = Replay(core, library, lessons), time.monotonic() + _LONGEST_WAIT
    if not lessons:
        return replay
    transcripts = await asyncio.to_thread(past.find_transcripts, core)
    recent = await past_conversations(core, transcripts[:_RECENT_TRANSCRIPTS], history=_RECENT_CALLS)
    replay.is_complete = len(transcripts) <= _RECENT_TRANSCRIPTS

    def run() -> None:
        budget = time.thread_time() + seconds

        def is_late() -> bool:
            return time.thread_time() > budget or time.monotonic() > deadline

        for conversation in recent:
            if not is_late() and replay.concerns(conversation):
                replay.add(conversation, is_late)
        replay.is_complete &= not is_late()

    await asyncio.to_thread(run)
    return replay


def _on_trial(trial: Sequence[Lesson], library: Library) -> tuple[Lesson, ...]:
    """The rules about secrets stay, so that another rule's examples do not quote what they match."""
    tried = (
        # `skip_rules` still knows each of its rules by the lesson's own id.
        replace(
            it,
            id=it.id + _TRIAL,
            former_ids=(it.id,) * len(it.rules),
            status=NoteStatus.ACTIVE,
            proposal=None,
        )
        for it in trial
    )
    return (*(lesson for lesson in library.audited if lesson.is_about_secrets), *tried)


def example_of(finding: Finding) -> str:
    place = f"{finding.path}: " if finding.about is About.LINE and finding.path else ""
    return one_line(place + (finding.excerpt or "the end of a turn"), _MAX_EXAMPLE_CHARS)
