"""Recognises a lasting correction in what a person typed. It runs on every prompt, so it does no I/O.

The phrases are expressions over one respelled sentence.
`CLEAR` phrases state a standing order by themselves. `LIKELY` ones often do, so the model is asked to judge.
`AT_A_REFUSAL` ones count only in words that were typed to stop a call.

Two signs keep the expressions small, since each hook's process compiles them. A phrase that opens with `~`
must open a clause. `@` stands for a Spanish or Portuguese verb that gives an order, with its pronouns, and
`@s` for one in a form that can follow "no". Any other phrase starts the sentence, a word or a comma.
"""

import re
from collections.abc import Iterator
from functools import cache

from timonel.language.search_terms import edges
from timonel.language.sentences import sentences_of
from timonel.language.spelling import respell
from timonel.util.immutable import immutable
from timonel.util.text import clip

# What may stand before a clause's first real word.
FILLERS = """
please and but also so just ok okay oh hey yes yeah no nope well then now again wait stop seriously
dude por favor y pero oye mira bueno vale ojo tambien ademas que e mas olha cara entao tambem nao ah ei
"""

# After "always" or "never", these describe what happens, and order nothing.
DESCRIBES = (
    r"(?:mind|the|an?|this|that|it|in|on|at|too|so|been|seen|heard|had|knew|know|thought|got|said|saw|did"
    r"|meant|ran|felt|found|forget (?:how|what|which)|gets? (?:an?|the|this|stuck)|see|have (?:an?|this|been)"
    r"|true|false|null|nil|empty|zero|\w+[^su]s|\w+[^e]ed|\w{3,}ing|\d+)\b"
)
_VERB = rf"(?!{DESCRIBES}|want\b)[a-z]"
_HERE = r"(?:here|in (?:this|our) (?:repo|repository|project|codebase|code base|team|company|house))"
_RATHER = r"(?:not|never|instead of|rather than)"

# The stems of what people tell an agent to do, in Spanish and Portuguese.
ORDER_STEMS = """
us utiliz utilic hag hac faz fac escrib escrev ejecut execut corr rod lanz lanc instal borr apag apagu
elimin delet exclu remov toc toqu mex modific modifiqu cambi mud alter edit cre cri agreg agregu anad
adicion pong pon coloc coloqu met dej deix sub commite commit comit pushe merge envi mand respond contest
habl fal trat llam cham dig pregunt pergunt pid pec avis confirm consult revis verific verifiqu comprueb
confir prueb test guard salv public publiqu desplieg despliegu inclu incluy mencion invent asum assum abr le
lei mostr muestr compart compartilh copi imprim manten manteng mantenh sig traduc traduz traduzc firm assin
agend program reserv compr pag pagu prefier prefir document salt pul omit ignor tute trabaj trabalh empiec
empiez comec termin cit redact format formate actualiz actualic atualiz renombr renomei deb dev
"""
IRREGULAR_ORDERS = "haz hazme hazlo pon ponme ponlo ponle dime dile manten"

_AQUI = (
    r"(?:aqui|aca|en (?:este|nuestro) (?:repo\w*|proyecto|equipo)|n[eo]ss?t?[eo] (?:repo\w*|projeto|time))"
)
_EN_VEZ = r"(?:no|nao|nunca|jamas|jamais|e[nm] vez d[eoa]l?|en lugar del?|[ae][om] inves d[eoa])"

CLEAR = (
    rf"~(?:we |you (?:should |must |can |need to |have to ))?(?:never|always),? {_VERB}",
    r"\b(?:we|you) (?:should|must) (?:never|always)\b|\b(?:must|should) never be\b",
    r"\b(?:dont|do not|shouldnt|should not|must not) ever\b|, (?:always|never|ever|siempre|sempre|nunca)\W*$",
    r"~(?:dont|do not) .{1,80}\b(?:again|ever|without (?:asking|my|me|checking|telling))\b",
    r"\b(?:from now on|from here on|going forwards?|henceforth|never again)\b",
    r"~(?:in (?:the )?future|(?:for )?next time),? (?:please|use|ask|run|do|dont|make|check|tell|remember)\b",
    r"~we (?:dont|do not|no longer) (?:use|commit|push|write|allow|edit|touch|deploy)\b"
    r"(?! (?:it|that|this|them|those)\W*$)",
    rf"~(?:we|this (?:repo|project)) (?:only )?uses? .{{1,30}}\b(?:{_RATHER}|{_HERE})\b",
    rf"~{_HERE},? (?:we (?:only )?)?(?:use|dont|do not|never|always)\b",
    r"~no\W+(?:we|this (?:repo|project)) (?:only )?uses?\b",
    r"~(?:dont|do not) use \S+(?: \S+){0,2}(?:[,;] we use| any ?more)\b",
    r"\b(?:i|ive|i have) (?:already |just )?(?:told|asked) you,? (?:\w+ ){0,3}(?:to|not|never|dont)\b",
    r"~(?:(?:stop|quit) (?!being|\w*thing)|you keep )\w{2,}ing \w",
    r"~(?:ask|check with|tell) (?:me )?(?:first )?before (?:you|any|every|\w+ing)\b",
    rf"~(?:{_AQUI},? )?(?:tu |voce |nos |a gente )?(?:nunca|jamas|jamais|siempre|sempre),? (?:ma[i]?s )?@",
    r"~@s? (?:siempre|sempre)\b",
    r"~@.{1,80}\b(?:siempre|sempre)\W*$",
    r"~(?:no|nao) @s? (?:nunca|mai?s)\b",
    r"~(?:no|nao) @.{0,80}\b(?:(?:sin|sem) (?:me |antes )?(?:@|mi |minha |permis|autoriz)|nunca mai?s)",
    r"\b(?:debes|tienes que|hay que|deve|tem que) (?:siempre|sempre|nunca)\b",
    r"\b(?:nunca|siempre|sempre) (?:hay que|tienes que|tem que)\b",
    r"\b(?:de (?:ahora|aqui|hoy) en (?:adelante|mas)|a partir de (?:ahora|agora|hoy|hoje)|en lo sucesivo)\b",
    r"\b(?:daqui (?:para (?:a )?frente|em diante)|de (?:agora|hoje) em diante)\b",
    r"~(?:(?:para )?la|[dn]?a) proxima(?: vez)?,? (?:no |nao )?@",
    r"\b(?:no|nunca) (?:me |l[oae] )?vuelvas a\b|\bnao volte a\b",
    r"~(?:deja|para|pare|deixa|deixe) de \w+[aei]r",
    rf"~{_AQUI},? (?:nos |nosotros |a gente )?(?:no |nao |solo |so )?(?:se )?(?:usa|utiliza|traba[jl])",
    r"~(?:nos |nosotros |a gente )?(?:no|nao) (?:usamos|utilizamos)\b",
    rf"~(?:usamos|a gente usa) .{{1,60}}\b(?:{_EN_VEZ}|aqui|aca)\b",
    r"\b(?:te (?:lo )?(?:dije|he dicho)|ja (?:te )?(?:disse|falei))\b.{0,20}\b(?:que|para) (?:no |nao )?@",
    r"~(?:me )?(?:pregunta|pergunt[ae]|avis[ae]|consult[ae])(?:-?me)? antes de\b",
)

LIKELY = (
    r"~(?:dont|do not) (?!know|think|see|worry|understand|get|have|need|care|mind|we|you|i|they|bother)\w",
    r"~(?:we|you) (?:dont|do not|never|always|shouldnt|should not|must|cant just) (?!know|have|need)\w",
    r"~(?:avoid|prefer|only use)",
    r"~(?:use|we use)\b|\bi (?:always |really |much )?(?:prefer|hate|dont want you)\b",
    r"\b(?:remember (?:to|that|this|we|you)|remember[:,]|(?:dont|do not|never) forget)",
    r"\b(?:lets|can we|could we|could you|can you) (?:please )?(?:not|avoid|stop)\b",
    r"\b(?:our (?:convention|style|policy|standard|rule|workflow)s?|as a rule)\b",
    r"\b(?:we|you) (?:should|must|need to) (?:use|only|not|ask)\b|\bmake sure (?:to|you)\b",
    r"\b(?:whenever|every time|each time|any time) (?:you|we|possible)\b",
    r"\b(?:next time|how many times)\b",
    r"\b(?:why (?:did|do) you|why are you (?:still|using))\b",
    r"\b(?:you (?:forgot|keep|should have|did it again))\b",
    r"\b(?:i (?:already |just )?(?:said|told you)|(?:is|are) (?:not allowed|forbidden|banned|off limits))\b",
    r"\bbefore (?:you |every |each |any )(?:commit|push|merg|deploy|send|delet|finish|open)",
    r"\bbefore (?:committing|pushing|merging|deploying|sending|deleting)\b",
    r"~(?:call me|address me)\b",
    r"~(?:(?:answer|reply|respond|speak|talk|write)(?: to me)? in [a-z]+(?:ish|ese|ch|an))\b",
    r"~no (?:more \w+|emojis?|comments in|force)",
    r"~no \S+(?: \S+){0,3} (?:in|please|unless|allowed|ever)\b",
    r"^\W*\S+(?: \S+){0,3}, not \S+(?: \S+){0,3}$",
    r"^\W*(?:run|read|check|ask|update)\b.{1,60} before (?:you|\w+ing)\b",
    r"^(?:no|nope|wrong)\W.{0,80}\b(?:instead|not \w+\W*$)",
    r"~you (?:used|ran|pushed|committed|edited|deleted|skipped|wrote|added|sent)\b.{0,60}\bagain\b",
    r"~(?:no @s|nao @|n @)",
    r"\b(?:nunca|jamas|jamais|siempre|sempre) @",
    r"~(?:evit[ae]|prefiero|prefiro|prefira|usa|utiliza|utilize|usamos|nada de|chega de)\b",
    r"~a gente (?:nao )?usa\b",
    r"\b(?:recuerda|acuerdate|no (?:te )?olvides|lembr[ae](?:-se)?|nao (?:se )?esquec[ae]|memoriz[ae])\b",
    r"\b(?:cuantas veces|quantas vezes|proxima vez|cada vez que|toda vez que|siempre que|sempre que)\b",
    r"\b(?:no (?:quiero|me gusta) que|nao (?:quero|gosto) que|no debes)\b",
    r"\b(?:nao (?:deve|pode|e para)|p?rohibido|proibido)",
    r"\b(?:por ?que (?:voce )?(?:usaste|hiciste|usou|fez)|(?:te )?olvidaste|esqueceu)\b",
    r"\b(?:te dije|ja (?:falei|disse))\b",
    r"\b(?:otra vez|de nuevo|de novo|outra vez)\b.{0,30}\b(?:usa|hicis|fez|usou)",
    r"\bantes de (?:cada|hacer|fazer)\b",
    r"~(?:hablame|llamame|tratame|tuteame|respondeme|contestame|me (?:cham|trat)[ae]|fal[ae] comigo)\b",
)

AT_A_REFUSAL = (
    r"\b(?:never|always|dont|do not|instead|should|prefer|use)\b|, not\b",
    r"\b(?:nunca|siempre|sempre|mejor|melhor|usa|e[nm] vez de|en lugar de|primero|primeiro)\b",
)

# The person asks for something to be written down for later.
_TO_WRITE_DOWN = (
    r"\b(?:claude|agents?|gemini|hermes)[. ]?md\b"
    r"|\b(?:cursor ?rules|instructions? files?|remember|memori[sz]e)\b"
    r"|\b(?:to|in|into|update) (?:your |the )?(?:memory|instructions|rules)\b(?! leak| usage)"
    r"|\b(?:note (?:this|that)|(?:make|take) a note|(?:add|as) a rule)\b"
    r"|\b(?:recuerda\w*|acuerdate|lembr[ae]|memoriza\w*|anot[ae]\w*|apunta\w*|(?:tu|sua|na) memoria)\b"
)

# How the agent should speak, which no later message will be about.
MANNER = (
    r"\b(?:call me|address me|(?:answer|reply|respond|speak|talk)(?: to me)?(?: only)? (?:in|with|like)"
    r"|your (?:answers|replies)|emojis?|be (?:brief|concise|formal|informal)"
    r"|(?:habla|llama|trata|tutea|responde|contesta|escribe)me|me (?:hables|llames|trates|tutees|respondas)"
    r"|(?:responde|contesta|habla|responda|fale|fala) (?:si?empre )?e[nm]"
    r"|me (?:cham|trat)[ae]|fal[ae] comigo)\b"
)

# The order is for this task alone.
FOR_NOW = (
    r"\b(?:for now|for the moment|this time|this once|just yet|right now|for today)\b"
    r"|\b(?:dont|not) .{1,40} yet\b"
    r"|\b(?:in|for|on) this (?:branch|pr|task|case|one)\b|\b(?:dont|do not) (?:change|fix|do) anything\b"
    r"|\b(?:por ahora|de momento|por el momento|esta vez|todavia)\b"
    r"|\b(?:por enquanto|por agora|de(?:ss|st)a vez|ainda)\b"
)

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
_FILLERS = frozenset(FILLERS.split())
_ORDER_STEMS = frozenset(ORDER_STEMS.split())
_IRREGULAR_ORDERS = frozenset(IRREGULAR_ORDERS.split())
_PHRASE_START = r"(?:^|\b(?=\w)|(?=,))"  # so that the phrases are not all tried at every letter
_FOR_NOW = re.compile(f"{_PHRASE_START}(?:{FOR_NOW})")


@immutable
class Correction:
    words: str  # the person's own sentences
    is_clear: bool  # it needs no model to tell that it is meant to last


def find_correction(typed: str, *, at_refusal: bool = False) -> Correction | None:
    """`at_refusal` is for words that were typed to stop the agent, which need less to count."""
    own = _own_words(typed)
    found = [it for sentence in _sentences(own) if (it := _correction_in(sentence, at_refusal))]
    if not found:
        return None
    words = " ".join(clip(it.words, _LONGEST_SENTENCE) for it in found[:_MAX_SENTENCES])
    is_specification = len(own) > _LONGEST_CLEAR or len(_NUMBERED.findall(own)) > 1
    return Correction(words, any(it.is_clear for it in found) and not is_specification)


def asks_to_write_down(typed: str) -> bool:
    """Whether the person wants something kept, as in "add that to AGENTS.md" and "remember this"."""
    return re.search(_TO_WRITE_DOWN, respell(_own_words(typed))) is not None


def is_about_manner(words: str) -> bool:
    """Whether they say how the agent should speak, as "Háblame de tú" does."""
    return re.search(MANNER, respell(words)) is not None


def describes(after_never: str) -> bool:
    """Whether these words after "never" say what happens, as "works" does, and order nothing."""
    return re.match(DESCRIBES, respell(after_never)) is not None


def _own_words(typed: str) -> str:
    return _PASTED.sub("\n", edges(typed, _EDGE))


def _correction_in(sentence: str, at_refusal: bool) -> Correction | None:
    plain = respell(_CITED.sub("it", sentence))
    if _FOR_NOW.search(plain):
        return None
    is_question = "?" in plain[-3:] or "¿" in plain
    if _has(CLEAR, plain):
        return Correction(sentence, is_clear=not is_question)
    if _has(LIKELY, plain) or (at_refusal and not is_question and _has(AT_A_REFUSAL, plain)):
        return Correction(sentence, is_clear=False)
    return None


def _sentences(text: str) -> Iterator[str]:
    return filter(None, (_LIST_MARK.sub("", " ".join(each.split())) for each in sentences_of(text)))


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
