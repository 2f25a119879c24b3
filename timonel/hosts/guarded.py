"""How a host tells self-protection which of its files make it run Timonel."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from timonel.hosts.launch import HOST_VARIABLE, SERVER
from timonel.hosts.payloads import as_list, as_mapping, at
from timonel.settings.places import VARIABLES

Entries = Callable[[str], list[Any]]
"""From a file's text to whatever in it decides if and how Timonel runs. ValueError means a broken file."""

OUR_VARIABLES = (*VARIABLES, "TIMONEL_DISABLE", HOST_VARIABLE)
NAMES_US = rf"(?: \S+){{0,8}} {SERVER}(?: |$)"  # to end a pattern of `disabling_commands`
_DECIDING = (
    "approve|reject|pass|pause|snooze|never|correct|widen|pin|project|share|retire|allow|undo|only|model"
)
_SETTING_UP = "packs (?:add|remove)|import|learn"
# For `disabling_commands`: the prompt of a conversation that the agent starts would count as typed.
GIVES_A_COMMAND = rf"(?i:(?:^| )/?{SERVER} (?:{_DECIDING}|{_SETTING_UP})\b)"


class Guarded(NamedTuple):
    """A relative path is guarded in every folder. A part that is `*` stands for any one name."""

    own: Mapping[Path, str]  # files and folders that are wholly Timonel's, and what each is
    shared: Mapping[Path, Entries]  # the rest of these files is the agent's to edit
    variables: Mapping[str, Path | None]  # the host's variables that a command may use in a path


def dotenv(text: str) -> list[Any]:
    return re.findall(rf"(?m)^[ \t]*+(?:export[ \t]++)?((?:{'|'.join(OUR_VARIABLES)})[ \t]*+=.*)", text)


def runs_timonel(hook: Any) -> bool:
    """Whether a hook runs Timonel, even if a person wrote it."""
    words = f"{at(hook, 'command')} {at(hook, 'args')}"
    return at(hook, "server") == SERVER or re.search(rf"{SERVER}(?:\.exe)?\W+hook\b", words) is not None


def every_hook(settings: Any) -> Iterator[tuple[str, tuple[int, int], Any, Any]]:
    """Yields each hook after its event, its position in that event's groups, and its group's matcher."""
    for event, groups in sorted(as_mapping(at(settings, "hooks")).items()):
        for group_index, group in enumerate(as_list(groups)):
            for index, hook in enumerate(as_list(at(group, "hooks"))):
                yield event, (group_index, index), at(group, "matcher"), hook
