"""A note as models and listings see it."""

from collections.abc import Mapping
from typing import Any

from timonel.util.text import clip, one_line, printable
from timonel.vault.note import Note, NoteStatus
from timonel.vault.service import Recall, Snapshot

MAX_TEXT = 1500
MAX_TITLE = 160


def as_lesson(note: Note, snapshot: Snapshot) -> dict[str, Any]:
    text = clip(printable(note.body[: MAX_TEXT + 1]), MAX_TEXT)
    lesson: dict[str, Any] = {
        "id": note.id,
        "type": note.type,
        "title": one_line(note.title, MAX_TITLE),
        "text": text,
        "source": one_line(note.source, 60) or "vault",
        "kind": kind_of(note, snapshot),
    }
    if quote := users_words(note):
        # The quote proves what the user said, not that they agree with the agent's account of it.
        lesson["text"] = f'The user said: "{quote}" The agent\'s account: {text}'
        lesson["quoted"] = True
    return lesson | {"unverified": True} if note.unverified else lesson


def without_echoes(found: Recall) -> tuple[list[Note], int]:
    """The notes and their total, less each rule whose own lesson is among them: it says the same."""
    ids = {note.id for note in found.notes}
    notes = [
        note for note in found.notes if not (note.rule and str(note.meta.get("lesson")) in ids - {note.id})
    ]
    return notes, found.total - len(found.notes) + len(notes)


def witness_of(note: Note) -> Mapping[str, Any]:
    witness = note.meta.get("witness")
    return witness if isinstance(witness, Mapping) else {}


def users_words(note: Note) -> str:
    """The user's sentence, for a lesson that rests on it alone."""
    witness = witness_of(note)
    return one_line(str(witness.get("quote", "")), 1000) if witness.get("kind") == "quote" else ""


def quote_of(note: Note) -> str:
    """The user's words that it came from, whoever has vouched for it since."""
    return users_words(note) or one_line(str(note.meta.get("quote") or ""), 1000)


def repeats_of(note: Note) -> int:
    repeats = note.meta.get("repeats")
    return repeats if isinstance(repeats, int) else 0


def kind_of(note: Note, snapshot: Snapshot) -> str:
    """`enforced` if the note, or a note linked to it, has a rule in force; else `reminder`."""
    return "enforced" if any(map(_has_rule_in_force, [note, *rules_of(note, snapshot)])) else "reminder"


def rules_of(lesson: Note, snapshot: Snapshot) -> list[Note]:
    """The rule notes that were proposed for a lesson."""
    return _links.of(snapshot).get(lesson.id, [])


class _Links:
    """Rule notes by their lesson, worked out again only when one of them has changed."""

    def __init__(self) -> None:
        self._known: tuple[tuple[Note, ...], dict[str, list[Note]]] = ((), {})

    def of(self, snapshot: Snapshot) -> dict[str, list[Note]]:
        known, links = self._known
        if known is not (linked := snapshot.select(_is_linked_rule)):
            links = {}
            for note in linked:
                links.setdefault(str(note.meta["lesson"]), []).append(note)
            self._known = linked, links
        return links


_links = _Links()


def _is_linked_rule(note: Note) -> bool:
    return bool(note.rule and note.meta.get("lesson"))


def _has_rule_in_force(note: Note) -> bool:
    if not note.rule or note.unverified or note.status is not NoteStatus.ACTIVE:
        return False
    from timonel.policy.compiler import compiled  # a prompt's hook seldom needs the engine

    return not isinstance(compiled(note.rule), str)
