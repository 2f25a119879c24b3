"""Whether a person's words support a lesson, and whether two lessons are one."""

import re
from collections.abc import Iterable

from timonel.language.corrections import find_correction
from timonel.language.sentences import sentence_ends
from timonel.language.spelling import respell
from timonel.language.stance import Stance, stance_of, words_of

_ENOUGH_SHARED = 3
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
    shared = said.words & set(words_of(lesson))
    # Two long sentences dispute a word or two by chance. To drop the person's "no" is never chance.
    is_chance = 2 * len(_disputed(said, told)) < len(shared) and bool(told.unwanted or not said.unwanted)
    if (_permits(lesson) and not _permits(sentence)) or (_are_opposed(said, told) and not is_chance):
        return False
    if len(shared) >= _ENOUGH_SHARED or not _only_unwanted(said).isdisjoint(_only_unwanted(told)):
        return True
    if find_correction(sentence, at_refusal=True):
        return bool(shared) or any(not told.words.isdisjoint(words_of(text)) for text in around)
    # A plain request supports only a lesson that says much the same.
    return 2 * len(shared) > len(said.words) or 2 * len(said.words & told.words) > len(told.words)


def agrees(one: str, other: str) -> bool:
    """Whether two lessons share their subject, and take the same side on it."""
    first, second = stance_of(_first_sentence(one)), stance_of(_first_sentence(other))
    return not (first.words.isdisjoint(second.words) or _are_opposed(first, second))


def is_rephrasing(one: str, other: str) -> bool:
    """Whether two texts say the same. In doubt they do not, since a wrongly joined correction is lost."""
    first, second = stance_of(one), stance_of(other)
    return _is_same_stance(first, second) and _permits(one) == _permits(other)


def _is_same_stance(first: Stance, second: Stance) -> bool:
    if first.words.isdisjoint(second.words):
        return False
    if _is_choice(first) and _is_choice(second):
        return _is_same_choice(first, second)
    if _is_choice(first) or _is_choice(second):
        return _is_half_of(*sorted((first, second), key=_is_choice))
    return _as_order(first) == _as_order(second) and first.purpose == second.purpose


def _is_choice(stance: Stance) -> bool:
    """Whether it says "X, not Y"."""
    return bool(_only_wanted(stance) and _only_unwanted(stance))


def _is_same_choice(one: Stance, other: Stance) -> bool:
    """One of them may add words, such as the choice's purpose, but nothing more to avoid."""
    return (
        (one.words <= other.words or other.words <= one.words)
        and _only_unwanted(one) | _only_unwanted(other) <= one.words & other.words
        and not _only_wanted(one).isdisjoint(_only_wanted(other))
        and not _only_unwanted(one).isdisjoint(_only_unwanted(other))
        and _as_order(one)[2:] == _as_order(other)[2:]
    )


def _is_half_of(half: Stance, choice: Stance) -> bool:
    """Whether it states one side of the choice, as "use uv" does of "install with uv, not pip"."""
    if not half.words <= choice.words or _as_order(half)[2:] != _as_order(choice)[2:]:
        return False
    if half.unwanted:
        return _only_unwanted(choice) <= set(half.unwanted) and not _only_wanted(choice) <= half.words
    return _only_wanted(choice) <= half.words and _only_unwanted(choice).isdisjoint(half.words)


def _as_order(stance: Stance) -> tuple[tuple[str, ...], ...]:
    """Reads "never push without asking" as "ask before pushing"."""
    return stance.wanted, stance.unwanted, stance.before + stance.guarded, stance.after


def _are_opposed(one: Stance, other: Stance) -> bool:
    """One disputed word is not enough: "commit on a branch, not on main" follows "never commit on main"."""
    disputed = _disputed(one, other)
    objects = {*one.unwanted[-1:], *other.unwanted[-1:]}
    return bool(disputed) and (
        set(one.unwanted).isdisjoint(other.unwanted) or not objects.isdisjoint(disputed)
    )


def _disputed(one: Stance, other: Stance) -> set[str]:
    return (_only_wanted(one) & _only_unwanted(other)) | (_only_unwanted(one) & _only_wanted(other))


def _only_wanted(stance: Stance) -> set[str]:
    return set(stance.wanted) - set(stance.unwanted)


def _only_unwanted(stance: Stance) -> set[str]:
    return set(stance.unwanted) - set(stance.wanted)


def _permits(text: str) -> bool:
    return _PERMISSION.search(respell(text)) is not None


def _first_sentence(text: str) -> str:
    return text[: next((end.end() for end in sentence_ends(text)), None)]
