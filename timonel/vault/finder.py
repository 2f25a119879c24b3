"""Recall and search over notes and their index. Blocking, and for one thread at a time."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

from timonel.language.search_terms import message_terms, search_terms
from timonel.util.immutable import immutable
from timonel.vault import ranking
from timonel.vault.embeddings import Embeddings
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.pack_notes import is_from_pack
from timonel.vault.text_index import TextIndex

_OWN_SCOPE_BOOST = 0.15
_UNVERIFIED_WEIGHT = 0.7
_PLACES_PER_CONFIRMATION = 4  # many loose corrections must not crowd out every confirmation


@immutable
class RecallQuery:
    text: str
    tags: Sequence[str]
    asked: bool  # someone asked for lessons. If not, the text is a message that was only overheard
    vault_size: int
    limit: int
    unsearched: Sequence[str] = ()  # the project's names: they say where the work is, not what it is about
    has_rule: Callable[[str], bool] | None = None


@immutable
class RecallScope:
    """Where the conversation is. A missing part does not filter."""

    project_names: Sequence[str] = ()  # a project's name and its aliases
    agent: str | None = None
    area: str | None = None

    def admits(self, note: Note) -> bool:
        if not (note.projects or note.agents or note.areas):
            return True
        names: Sequence[str | None] = self.project_names or [None]
        return any(note.applies_to(name, self.agent, self.area) for name in names)

    def weight(self, note: Note) -> float:
        """More for a note that was written for this very project, agent or area."""
        fit = (
            bool(self.project_names and note.projects)
            + bool(self.agent and note.agents)
            + bool(self.area and note.areas)
        )
        return (1 + _OWN_SCOPE_BOOST * fit) * (_UNVERIFIED_WEIGHT if note.unverified else 1)


class Found(NamedTuple):
    """Each kind best first, up to the limit."""

    corrections: list[Note]  # and standards
    confirmations: list[Note]
    total: int
    is_shortlisted: bool  # so more notes than `total` may be relevant


class Finder:
    def __init__(
        self, notes: Mapping[int, Note], index: TextIndex, embeddings: Embeddings | None = None
    ) -> None:
        self._notes, self._index, self._embeddings = notes, index, embeddings

    @classmethod
    def over(cls, notes: Iterable[Note]) -> "Finder":
        """For a few notes that are in no vault."""
        rows, index = dict(enumerate(notes)), TextIndex()
        for row, note in rows.items():
            index.add(row, note)
        return cls(rows, index)

    def recall(
        self, question: RecallQuery, scope: RecallScope, hidden: frozenset[str] = frozenset()
    ) -> Found:
        notes = self._notes
        lookups = ranking.look_up(
            self._index, message_terms(question.text, question.tags, question.unsearched)
        )
        needed = ranking.evidence_needed(question.vault_size, asked=question.asked)

        @cache
        def is_in_scope(row: int) -> bool:
            note = notes.get(row)
            if not note or note.status is not NoteStatus.ACTIVE or note.id in hidden:
                return False
            return scope.admits(note) and (question.asked or not is_from_pack(note))

        is_too_many = ranking.reaches_too_many(lookups, notes)
        shortlist = ranking.shortlist(lookups, notes, is_in_scope) if is_too_many else None
        evidence = ranking.relevant(lookups, notes, needed, shortlist)

        def allowed(row: int) -> bool:
            is_plainly_about = evidence.get(row, 0) >= needed + ranking.MORE_WITH_A_RULE
            return is_in_scope(row) and (
                is_plainly_about or not question.has_rule or not question.has_rule(notes[row].id)
            )

        rows = filter(allowed, evidence)
        scores = ranking.without_stragglers(lookups, ranking.scores(lookups, notes, rows))
        scores = self._with_meaning(scores, question.text, lookups, allowed, asked=question.asked)
        scores = {row: score * scope.weight(notes[row]) for row, score in scores.items()}
        confirming = {row for row in scores if notes[row].type is NoteType.SUCCESS}
        best = (self._best(scores, kind, question.limit) for kind in (scores.keys() - confirming, confirming))
        return Found(next(best), next(best), len(scores), len(shortlist or ()) == ranking.SHORTLIST)

    def search(self, text: str, limit: int) -> list[Note]:
        lookups = ranking.look_up(self._index, search_terms(text))
        scores = ranking.scores(lookups, self._notes, ranking.matching(lookups) & self._notes.keys())
        scores = self._with_meaning(scores, text, lookups, self._notes.__contains__, asked=True)
        return self._best(scores, scores, limit)

    def nearest(self, text: str, project: str, limit: int) -> list[Note] | None:
        notes, lookups = self._notes, ranking.look_up(self._index, message_terms(text))
        rows = ranking.shortlist(lookups, notes, lambda row: row in notes and notes[row].applies_to(project))
        return self._best(ranking.scores(lookups, notes, rows), rows, limit) if lookups else None

    def close(self) -> None:
        self._index.close()

    def _with_meaning(
        self,
        scores: dict[int, float],
        text: str,
        lookups: Sequence[ranking.Lookup],
        allowed: Callable[[int], bool],
        *,
        asked: bool,
    ) -> dict[int, float]:
        enough = ranking.similarity_needed(lookups, asked=asked)
        if not self._embeddings or not (scores or enough <= 1):
            return scores
        return ranking.fuse(scores, self._embeddings.nearest(text, allowed), enough)

    def _best(self, scores: dict[int, float], rows: Iterable[int], limit: int) -> list[Note]:
        """Of equals, the newest first."""
        notes = self._notes
        keys = [
            (-scores[row], -(notes[row].date or date.min).toordinal(), notes[row].id, row) for row in rows
        ]
        return [notes[key[-1]] for key in heapq.nsmallest(limit, keys)]


def best_of(findings: Sequence[Found], limit: int) -> list[Note]:
    """Corrections first. Scores from two indexes cannot be compared, so the finders take turns."""
    corrections = _in_turns(found.corrections for found in findings)
    confirmations = _in_turns(found.confirmations for found in findings)
    places = limit - min(len(confirmations), limit // _PLACES_PER_CONFIRMATION)
    return (corrections[:places] + confirmations)[:limit]


def _in_turns(lists: Iterable[list[Note]]) -> list[Note]:
    return list(filter(None, chain.from_iterable(zip_longest(*lists))))
