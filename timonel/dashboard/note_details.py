"""All that a person should see of a note before deciding on it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from timonel.dashboard.page_request import NotFound
from timonel.lessons.describe import evidence_of
from timonel.lessons.notebook import note_text, version_of
from timonel.lessons.pairs import pair_of
from timonel.lessons.view import kind_of
from timonel.policy.compiler import ExampleResult, compiled, example_results
from timonel.util.errors import TimonelError
from timonel.util.text import one_line, to_json
from timonel.vault.note import Note, parse_note
from timonel.vault.snapshot import Snapshot

STALE = "stale"  # a version that no note has


@dataclass(frozen=True)
class NoteDetails:
    note: Note
    version: str
    pair_version: str  # a decision is about the lesson and its rules
    kind: str  # enforced or reminder
    evidence: list[str]
    lesson: Note | None  # the one that it enforces
    lesson_evidence: list[str]
    rules: list["NoteDetails"]  # those that were proposed for it
    rival: "NoteDetails | None"  # the version that approving this one retires
    terms: dict[str, list[str]]  # its rule, without the examples
    examples: list[ExampleResult]
    problem: str  # why its rule cannot be enforced


def note_named(snapshot: Snapshot, note_id: str) -> Note:
    if note_id not in snapshot.notes:
        raise NotFound(f"There is no note {one_line(note_id, 80)!r}. It may have been renamed or deleted.")
    return snapshot.notes[note_id]


def details_of(note: Note, snapshot: Snapshot, *, with_rival: bool = False) -> NoteDetails:
    rule = note.rule or {}
    rival = snapshot.notes.get(str(note.meta.get("replaces"))) if with_rival else None
    lesson = snapshot.notes.get(str(note.meta.get("lesson")))
    made = compiled(rule) if rule else ""
    pair = pair_of(note, snapshot)
    return NoteDetails(
        note=note,
        version=shown_version(note),
        pair_version=shown_version(*pair.notes),
        kind=kind_of(note, snapshot),
        evidence=_evidence(note, snapshot),
        lesson=lesson,
        lesson_evidence=_evidence(lesson, snapshot) if lesson else [],
        rules=[details_of(each, snapshot) for each in pair.linked if pair.lesson.id == note.id],
        rival=details_of(rival, snapshot) if rival else None,
        terms=_terms(rule),
        examples=_examples(note),
        problem=made if isinstance(made, str) else "",
    )


def shown_version(*notes: Note) -> str:
    """The files' version, unless one has moved on since the note that is shown was read from it."""
    try:
        version = version_of(*notes)
        return version if all(map(_is_as_shown, notes)) else STALE
    except (OSError, ValueError, TimonelError):
        return STALE


def _is_as_shown(note: Note) -> bool:
    now = parse_note(note_text(note), note.path)
    return now is not None and (now.meta, now.body) == (note.meta, note.body)


def texts_of(value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return [item if isinstance(item, str) else to_json(item) for item in items]


def _evidence(note: Note, snapshot: Snapshot) -> list[str]:
    """Without the lines that name other notes by id, since the page links to those."""
    own = {key: value for key, value in note.meta.items() if key not in ("lesson", "replaces")}
    return evidence_of(replace(note, id="", meta=own), snapshot)


def _terms(rule: Mapping[str, Any]) -> dict[str, list[str]]:
    spelled_out = {"action": "block", **rule}
    return {key: texts_of(value) for key, value in spelled_out.items() if key not in ("bad", "good")}


def _examples(note: Note) -> list[ExampleResult]:
    try:
        return example_results(note.rule) if note.rule else []
    except TimonelError:
        return []
