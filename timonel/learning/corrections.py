"""Recognises a lasting correction in what a person typed. It runs on every prompt, so it does no I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from timonel.learning import correction_cues as cues
from timonel.learning.spelling import respell
from timonel.util.sentences import sentence_ends
from timonel.util.text import clip

_EDGE = 1500  # in a long message, the person's own words stand before or after what they pasted
_LONGEST_CLEAR = 600  # a longer message is a task's specification, and its "never" is about that task
_LONGEST_SENTENCE = 400
_MAX_SENTENCES = 3
_PASTED = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?\"\"\"|^[ \t]*(?:- +)?(?:>|\$ |//|\+ ).*?$", re.S | re.M)
_CITED = re.compile(r'"[^"\n]{1,300}"|“[^”\n]{1,300}”|«[^»\n]{1,300}»|`[^`\n]{1,300}`')
_LIST_MARK = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")
_NUMBERED = re.compile(r"(?<!\S)\d[.)] ")
_CLAUSE_MARK = re.compile(r"(?:^|[,;:(¡¿–—]| -+ )[^\w@]*+")
_LEADING_WORD = re.compile(r"([a-z]+)[^\w@]+")
_IBERIAN = re.compile(r"\b(?:no?|nao|nunca|jamai?s|si?empre|proxima|que|para)\b")
_WORD = re.compile(r"\b(?:(?:me|te|se|les?|l[oa]s?|nos|lhe) ){0,2}(?P<verb>[a-z]+(?:-(?:me|nos))?)\b")
_VERB_FORM = re.compile(r"(?P<stem>[a-z]+?)(?P<ending>[aei]mos|[aei]r|[ae]s?)(?:-?(?:me|nos|l[aeo]s?))?")
_FILLERS = frozenset(cues.FILLERS.split())
_ORDER_STEMS = frozenset(cues.ORDER_STEMS.split())
_IRREGULAR_ORDERS = frozenset(cues.IRREGULAR_ORDERS.split())
_PHRASE_START = r"(?:^|\b(?=\w)|(?=,))"  # so that the phrases are not all tried at every letter
_FOR_NOW = re.compile(f"{_PHRASE_START}(?:{cues.FOR_NOW})")


@dataclass(frozen=True)
class Correction:
    words: str  # the person's own sentences
    is_clear: bool  # it needs no model to tell that it is meant to last


def find_correction(typed: str, *, at_refusal: bool = False) -> Correction | None:
    """`at_refusal` is for words that were typed to stop the agent, which need less to count."""
    own = _PASTED.sub("\n", typed if len(typed) <= 2 * _EDGE else f"{typed[:_EDGE]}\n{typed[-_EDGE:]}")
    found = [it for sentence in _sentences(own) if (it := _correction_in(sentence, at_refusal))]
    if not found:
        return None
    words = " ".join(clip(it.words, _LONGEST_SENTENCE) for it in found[:_MAX_SENTENCES])
    is_specification = len(own) > _LONGEST_CLEAR or len(_NUMBERED.findall(own)) > 1
    return Correction(words, any(it.is_clear for it in found) and not is_specification)


def is_about_manner(words: str) -> bool:
    """Such as "Háblame de tú", which must reach the model whatever a message is about."""
    return re.search(cues.MANNER, respell(words)) is not None


def describes(after_never: str) -> bool:
    """Whether these words after "never" say what happens, as "works" does, and order nothing."""
    return re.match(cues.DESCRIBES, respell(after_never)) is not None


def _correction_in(sentence: str, at_refusal: bool) -> Correction | None:
    plain = respell(_CITED.sub("it", sentence))
    if _FOR_NOW.search(plain):
        return None
    is_question = "?" in plain[-3:] or "¿" in plain
    if _has(cues.CLEAR, plain):
        return Correction(sentence, is_clear=not is_question)
    if _has(cues.LIKELY, plain) or (at_refusal and not is_question and _has(cues.AT_A_REFUSAL, plain)):
        return Correction(sentence, is_clear=False)
    return None


def _sentences(text: str) -> Iterator[str]:
    start = 0
    for end in [*(it.end() for it in sentence_ends(text)), len(text)]:
        if sentence := _LIST_MARK.sub("", " ".join(text[start:end].split())):
            yield sentence
        start = end


def _has(phrases: tuple[str, ...], plain: str) -> bool:
    if _opens_or_holds(phrases, plain, with_orders=False):
        return True
    if not _IBERIAN.search(plain):
        return False
    return _opens_or_holds(phrases, _WORD.sub(_as_order, plain.replace("@", "")), with_orders=True)


def _opens_or_holds(phrases: tuple[str, ...], text: str, with_orders: bool) -> bool:
    opening, anywhere = _compiled(phrases, with_orders)
    return bool(anywhere.search(text)) or any(opening.match(text, at) for at in _clause_starts(text))


@cache
def _compiled(phrases: tuple[str, ...], with_orders: bool) -> tuple[re.Pattern[str], re.Pattern[str]]:
    chosen = [phrase for phrase in phrases if ("@" in phrase) == with_orders]
    opening = "|".join(phrase[1:] for phrase in chosen if phrase.startswith("~"))
    anywhere = "|".join(phrase for phrase in chosen if not phrase.startswith("~"))
    return re.compile(opening or "(?!)"), re.compile(f"{_PHRASE_START}(?:{anywhere or '(?!)'})")


def _clause_starts(text: str) -> Iterator[int]:
    for mark in _CLAUSE_MARK.finditer(text):
        at = mark.end()
        yield at
        while (word := _LEADING_WORD.match(text, at)) and word[1] in _FILLERS:
            at = word.end()
            yield at


def _as_order(word: re.Match[str]) -> str:
    form = _VERB_FORM.fullmatch(word["verb"])
    if form and form["stem"] in _ORDER_STEMS:
        return "@s" if len(form["ending"]) > 1 or word[0].startswith("se ") else "@"
    return "@" if word["verb"] in _IRREGULAR_ORDERS else word[0]
