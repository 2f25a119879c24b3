"""Past conversations as streams of actions, from hosts' transcripts and from Timonel's own history."""

import heapq
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from timonel.actions.model import Action
from timonel.actions.outputs import with_output
from timonel.audit import call_summary, history
from timonel.core import Core
from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.registry import HOSTS
from timonel.hosts.tool_calls import action_of
from timonel.hosts.transcripts import Step, Transcript
from timonel.rules.matchers.base import Stop
from timonel.store.calls import CallResult, StoredCall
from timonel.util.immutable import immutable

KEPT_ACTIONS = 4096
_MAX_KEPT_CHARS = 1000
_CALLS = (Moment.BEFORE_TOOL, Moment.AFTER_TOOL)


@immutable
class PastAction:
    """A call, or the end of a turn."""

    action: Action
    result: CallResult = CallResult.OPEN
    at: float = 0  # Unix time, or 0 if it is not known
    branch: str = ""  # of the action's own folder, if the host noted it
    key: tuple[str, float] | None = None  # the same in each copy of it, as in a conversation that was forked


@immutable
class PastConversation:
    id: str
    folder: Path | None  # where it began
    actions: Callable[[], Iterator[PastAction]]  # oldest first
    transcripts: Sequence[Transcript] = ()  # its own, and those of its subagents
    project: str = ""  # the one that Timonel gave it, if it followed the conversation

    @property
    def damaged_lines(self) -> int:
        return sum(transcript.damaged for transcript in self.transcripts)


def find_transcripts(core: Core, paths: Sequence[Path] = ()) -> list[Transcript]:
    """Returns every host's transcripts, newest first."""
    return newest_first(
        [it for host in HOSTS.values() for it in host.transcripts(core.places, core.env, paths)]
    )


def newest_first(transcripts: Sequence[Transcript]) -> list[Transcript]:
    return sorted(transcripts, key=lambda each: history.written_at(each.source))[::-1]


def in_transcripts(transcripts: Sequence[Transcript], core: Core) -> list[PastConversation]:
    """Groups transcripts into conversations by their first step. Those with no step have no id."""
    groups: dict[str, list[Transcript]] = {}
    folders: dict[str, Path | None] = {}
    for transcript in transcripts:
        first = next((step.event for step in transcript.steps()), None)
        owner = (first.parent_session_id or first.session_id) if first else ""
        groups.setdefault(owner, []).append(transcript)
        folders[owner] = (first and first.folder) or folders.get(owner)
    return [
        PastConversation(owner, folders[owner], partial(_from_steps, group, core.places.user_home), group)
        for owner, group in groups.items()
    ]


def with_history(found: Sequence[PastConversation], calls: Iterable[StoredCall]) -> list[PastConversation]:
    """Adds the calls on record. They hold no file's content, so a transcript is preferred."""
    groups: dict[str, list[StoredCall]] = {}
    for call in calls:
        groups.setdefault(call.session_id, []).append(call)
    both = [_continued(each, groups.pop(each.id, ())) for each in found]
    return both + [
        PastConversation(owner, call_summary.from_text(group[0].action).folder, partial(_from_calls, group))
        for owner, group in reversed(groups.items())
    ]


def _continued(conversation: PastConversation, calls: Sequence[StoredCall]) -> PastConversation:
    """Adds the calls on record that the host has yet to write into its transcript."""

    def actions() -> Iterator[PastAction]:
        written, last = 0, 0.0
        for each in conversation.actions():
            written, last = written + (not isinstance(each.action, Stop)), max(last, each.at)
            yield each
        yield from _from_calls(call for call in calls[written:] if call.started_at > last)

    return replace(conversation, actions=actions) if calls else conversation


def _from_calls(calls: Iterable[StoredCall]) -> Iterator[PastAction]:
    for call in calls:
        yield PastAction(call_summary.from_text(call.action), call.result, call.started_at)


def steps_of(transcripts: Sequence[Transcript]) -> Iterator[Step]:
    """Merges the steps of a conversation and its subagents, oldest first."""
    return heapq.merge(*(transcript.steps() for transcript in transcripts), key=time_of)


def call_of(step: Step, folder: Path, user_home: Path) -> PastAction | None:
    """Returns None for a step that is no call, or that calls one of Timonel's own tools."""
    event, at = step.event, time_of(step)
    if event.moment not in _CALLS or history.is_timonels(event):
        return None
    arguments = json.dumps(event.args, default=str)
    analyse = _analyse_once if len(arguments) < _MAX_KEPT_CHARS else _analyse
    action = analyse(event.host, event.origin, event.tool, arguments, folder, user_home)
    action = with_output(action, event.output, failed=event.failed, in_background=event.in_background)
    return PastAction(
        action, _result_of(event), at, step.branch, (event.call_id, at) if event.call_id and at else None
    )


def is_answer(step: Step) -> bool:
    return step.event.moment is Moment.STOP and step.event.origin is not Origin.SUBAGENT


def _from_steps(transcripts: Sequence[Transcript], user_home: Path) -> Iterator[PastAction]:
    folder = user_home
    for step in steps_of(transcripts):
        event, at = step.event, time_of(step)
        folder = event.folder or folder
        if call := call_of(step, folder, user_home):
            yield call
        elif is_answer(step):
            stop = Stop(answer=event.message, folder=folder)
            yield PastAction(stop, at=at, branch=step.branch, key=(event.message[:40], at) if at else None)


def _analyse(host: str, origin: Origin, tool: str, arguments: str, folder: Path, user_home: Path) -> Action:
    """Does not read the disk: against today's files, a past write would seem to add nothing."""
    event = HookEvent(
        Moment.BEFORE_TOOL, host, origin=origin, remote=True, tool=tool, args=json.loads(arguments)
    )
    return action_of(event, folder, user_home)


# About half of real calls repeat an earlier one.
_analyse_once = lru_cache(maxsize=KEPT_ACTIONS)(_analyse)


def _result_of(event: HookEvent) -> CallResult:
    if event.moment is Moment.BEFORE_TOOL:
        return CallResult.OPEN
    return CallResult.FAILED if event.failed else CallResult.OK


def time_of(step: Step) -> float:
    with suppress(OverflowError, OSError, ValueError):
        return step.at.timestamp() if step.at else 0
    return 0
