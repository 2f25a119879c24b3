"""A person's way to stop all blocking for a while. It needs neither the settings nor the database."""

import re
from datetime import datetime, timedelta

from timonel.core import Core
from timonel.store.events import Event
from timonel.util.errors import TimonelError, describe
from timonel.util.files import write_atomically
from timonel.util.text import fold
from timonel.util.translatable import gettext

DEFAULT = "30m"
LONGEST = timedelta(days=30)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_PART = (
    r"(\d{1,7}(?:\.\d+)?) ?"
    r"(s(?:ec(?:ond)?s?|egundos?)?|m(?:in(?:ut[eo])?s?)?|h(?:rs?|ours?|oras?)?|d(?:ays?|ias?)?"
    r"|w(?:eeks?)?|) ?"
)


def paused_until(core: Core) -> datetime | None:
    try:
        ends = float(core.places.pause.read_bytes())
        now = core.clock()
        return datetime.fromtimestamp(ends, now.tzinfo) if ends > now.timestamp() else None
    except (OSError, ValueError, OverflowError):
        return None


async def pause(core: Core, duration: str, actor: str) -> str:
    until = core.clock() + parse_duration(duration or DEFAULT)
    try:
        core.places.make_home()
        write_atomically(core.places.pause, f"{until.timestamp():.0f}\n")
    except OSError as error:
        raise TimonelError(
            gettext("Cannot pause ({cause}). Start the host with TIMONEL_DISABLE=1.", cause=describe(error))
        ) from None
    await core.store.record(Event("paused", actor=actor, cause=f"until {until:%Y-%m-%d %H:%M}"))
    return gettext("Nothing is blocked until {time}.", time=f"{until:%Y-%m-%d %H:%M}")


async def resume(core: Core, actor: str) -> str:
    if not paused_until(core):
        return gettext("Timonel is not paused.")
    core.places.pause.unlink(missing_ok=True)
    await core.store.record(Event("resumed", actor=actor))
    return gettext("Blocking is on again.")


def parse_duration(typed: str) -> timedelta:
    """`90s`, `30m`, `1h30m` or `2 days`. A bare number is minutes."""
    text = " ".join(fold(typed).split()).replace("semana", "week")
    parts = list(re.finditer(_PART, text))
    total = sum((timedelta(**{_UNITS[part[2][:1] or "m"]: float(part[1])}) for part in parts), timedelta())
    if "".join(part[0] for part in parts) != text or not timedelta() < total <= LONGEST:
        raise TimonelError(
            gettext(
                "{typed} is not a duration. Use one like 30m, 2h or 1d, up to 30 days.",
                typed=repr(typed[:40]),
            )
        )
    return total
