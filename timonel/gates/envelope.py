"""A run as the reply of `assert_gates`, within its size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from timonel.gates.model import GateResult, Reply, Run
from timonel.util.clock import to_iso
from timonel.util.text import clip, to_json
from timonel.util.translatable import gettext

_ROOM_FOR_LEFT_OUT = 120
_MAX_LESSON_TEXT = 600
_MAX_OUTPUT = 1000


def as_reply(run: Run, envelope_chars: int, prefix: str = "timonel") -> Reply:
    """`prefix` starts a person's command in the run's host."""
    query = run.query
    reply = {
        "status": run.status,
        "gates": [_gate(gate, prefix) for gate in run.gates],
        "context": {"sender": query.sender, "topic": query.topic, "project": query.project},
        "context_envelope": _envelope(run.gates, envelope_chars),
        "degraded": [gate.name for gate in run.gates if gate.answer.failure] + list(run.faults),
        "timestamp": to_iso(query.now),
    }
    if notices := [*run.faults.values(), *filter(None, [run.question])]:
        reply["notices"] = notices
    return reply


def way_out(prefix: str, pass_id: str) -> str:
    return gettext("To go on: {prefix} pass {id}", prefix=prefix, id=pass_id)


def _gate(gate: GateResult, prefix: str) -> Reply:
    reply = {
        "name": gate.name,
        "state": gate.state,
        "mandatory": gate.mandatory,
        "duration_ms": gate.duration_ms,
        "message": gate.message + " " + way_out(prefix, gate.ticket) if gate.halts else gate.message,
    }
    return reply | {"pass_id": gate.ticket} if gate.ticket else reply


def _envelope(gates: Sequence[GateResult], limit: int) -> Reply:
    envelope: Reply = {"memory_snippets": [], "checkpoint_state": None, "deck_cards": []}
    left_out: Counter[str] = Counter()
    for answer in (gate.answer for gate in gates):
        if answer.checkpoint:
            state, left_out["checkpoint_chars"] = _fitted(answer.checkpoint.state, limit // 3)
            envelope |= {"checkpoint_state": state, "checkpoint_version": answer.checkpoint.version}
        if answer.handover:
            envelope["handover"] = _fitted(answer.handover, limit // 3)[0]
        left_out["memory_snippets"] += len(answer.lessons) and max(answer.total, len(answer.lessons))
        left_out["deck_cards"] += len(answer.cards) and max(answer.total, len(answer.cards))
        left_out["gate_output"] += bool(answer.output)
    room = limit - len(to_json(envelope)) - _ROOM_FOR_LEFT_OUT
    full = set()  # once an item does not fit, no less urgent one of its kind may take its place
    for key, item, known_size in _most_urgent_first(gates, limit):
        if key in full or (size := (known_size or len(to_json(item))) + 1) > room:
            full.add(key)
            continue
        room -= size
        envelope.setdefault(key, []).append(item)
        left_out[key] -= 1
    return envelope | {"left_out": dict(+left_out)} if +left_out else envelope


def _most_urgent_first(gates: Sequence[GateResult], limit: int) -> Iterator[tuple[str, Reply, int | None]]:
    """The kinds take turns, so that 300 lessons cannot crowd out the overdue card."""
    text_limit, output_limit = min(_MAX_LESSON_TEXT, limit // 5), min(_MAX_OUTPUT, limit // 4)
    cards = (
        ("deck_cards", *sized)
        for gate in gates
        for sized in zip(gate.answer.cards, gate.answer.card_sizes, strict=True)
    )
    lessons = (
        ("memory_snippets", lesson | {"text": clip(lesson["text"], text_limit)}, None)
        for gate in gates
        for lesson in gate.answer.lessons
    )
    outputs = (
        ("gate_output", {"gate": gate.name, "text": clip(gate.answer.output, output_limit)}, None)
        for gate in gates
        if gate.answer.output
    )
    for turn in zip_longest(lessons, cards, outputs):
        yield from filter(None, turn)


def _fitted(state: Any, limit: int) -> tuple[Any, int]:
    """The state or, if it is too long, the start of its JSON and how many characters are missing."""
    text = to_json(state)
    if len(text) <= limit:
        return state, 0
    start = text[:limit]
    while len(to_json(start)) > limit:  # escaping the quotes makes it grow
        start = start[: len(start) * 9 // 10]
    return start + "…", len(text) - len(start)
