"""Which notes a message is about, and in what order.

The two questions are kept apart. The order is BM25's, which leans on how rare a word is in the vault. The
cut-off leans on how rare it is in developers' talk: "commit" is in one title of thirty and in every other
prompt. Each shared word is a coincidence with certain odds, and a note is recalled when the odds of all its
shared words, multiplied, are too long for chance. Evidence is the logarithm of those odds.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import islice
from math import inf, log
from typing import NamedTuple

from timonel.language.search_terms import Term, times_said
from timonel.vault.note import Note
from timonel.vault.text_index import Postings, TextIndex

# The odds against a word in a one-word message are _CONVERSATIONS to the times that it was said.
_CONVERSATIONS = 200
_UNSAID = 0.7  # added to every count: a word that nobody said is rare, not impossible
_COMMON_WORD_SAID = 22  # at least
_COMMON_WORD_SIZE = 0.65  # how much it lengthens a message
_IN_HEAD = 4  # multiplies the odds; a word that a short body repeats may count as much
_TWICE_IN_HEAD = log(2)  # as a tag is
_LONGEST_FOR_HEAD = 16  # however long the message, a word that nobody says finds its title
_SHORT_BODY = 600  # characters. A longer one holds more words by chance
_LONG_BODY_WEIGHT = 0.25  # at least
_ODDS_NEEDED = 58
MORE_WITH_A_RULE = log(10)  # missing such a lesson costs little, since its rule brings it later
_SMALL_VAULT = 30  # fewer notes meet fewer messages by chance, and need less
_ODDS_WHEN_ASKED = 2
_LARGE_VAULT = 200
_FAR_BEHIND = 0.25  # of the best score

SHORTLIST = 100  # notes
SEARCHED_WHOLE = 500  # a vault of up to that many notes
_POSTINGS_READ = 2000

_HEAD_RANK = 3
_USUAL_LENGTH = 300  # characters
_SATURATION, _LENGTH_SHARE = 1.2, 0.75  # BM25's k1 and b

_WORDS_AGAINST_MEANING = 0.4
_SIMILARITY_WHEN_ASKED = 0.4
_SIMILARITY_NEEDED = 0.45
_RARE_WORD_SAID = 2
_RARE_SHARE = 0.2  # of a message's words

Notes = Mapping[int, Note]


class Lookup(NamedTuple):
    term: Term
    exact: Postings
    loose: Postings  # with the word's Spanish and Portuguese inflections, or its completions
    said: float  # how often developers say it

    @property
    def rows(self) -> set[int]:
        return self.loose.head.keys() | self.loose.body.keys()


def look_up(index: TextIndex, terms: Sequence[Term]) -> list[Lookup]:
    stems = index.stems(word for term in terms for word in (term.text, term.prefix))
    return [_lookup(index, term, stems[term.text], stems[term.prefix]) for term in terms]


def _lookup(index: TextIndex, term: Term, stem: str, prefix: str) -> Lookup:
    exact = loose = index.postings(stem) if stem else index.phrase_postings(term.text)
    if prefix:
        loose = index.postings(prefix if stem.startswith(prefix) else stem, as_prefix=True)
    said = 0 if term.chosen else max(times_said(term.text, stem), times_said("", prefix))
    return Lookup(term, exact, loose, _UNSAID + (said if term.telling else max(said, _COMMON_WORD_SAID)))


def evidence_needed(notes: int, *, asked: bool) -> float:
    """Whoever asks for lessons would rather see a doubtful one than miss it."""
    return log(
        _ODDS_WHEN_ASKED if asked else _ODDS_NEEDED * (min(notes or 1, _SMALL_VAULT) / _SMALL_VAULT) ** 0.5
    )


def reaches_too_many(lookups: Sequence[Lookup], notes: Notes) -> bool:
    """Whether weighing every row that holds one of the words would keep a turn waiting."""
    return len(notes) > SEARCHED_WHOLE and sum(_holders(found.loose) for found in lookups) > _POSTINGS_READ


def shortlist(lookups: Sequence[Lookup], notes: Notes, allowed: Callable[[int], bool]) -> list[int]:
    """The rows that share the most rare words with the message.

    Words that much of the vault holds hardly change the first few notes, so they count only while the rarer
    words have not filled the list.
    """
    rough: dict[int, float] = {}
    read = 0
    for postings in sorted((found.loose for found in lookups), key=_holders):
        read += _holders(postings)
        if read > _POSTINGS_READ and len(list(islice(filter(allowed, rough), SHORTLIST))) == SHORTLIST:
            break
        weight = _rarity(postings, len(notes))
        for rows, gain in ((postings.head, 1.5 * weight), (postings.body, weight)):
            for row in rows:
                rough[row] = rough.get(row, 0) + gain
    return list(islice(filter(allowed, sorted(rough, key=rough.__getitem__, reverse=True)), SHORTLIST))


def relevant(
    lookups: Sequence[Lookup], notes: Notes, needed: float, among: Iterable[int] | None
) -> dict[int, float]:
    """The evidence for each row that has enough of it, and shares a telling word with the message."""
    size = message_size(lookups)
    clues = sorted((_clue(found, size) for found in lookups), reverse=True, key=lambda clue: clue.in_head)
    evidence: dict[int, float] = dict.fromkeys(among or (), 0)
    to_come = sum(clue.most for clue in clues)
    for clue in clues:
        # Once the words that are left cannot recall a note by themselves, they only add to the others.
        _add_evidence(evidence, clue, notes, new_rows=among is None and to_come >= needed)
        to_come -= clue.most
    enough = {row for row, total in evidence.items() if total >= needed}
    return {row: evidence[row] for row in _with_telling_word(lookups, enough, len(notes))}


def message_size(lookups: Sequence[Lookup]) -> float:
    """A longer message meets more notes by chance. A phrase's words are counted one by one."""
    words = (found.term for found in lookups if " " not in found.term.text)
    return max(1, sum(1 if term.telling else _COMMON_WORD_SIZE for term in words))


class _Clue(NamedTuple):
    postings: Postings
    in_head: float
    in_body: float  # before its repeats and the body's length are counted

    @property
    def most(self) -> float:
        return max(0, self.in_head + _TWICE_IN_HEAD)


def _clue(found: Lookup, size: float) -> _Clue:
    odds = _CONVERSATIONS / found.said
    return _Clue(found.loose, log(_IN_HEAD * odds / min(size, _LONGEST_FOR_HEAD)), log(odds / size))


def _add_evidence(evidence: dict[int, float], clue: _Clue, notes: Notes, *, new_rows: bool) -> None:
    if not clue.most:
        return
    head, body = clue.postings
    once, twice = max(0, clue.in_head), clue.most
    for row in head if new_rows else head.keys() & evidence.keys():
        evidence[row] = evidence.get(row, 0) + (twice if head[row] > 1 else once)
    for row in body if new_rows else body.keys() & evidence.keys():
        if row not in head and row in notes:
            times, length = body[row], len(notes[row].body)
            is_plain = times == 1 and length <= _SHORT_BODY  # as most are, and its weight is 1
            gain = clue.in_body if is_plain else clue.in_body + log(_weight_in_body(times, length))
            if gain > 0:
                evidence[row] = evidence.get(row, 0) + gain


def _weight_in_body(times: int, length: int) -> float:
    dilution = 1 if length <= _SHORT_BODY else max((_SHORT_BODY / length) ** 0.5, _LONG_BODY_WEIGHT)
    return min(times * times * dilution, _IN_HEAD)


def _with_telling_word(lookups: Sequence[Lookup], rows: set[int], notes: int) -> set[int]:
    """In a large vault one everyday word is not enough, beside another such word or one that no note holds.

    Next to "football", "match" is unlikely to mean what it does in the notes.
    """
    telling = [found for found in lookups if found.term.telling]
    signs = sum(
        found.term.everyday or (" " not in found.term.text and not any(found.loose)) for found in telling
    )
    in_doubt = notes >= _LARGE_VAULT and signs > 1
    held: set[int] = set()
    doubtful: Counter[int] = Counter()
    for found in telling if rows else ():
        (doubtful if in_doubt and found.term.everyday else held).update(_among(found.loose, rows))
    return held | {row for row, words in doubtful.items() if words > 1}


def matching(lookups: Sequence[Lookup]) -> set[int]:
    """The rows that hold any term, stop words aside unless there is nothing else."""
    words = [found for found in lookups if found.term.telling and " " not in found.term.text]
    return set().union(*(found.rows for found in words or lookups))


def scores(lookups: Sequence[Lookup], notes: Notes, rows: Iterable[int]) -> dict[int, float]:
    """BM25. The word itself counts both ways, and so scores above its other inflections."""
    lengths = {row: _length_norm(notes[row]) for row in rows}
    totals = dict.fromkeys(lengths, 0.0)
    for _, exact, loose, _ in lookups if lengths else ():
        ways = [exact] if exact is loose else [exact, loose]
        for postings in ways:
            head, body = postings
            weight = _rarity(postings, len(notes)) / len(ways)
            for row in _among(postings, lengths.keys()):
                times = _HEAD_RANK * head.get(row, 0) + body.get(row, 0)
                totals[row] += weight * times / (times + lengths[row])
    return totals


def without_stragglers(lookups: Sequence[Lookup], found: dict[int, float]) -> dict[int, float]:
    """A note that matches only in its body is dropped when it scores far below the best."""
    floor = _FAR_BEHIND * max(found.values(), default=0)
    heads = [each.loose.head for each in lookups if each.term.telling]
    return {
        row: score for row, score in found.items() if score >= floor or any(row in head for head in heads)
    }


def _holders(postings: Postings) -> int:
    return max(len(postings.head), len(postings.body))


def _rarity(postings: Postings, notes: int) -> float:
    """BM25's inverse document frequency."""
    holders = min(_holders(postings), notes)
    return log(1 + (notes - holders + 0.5) / (holders + 0.5))


def _length_norm(note: Note) -> float:
    return _SATURATION * (
        1 - _LENGTH_SHARE + _LENGTH_SHARE * (len(note.title) + len(note.body)) / _USUAL_LENGTH
    )


def _among(postings: Postings, rows: AbstractSet[int]) -> set[int]:
    return (postings.head.keys() & rows) | (postings.body.keys() & rows)


def similarity_needed(lookups: Sequence[Lookup], *, asked: bool) -> float:
    """From which cosine similarity a note is recalled on meaning alone. Meaning, too, needs a rare word."""
    if asked and any(found.term.telling for found in lookups):
        return _SIMILARITY_WHEN_ASKED
    rare = sum(found.said <= _RARE_WORD_SAID for found in lookups if " " not in found.term.text)
    return _SIMILARITY_NEEDED if rare >= _RARE_SHARE * message_size(lookups) else inf


def fuse(by_words: dict[int, float], similarity: dict[int, float], enough: float) -> dict[int, float]:
    """Meaning reorders what the words found, and adds the notes that are close enough on their own."""
    if not similarity:
        return by_words
    top, floor = max(by_words.values(), default=1), min(similarity.values())
    rows = by_words.keys() | {row for row, value in similarity.items() if value >= enough}
    return {
        row: _WORDS_AGAINST_MEANING * by_words.get(row, 0) / top + max(similarity.get(row, floor), 0)
        for row in rows
    }
