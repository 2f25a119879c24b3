"""One line for the person about a refused call, made from the refusal that the model gets."""

import re

from timonel.util.text import one_line
from timonel.util.translatable import gettext

_MAX_CAUSE = 100
# A refusal lists its findings, each with its action, title and note. Their other lines are indented.
_FINDING = r"(?m)^- (BLOCK|ASK|REMIND) (.*?)(?: \[[^\]\n]*\])?$"
_FIRST_SENTENCE = r"^(?:Timonel blocked this call: )?(.*?)(?:\. |\n|$)"


def refusal_notice(refusal: str, prefix: str) -> str:
    findings = re.findall(_FINDING, refusal)
    titles = [title for action, title in findings if action != "REMIND"]
    if findings and not titles:  # the agent may make the call again, so nothing needs a pass
        return gettext("Timonel held a call once, as a reminder: {cause}.", cause=_short([findings[0][1]]))
    # The way out comes last. What comes before it may quote the agent.
    passes = re.findall(rf"{prefix} pass \w+", refusal.rpartition("\n")[2])
    return gettext(
        "Timonel blocked a call: {cause}. To allow it: {way_out}",
        cause=_short(titles or re.findall(_FIRST_SENTENCE, refusal)),
        way_out=", ".join(passes if findings else passes[-1:]) or f"{prefix} pause",
    )


def _short(causes: list[str]) -> str:
    return one_line("; ".join(dict.fromkeys(cause.removesuffix(".") for cause in causes)), _MAX_CAUSE)
