"""Follows each call that Timonel asked a person about, until the answer is known.

Hosts seldom report the answer itself. A call that ran was a yes, and one that the next turn left behind a no.
"""

import json
from collections.abc import Iterator
from dataclasses import replace

from timonel.hosts.events import HookEvent, Moment, Origin
from timonel.hosts.marks import DAY, Marks
from timonel.settings.places import Places


def note_asked(event: HookEvent, places: Places) -> None:
    fields = {name: getattr(event, name) for name in ("session_id", "turn_id", "call_id", "tool", "origin")}
    _open(places).put(_key(event), json.dumps(fields), DAY)


def with_answers(events: list[HookEvent], places: Places) -> Iterator[HookEvent]:
    """A host's own report of an answer is dropped unless the question was Timonel's."""
    for event in events:
        if event.moment in (Moment.TURN_START, Moment.CONVERSATION_END):
            yield from _left_behind(event, places)
        elif event.moment in (Moment.AFTER_TOOL, Moment.ASK_ANSWERED) and _open(places).take(_key(event)):
            is_no = event.moment is Moment.ASK_ANSWERED and event.failed
            yield replace(event, moment=Moment.ASK_ANSWERED, failed=is_no)
        if event.moment is not Moment.ASK_ANSWERED:
            yield event


def _left_behind(event: HookEvent, places: Places) -> Iterator[HookEvent]:
    questions = _open(places)
    for fields in map(json.loads, questions.values()):
        origin = Origin(fields.pop("origin"))
        # A prompt can arrive in the middle of a turn, and a subagent can outlast its turn.
        is_over = fields["turn_id"] != event.turn_id and Origin.SUBAGENT not in (origin, event.origin)
        if event.origin is Origin.HOST or fields["session_id"] != event.session_id:
            continue
        if is_over or event.moment is Moment.CONVERSATION_END:
            no = HookEvent(Moment.ASK_ANSWERED, event.host, folder=event.folder, failed=True, **fields)
            questions.take(_key(no))
            yield no


def _open(places: Places) -> Marks:
    return Marks(places, "questions")


def _key(event: HookEvent) -> str:
    return f"{event.session_id} {event.call_id}"
