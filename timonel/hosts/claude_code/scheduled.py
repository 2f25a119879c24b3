"""A prompt that the model schedules comes back looking just like one that the person typed."""

from collections.abc import Iterable

from timonel.hosts.events import HookEvent
from timonel.hosts.marks import DAY, HOUR, Marks
from timonel.hosts.payloads import text
from timonel.settings.places import Places

_CRON = "CronCreate"
# A wake-up comes within an hour, and a recurring job ends after a week.
_LIFETIMES = {"ScheduleWakeup": 3 * HOUR, _CRON: 8 * DAY}


def note_call(event: HookEvent, places: Places) -> None:
    if seconds := _LIFETIMES.get(event.tool):
        prompt = text(event.args, "prompt")
        _marks(places).put(_key(prompt, event.tool, event.session_id), "", seconds)
        if event.tool == _CRON:
            _marks(places).put(_key(prompt), "", seconds)


def is_scheduled(event: HookEvent, places: Places) -> bool:
    return _is_marked(places, (_key(event.message, tool, event.session_id) for tool in _LIFETIMES))


def may_be_scheduled(event: HookEvent, places: Places) -> bool:
    """A cron job can outlive its conversation. Elsewhere its words can be halted, but witness nothing."""
    return _is_marked(places, [_key(event.message)])


def _is_marked(places: Places, keys: Iterable[str]) -> bool:
    marks = _marks(places)
    return marks.has_any() and any(marks.get(key) is not None for key in keys)


def _marks(places: Places) -> Marks:
    return Marks(places, "scheduled-prompts")


def _key(prompt: str, tool: str = "", session_id: str = "") -> str:
    return "\n".join([tool, session_id, *prompt.split()])
