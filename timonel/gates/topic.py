"""A message's topic: its first sentence that says something, in English, Spanish or Portuguese."""

import re

from timonel.util.scrub import scrub
from timonel.util.sentences import sentence_ends
from timonel.util.text import one_line

MAX_TOPIC = 100
_LOOKED_AT = 2000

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


def extract_topic(message: str) -> str:
    """Empty when the message is only a greeting or an assent."""
    text = _PLEASANTRIES.sub("", scrub(message[:_LOOKED_AT]).strip())
    openings = (text[: end.start()] for end in sentence_ends(text))
    text = next((opening for opening in openings if any(map(str.isalpha, opening))), text)
    return one_line(text.lstrip("¿¡"), MAX_TOPIC)
