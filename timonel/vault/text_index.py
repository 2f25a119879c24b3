"""Which notes hold a word. An answer is remembered, and is brought up to date when a note changes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from timonel.store.note_index import NoteIndex, Place
from timonel.util.text import fold, printable
from timonel.vault.note import Note, rules_in, text_of

MAX_INDEXED_CHARACTERS = 50_000
_MAX_REMEMBERED_ROWS = 500_000
_MAX_REMEMBERED_WORDS = 10_000
_CHANGES_WORTH_FOLLOWING = 50  # past that, it is cheaper to look the words up again
_PREFIX = "*"


class Postings(NamedTuple):
    """How many times each row holds a word, in its title or tags and in its body."""

    head: dict[int, int]
    body: dict[int, int]


class TextIndex:
    def __init__(self, image: memoryview | None = None) -> None:
        self._index, self._scratch = NoteIndex(image), NoteIndex()
        self._stems: dict[str, str] = {}
        self._remembered: dict[str, Postings] = {}
        self._remembered_rows = self._changes = 0

    def add(self, row: int, note: Note) -> None:
        columns = _columns(note)
        self._index.add(row, *columns)
        for times in self._remembered_in(columns):
            times[row] = times.get(row, 0) + 1

    def remove(self, row: int, note: Note) -> None:
        columns = _columns(note)
        self._index.remove(row, *columns)
        for times in self._remembered_in(columns):
            times.pop(row, None)

    def stems(self, words: Iterable[str]) -> dict[str, str]:
        """Each word as the index spells it. The stem of a phrase is empty."""
        if len(self._stems) > _MAX_REMEMBERED_WORDS:
            self._stems.clear()
        wanted = set(words)
        if new := [word for word in wanted if word not in self._stems]:
            found = self._scratch.stems_in((place, word, "") for place, word in enumerate(new))
            parts = Counter(place for _, place, _ in found)
            self._stems |= dict.fromkeys(new, "")
            self._stems |= {new[place]: stem for stem, place, _ in found if parts[place] == 1}
        return {word: self._stems[word] for word in wanted}

    def postings(self, stem: str, *, as_prefix: bool = False) -> Postings:
        key = stem + _PREFIX if as_prefix else stem
        if (found := self._remembered.get(key)) is None:
            if self._remembered_rows > _MAX_REMEMBERED_ROWS or len(self._remembered) > _MAX_REMEMBERED_WORDS:
                self._forget()
            found = self._remembered[key] = _counted(self._index.places_of_stem(stem, as_prefix=as_prefix))
            self._remembered_rows += len(found.head) + len(found.body)
        return found

    def phrase_postings(self, phrase: str) -> Postings:
        return _counted(self._index.places_of_phrase(phrase))

    def commit(self) -> None:
        self._index.commit()
        self._changes = 0

    def image(self) -> bytes:
        return self._index.image()

    def close(self) -> None:
        self._index.close()
        self._scratch.close()

    def _remembered_in(self, columns: tuple[str, str]) -> Iterator[dict[int, int]]:
        """The remembered counts that each word of a note belongs in."""
        self._changes += 1
        if self._changes > _CHANGES_WORTH_FOLLOWING:
            self._forget()
        for stem, _, in_head in self._scratch.stems_in([(0, *columns)]) if self._remembered else ():
            for key in (stem, *(stem[:end] + _PREFIX for end in range(1, len(stem) + 1))):
                if postings := self._remembered.get(key):
                    yield postings.head if in_head else postings.body

    def _forget(self) -> None:
        self._remembered, self._remembered_rows = {}, 0


def _counted(places: list[Place]) -> Postings:
    # A plain dict is smaller than a Counter, and quicker to read.
    return Postings(
        dict(Counter([row for row, in_head in places if in_head])),
        dict(Counter([row for row, in_head in places if not in_head])),
    )


def _columns(note: Note) -> tuple[str, str]:
    """Tags and triggers were chosen to name the subject, so they count twice."""
    rules = rules_in(note.meta["rule"]) if note.has_rule else []
    head = " ".join((note.title, *2 * (*note.tags, *note.triggers)))
    body = " ".join(
        (text_of([[rule.get("fix"), rule.get("bad")] for rule in rules]), note.quoted_words, note.body)
    )
    return printable(fold(head[:MAX_INDEXED_CHARACTERS])), printable(fold(body[:MAX_INDEXED_CHARACTERS]))
