"""The search of the list of notes. Unlike recall, it finds every note that has all the words."""

from collections.abc import Iterable, Iterator
from typing import Any

from timonel.lessons.pairs import Pair, short_id
from timonel.lessons.view import quote_of
from timonel.util.text import fold
from timonel.vault.note import Note

MAX_QUERY = 500
_AROUND_WORDS = "\"'“”`()[],#"


def search(pairs: Iterable[Pair], query: str) -> list[Pair]:
    """Those with more of the words in their titles come first."""
    words = [word.strip(_AROUND_WORDS) for word in fold(query).split()]
    found = [pair for pair in pairs if all(map(_text_of(pair).__contains__, words))]
    return sorted(found, key=lambda pair: -sum(map(fold(pair.subject.title).__contains__, words)))


def _text_of(pair: Pair) -> str:
    return fold("\n".join(text for note in pair.notes for text in _texts(note)))


def _texts(note: Note) -> Iterator[str]:
    yield from (note.id, short_id(note), note.path.name, note.title, note.body, quote_of(note))
    yield from (*note.projects, *note.tags, *note.triggers, *note.paths, *note.languages)
    yield from _values(note.rule)


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif value is not None:
        yield str(value)
