"""Which prompts a person typed into Gemini CLI.

Its prompt event also fires, unmarked, for any stop hook's reason. But its interactive interface logs each
thing that is typed, and a run under `--prompt` has only one prompt.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from timonel.hosts.guarded import as_list, as_mapping
from timonel.hosts.marks import DAY, Marks
from timonel.hosts.payloads import Payload, text
from timonel.hosts.prompt_host import SENT_BACK
from timonel.settings.places import Places

_STARTED, _ATTENDED, _UNATTENDED = "started", "attended", "unattended"
_FILES_FOLLOW = "--- Content from referenced files ---"


def note_start(session_id: str, payload: Payload, places: Places) -> None:
    _note(session_id, _STARTED, text(payload, "timestamp"), places)


def is_attended(session_id: str, places: Places) -> bool:
    return _state(session_id, places)[0] == _ATTENDED


def words_of(session_id: str, payload: Payload, places: Places) -> str | None:
    """None if no person gave this prompt."""
    (state, since), prompt = _state(session_id, places), text(payload, "prompt")
    if state and (entry := _logged(session_id, payload, since)):
        _note(session_id, _ATTENDED, text(entry, "timestamp"), places)
        return text(entry, "message")
    if state == _STARTED:
        _note(session_id, _UNATTENDED, since, places)
    elif state or SENT_BACK in prompt:  # in an editor there is no start event, and so no state
        return None
    return without_context(prompt)


def without_context(prompt: str) -> str:
    return re.sub(r"(?s)<hook_context>.*</hook_context>", "", prompt).partition(_FILES_FOLLOW)[0].strip()


def _logged(session_id: str, payload: Payload, since: str) -> Payload | None:
    """The entry for this prompt. Slash commands are logged too, but only some of them become a prompt."""
    prompt = text(payload, "prompt").strip()
    with suppress(OSError, ValueError, IndexError):
        log = Path(text(payload, "transcript_path")).parents[1] / "logs.json"
        entries = map(as_mapping, as_list(json.loads(log.read_bytes())))
        new: list[Payload] = [entry for entry in entries if text(entry, "timestamp") > since]
        for entry in reversed(new):
            is_ours = text(entry, "sessionId") == session_id and SENT_BACK not in prompt
            if is_ours or text(entry, "message") == prompt:
                return entry
    return None


def _state(session_id: str, places: Places) -> tuple[str, str]:
    """And the time of the last thing that was typed."""
    state, _, since = (Marks(places, "gemini").get(session_id) or "").partition(" ")
    return state, since


def _note(session_id: str, state: str, since: str, places: Places) -> None:
    Marks(places, "gemini").put(session_id, f"{state} {since}", 3 * DAY)
