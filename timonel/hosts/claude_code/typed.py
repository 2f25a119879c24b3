"""Which prompts, and which parts of them, a person typed into Claude Code."""

import re
from contextlib import suppress
from pathlib import Path

from timonel.hosts.payloads import without_quoted_lines
from timonel.settings.places import Places
from timonel.util.files import write_atomically
from timonel.util.text import digest

SCHEDULING_TOOLS = ("ScheduleWakeup", "CronCreate")

_HOST_TAGS = "task-notification|teammate-message|cross-session-message|agent-message|channel|wake|relay|tick"
_FROM_HOST = re.compile(rf"\s*(?:\[[^\]\n]{{1,80}}\]\s*)?<(?:{_HOST_TAGS})[\s>]")
# What Claude Code and editors add comes in elements such as <system-reminder> and <ide_selection>. Each is
# dropped up to the last closing tag of its name, because what it quotes may hold that tag too.
_ELEMENT_NAME = re.compile(r"[a-z]{1,30}(?:[-_][a-z]{1,30}){1,4}")
_ADDITION = re.compile(rf"<({_ELEMENT_NAME.pattern})(?:\s[^<>]{{0,500}})?>(?:.*</\1[^<>]*>|.*)", re.S)
_MAX_ELEMENTS = 20


def typed_part(prompt: str) -> str:
    return without_quoted_lines(_ADDITION.sub("\n", prompt)).strip()


def without_additions(prompt: str) -> str:
    """For the gates. An element that is never closed, such as `<user_id>`, is most likely the person's."""
    closed = set(re.findall(r"</([a-z_-]{1,150})[\s>]", prompt))
    for name in sorted(filter(_ELEMENT_NAME.fullmatch, closed))[:_MAX_ELEMENTS]:
        start, end = prompt.find(f"<{name}"), prompt.rfind(f"</{name}")
        if 0 <= start < end:
            prompt = f"{prompt[:start]}\n{prompt[end:].partition('>')[2]}"
    return prompt.strip()


def is_automatic(prompt: str, places: Places) -> bool:
    return bool(_FROM_HOST.match(prompt)) or _mark(prompt, places).exists()


def remember_scheduled(prompt: str, places: Places) -> None:
    """A prompt that the model schedules comes back looking just like one that the person typed."""
    with suppress(OSError):  # a full disk is the core's to report
        places.make_home()
        write_atomically(_mark(prompt, places), "")


def _mark(prompt: str, places: Places) -> Path:
    return places.cache / "scheduled-prompts" / digest(*prompt.split())
