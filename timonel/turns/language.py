"""Which language a person reads, and a decision's parts for them in it."""

import re
from contextlib import suppress
from dataclasses import replace

from timonel.core import Core
from timonel.hosts.events import Decision, HookEvent, Moment, Origin
from timonel.hosts.registry import HOSTS
from timonel.settings.places import variable
from timonel.util.catalogue import ENGLISH, translated
from timonel.util.errors import TimonelError
from timonel.util.text import fold, printable

_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")  # in gettext's order
_NAMES = {
    **dict.fromkeys(("es", "spanish", "espanol", "castellano"), "es"),
    **dict.fromkeys(("pt", "portuguese", "portugues", "brazilian", "brasileiro"), "pt"),
}


def for_the_person(core: Core, event: HookEvent, decision: Decision) -> Decision:
    """Translates what a person reads, and takes control characters out of every part."""
    if decision.is_empty:
        return decision
    decision = _translated(core, event, decision)
    return Decision(*map(printable, vars(decision).values()))


def _translated(core: Core, event: HookEvent, decision: Decision) -> Decision:
    """The model reads the context, and every block but a halted turn's, so those stay in English."""
    halt = decision.block if event.moment is Moment.TURN_START and event.origin is not Origin.SUBAGENT else ""
    if not (halt or decision.notice or decision.ask):
        return decision
    language = language_of(core, event.host)
    return replace(
        decision,
        block=translated(halt, language) or decision.block,
        notice=translated(decision.notice, language),
        ask=translated(decision.ask, language),
    )


def language_of(core: Core, host: str) -> str:
    """The setting, else the host's own, else the locale. Settings that cannot be read name none."""
    chosen = ""
    with suppress(TimonelError, OSError):
        chosen = core.settings.language or ""
    with suppress(TimonelError, OSError):
        chosen = chosen or (HOSTS[host].language(core.places, core.env) if host in HOSTS else "")
    chosen = chosen or next(filter(None, (variable(core.env, name) for name in _LOCALE_VARIABLES)), "")
    return _NAMES.get(re.split("[^a-z]", fold(chosen.strip()))[0], ENGLISH)
