"""The steps that the installers of several hosts share."""

import json
import shlex
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from timonel.hosts import takeover
from timonel.hosts.base import Env, Reply
from timonel.hosts.changes import FileEdit, Plan
from timonel.hosts.documents import Document
from timonel.hosts.events import Moment
from timonel.hosts.launch import EVENT_SECONDS, HOST_VARIABLE, SERVER, STOP_SECONDS, chosen_places, launch
from timonel.settings.places import VARIABLES, Places
from timonel.util.errors import TimonelError

CANNOT_START = (
    "Timonel cannot start, so the agent goes on unchecked. Run `timonel doctor`, or install it again."
)
FOR_GIT = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_CONFIG_HOME")  # how a sync finds credentials
_SPARE_SECONDS = 10


def is_on_machine(program: str, folder: Path, env: Env) -> bool:
    return folder.is_dir() or bool(shutil.which(program, path=env.get("PATH", "")))


def names_us(*paths: Path) -> bool:
    """By the text, so that a file that no longer parses still counts."""
    for path in paths:
        with suppress(OSError):
            content = path.read_bytes()
            if any(sign.encode() in content for sign in (HOST_VARIABLE, f"-m {SERVER} hook --host")):
                return True
    return False


def seconds_for(moment: Moment) -> int:
    return (STOP_SECONDS if moment is Moment.STOP else EVENT_SECONDS) + _SPARE_SECONDS


def hook_line(host: str, places: Places, env: Env, otherwise: Reply) -> str:
    """A shell line that cannot fail: some hosts take a failure for a refusal, and lock the user out."""
    if sys.platform == "win32":
        raise TimonelError(f"Timonel's hooks for {host} need a POSIX shell. On Windows, run both inside WSL.")
    start, pinned = launch("hook", "--host", host), chosen_places(places, env)
    words = [*(["env"] if pinned else []), *map("=".join, pinned.items()), start["command"], *start["args"]]
    return f"{shlex.join(words)} || echo {shlex.quote(json.dumps(otherwise))}"


def program_of(line: str) -> Path:
    """The Python that a `hook_line` runs."""
    words = shlex.split(line)
    return Path(words[words.index(launch()["args"][0]) - 1])


def register_server(
    document: Document, section: str, host: str, variables: Mapping[str, str], **options: Any
) -> list[str]:
    """The user's own keys and variables in the entry stay. Returns what the user should be told."""
    notices = takeover.take_over(document, section)
    users_own = document.get(section, SERVER, "env", empty={})
    kept = {name: value for name, value in users_own.items() if name not in VARIABLES}
    env = {**variables, **kept, HOST_VARIABLE: host}
    entry = document.get(section, SERVER, empty={}) | launch("serve") | options | {"env": env}
    entry.pop("enabled", None)
    document.put(section, SERVER, value=entry)
    return notices


def plan_of(*documents: Document, notices: list[str]) -> Plan:
    plan = Plan(notices=notices)
    for document in documents:
        plan.add(FileEdit(document.path, document.text, document.render()))
    return plan
