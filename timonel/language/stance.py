"""What a sentence is for and what it is against, as far as its words show without a model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from timonel.language import word_lists
from timonel.language.spelling import respell, stem
from timonel.util.immutable import immutable

_READ = 1000
_SHORT_FLAG = re.compile(r"(?<![\w-])-[A-Za-z]{1,4}\b")
_TOKEN = re.compile(
    r"(?<![\w-])--?[a-z][\w^-]*|[^\W_]+|!=+|[<>=~+*&|^%$@#]+|[,;:.!?](?=\s|$)|[()\n—–]|(?<=\s)-(?=\s)"
)
_LEADS_IN = re.compile(r"\b(never|not|dont|nunca)(?::|, e\.g\.)")  # what follows is what must not be done
_EXCEPT = (
    "other than|except|besides|a(?:part|side) from|outside|excepto|salvo|mas que|que no sea|fuera de"
    "|exceto|alem d[eoa]|que nao seja|a nao ser|fora d[eoa]"
)
_JOINERS = {
    r"instead of|rather than|in place of|e[nm] (?:vez|lugar) d[eoa]l?|(?:ao|em) inves d[eoa]": "insteadof",
    r"(?:deja|deje|para|pare|deixa|deixe) de(?= \w+r\b)|nada de|no longer|off limits": "never",
    r"(?:is|are|were)nt(?= allowed| supposed)": "not",
    rf"(?:never|dont|not|no|nunca|nao) uses? (?:anything|nada) (?:but|{_EXCEPT})": "use only",
    # "No we use pnpm" lacks a comma.
    r"^(?:no|nao)(?= (?:we|you|i|its|this|please|always|just use|aqui|aca|a gente|mejor)\b)": ",",
    r"^stop(?= (?:we|you|i)\b)": ",",
}
_JOINED = [(rf"\b(?:{phrase})\b", word) for phrase, word in _JOINERS.items()]
# These can mean the opposite of what their words show. Like the joiners, they are compiled on first use.
_UNCLEAR = (
    rf"\b(?:{_EXCEPT}|any(?:thing|where)? (?:\w+ )?but|you (?:always|never)|you(?:re| are| were) going to"
    r"|(?:never|dont|not|no|nunca|nao) (?:never|avoid|stop \w+ing)|never \w+ (?:is|are)|if (?:not|you \w+ed)"
    r"|(?<!why )(?:cant|didnt|shouldnt|wont) (?:you|we|i))\b"
    r"|(?:^|[,;:.!?] )(?:why(?! (?:\w+ )?you)|por que|stop use"
    r"|no (?:no|just|us[ae]|run|edit|haz|tienes que|[^,;.]*instead\w*))\b"
)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NEGATIONS = _set(
    """no not never dont doesnt didnt cant cannot mustnt shouldnt wont avoid stop quit forbidden banned
    prohibited nunca jamas jamais nao evita evite evitar prohibido proibido"""
)
_OMISSIONS = _set(
    """skip skips skipped skipping forget forgot omit omitted ignore ignored bypass olvides olvidaste
    saltes saltar omitas omitir esqueca esquece esqueceu pule pula pular"""
)
_AUXILIARIES = _set("do does did should must can will is are be may we you i please it")
_ORDERINGS = {"before": "before", "antes": "before"} | dict.fromkeys(("after", "despues", "depois"), "after")
_PROVISOS = _set("without unless until sin sem")
_BREAKS = _set(", ; : . ! ? ( ) - — – but pero sino because porque since so") | {"\n"}
_FOR, _USING = _set("to for para"), _set("use using usa uses usar")
_AND, _OR = _set("and y e"), _set("or nor ni nem ou")
_COMPLAINT = re.compile(
    r"\b(?<!want )(?<!prefer )(?<!rather )(?<!wish )(?<!make sure )you(?:re(?: not)?|ve)? "
    r"(?!(?:(?:just|still|are|were|not|didnt) )*"
    r"(?:need|(?:needed|supposed|expected|required|meant|told|allowed|have|are|never) to)\b)"
    r"(?:keep|just(?! use\b)|are|were|did|didnt|ran|wrote|sent|forgot|still|\w+(?:ed|ing))\b"
    r"|\bwhy (?:\w+ )?you\b|\b(?:\w+[ai]ste(?<!existe)|sigues|usou|fez|esqueceu)\b"
    r"|\b(?:(?:estas|voce (?:nao )?(?:es)?ta) \w+ndo|has usado)\b"
)
_PORTUGUESE = re.compile(r"\b(?:nao|voce|sempre|faca|fazer|com|em|sem|uma?|na|ao|gente|rode|mexa|jamais)\b")
_EMPTY = _set(word_lists.STOP) | _set(
    """use uses used using run runs running ran make makes keep kept put prefer remember want need needs told
    said tell asked time times next future forward repo repository project thing things anymore first
    youre youve ive im thats wrong wait user agent
    usa usas usar usamos usando usaste usou utiliza utilices utilize utilizar utilizamos ejecuta ejecutes
    ejecutar corre corras rode roda rodar execute haz hagas hacer faca faz fazer vuelvas volte recuerda lembre
    prefiero prefiro quiero quero dije dicho disse falei vez veces vezes proxima partir adelante daqui frente
    proyecto projeto gente usuario"""
)


@immutable
class Stance:
    """Each part lists the stems of its words, in their order."""

    wanted: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()
    before: tuple[str, ...] = ()  # it must be done before this
    after: tuple[str, ...] = ()
    guarded: tuple[str, ...] = ()  # not to be done without what is wanted
    purpose: tuple[str, ...] = ()  # what a thing is used for

    @property
    def words(self) -> frozenset[str]:
        return frozenset(word for part in vars(self).values() for word in part)


@dataclass
class _Clause:
    tokens: list[str] = field(default_factory=list)
    opener: str = ""


@lru_cache(maxsize=4096)
def stance_of(text: str) -> Stance:
    parts: dict[str, list[str]] = {name: [] for name in Stance.__dataclass_fields__}
    clauses, side = list(_clauses(_tokens(text))), "wanted"
    for clause, following in zip(clauses, [*clauses[1:], _Clause()], strict=True):
        side = _side(clause, following, side)
        parts[side] += stems_of(clause.tokens)
    return Stance(**{name: tuple(dict.fromkeys(stems)) for name, stems in parts.items()})


def is_unclear(text: str) -> bool:
    """Whether its stance may be backwards, as that of "why not use pnpm?" is."""
    return re.search(_UNCLEAR, " ".join(_tokens(text))) is not None


def stems_of(tokens: list[str]) -> list[str]:
    return [
        stem(token) for token in tokens if not any(token in it for it in (_EMPTY, _NEGATIONS, _OMISSIONS))
    ]


def words_of(text: str) -> list[str]:
    """The stems that say something, in their order."""
    return stems_of([token for token in _tokens(text) if token not in _BREAKS and token != "insteadof"])


def _tokens(text: str) -> list[str]:
    # `-d` and `-D` are two flags, so the second is marked before its case is lost.
    plain = respell(_SHORT_FLAG.sub(lambda flag: flag[0] + "^" * (not flag[0].islower()), text[:_READ]))
    plain = _LEADS_IN.sub(r"\1 ", plain)
    for phrase, word in _JOINED:
        plain = re.sub(phrase, word, plain)
    tokens = _TOKEN.findall(plain)
    if _PORTUGUESE.search(plain):  # where "no" is "in the"
        return [token for token in tokens if token != "no"]
    return ["insteadof" if token == "over" and "prefer" in tokens else token for token in tokens]


def _clauses(tokens: list[str]) -> Iterator[_Clause]:
    clause = _Clause()
    for token in tokens:
        opens = token == "insteadof" or any(token in it for it in (_BREAKS, _AND, _OR, _ORDERINGS, _PROVISOS))
        opens = opens or (token in _FOR and _names_a_means(clause))
        # In "use pnpm not npm", the negation has a clause of its own. In "npm must not be used", it has not.
        contrasts = token in ("not", "never", "no", "nao", "nunca") and stems_of(clause.tokens)
        if opens or (contrasts and clause.tokens[-1] not in _AUXILIARIES and not _is_negated(clause)):
            yield clause
            clause = _Clause(opener=token if opens else "")
        if not opens:
            clause.tokens.append(token)
    yield clause


def _names_a_means(clause: _Clause) -> bool:
    """Whether the clause says what to use, as "use pnpm" does before "to install"."""
    return (clause.opener == "insteadof" or not _USING.isdisjoint(clause.tokens)) and bool(
        stems_of(clause.tokens)
    )


def _side(clause: _Clause, following: _Clause, previous: str) -> str:
    if clause.opener in _ORDERINGS:
        return _ORDERINGS[clause.opener]
    if clause.opener in _FOR:
        return "purpose"
    if clause.opener in _PROVISOS:
        return "wanted" if previous == "guarded" else "unwanted"
    if clause.opener == "insteadof":
        return "wanted" if previous == "unwanted" and not stems_of(following.tokens) else "unwanted"
    is_against = _is_negated(clause) ^ (not _OMISSIONS.isdisjoint(clause.tokens))
    if _COMPLAINT.search(" ".join(clause.tokens)):  # it names what was done wrong
        is_against = not is_against
    elif not is_against and _continues_a_list(clause, following) and previous != "wanted":
        return previous
    if is_against and following.opener in _PROVISOS:
        return "guarded"
    return "unwanted" if is_against else "wanted"


def _is_negated(clause: _Clause) -> bool:
    """Two negations do not cancel, since Spanish and Portuguese double theirs."""
    return not _NEGATIONS.isdisjoint(clause.tokens)


def _continues_a_list(clause: _Clause, following: _Clause) -> bool:
    if clause.opener in _OR:
        return True
    is_item = len(clause.tokens) == 1
    return is_item and (clause.opener in _AND or (clause.opener == "," and following.opener in _OR | _AND))
