"""Whether a person's words support a lesson, and whether two lessons are one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple

from timonel.lessons.corrections import find_correction
from timonel.lessons.spelling import respell
from timonel.lessons.stance import Stance, stance_of, words_of
from timonel.util.sentences import sentence_ends

_PERMISSION = re.compile(
    r"(?<!not )(?<!never )(?<!no )(?<!nao )(?<!no se )(?<!nao se )"
    r"\b(?:(?:you|agents?) (?:may|can)|(?:may|can) be \w+ed|(?:is|are|its) (?:fine|ok|okay|allowed|optional)"
    r"|feel free|no need|need not|(?:dont|do not) (?:need|have) to"
    r"|puedes|se pueden?|no hace falta|no es necesario"
    r"|permitid[oa]s?|opcional(?:es)?|(?:voce|se) pode|podem? ser|nao precisa|nao e necessario)\b"
    r"(?! not| never| only)"
)


def bears_on(sentence: str, lesson: str, around: Iterable[str] = ()) -> bool:
    """Whether the person's sentence is about the lesson, and on its side.

    `around` is what a correction such as "never do that again" points at: the rest of its message, and the
    calls before it.
    """
    said, told = stance_of(sentence), stance_of(_first_sentence(lesson))
    if _permits(lesson) and not _permits(sentence):
        return False
    if len(_disputed(said, told)) > len(set(said.unwanted) & set(told.unwanted)):
        return False
    shared = said.words & set(words_of(lesson))
    if find_correction(sentence, at_refusal=True):
        return bool(shared) or any(not told.words.isdisjoint(words_of(text)) for text in around)
    # A plain request supports only a lesson that says much the same.
    return 2 * len(shared) > len(said.words) or 2 * len(said.words & told.words) > len(told.words)


def is_rephrasing(one: str, other: str) -> bool:
    """In doubt they are two, since a correction that joins the wrong lesson is lost."""
    first, second = stance_of(one), stance_of(other)
    if first.words.isdisjoint(second.words) or _disputed(first, second) or _permits(one) != _permits(other):
        return False
    if first.wanted and first.unwanted and second.wanted and second.unwanted:
        return _is_same_choice(first, second)
    sides = list(zip(_as_order(first), _as_order(second), strict=True))
    if (first.wanted and first.unwanted) or (second.wanted and second.unwanted):
        sides = [(a, b) for a, b in sides[:2] if a and b] + sides[2:]  # one of them repeats half the choice
    return all(a == b for a, b in sides)


def _is_same_choice(one: Stance, other: Stance) -> bool:
    """Whether both say "X, not Y" of the same X and Y, whatever else one of them adds."""
    sides = zip(astuple(one), astuple(other), strict=True)
    return _holds_all(one.words, other.words) and all(
        a == b or (not set(a).isdisjoint(b) and _in_same_order(a, b)) for a, b in sides
    )


def _as_order(stance: Stance) -> tuple[tuple[str, ...], ...]:
    """Reads "never push without asking" as "ask before pushing"."""
    return stance.wanted, stance.unwanted, stance.before + stance.guarded, stance.after


def _disputed(one: Stance, other: Stance) -> set[str]:
    def only(these: Sequence[str], those: Sequence[str]) -> set[str]:
        return set(these) - set(those)

    return (only(one.wanted, one.unwanted) & only(other.unwanted, other.wanted)) | (
        only(one.unwanted, one.wanted) & only(other.wanted, other.unwanted)
    )


def _holds_all(one: frozenset[str], other: frozenset[str]) -> bool:
    return one <= other or other <= one


def _in_same_order(one: Sequence[str], other: Sequence[str]) -> bool:
    return [word for word in one if word in other] == [word for word in other if word in one]


def _permits(text: str) -> bool:
    return _PERMISSION.search(respell(text)) is not None


def _first_sentence(text: str) -> str:
    return text[: next((end.end() for end in sentence_ends(text)), None)]
