"""All that a person should see of a note before deciding on it."""

from dataclasses import dataclass, replace

from timonel.dashboard.library import Library
from timonel.dashboard.rule_terms import Term, terms_of
from timonel.dashboard.standing import Standing, Standings
from timonel.lessons.describe import evidence_of
from timonel.lessons.notebook import note_text, version_of
from timonel.policy.compiler import ExampleResult, compiled, example_results
from timonel.policy.rule import Rule
from timonel.policy.wording import in_words
from timonel.util.errors import TimonelError
from timonel.vault.note import Note, parse_note
from timonel.vault.snapshot import Snapshot

STALE = "stale"  # a version that no note has


@dataclass(frozen=True)
class NoteDetails:
    note: Note
    pair_version: str  # a decision is about the lesson and its rules
    standing: Standing
    evidence: list[str]
    lesson: Note | None  # the one that it enforces
    lesson_evidence: list[str]
    rules: list["NoteDetails"]  # those that were proposed for it
    rival: "NoteDetails | None"  # the version that approving this one retires
    rule: Rule | None  # None too if it does not compile
    words: str
    terms: list[Term]
    examples: list[ExampleResult]


def details_of(
    note: Note, library: Library, standings: Standings, *, with_rival: bool = False
) -> NoteDetails:
    snapshot, pair = library.snapshot, library.pair_of(note)
    rival = snapshot.notes.get(str(note.meta.get("replaces"))) if with_rival else None
    is_lesson = pair.lesson.id == note.id
    made = compiled(note.rule) if note.rule else ""
    rule = None if isinstance(made, str) else made
    return NoteDetails(
        note=note,
        pair_version=shown_version(*pair.notes),
        standing=standings.of(note) if note.rule else standings.of_pair(pair),
        evidence=_evidence(note, snapshot),
        lesson=None if is_lesson else pair.lesson,
        lesson_evidence=[] if is_lesson else _evidence(pair.lesson, snapshot),
        rules=[details_of(each, library, standings) for each in pair.linked if is_lesson],
        rival=details_of(rival, library, standings) if rival else None,
        rule=rule,
        words=in_words(rule) if rule else "",
        terms=terms_of(note.rule or {}),
        examples=_examples(note),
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


def _evidence(note: Note, snapshot: Snapshot) -> list[str]:
    """Without the lines that name other notes by id, since the page links to those."""
    own = {key: value for key, value in note.meta.items() if key not in ("lesson", "replaces")}
    return evidence_of(replace(note, id="", meta=own), snapshot)


def _examples(note: Note) -> list[ExampleResult]:
    try:
        return example_results(note.rule) if note.rule else []
    except TimonelError:
        return []
