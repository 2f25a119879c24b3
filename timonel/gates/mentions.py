"""Whether a message turns to a project, or only uses a word that is also its name."""

import re
from collections.abc import Sequence

from timonel.settings.projects import Mention

_ARTICLE = r"(?:(?:the|el|la|o|a) )?"  # after a plural one, as in "los clientes", the word is no name
_PROJECT = r"(?:project|proyecto|projeto|repo|repository|repositorio|board|tablero|quadro)"
_TO = r"(?:to|on|with|in|for|a|al|con|en|para|pra|pro|ao|com|em|no|na)"
_NOW = r"(?:now|next|ahora|agora)"
_SWITCH = (
    r"(?:switch(?:ing)?|mov(?:e|ing)(?: on| over)?|back|go|turn|over|work(?:ing)?|continue"
    r"|cambi(?:a|ar|o|emos|amos|ate)|pas(?:a|ar|emos|amos)|vamos|volv(?:amos|emos)|vuelve|sig(?:amos|ue)"
    r"|seguimos|trabaj(?:a|ar|emos|amos)|mud(?:a|ar|e|emos)|pass(?:ar|e|emos)|volt(?:a|ar|e|emos|ando)"
    r"|trabalh(?:a|ar|e|emos)|bora)"
)
_LEADS_TO_A_PROJECT = re.compile(
    rf"(?:\b(?:{_PROJECT}:? (?:d[aeo]l? )?{_ARTICLE}|(?:{_SWITCH}|{_NOW},?) {_TO} {_ARTICLE})|(?<!\w)[#@])"
    r"[\"'`«“]?$"
)
_NAMES_A_PROJECT = re.compile(rf"[\"'`»”]?(?: {_PROJECT}\b)")
# These count only when the name ends its clause: "now the blog", but not "now the blog posts are late".
_OPENS_A_CLAUSE = re.compile(
    rf"(?:^|[.!?;] )[¿¡]?(?:(?:ok|vale|bueno|and|y|e),? )?(?:{_NOW},? {_ARTICLE}|"
    rf"(?:in|on|about|for|en|sobre|para|em|na) {_ARTICLE})?$"
)
_ENDS_A_CLAUSE = re.compile(r" ?(?:[.,:;!?]|$)")
_QUANTITY = re.compile(
    r"\b(?:some|many|several|few|any|other|an?|\d+|algun[oa]?s?|alguns|algum(?:as?)?|un[oa]?s?|um(?:as?)?"
    r"|vari[oa]s|much[oa]s|muit[oa]s|otr[oa]s?|outr[oa]s?|poc[oa]s|ningun[oa]?|cuant[oa]s|quant[oa]s) $"
)


def turned_to(mentions: Sequence[Mention], current: str) -> str:
    """The project that the message sets out to work on, if any."""
    # "As in the shop, for the blog" does not leave either, but "enough of the shop, switch to the blog" does.
    stays = any(each.project == current for each in mentions)
    chosen = [each.project for each in mentions if _is_announced(each) or (not stays and _is_set_apart(each))]
    return current if current in chosen else next(iter(chosen), "")


def spoken_of(mentions: Sequence[Mention]) -> str:
    """The first that is named as a thing, and not counted as in "some clients"."""
    return next((each.project for each in mentions if not _QUANTITY.search(each.before)), "")


def _is_announced(mention: Mention) -> bool:
    return bool(_LEADS_TO_A_PROJECT.search(mention.before) or _NAMES_A_PROJECT.match(mention.after))


def _is_set_apart(mention: Mention) -> bool:
    return bool(_OPENS_A_CLAUSE.search(mention.before) and _ENDS_A_CLAUSE.match(mention.after))
