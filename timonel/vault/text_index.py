"""The notes' words, in an FTS5 table that lives in this process's memory."""

import math
import sqlite3
from typing import NamedTuple

from timonel.util.text import fold, printable
from timonel.vault.note import Note, text_of
from timonel.vault.words import Term

MAX_INDEXED_CHARACTERS = 50_000
_MAX_REMEMBERED_ROWS = 100_000
_FTS5_LEAST_RARITY = 1e-6
_SCHEMA = """
    CREATE VIRTUAL TABLE notes USING fts5(
        head, body, tokenize='porter unicode61 remove_diacritics 2', content=''
    )
"""
_SCORES = "SELECT rowid, -bm25(notes, 3.0, 1.0) FROM notes(?)"
_ROWS = "SELECT rowid FROM notes(?)"


class Postings(NamedTuple):
    """A term's BM25 score in each row that holds it, and the rows that hold it in their title or tags."""

    scores: dict[int, float]
    in_head: frozenset[int]


class TextIndex:
    _size: int
    """How many notes it holds, or 0 until they are counted."""

    def __init__(self, image: memoryview | None = None) -> None:
        # Its owner lets one thread in at a time.
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        if image:
            self._database.deserialize(image)
        else:
            self._database.execute(_SCHEMA)
        self._forget()

    def add(self, row: int, note: Note) -> None:
        self._database.execute(
            "INSERT INTO notes(rowid, head, body) VALUES (?, ?, ?)", (row, *_columns(note))
        )
        self._forget()

    def remove(self, row: int, note: Note) -> None:
        """The table keeps no copy of the text, so it must be told which words go."""
        self._database.execute(
            "INSERT INTO notes(notes, rowid, head, body) VALUES ('delete', ?, ?, ?)", (row, *_columns(note))
        )
        self._forget()

    def postings(self, term: Term) -> Postings:
        if (found := self._remembered.get(term)) is None:
            if self._remembered_rows > _MAX_REMEMBERED_ROWS:
                self._forget()
            found = self._remembered[term] = self._look_up(term)
            self._remembered_rows += len(found.scores) + len(found.in_head) + 10
        return found

    def commit(self) -> None:
        self._database.commit()

    def image(self) -> bytes:
        self.commit()
        return self._database.serialize()

    def close(self) -> None:
        self._database.close()

    def _look_up(self, term: Term) -> Postings:
        query = _quoted(term.text)
        scores = self._scores(query)
        if term.prefix:  # the word itself matches both ways, and so scores above its other inflections
            exact, loose = scores, self._scores(f"{_quoted(term.prefix)}*")
            scores = {row: (exact.get(row, 0) + loose.get(row, 0)) / 2 for row in exact.keys() | loose.keys()}
            query += f" OR {_quoted(term.prefix)}*"
        in_head = self._database.execute(_ROWS, (f"head:({query})",)) if scores else ()
        return Postings(scores, frozenset(row for (row,) in in_head))

    def _scores(self, phrase: str) -> dict[int, float]:
        """FTS5 gives next to nothing for a word that half of the notes hold, as is usual among a few.

        Its weight for rarity is exchanged here for Lucene's, which stays above zero.
        """
        found = self._database.execute(_SCORES, (phrase,)).fetchall()
        self._size = self._size or self._database.execute("SELECT count(*) FROM notes_docsize").fetchone()[0]
        odds = (self._size - len(found) + 0.5) / (len(found) + 0.5)
        scale = math.log(1 + odds) / (math.log(odds) if odds > 1 else _FTS5_LEAST_RARITY)
        return {row: score * scale for row, score in found}

    def _forget(self) -> None:
        self._remembered: dict[Term, Postings] = {}
        self._remembered_rows = 0
        self._size = 0


def _quoted(text: str) -> str:
    """Whatever was typed is a string to FTS5, never syntax."""
    return '"' + text.replace('"', '""') + '"'


def _columns(note: Note) -> tuple[str, str]:
    rule = note.rule or {}
    head = " ".join((note.title, *note.tags, *note.triggers))
    body = " ".join((text_of([rule.get("fix"), rule.get("bad")]), note.body))
    return printable(fold(head[:MAX_INDEXED_CHARACTERS])), printable(fold(body[:MAX_INDEXED_CHARACTERS]))
