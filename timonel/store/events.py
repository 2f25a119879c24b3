"""Facts for the record. Each reaches the `events` table and audit.jsonl."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from timonel.util.immutable import immutable

AGENT = "agent"
PERSON = "person"
TIMONEL = "timonel"

# Every kind of event, with what its `subject` names. docs/api.md is generated from this.
KINDS = {
    "preflight_ran": "The gates ran. `to` is the overall status, and `cause` the topic.",
    "gate_decided": "The subject, a gate, got its state in a run.",
    "gate_completed": "The agent or a person cleared the subject, a gate.",
    "source_failed": "The back end of the subject, a gate, failed or passed its deadline.",
    "brief_sent": "A hook put `data.text` before the model.",
    "lesson_given": "The subject, a lesson, was handed to the agent as it read a file or wrote a plan.",
    "turn_halted": "A hook stopped a turn before the model generated.",
    "mission_changed": "A conversation's work on a project began or ended.",
    "scope_set": "A person limited the files that a conversation may change, or ended that limit.",
    "project_chosen": "A person set a conversation's project.",
    "checkpoint_saved": "A project's checkpoint got the version in `data.version`.",
    "note_changed": "The subject, a note, was proposed, activated or retired, on the word in `cause`.",
    "note_edited": "A person edited the subject, a note, through Timonel.",
    "rule_proposed": "A rule began to wait for a person in the subject, a note.",
    "rule_decided": "A person decided on that rule. `to` is `approved` or `rejected`.",
    "memory_written": "The agent wrote `cause` in the subject, its memory or a skill. A removal has none.",
    "note_repeated": "The subject, a note, was reported again.",
    "report_refused": "A reported lesson was not written.",
    "change_audited": "A call of the subject, a tool, was audited. `to` is the verdict.",
    "finding_raised": "The subject, a standard or a stop check, was broken. `to` is WARN or BLOCK.",
    "ask_answered": "A person answered the question of the subject, a standard. `to` is PASS for a yes.",
    "finding_waived": "A person waived a finding of the subject, a standard.",
    "waiver_withdrawn": "A person took back a waiver of the subject, a standard.",
    "observation_saved": "A blocked change and its mended form were kept for the subject, a standard.",
    "judge_asked": "The judge was called. `to` is its verdict, or SKIP. A test of it that fails has no `to`.",
    "judge_unavailable": "The judge was needed and could not be called, as when its key is missing.",
    "model_asked": "The model that you lent was called. `to` is PASS, or SKIP if it gave no usable reply.",
    "stop_checked": "The stop gate ran. `to` is its verdict.",
    "tampering_blocked": "The agent tried to change Timonel itself with the subject, a tool.",
    "tampering_allowed": "The same, during a pause or after a pass, so the call went ahead.",
    "trust_granted": "A person trusted the settings at the subject, a path.",
    "settings_changed": "A person changed the subject, a settings file, through Timonel.",
    "team_synced": "A sync moved something, or began to fail.",
    "paused": "A person paused every conversation, or `session_id`, or only the subject, a lesson, in it.",
    "resumed": "A person ended a pause.",
    "hook_failed": "Timonel itself failed while answering a hook.",
}


@immutable
class Event:
    kind: str
    subject: str = ""
    from_state: str = ""
    to_state: str = ""
    actor: str = TIMONEL  # or "agent", or "person", which may be followed by ":" and a chat member
    cause: str = ""
    session_id: str = ""
    project: str = ""
    run_id: str = ""
    duration_ms: float | None = None
    data: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"{self.kind} is not listed in events.KINDS")
