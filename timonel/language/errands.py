"""Removes from a prompt what is no order to the agent: a message to pass on, or a text to work on."""

import re

_LOOKED_AT = 4000
_OPENING = r"(?im)((?:^|(?<=[.!?] ))[¿¡]?(?:(?:please|por favor|(?:can|could) you|puedes|pode|oye|y),? )*"
_LISTENER = (
    r"(?!(?:me|us|mí|mim|yourself|the user|(?:\w+ )?(?:sub-?)?agent\w*"
    r"|before|first|if|when|(?:for )?(?:permission|approval|confirmation)"
    r"|(?:\w+ ){1,2}before (?:you|\w+ing))\b)"
)
# "Dile al jardinero que …" and "tell the gardener to …", up to the end of that sentence.
_MESSAGE = re.compile(
    rf"{_OPENING}(?:\w+[aeiír]-?(?:le|lhe)s? (?=al? |aos? |que )|(?:tell|ask|remind|text|email) "
    rf"|(?:avis|dig|escrib|escrev|pe[çd])[ae] (?:al?|aos?|à|para) ){_LISTENER})"
    r"((?:[\w@.-]+ ){0,5}?)(?:que|that|to)\b.*?(?=[.!?](?:\s|$)|$)"
)
# "Traduce este aviso:", after which the whole message is what to work on.
_MATERIAL = re.compile(
    rf"{_OPENING}(?:trad[uú][cz]|translate|res[uú]m[aei]\w* (?:est|ist|ess)|summari[sz]e|proofread"
    r"|reenv[ií]|forward)[^.:\n]{0,80})[:\n]"
)


def without_errands(typed: str) -> str:
    if material := _MATERIAL.search(typed, 0, _LOOKED_AT):
        typed = typed[: material.end()]
    return _MESSAGE.sub(r"\1\2…", typed[:_LOOKED_AT]) + typed[_LOOKED_AT:]
