"""How a rule is worded in English, Spanish and Portuguese, and how a description is."""

import re
from enum import IntEnum

from timonel.util.text import fold


class Force(IntEnum):
    NONE = 0  # a description
    ORDER = 1  # an imperative, which may also be one step of a recipe
    RULE = 2  # it forbids or requires, wherever it stands


def _any(words: str) -> str:
    return f"(?:{'|'.join(word.replace('_', ' ') for word in words.split())})"


_READ = 600  # characters of a sentence
CODE = "§"  # stands for a code span, whose words are not the sentence's own
_CODE_SPAN = re.compile(r"(?<!`)(`++).+?\1")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_DECORATION = re.compile(r"^[^\w§\"'(|]+|[*_]+")

_VERBS = _any(
    r"""use prefer favou?r keep follow write add run make ensure check put place name prefix suffix include
    document update create commit push test handle wrap import export return throw raise catch log validate
    verify ask treat limit split extract define declare mark store read respect match stick stay leave let be
    reuse remove delete format pass call focus explain describe mention reference state report provide
    maintain minimi[sz]e separate organi[sz]e group sort order implement apply choose pick default_to confirm
    execute fix cover mock inject escape saniti[sz]e await annotate type indent end start begin wait stop work
    open squash rebase bump pin regenerate rerun re-run edit modify change rely assume remember try aim strive
    consider exclude preserve show fill search answer respond reply speak stage compile lint review resolve
    give set specify move rename replace convert emit fail expose avoid utili[sz]e leverage adhere enforce
    disable enable assert examine pay prioriti[sz]e optimi[sz]e disregard ignore skip fall_back inspect
    consult refer_to record track clean isolate scope guard protect encode decode parse compute cache retry
    centrali[sz]e encapsulate refactor simplify structure design model build deploy merge tag sign quote cite
    link list summari[sz]e clarify flag warn tell notify request require reject accept allow restrict delegate
    drop omit strip align capitali[sz]e comment expect finish generate hide initiali[sz]e install load
    look plan prevent propagate pull register release save select send share sync think turn upgrade
    usa usar use[ns] utiliza utilizar utilice prefiere preferir manten mantener mantenga sigue seguir siga
    escribe escribir escriba ejecuta ejecutar ejecute agrega agregar anade anadir crea crear actualiza
    actualizar documenta documentar verifica verificar revisa revisar asegurate responde responder habla
    pregunta incluye incluir valida validar haz pon prefira mantenha manter escreva escrever rode rodar
    executar adicione adicionar crie criar atualize atualizar documente verifique garanta responda fale
    pergunte inclua valide faca coloque"""
)
_AFTER_A_NOUN = _any(  # "Test files are…", "Import order: …" and "Commit messages follow…" give no order
    r"""is are was were has have lives? uses? runs? contains? includes? follows? gets? go(?:es)? happens?
    takes? comes? provides? handles? supports? can will es son esta estan sao fica ficam"""
)
_SOFTENERS = _any("please also then just first only instead otherwise simply and but so por_favor")
_IMPERATIVE = re.compile(
    rf"(?:{_SOFTENERS},? |\w+ly )*{_VERBS}"
    rf"(?:,| (?!of\b|[-=→(]|(?:(?!and |or |to )[\w/-]+ )?{_AFTER_A_NOUN}\b))"
)
_FORBIDDING = _any(
    r"""never do_not don't dont avoid under_no_circumstances nunca jamas jamais evita evite evitar
    nao(?!_(?:e|ha|existe|tem|esta|sao)\b)"""
)
_REQUIRING = _any(
    r"always make_sure be_sure ensure only_use use_only we_(?:always|never|only|prefer) siempre sempre"
)
_OPENS_A_RULE = re.compile(
    rf"(?:{_SOFTENERS},? |you |we |absolutely )*(?:{_FORBIDDING}|{_REQUIRING})\b(?!-| need\b| have to"
    r"|(?:(?<=never)|(?<=always)) (?!focus|alias)[a-z]+s\b(?<!ss))"  # "never blocks" describes
)
_NO_THING = re.compile(r"no (?!need|longer|hay|es\b|existe|one\b|.*\b(?:is|are|needed|required|yet)\b)")
_MODAL = re.compile(
    r"\b(?:must|mustn't|shall|should(?:n't)?(?! (?:see|now|already|work|be able))|may (?:not|only)|forbidden"
    r"|prohibited|banned|disallowed|not (?:allowed|permitted)|mandatory|off.limits"
    r"|(?<!not )(?<!no )(?<!if )(?<!as )(?<!the )required(?= for| before| on| in|$|[.;,])"
    r"|(?:changes?|features?|fix(?:es)?|prs?|commits?)\b.{0,30} (?:requires?|needs?)(?= )"
    r"|you (?:need|have) to|is preferred|it(?: i|')s (?:\w+ )?(?:crucial|essential|important|recommended) to"
    r"|deben?|debes|deberian?|devem?|hay que|proh?ibid[oa]s?|ob[lr]igatori[oa]s?)\b"
)
_CHOICE = re.compile(r"(?:we|this (?:project|repo\w*)) uses? .{1,40}(?:\bnot\b|never|instead|exclusively)")
# A host's memory keeps a rule as a fact about the person.
_PREFERENCE = re.compile(
    r"(?:the )?user (?:\w+ly |always |never )?"
    r"(?:prefers|wants|expects|requires|dislikes|does(?:n't| not) want)"
    r"|(?:[eo]l? )?usuari[oa] (?:prefiere|prefere|(?:no |nao )?(?:quiere|quer))\b"
)
_CONDITION = _any(
    r"""if when whenever before after once for in on while unless where inside within to as at every
    si cuando antes despues al para en se quando depois ao em"""
)
_CONDITIONAL = re.compile(rf"{_CONDITION}\b")
_THEN = re.compile(r", | (?=then |please )|(?<!to)(?<!you)(?<!we)(?<!they) (?=use )")
_TURN = re.compile(r"(?:[:;]| [-–—→]+|—) ?")
_LATER_CLAUSE = re.compile(r"(?:,| and| but| so| y| e) (?=never|always|do not|don't|nunca|avoid)")
_CATALOGUE = re.compile(  # "`make test` - Run the tests", "Run the tests: `make test`"
    rf"{CODE}(?:(?:,| or| /) {CODE})*(?: \(.*?\))?(?::| ?[-–—#→]+) |[\w /-]{{1,40}}: {CODE}(?: \(.*\))?\.?$"
)
_ABOUT_THE_FILE = re.compile(
    r"\b(?:this (?:file|document|guide)|these (?:guidelines|instructions|rules)"
    r"|este (?:archivo|arquivo|documento))\b"
)
_LASTING = re.compile(r"\b(?:before|after|when(?:ever)?|instead|not|over|every|antes|despues|depois)\b")

_BANS = re.compile(
    r"(?:^|\b(?:you|agents?|to|must|should|are|is|explicitly|strictly) )"
    r"(?:never|do not|don'?ts?|not|avoid|forbidden|prohibited|banned|nunca|jamas|evitar?|prohibido|proibido)"
    r"(?: (?:to )?do| use| ever)?"
    r"(?: (?:any of )?(?:these|this|the following)(?: \w+)?| across .*| in this .*)?$"
    r"|^(?:\w+ )?(?:anti-?patterns?|forbidden|prohibited|banned)\b|\bno hacer$|\bnao fa(?:zer|ca)$"
)
_OPENS_A_BAN = re.compile(r"(?:never|do not|don't) (?:run|execute|edit|modify|touch)")
_ONLY_A_MODAL = re.compile(
    r"(?:^|.* )(?:must|should|shall|always|do|siempre|sempre|deben?|devem?)(?: always)?$"
)
_ASKS_FIRST = re.compile(r"ask (?:first|before)|(?:needs?|requires?) (?:approval|permission)")
_RULES_HEADING = re.compile(
    r"\b(?:style|conventions?|rules?|standards?|naming|formatting|constraints?|principles?|practices|polic(?:y|ies)"
    r"|estilo|convenciones|convencoes|reglas|regras|normas|padroes)\b"
)
_RECIPE_HEADING = re.compile(
    r"\b(?:set ?up|install\w*|getting started|quick ?start|commands?|usage|how to|adding|creating a|running"
    r"|troubleshooting|debugging|examples?|overview|stack|features|to-?do|roadmap|steps|tasks"
    r"|comandos|instalacion|instalacao)\b|^to \w+"
)
_CONTINUES = re.compile(
    r"(?:instead|otherwise|it|they|this|that|these|those|then|in particular|exception|why|how to apply|reason"
    r"|e\.g|for example|if (?:so|not|it|they|one)|en su lugar|em vez disso)\b"
)


def plain(text: str) -> str:
    """Folded, in one line, and without markup."""
    text = _LINK.sub(r"\1", _CODE_SPAN.sub(CODE, " ".join(text.split())))
    return _DECORATION.sub("", fold(text).replace("’", "'")).strip()


def force_of(sentence: str) -> Force:
    text = plain(sentence[:_READ])
    if text.endswith("?"):
        return Force.NONE
    clauses = [text, *(text[turn.end() :] for turn in _TURN.finditer(text))]
    clauses += [
        rest[at.end() :] for rest in clauses if _CONDITIONAL.match(rest) for at in _THEN.finditer(rest)
    ]
    later = [text[turn.end() :] for turn in _LATER_CLAUSE.finditer(text)]
    if any(map(_OPENS_A_RULE.match, clauses + later)) or any(map(_CHOICE.match, clauses)):
        return Force.RULE
    if _PREFERENCE.match(text):
        return Force.RULE
    if _ABOUT_THE_FILE.search(text):
        return Force.NONE
    if _MODAL.search(text) or (any(map(_NO_THING.match, clauses)) and not _CATALOGUE.match(text)):
        return Force.RULE
    if not any(map(_IMPERATIVE.match, clauses)):
        return Force.NONE
    if _LASTING.search(text) and not _CATALOGUE.match(text):
        return Force.RULE
    return Force.NONE if _CATALOGUE.match(text) or text.startswith("to ") else Force.ORDER


def is_negative(text: str) -> bool:
    """Whether it already says what not to do, so that a heading such as "Never" adds nothing."""
    return re.match(rf"(?:{_FORBIDDING}|no)\b", plain(text)) is not None


def is_listing(text: str) -> bool:
    """Whether it explains a command or a file."""
    return _CATALOGUE.match(plain(text)) is not None


def continues(sentence: str) -> bool:
    """Whether it means nothing without the sentence before it."""
    return _CONTINUES.match(plain(sentence)) is not None


def bans_its_items(lead: str) -> bool:
    text = _as_title(lead)
    return _BANS.search(text) is not None and not re.search(r"\bdo'?s? (?:and|&|/)", text)


def opens_a_ban(lead: str) -> bool:
    """Whether the list under it only names what is banned, as after "Never run:"."""
    return _OPENS_A_BAN.fullmatch(_as_title(lead)) is not None


def governs_its_items(lead: str) -> bool:
    """Whether the items under it are rules only together with it, as after "The agent must:"."""
    text = _as_title(lead)
    return bool(_ONLY_A_MODAL.match(text) or _ASKS_FIRST.match(text))


def is_condition(lead: str) -> bool:
    return (
        re.match(
            r"(?:if|when(?:ever)?|before|after|for|si|cuando|quando|antes|despues|depois)\b", plain(lead)
        )
        is not None
    )


def has_condition(lead: str) -> bool:
    """Whether the items under it may hold only at some times."""
    return re.search(r"\b(?:if|when(?:ever)?|while|during|until|unless|except)\b", plain(lead)) is not None


def heads_rules(heading: str) -> bool:
    return _RULES_HEADING.search(plain(heading)) is not None


def heads_a_recipe(heading: str) -> bool:
    return _RECIPE_HEADING.search(plain(heading)) is not None and not heads_rules(heading)


def _as_title(lead: str) -> str:
    return re.sub(r"^[\d. ]+|[^\w']+$", "", plain(lead))
