"""The words of a message that are worth searching for, and how often developers say each."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from timonel.language import word_lists
from timonel.language.spelling import english_forms, iberian_forms, prefix_of, search_stem
from timonel.util.text import fold

MAX_TERMS = 48
COUNTS_FILE = Path(__file__).with_name("talk_counts.txt")
TRANSLATED = "~"  # in that file, before a Spanish or Portuguese word in its dictionary form

_WORD = re.compile(r"[^\W_]+")
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]++(?:[-_./:]{1,2}[^\W_]++)+")
_CODE_SIGN = re.compile(r"[(\[`=]")
_MAX_WORD = 60

_STOP = frozenset(word_lists.STOP.split())
_COMMON = frozenset(word_lists.COMMON_ENGLISH.split()), frozenset(word_lists.COMMON_IBERIAN.split())
_EVERYDAY = frozenset(word_lists.EVERYDAY_ENGLISH.split()), frozenset(word_lists.EVERYDAY_IBERIAN.split())


class Term(NamedTuple):
    text: str
    """A word or a phrase, without case or accents."""
    telling: bool
    prefix: str = ""
    """Finds the word's Spanish and Portuguese inflections, of which FTS5's stemmer knows nothing."""
    everyday: bool = False
    chosen: bool = False
    """A tag that was asked for. It counts as rare, whatever its word."""


def key_words(text: str, limit: int) -> list[str]:
    """The few telling words of a message, in lower case and in its order. Small talk has none."""
    words = _WORD.findall(unicodedata.normalize("NFC", edges(text)).lower())
    telling = {word: term for word in words if (term := _term(fold(word))) and term.telling}
    by_stem: dict[str, str] = {}
    for word, term in telling.items():
        by_stem.setdefault(search_stem(term.text), word)
    rarest = sorted(by_stem.values(), key=lambda word: (telling[word].everyday, -len(word)))[:limit]
    return [word for word in telling if word in rarest]


def message_terms(text: str, tags: Iterable[str] = (), unsearched: Iterable[str] = ()) -> list[Term]:
    """What recall looks for."""
    text = fold(edges(text))
    words = _WORD.findall(text)
    skipped = {_phrase(fold(name)) for name in unsearched}
    terms = [term for word in _ends_first(words) if word not in skipped and (term := _term(word))]
    terms += [Term(phrase, telling=True) for phrase in _compounds(text) if phrase not in skipped]
    if not terms and 1 < len(words) < 8 and _CODE_SIGN.search(text):
        terms = [Term(" ".join(words), telling=True)]  # code such as `not (x`, all made of stop words
    phrases = (_phrase(fold(tag[:_MAX_WORD])) for tag in tags)
    named = [Term(phrase, telling=True, chosen=True) for phrase in phrases if phrase]
    return _distinct(named + sorted(terms, key=lambda term: not term.telling))


def search_terms(text: str) -> list[Term]:
    """What a person's search looks for: every word, and longer words that start with it."""
    text = fold(edges(text))
    words = [word[:_MAX_WORD] for word in _WORD.findall(text)]
    terms = [
        Term(word, _term(word) is not None, prefix_of(word) or (word if len(word) > 2 else ""))
        for word in words
    ]
    phrases = [*_compounds(text), *([" ".join(words)] if 1 < len(words) < 8 else [])]
    return _distinct([Term(phrase, telling=True) for phrase in phrases] + terms)


def edges(text: str, characters: int = 2_000) -> str:
    """Keeps only the start and the end of a long message, since pasted text stands between them."""
    return text if len(text) <= 2 * characters else f"{text[:characters]}\n{text[-characters:]}"


@lru_cache(maxsize=4096)
def _term(word: str) -> Term | None:
    if word in _STOP or not 1 < len(word) <= _MAX_WORD:
        return None
    # 404 names something, and 12 does not.
    common = _is_listed(word, _COMMON) or (word.isdigit() and len(word) != 3)
    return Term(word, not common, prefix_of(word), _is_listed(word, _EVERYDAY))


def _is_listed(word: str, listed: tuple[frozenset[str], frozenset[str]]) -> bool:
    english, iberian = listed
    return not (english.isdisjoint(english_forms(word)) and iberian.isdisjoint(iberian_forms(word)))


def _compounds(text: str) -> Iterator[str]:
    """Names such as `pre-commit` and `src/app.py`, which say more than their parts do."""
    for found in _COMPOUND.findall(text)[:8]:
        if len(found) <= 2 * _MAX_WORD and any(_term(w) and not w.isdigit() for w in _WORD.findall(found)):
            yield _phrase(found)


def _phrase(text: str) -> str:
    return " ".join(_WORD.findall(text))


def _ends_first(words: list[str]) -> Iterator[str]:
    for first, last in zip(words[: (len(words) + 1) // 2], reversed(words), strict=False):
        yield from (first, last)


def _distinct(terms: list[Term]) -> list[Term]:
    """Two forms of one word are one piece of evidence."""
    by_stem: dict[str, Term] = {}
    for term in dict.fromkeys(terms):
        by_stem.setdefault(search_stem(term.text), term)
        if len(by_stem) == MAX_TERMS:
            break
    return list(by_stem.values())


def times_said(word: str, stem: str) -> int:
    """In how many of the counted conversations the person typed it, in any form."""
    counts = _counts()
    return max(counts.get(key, 0) for key in (stem, *(TRANSLATED + form for form in iberian_forms(word))))


@cache
def _counts() -> dict[str, int]:
    counts: dict[str, int] = {}
    for line in COUNTS_FILE.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            times, *keys = line.split()
            counts |= dict.fromkeys(keys, int(times))
    return counts
