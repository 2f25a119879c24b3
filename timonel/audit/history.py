"""A conversation's history: its calls on record, and what the working tree shows that they did."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import field
from functools import cached_property
from pathlib import Path

from timonel.actions.model import Action
from timonel.audit import call_summary
from timonel.audit.request import AuditRequest
from timonel.hosts.events import HookEvent
from timonel.hosts.launch import SERVER
from timonel.hosts.registry import HOSTS
from timonel.policy.findings import AuditResult, Finding, Verdict, unique
from timonel.rules.history import History
from timonel.rules.rule import RuleAction
from timonel.store import baselines, calls, state
from timonel.store import findings as stored
from timonel.store.baselines import Baseline
from timonel.store.calls import CallResult, StoredCall
from timonel.store.database import Database, Transaction
from timonel.store.events import PERSON, Event
from timonel.store.findings import Outcome
from timonel.util.immutable import immutable
from timonel.util.text import legible

MAX_SEEN_CHANGES = 2000
_CLOCK_TICK = 0.005  # a file's time comes from a coarser clock than ours


@immutable
class PastCall:
    action: Action  # as `call_summary` keeps it
    result: CallResult


@immutable
class Record:
    """All that the store has of one conversation's work."""

    calls: Sequence[StoredCall]
    seen_changes: dict[str, float]
    found_work: dict[str, state.FoundWork]
    baselines: Sequence[Baseline]
    _actions: dict[str, Action] = field(default_factory=dict)  # by summary, so that each is parsed once

    @cached_property
    def first_changes(self) -> dict[Path, bool | None]:
        """Maps each file that a call changed to whether it was new to the first such call."""
        ended = sorted((call for call in self.calls if call.ended_at), key=lambda call: call.started_at)
        return {it.path: it.is_new for call in reversed(ended) for it in self._action_of(call).changes}

    def history(self, seen_now: Iterable[Path] = ()) -> History:
        """`seen_now` are the files that the working tree shows the present turn to have changed."""
        history, deleted = History(), set[Path]()
        ended = (call for call in self.calls if call.ended_at)
        for call in sorted(ended, key=lambda call: call.ended_at or 0):
            action = self._action_of(call)
            history.add(action, call.ended_at or 0, failed=call.result is CallResult.FAILED)
            deleted.update(change.path for change in action.changes if change.deleted)
        seen = [(Path(name), at) for name, at in self.seen_changes.items()]
        for path, at in seen + [(path, _changed_at(path)) for path in seen_now]:
            if path not in deleted or written_at(path):  # a call's own time is surer than a folder's
                history.add_seen_change(path, at)
        return history

    def running_at(self, at: float) -> list[Action]:
        during = (call for call in self.calls if call.started_at - _CLOCK_TICK <= at <= (call.ended_at or 0))
        return [*map(self._action_of, during)]

    def was_writing(self, path: Path, at: float) -> bool:
        """Whether one of the conversation's calls that could write the file was running at that time."""
        return any(it.commands or path in {each.path for each in it.changes} for it in self.running_at(at))

    def _action_of(self, call: StoredCall) -> Action:
        if call.action not in self._actions:
            self._actions[call.action] = call_summary.from_text(call.action)
        return self._actions[call.action]


def is_timonels(event: HookEvent) -> bool:
    """No rule may keep the model from Timonel's tools, and they are no part of its work."""
    return any(alias.startswith(f"{SERVER}.") for alias in HOSTS[event.host].tool_aliases(event.tool))


def read_record(db: Database, session_id: str) -> Record:
    return Record(
        calls.latest(db, session_id),
        dict(state.SEEN_CHANGES.get(db, session_id)),
        dict(state.FOUND_WORK.get(db, session_id)),
        baselines.of(db, session_id),
    )


def recent_calls(db: Database, session_id: str, limit: int) -> list[PastCall]:
    """Returns the last calls, oldest first, with those that were refused or never ended."""
    stored = calls.latest(db, session_id, limit)
    return [PastCall(call_summary.from_text(call.action), call.result) for call in stored]


def begin_call(tx: Transaction, action: Action, result: AuditResult, request: AuditRequest) -> int | None:
    """Returns the call's id."""
    goes_ahead = result.goes_ahead(request.can_ask)
    holds_secret = any(
        each.is_secret and not each.names_a_file for each in (*result.findings, *result.waived)
    )
    call = StoredCall(
        request.owner_id,
        request.call_key,
        legible(result.project),
        call_summary.to_text(action, holds_secret=holds_secret),
        result=CallResult.OPEN if goes_ahead else CallResult.REFUSED,
    )
    return calls.add(tx, call)


def unsettled(db: Database, findings: Sequence[Finding], request: AuditRequest) -> list[Finding]:
    """Leaves out reminders already given and, at the stop, findings that were decided at their call."""
    owner = request.owner_id
    reminded = set(state.REMINDED.get(db, request.context_id) if owner else ())
    left = [each for each in findings if not each.is_reminder or reminded.isdisjoint(each.lesson_ids)]
    if request.is_stop and any(map(_is_for_its_moment, left)):
        decided = Record(calls.latest(db, owner), {}, {}, ()).history().changed
        left = [
            each
            for each in left
            if not (_is_for_its_moment(each) and each.change and each.change.path in decided)
        ]
    # A lesson is said once, at its first match. `timonel audit`, which only warns, lists every match.
    first = {each.standard: each for each in reversed(left) if each.is_reminder and owner}
    return [each for each in left if not each.is_reminder or first.get(each.standard, each) is each]


def note_reminders(tx: Transaction, shown: Sequence[Finding], request: AuditRequest) -> None:
    given = [each.standard for each in shown if each.is_reminder and each.verdict is Verdict.BLOCK]
    note_in_context(tx, request.context_id, given)


def note_in_context(tx: Transaction, context_id: str, lesson_ids: Iterable[str]) -> None:
    """The model has been given these lessons, so they refuse no call only to remind it."""
    if given := list(lesson_ids):
        state.REMINDED.change(tx, context_id, unique([*state.REMINDED.get(tx.db, context_id), *given]))


def settle(tx: Transaction, session_id: str, key: str, result: CallResult, actor: str = PERSON) -> int | None:
    """Ends a call, and returns its id if it is known. If a person was asked, this is their answer."""
    call_id = calls.settle(tx, session_id, key, result)
    asked = stored.unanswered(tx.db, call_id) if call_id else []
    is_no = result is CallResult.REFUSED
    for finding in asked:
        stored.set_outcome(tx, finding, Outcome.REFUSED if is_no else Outcome.ALLOWED)
    verdict, cause = ("BLOCK", "the answer was no") if is_no else ("PASS", "the answer was yes")
    for lesson, project in {each.lesson: each.project for each in asked}.items():
        tx.emit(Event("ask_answered", lesson, "", verdict, actor, cause, session_id, project))
    return call_id


def note_output(
    tx: Transaction, call_id: int, output: str | None, *, failed: bool, in_background: bool
) -> None:
    """Adds to a stored call what its output says of the tests and linters that it ran."""
    from timonel.actions import outputs  # it would slow the one-shot hook before a call

    summary = calls.action_of(tx.db, call_id)
    if in_background or any(map(outputs.may_run_checks, call_summary.commands_in(summary))):
        action = call_summary.from_text(summary)
        ended = outputs.with_output(action, output, failed=failed, in_background=in_background)
        if ended is not action:
            calls.set_action(tx, call_id, call_summary.to_text(ended))


def note_seen_changes(tx: Transaction, session_id: str, paths: Iterable[Path]) -> None:
    """Stores what the turn really changed, for rules to consult after its baseline is gone."""
    known = {**state.SEEN_CHANGES.get(tx.db, session_id), **{str(path): _changed_at(path) for path in paths}}
    newest = sorted(known.items(), key=lambda item: item[1])[-MAX_SEEN_CHANGES:]
    state.SEEN_CHANGES.set(tx, session_id, dict(newest))


def note_found_work(tx: Transaction, session_id: str, top: str, work: state.FoundWork) -> None:
    state.FOUND_WORK.set(tx, session_id, {**state.FOUND_WORK.get(tx.db, session_id), top: work})


def _is_for_its_moment(finding: Finding) -> bool:
    if not finding.change:
        return False
    was_judged = finding.action is RuleAction.JUDGE and finding.change.deleted
    return finding.has_conditions or was_judged or finding.action in (RuleAction.ASK, RuleAction.REMIND)


def _changed_at(path: Path) -> float:
    """Returns when the file was written or, if it is gone, when its nearest folder last changed."""
    return next(filter(None, map(written_at, (path, *path.parents))), 0)


def written_at(path: Path) -> float:
    """Returns 0 for a file that is gone."""
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return 0
