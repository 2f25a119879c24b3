"""A rule that waits for a person, as a note of its own beside its lesson."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from timonel.lessons.notebook import Notebook
from timonel.lessons.pairs import pair_of
from timonel.lessons.recent_calls import RecentCall
from timonel.lessons.repeats import is_same_rule
from timonel.lessons.report import MAX_FIELD, LessonReport, Refusal
from timonel.policy.compiler import compile_rule
from timonel.policy.drafts import check_draft
from timonel.policy.rule import parse_rule
from timonel.settings.projects import GENERAL
from timonel.store.events import AGENT, TIMONEL, Event
from timonel.util.scrub import scrub_value
from timonel.util.text import one_line, to_json
from timonel.vault.note import Note, NoteStatus, NoteType

_MAX_FIX = 300


@dataclass(frozen=True)
class Proposal:
    title: str
    body: str
    rule: Mapping[str, Any]
    author: str  # the agent's name, or TIMONEL for a draft that needed no model
    is_witnessed: bool  # it came with the person's own correction, so it reminds until they decide


def admit_rule(report: LessonReport, calls: Sequence[RecentCall], checks: Collection[str]) -> dict[str, Any]:
    """The agent's rule, scrubbed, once it passes its examples. A call that it catches can serve as one."""
    if len(text := to_json(report.rule)) > MAX_FIELD:
        raise Refusal(f"{report.names.rule} is over {MAX_FIELD:,} characters. Shorten it.")
    rule = {key.lower(): value for key, value in scrub_value(json.loads(text)).items() if value is not None}
    rule["fix"] = rule.get("fix") or one_line(report.lesson, _MAX_FIX)
    if not rule.get("bad"):
        parse_rule(rule)
        rule["bad"] = [example for call in calls if (example := call.example_for(rule))][-1:]
    if not rule["bad"]:
        raise Refusal(
            f"{report.names.rule} catches none of your last calls. Add `bad`, a list of what it catches."
        )
    check_draft(compile_rule(rule), [call.tool for call in calls], checks)
    return rule


async def propose(notebook: Notebook, lesson: Note, proposal: Proposal) -> tuple[Note, bool]:
    """The rule's note, and whether the person has something new to decide."""
    pair, held = pair_of(lesson, notebook.snapshot), proposal.is_witnessed or None
    actor = TIMONEL if proposal.author == TIMONEL else AGENT
    if same := next(
        (note for note in pair.notes if note.rule and is_same_rule(note.rule, proposal.rule)), None
    ):
        if held and same.status is NoteStatus.PENDING and not same.meta.get("held"):
            return await notebook.edit(same, {"held": held}), True
        return same, False
    written = {"title": proposal.title, "reported_by": proposal.author, "held": held, "rule": proposal.rule}
    drafts = [note for note in pair.waiting if note.rule and note.meta.get("reported_by") == TIMONEL]
    if drafts and held:  # the model saw more than Timonel did, and one correction gets one question
        notebook.log(drafts[0], Event("note_edited", actor=actor, cause="a better draft of the rule"))
        return await notebook.edit(drafts[0], written, proposal.body), True
    meta = {
        "type": NoteType.STANDARD,
        # Kept to "no project", a rule would miss every repository. The person sees its reach first.
        "project": [name for name in lesson.projects if name != GENERAL] or None,
        "lesson": lesson.id,
    }
    return await notebook.create(
        meta | written, proposal.body, actor, None, name=f"rule {proposal.title}"
    ), True
