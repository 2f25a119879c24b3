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
from timonel.audit.findings import Finding
from timonel.audit.lapses import is_audited
from timonel.audit.last_good import InForce
from timonel.audit.past import PastAction, PastConversation
from timonel.audit.past_facts import PastFacts, PastRepositories
from timonel.audit.policy import Policies, PolicyAt
from timonel.audit.request import AuditRequest
from timonel.audit.standards import is_about_secrets, is_held
from timonel.core import Core
from timonel.hosts.transcripts import Transcript
from timonel.policy.compiler import compiled
from timonel.policy.matchers.base import About, Stop
from timonel.policy.rule import RuleAction
from timonel.settings.projects import GENERAL
from timonel.store import calls, conversations
from timonel.store.database import Database
from timonel.util.errors import StoreError
from timonel.util.text import legible, one_line
from timonel.vault.note import Note, NoteStatus
from timonel.vault.snapshot import Snapshot

MAX_EXAMPLES = 3
_MAX_EXAMPLE_CHARS = 120
ALL_CALLS = 1_000_000
_RECENT_CALLS = 3000
_RECENT_TRANSCRIPTS = 200
_LONGEST_WAIT = 8  # seconds, on a busy machine or a slow disk
_TRIAL = " on trial"  # keeps a note apart from a copy of it that is in force, or that a repository replaces


@dataclass
class Tally:
    """Of one rule. A call counts once, however many of its lines or commands match."""

    note: Note
    matches: int = 0
    undecided: int = 0  # calls that matched, where a condition asks for what was not recorded
    conversations: set[str] = field(default_factory=set)
    examples: list[str] = field(default_factory=list)

    @property
    def action(self) -> RuleAction | None:
        """None for a rule that does not compile."""
        rule = compiled(self.note.rule or {})
        return None if isinstance(rule, str) else RuleAction.REMIND if is_held(self.note) else rule.action

    def add(self, session_id: str, finding: Finding) -> None:
        self.matches += 1
        self.conversations.add(session_id)
        if len(self.examples) < MAX_EXAMPLES and (shown := _example_of(finding)) not in self.examples:
            self.examples.append(shown)


class Replay:
    """Of the rules in force or, with `trial`, of those notes alone, whatever their status."""

    def __init__(self, core: Core, snapshot: Snapshot, trial: Sequence[Note] | None = None) -> None:
        self.conversations = self.calls = self.caught = self.damaged_lines = 0
        self.problems: dict[str, None] = {}  # rules that are broken or not trusted, in the order met
        self.is_complete = True  # false if only the newest conversations were read
        self._is_trial = trial is not None
        self._tallies = {legible(note.id) + _TRIAL: Tally(note) for note in trial or ()}
        self._snapshot = snapshot if trial is None else _on_trial(trial, snapshot)
        in_force = InForce(self._snapshot.select(is_audited))
        self._user_home, self._repositories = core.places.user_home, PastRepositories(core.env)
        self._policies, loaded = Policies(core), core.settings_source.load()
        self._policy_at = cache(lambda *place: PolicyAt(self._policies, loaded, in_force, *place))
        self._seen: set[tuple[str, float]] = set()
        self._harmless: dict[tuple[int, str], Action] = {}  # by identity and project: they matched no rule

    @property
    def tallies(self) -> dict[str, Tally]:
        return {tally.note.id: tally for tally in self._tallies.values()}

    @property
    def ranked(self) -> list[Tally]:
        return sorted(self._tallies.values(), key=lambda each: (-each.matches, -each.undecided, each.note.id))

    def expect(self, notes: Iterable[Note]) -> None:
        """So that a rule is reported even if nothing matches it."""
        self._tallies |= {legible(note.id): tally for note in notes if (tally := Tally(note)).action}

    def concerns(self, conversation: PastConversation) -> bool:
        """False if it began in a project that has none of the rules."""
        if not conversation.folder:
            return True
        policy = self._policy_at(conversation.folder, conversation.project).of_conversation
        return policy.project.name == GENERAL or any(map(policy.standards.note, self._tallies))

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
        if (id(action), conversation.project) in self._harmless:
            return
        request = AuditRequest(action.tool, conversation.id, call_key="past")
        examination = Examination(action, self._policy_at(folder, conversation.project), request)
        found = [it for findings in examination.apply_rules(lambda _: facts).values() for it in findings]
        first = {finding.standard: finding for finding in reversed(found)}
        counted = [(tally, it) for name, it in first.items() if (tally := self._tally(name, examination))]
        for tally, finding in counted:
            tally.add(conversation.id, finding)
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
        """Another repository's own rules are first met here."""
        if name not in self._tallies and not self._is_trial:
            self.expect(note for policy in examination.policies if (note := policy.standards.note(name)))
        return self._tallies.get(name)


async def past_conversations(
    core: Core, transcripts: Sequence[Transcript], *, history: int = ALL_CALLS
) -> list[PastConversation]:
    """Those of the transcripts, and of that many of the last calls in Timonel's own history."""
    found = await asyncio.to_thread(past.in_transcripts, transcripts, core)

    def with_history(db: Database) -> list[PastConversation]:
        joined = past.with_history(found, calls.of_all(db, history))
        return [replace(each, project=conversations.project_of(db, each.id)) for each in joined]

    with suppress(StoreError):  # the transcripts can be replayed without it
        return await core.store.read(with_history)
    return found


async def try_briefly(core: Core, snapshot: Snapshot, notes: Sequence[Note], seconds: float) -> Replay:
    """On the newest conversations of their projects, for that much processor time."""
    replay, deadline = Replay(core, snapshot, notes), time.monotonic() + _LONGEST_WAIT
    if not notes:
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


def _on_trial(trial: Sequence[Note], snapshot: Snapshot) -> Snapshot:
    """The rules about secrets stay, so that another rule's examples do not quote what they match."""
    tried = [
        # `skip_rules` knows a rule by its lesson's id too.
        replace(it, id=it.id + _TRIAL, status=NoteStatus.ACTIVE, meta={"lesson": it.id, **it.meta})
        for it in trial
    ]
    return Snapshot({note.id: note for note in (*snapshot.select(is_about_secrets), *tried)})


def _example_of(finding: Finding) -> str:
    place = f"{finding.path}: " if finding.about is About.LINE and finding.path else ""
    return one_line(place + (finding.excerpt or "the end of a turn"), _MAX_EXAMPLE_CHARS)
