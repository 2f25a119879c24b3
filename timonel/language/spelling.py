"""One spelling for what people type in many ways, and one stem for the forms of a word."""

import re
from collections.abc import Iterator
from functools import lru_cache

from timonel.util.text import fold

_APOSTROPHE = re.compile(r"(?<=\w)['’`´](?=(?:t|s|d|m|re|ve|ll)\b)", re.I)
_EMPHASIS = re.compile(r"(?<![\w*/.])([_*]{1,2})(\w[\w ]{0,40}?)\1(?![\w*/])")
_DRAWN_OUT = re.compile(r"([a-z])\1{2,}")
_WORD = re.compile(r"(?<![\w./-])[a-z]{1,8}(?![\w/-]|\.\w)")
_SHORT_FORMS = {
    **dict.fromkeys(("pls", "plz", "plse"), "please"),
    **dict.fromkeys(("porfa", "porfavor", "xfa", "pf", "pfv", "pfvr"), "por favor"),
    **dict.fromkeys(("nvr", "nevr", "neve", "nver"), "never"),
    **dict.fromkeys(("allways", "alway", "alwyas", "alwasy"), "always"),
    **dict.fromkeys(("dnt", "donot"), "dont"),
    **dict.fromkeys(("naum", "nn"), "nao"),
    **dict.fromkeys(("vc", "vcs", "voces"), "voce"),
    **dict.fromkeys(("smp", "smpre"), "sempre"),
    "u": "you",
    "q": "que",
    "pra": "para",
    "nca": "nunca",
}

_ENDING = re.compile(
    r"(?<=...)(?:ing|ed|[aei]mos|[ae]ndo|[ai]d[oa]s?"
    r"|[aei]r?me|[aei]rl[oa]s?|[aei]r|[aeo]s?|(?<!s)s|y|ies)$"
)
_DOUBLED = re.compile(r"([a-z])\1$")
_ENDINGS = (
    r"(?:a?(?:ciones|cion|coes|cao)|[aei]?ndo|iendo|[ae]mos|[ai]d[oa]s?|[aei]?r(?:l[oa]s?|me)?|[aeo]s?)$"
)
_SEARCH_ENDING = re.compile(rf"(?<=...)(?:{_ENDINGS}|(?:ing|ed|(?<!s)s)$)")
_ENDING_AFTER_PREFIX = re.compile(rf"(?<=.....){_ENDINGS}")  # a shorter prefix would start unrelated words
# An ending, and what the listed form of the word may end in instead.
_ENGLISH_FORMS = {"s": ("",), "es": ("",), "ies": ("y",), "ed": ("", "e"), "ing": ("", "e")}
_IBERIAN_FORMS = {
    **dict.fromkeys(("a", "as", "o"), ("o", "ar", "er", "ir")),
    **dict.fromkeys(("e", "es", "en", "em", "emos", "iendo", "endo", "indo", "ido", "ida"), ("er", "ir")),
    **dict.fromkeys(("an", "am", "amos", "ando", "ado", "ada", "ados", "adas", "ou", "ei"), ("ar",)),
    **dict.fromkeys(("s", "lo", "la", "me"), ("",)),
    **dict.fromkeys(("alo", "ala"), ("ar",)),
    "ones": ("on",),
    "ores": ("or",),
    "oes": ("ao",),
    "ens": ("em",),
}


def respell(text: str) -> str:
    """Without case, accents, apostrophes, emphasis, drawn-out letters or the short forms of chat."""
    text = _EMPHASIS.sub(r"\2", _APOSTROPHE.sub("", text))
    text = _DRAWN_OUT.sub(r"\1", fold(text))
    return _WORD.sub(lambda word: _SHORT_FORMS.get(word[0], word[0]), text)


def stem(token: str) -> str:
    """The stem by which two sentences are compared. A long flag is its word: `--force` is "force"."""
    if token.startswith("--"):
        token = token[2:]
    return _DOUBLED.sub(r"\1", _ENDING.sub("", token)) if token.isalpha() else token


def english_forms(word: str) -> Iterator[str]:
    """How an English dictionary might list the word."""
    return _forms(word, _ENGLISH_FORMS)


@lru_cache(maxsize=4096)
def iberian_forms(word: str) -> tuple[str, ...]:
    """How a Spanish or Portuguese dictionary might list the word."""
    return tuple(_forms(word, _IBERIAN_FORMS))


def _forms(word: str, endings: dict[str, tuple[str, ...]]) -> Iterator[str]:
    yield word
    for cut in range(max(len(word) - 5, 2), len(word)):
        root = word[:cut]
        yield from (root + ending for ending in endings.get(word[cut:], ()))
        if word[cut:] in ("ed", "ing") and root[-1] == root[-2]:  # stopped, running
            yield root[:-1]


@lru_cache(maxsize=4096)
def search_stem(word: str) -> str:
    """Unlike `stem`, it joins a verb with its noun, as "validar" with "validacion"."""
    return _SEARCH_ENDING.sub("", word)


def prefix_of(word: str) -> str:
    """Returns what the word's Spanish or Portuguese inflections start with, or nothing."""
    ending = _ENDING_AFTER_PREFIX.search(word)
    return word[: ending.start()] if ending else ""
