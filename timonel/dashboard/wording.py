"""Events, as a person would say them."""

from timonel.audit.request import STOP
from timonel.hosts.registry import HOSTS
from timonel.store.events import PERSON, Event
from timonel.store.findings import OVERRIDING, Outcome, StoredFinding

PERIODS = {"day": "Today", "week": "Last 7 days", "month": "Last 30 days"}
PAGES = {
    "": "Overview",
    "conversations": "Conversations",
    "conversation": "The conversation",
    "findings": "Findings",
    "review": "Review",
    "notes": "Standards and lessons",
    "note": "The note",
}
_GATES = {"1a": "Lessons", "1b": "Checkpoint", "1e": "Board"}
_NOTE_MOVES = {"pending": "Written down", "active": "Activated", "retired": "Retired"}
_FINDINGS = {"block": "Blocked", "ask": "Asked", "remind": "Reminded", "warn": "Warned"}
_HEADLINES = {
    "gate_decided": "{gate}",
    "gate_completed": "{gate} passed",
    "source_failed": "{gate}: back end failed",
    "brief_sent": "The brief that the model saw",
    "memory_written": "The agent wrote in its own memory",
    "lesson_given": "Handed to the agent",
    "turn_halted": "Halted before the model answered",
    "mission_changed": "Mission {state}",
    "note_edited": "Edited",
    "rule_proposed": "Rule proposed",
    "rule_decided": "Rule {state}",
    "note_repeated": "Reported again",
    "report_refused": "Lesson refused",
    "change_audited": "Audit of {subject}",
    "finding_waived": "Waived",
    "waiver_withdrawn": "Waiver taken back",
    "ask_answered": "Question answered",
    "observation_saved": "Mended",
    "judge_asked": "The judge",
    "judge_unavailable": "The judge could not be called",
    "stop_checked": "Stop gate",
    "tampering_blocked": "Tried to change Timonel with {subject}",
    "tampering_allowed": "Changed Timonel with {subject}, after a pass or during a pause",
    "hook_failed": "Timonel itself failed",
}


def gate(name: str) -> str:
    return f"{name} {_GATES[name]}" if name in _GATES else f"Gate {name}"


def host(name: str) -> str:
    return HOSTS[name].title if name in HOSTS else name


def install_commands() -> list[str]:
    return [f"timonel install {name}" for name in HOSTS]


def actor(name: str) -> str:
    who, _, member = name.partition(":")
    return member or {"agent": "the agent", "person": "a person", "timonel": "Timonel"}.get(who, who)


def outcome(finding: StoredFinding) -> str:
    return _FINDINGS[finding.action] if finding.outcome is Outcome.STOPPED else finding.outcome.capitalize()


def tone(finding: StoredFinding) -> str:
    return "pass" if finding.outcome in OVERRIDING else finding.action


def decision(outcome: Outcome, has_waiver: bool, has_rule_changed: bool) -> str:
    """Says what a person has done about a finding, if anything."""
    if outcome is Outcome.ALLOWED:
        return "A person allowed this call."
    if outcome is Outcome.WAIVED and has_rule_changed and not has_waiver:
        return "A person overrode it, and the rule has changed since."
    if outcome is Outcome.WAIVED:
        return "A person has since waived it." if has_waiver else "A person waived it. Its waiver has ended."
    if has_waiver:
        return "A waiver now covers the same thing."
    return {Outcome.REFUSED: "A person said no.", Outcome.ASKED: "No answer is on record."}.get(outcome, "")


def origin(finding: StoredFinding) -> str:
    if finding.tool == STOP and not finding.call_id:
        return "At the stop"
    return f"Found by {finding.tool}" if finding.actor == PERSON else f"Call of {finding.tool}"


def headline(event: Event) -> str:
    if (event.kind, event.from_state, event.to_state) == ("note_changed", "pending", "retired"):
        return "Rejected"
    if (event.kind, event.from_state) == ("note_changed", "retired"):
        return "Restored"
    if event.kind == "note_changed":
        return _NOTE_MOVES.get(event.to_state, event.to_state)
    if event.kind == "gate_completed" and event.to_state != "PASS":  # only Ultratimonel wrote these
        return f"{gate(event.subject)} was {event.to_state}"
    pattern = _HEADLINES.get(event.kind, event.kind.replace("_", " ").capitalize())
    return pattern.format(gate=gate(event.subject), subject=event.subject, state=event.to_state)


def verdict(event: Event) -> str:
    """Empty for an event that decides nothing."""
    if event.kind == "gate_completed" and event.to_state != "PASS":
        return ""
    if event.kind in ("turn_halted", "tampering_blocked"):
        return "BLOCK"
    return event.to_state if event.to_state in ("PASS", "SKIP", "WARN", "BLOCK") else ""
