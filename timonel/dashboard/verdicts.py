"""How a conversation, or one of its turns, stands after its last call."""

from collections.abc import Iterable

from timonel.store.events import Event

KINDS = (
    "preflight_ran",
    "change_audited",
    "tampering_blocked",
    "stop_checked",
    "finding_waived",
    "ask_answered",
)
_ORDER = ("", "SKIP", "PASS", "WARN", "BLOCK")


def of_last_call(events: Iterable[Event]) -> str:
    """BLOCK, WARN or nothing. A clean stop clears an earlier stop, and not a call that stayed refused."""
    of_call = of_stop = ""
    for event in (event for event in events if event.kind in KINDS):
        verdict = "BLOCK" if event.kind == "tampering_blocked" else event.to_state
        verdict = verdict if verdict in ("BLOCK", "WARN") and event.kind != "preflight_ran" else ""
        of_call, of_stop = (of_call, verdict) if event.kind == "stop_checked" else (verdict, "")
    return worst(of_call, of_stop)


def worst(*verdicts: str) -> str:
    return max(verdicts, key=lambda verdict: _ORDER.index(verdict) if verdict in _ORDER else 0)
