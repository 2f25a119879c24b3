"""What a project already has, so that an import adds nothing twice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from timonel.lessons.importing import scopes
from timonel.lessons.importing.passages import Passage
from timonel.lessons.likeness import is_rephrasing
from timonel.lessons.repeats import is_same_rule
from timonel.lessons.report import lesson_of, wording
from timonel.lessons.stance import stance_of
from timonel.util.text import digest
from timonel.vault.note import Note, NoteType, text_of

KEY = "imported_as"  # stands for the source's words, so that a note is known however it is edited


def key_of(text: str) -> str:
    return digest(*wording(text.replace("`", "")))[:12]


class Known:
    """Notes of every status: one that a person rejected must not come back."""

    def __init__(self, notes: Iterable[Note]) -> None:
        self._by_key: dict[str, list[Note]] = {}
        self._by_stem: dict[str, list[Note]] = {}
        self._with_rules: list[Note] = []
        for note in notes:
            if note.type is not NoteType.SUCCESS:
                self.add(note)

    def add(self, note: Note) -> None:
        for key in {text_of(note.meta.get(KEY)), key_of(_text(note))}:
            self._by_key.setdefault(key, []).append(note)
        for stem in stance_of(_text(note)).words:
            self._by_stem.setdefault(stem, []).append(note)
        if note.rule:
            self._with_rules.append(note)

    def same_as(self, passage: Passage, scope: Sequence[str], rule: Mapping[str, Any] | None) -> Note | None:
        """A note for one folder does not stand for the same rule in another."""
        stems = stance_of(passage.text).words
        near = {note.id: note for stem in stems for note in self._by_stem.get(stem, ())}.values()
        candidates = (
            self._by_key.get(key_of(passage.text), ()),
            (note for note in self._with_rules if rule and _enforces(note, rule)),
            (note for note in near if is_rephrasing(passage.text, _text(note))),
        )
        return next(
            (note for notes in candidates for note in notes if scopes.covers(note.paths, scope)), None
        )


def _enforces(note: Note, rule: Mapping[str, Any]) -> bool:
    return is_same_rule(note.rule, rule) and (note.rule or {}).get("action") == rule.get("action")


def _text(note: Note) -> str:
    return lesson_of(note) or note.title
