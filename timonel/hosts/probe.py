"""Starts the server as a host would, and talks to it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import anyio.to_thread

from timonel.hosts.hermes.plugin.child import Child, Outage
from timonel.settings.places import Places, is_disabled
from timonel.util.diagnosis import Diagnosis
from timonel.util.processes import run_command
from timonel.util.text import count

_SECONDS = 30


async def probe(
    name: str, places: Places, command: Sequence[str], env: Mapping[str, str], remedy: str
) -> Diagnosis:
    if is_disabled(env):
        return Diagnosis(name, False, "TIMONEL_DISABLE is set, so every hook allows everything.", "Unset it.")
    theirs = Places.from_environment(env)
    for mine, other in ((places.home, theirs.home), (places.database, theirs.database)):
        if mine.resolve() != other.resolve():
            return Diagnosis(name, False, f"It uses {other}, but this command uses {mine}.", remedy)
    try:
        tools = await anyio.to_thread.run_sync(_list_tools, command, env)
    except Outage as error:
        return Diagnosis(name, False, f"It does not start: {error}.{await _last_words(command, env)}", remedy)
    return Diagnosis(name, True, f"It starts, answers hooks and offers {count(tools, 'tool')}.")


def _list_tools(command: Sequence[str], env: Mapping[str, str]) -> int:
    child = Child(command, env)
    try:
        child.greet(_SECONDS)
        child.hook({"hook_event_name": "doctor"}, _SECONDS)
        return len(child.request("tools/list", {}, _SECONDS)["tools"])
    finally:
        child.close()


async def _last_words(command: Sequence[str], env: Mapping[str, str]) -> str:
    """Started again, because the relay keeps no stderr."""
    done = await run_command(command, Path.cwd(), env, seconds=5)
    return f" It said: {done.output.splitlines()[-1]}" if done.exit_code and done.output else ""
