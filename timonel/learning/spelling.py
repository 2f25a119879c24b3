"""One spelling for what people type in many ways."""

import re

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


def respell(text: str) -> str:
    """Without case, accents, apostrophes, emphasis, drawn-out letters or the short forms of chat."""
    text = _EMPHASIS.sub(r"\2", _APOSTROPHE.sub("", text))
    text = _DRAWN_OUT.sub(r"\1", fold(text))
    return _WORD.sub(lambda word: _SHORT_FORMS.get(word[0], word[0]), text)
