"""Small talk: whether a message is a short yes, and what it says after its greetings."""

import re

from timonel.language.sentences import sentence_ends
from timonel.util.scrub import scrub
from timonel.util.text import fold, one_line

MAX_TOPIC = 100
_LOOKED_AT = 2000
_LONGEST = 120
_YES = (
    r"y|yes|yeah|yep|yup|sure|ok(?:ay|ey)?|fine|alright|go(?: on| ahead)?|carry on|continue|proceed|do it"
    r"|pass|i know|si+|vale|dale|claro(?: que si)?|venga|adelante|sigue|segui|continua|procede|hazlo"
    r"|de acuerdo|(?:ya )?lo se|ya se|esta bien|no importa|da igual"
    r"|sim|(?:pode )?(?:seguir|continuar|prosseguir)"
    r"|pode|segue|siga|prossiga|vai(?: em frente)?|beleza|blz|certo"
    r"|(?:eu |ja )?sei|(?:ta|esta|tudo) (?:bom|bem)"
    r"|\N{THUMBS UP SIGN}|\N{WHITE HEAVY CHECK MARK}"
)
_FILLER = (
    r"please|thanks|thank you|anyway|just|and|but|that'?s|por favor|porfa|gracias|igual(?:mente)?|pero|e"
    r"|de todos modos|obrigad[oa]|mesmo assim|mas"
)
_GAP = r"[\s,.!¡;:\-\ufe0f\U0001f3fb-\U0001f3ff]"
_ONLY_YES = re.compile(rf"{_GAP}*(?:(?:{_FILLER}){_GAP}+)*(?:{_YES})(?:{_GAP}+(?:{_YES}|{_FILLER}))*{_GAP}*")
# A bare "si" is also "if", so the comma matters.
_OPENS_WITH_YES = re.compile(r"¡?(?:yes|si|sim)[,.!;] ")
_DOUBT = re.compile(
    r"\?|n'?t\b|\b(?:no|not|but|wait|stop|first|pero|espera|antes|primero|nao|mas|primeiro)\b"
)
_PLEASANTRIES = re.compile(
    r"""(?ix) ^ (?: [\s¡¿,.!:;-]*+ (?:
        hi | hello | hey | good\ (?:morning|afternoon|evening) | thanks | thank\ you | please | ok(?:ay)?
        | yes | sure | great | go\ (?:on|ahead) | continue
        | hola | buen[oa]s(?:\ (?:d[ií]as|tardes|noches))? | (?:muchas\ )?gracias | por\ favor | vale | s[ií]
        | sigue | contin[uú]a | adelante | dale
        | ol[aá] | oi | bom\ dia | boa\ (?:tarde|noite) | (?:muito\ )?obrigad[oa] | valeu | sim | pode\ seguir
    ) (?: \ there | \ a\ todos | \ pessoal )? (?= \s*+ (?: [,.!?:;\n] | \Z ) ) )++ [\s,.!?:;-]*+
    """
)


def is_only_yes(typed: str) -> bool:
    return len(typed) <= _LONGEST and _ONLY_YES.fullmatch(_plain(typed)) is not None


def is_yes(typed: str) -> bool:
    """Whether it is a yes, alone or before a request, as in "yes, and postpone those cards"."""
    if len(typed) > _LONGEST:
        return False
    return is_only_yes(typed) or bool(
        _OPENS_WITH_YES.match(_plain(typed)) and not _DOUBT.search(_plain(typed))
    )


def extract_topic(message: str) -> str:
    """Returns the first sentence that says something, or nothing for a mere greeting or a yes."""
    text = _PLEASANTRIES.sub("", scrub(message[:_LOOKED_AT]).strip())
    openings = (text[: end.start()] for end in sentence_ends(text))
    text = next((opening for opening in openings if any(map(str.isalpha, opening))), text)
    return one_line(text.lstrip("¿¡"), MAX_TOPIC)


def _plain(typed: str) -> str:
    return " ".join(fold(typed).replace("’", "'").replace('"', "").split())
