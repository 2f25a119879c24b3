"""A person's way to stop blocking for a while. It is kept in files, and needs no settings or database."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from timonel.core import Core
from timonel.store.events import Event
from timonel.util.errors import TimonelError, describe
from timonel.util.files import write_atomically
from timonel.util.immutable import immutable
from timonel.util.text import digest, fold
from timonel.util.translatable import gettext

DEFAULT = "30m"
LONGEST = timedelta(days=30)
_UNREADABLE = (OSError, ValueError, OverflowError, KeyError, TypeError)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_PART = (
    r"(\d{1,7}(?:\.\d+)?) ?"
    r"(s(?:ec(?:ond)?s?|egundos?)?|m(?:in(?:ut[eo])?s?)?|h(?:rs?|ours?|oras?)?|d(?:ays?|ias?)?"
    r"|w(?:eeks?)?|) ?"
)


@immutable
class Pause:
    """One conversation's pause, which covers its subagents."""

    session_id: str
    lesson: str  # empty for all blocking
    until: datetime


def paused_until(core: Core, session_id: str = "") -> datetime | None:
    """Returns when blocking comes back in this conversation. With none given, only a pause of all counts."""
    ends = [each.until for each in conversation_pauses(core, session_id) if not each.lesson]
    with suppress(*_UNREADABLE):
        ends.append(_moment(core, core.places.pause.read_bytes()))
    return max((end for end in ends if end > core.clock()), default=None)


def conversation_pauses(core: Core, session_id: str | None) -> list[Pause]:
    """Returns the pauses that are in force in this conversation or, given None, in any."""
    stored = _stored(core).values() if session_id != "" else ()
    return [each for each in stored if session_id in (None, each.session_id) and each.until > core.clock()]


async def pause(core: Core, duration: str, actor: str, session_id: str = "", lesson: str = "") -> str:
    """Pauses one conversation, or one lesson in it. With no conversation given, it pauses all of them."""
    until = core.clock() + parse_duration(duration or DEFAULT)
    ends, time = round(until.timestamp()), as_shown(until)
    try:
        core.places.make_home()
        if session_id:
            record = json.dumps({"session_id": session_id, "lesson": lesson, "until": ends})
            write_atomically(core.places.conversation_pauses / f"{digest(session_id, lesson)}.json", record)
            _remove(core, lambda each: each.until <= core.clock())
        else:
            write_atomically(core.places.pause, f"{ends}\n")
    except OSError as error:
        raise TimonelError(
            gettext("Cannot pause ({cause}). Start the host with TIMONEL_DISABLE=1.", cause=describe(error))
        ) from None
    await core.store.record(
        Event("paused", lesson, actor=actor, cause=f"until {time}", session_id=session_id)
    )
    if lesson:
        return gettext("{id} blocks nothing in this conversation until {time}.", id=lesson, time=time)
    if session_id:
        return gettext("Nothing is blocked in this conversation until {time}.", time=time)
    return gettext("Nothing is blocked in any conversation until {time}.", time=time)


async def resume(core: Core, actor: str, session_id: str | None = None) -> str:
    """Ends the pause of all conversations, and this conversation's own or, given None, everyone's own."""
    if not (paused_until(core) or conversation_pauses(core, session_id)):
        return gettext("Timonel is not paused.")
    core.places.pause.unlink(missing_ok=True)
    _remove(core, lambda each: session_id in (None, each.session_id))
    await core.store.record(Event("resumed", actor=actor, session_id=session_id or ""))
    return gettext("Blocking is on again.")


def as_shown(until: datetime) -> str:
    return f"{until:%Y-%m-%d %H:%M}"


def is_duration(typed: str) -> bool:
    """Whether it is empty or has the form of a duration, however long."""
    return not re.sub(_PART, "", _tidied(typed))


def parse_duration(typed: str) -> timedelta:
    """`90s`, `30m`, `1h30m` or `2 days`. A bare number is minutes."""
    text = _tidied(typed)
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


def _tidied(duration: str) -> str:
    return " ".join(fold(duration).split()).replace("semana", "week")


def _stored(core: Core) -> dict[Path, Pause]:
    """A file that cannot be read pauses nothing."""
    pauses = {}
    for path in sorted(core.places.conversation_pauses.glob("*.json")):
        with suppress(*_UNREADABLE):
            record = json.loads(path.read_bytes())
            pauses[path] = Pause(record["session_id"], record["lesson"], _moment(core, record["until"]))
    return pauses


def _remove(core: Core, is_over: Callable[[Pause], bool]) -> None:
    for path, each in _stored(core).items():
        if is_over(each):
            path.unlink(missing_ok=True)


def _moment(core: Core, unix_time: bytes | float) -> datetime:
    return datetime.fromtimestamp(float(unix_time), core.clock().tzinfo)
