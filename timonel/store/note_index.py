"""An FTS5 table of notes' words, in this process's memory. A note has a head and a body."""

import sqlite3
from collections.abc import Iterable

_SCHEMA = """
    CREATE VIRTUAL TABLE notes USING fts5(
        head, body, tokenize='porter unicode61 remove_diacritics 2', content=''
    )
"""
_WORDS = "CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5vocab(notes, instance)"
_INSERT = "INSERT INTO notes(rowid, head, body) VALUES (?, ?, ?)"
_LAST_CHARACTER = "\U0010ffff"

Place = tuple[int, bool]
"""Where a word stands: its row, and whether in the head."""


class NoteIndex:
    def __init__(self, image: memoryview | None = None) -> None:
        # Its owner lets one thread in at a time.
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        if image:
            self._database.deserialize(image)
        else:
            self._database.execute(_SCHEMA)
        self._database.execute(_WORDS)

    def add(self, row: int, head: str, body: str) -> None:
        self._database.execute(_INSERT, (row, head, body))

    def remove(self, row: int, head: str, body: str) -> None:
        """The table keeps no copy of the text, so it must be told which words go."""
        self._database.execute(
            "INSERT INTO notes(notes, rowid, head, body) VALUES ('delete', ?, ?, ?)", (row, head, body)
        )

    def places_of_stem(self, stem: str, *, as_prefix: bool) -> list[Place]:
        """Returns a place for each occurrence of the stem."""
        if as_prefix:
            query = "SELECT doc, col = 'head' FROM words WHERE term >= ? AND term <= ?"
            return self._database.execute(query, (stem, stem + _LAST_CHARACTER)).fetchall()
        return self._database.execute(
            "SELECT doc, col = 'head' FROM words WHERE term = ?", (stem,)
        ).fetchall()

    def places_of_phrase(self, phrase: str) -> list[Place]:
        """One for each head or body that holds it. Whatever was typed is a string to FTS5, never syntax."""
        quoted = '"' + phrase.replace('"', '""') + '"'
        query = "SELECT rowid, 1 FROM notes(?) UNION ALL SELECT rowid, 0 FROM notes(?)"
        return self._database.execute(query, (f"head:{quoted}", f"body:{quoted}")).fetchall()

    def stems_in(self, rows: Iterable[tuple[int, str, str]]) -> list[tuple[str, int, bool]]:
        """Each stem of these rows, with its place. For an empty index, which stays empty."""
        try:
            self._database.executemany(_INSERT, rows)
            return self._database.execute("SELECT term, doc, col = 'head' FROM words").fetchall()
        finally:
            self._database.rollback()

    def commit(self) -> None:
        self._database.commit()

    def image(self) -> bytes:
        self.commit()
        return self._database.serialize()

    def close(self) -> None:
        self._database.close()
