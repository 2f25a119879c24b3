"""The agent's rules for imported standards. Each waits for a person, and does nothing till then."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from timonel.core import Core
from timonel.lessons.importing import scopes
from timonel.lessons.importing.batch import place_of
from timonel.lessons.notebook import Notebook, open_notebook
from timonel.lessons.pairs import pair_of
from timonel.lessons.proposals import Proposal, admit_rule, propose
from timonel.lessons.report import LessonReport
from timonel.policy.compiler import compile_rule
from timonel.store.events import AGENT, Event
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import Note, NoteStatus, source_names
from timonel.vault.service import Snapshot, Vault

_MAX_LISTED_CHARS = 24_000
_MAX_TEXT = 400
_DRAFT_THEM = (
    "Call draft_rules once more, with `rules`: {id: rule} for every standard that a rule can state exactly. "
    "Leave out matters of judgement. Each rule needs `bad`. Timonel keeps it within `only_for` by itself."
)
_NONE_TO_DRAFT = "No imported standard of this project lacks a rule. The user imports with `timonel import`."
_TO_REVIEW = (
    "Nothing is enforced yet. Tell the user to review the drafts with `timonel import` at a terminal."
)
_MEND = "Mend those in `errors` and send only them again, or leave them out."


def without_rules(snapshot: Snapshot, project: str) -> list[Note]:
    """Less those whose draft a person has turned down."""
    notes = (
        note
        for note in snapshot.notes.values()
        if source_names(note) and note.status is not NoteStatus.RETIRED and note.applies_to(project)
    )
    bare = (note for note in notes if not any(each.rule for each in pair_of(note, snapshot).notes))
    return sorted((note for note in bare if not note.meta.get("reminder_only")), key=place_of)


def listing(snapshot: Snapshot, project: str) -> dict[str, Any]:
    """Those that a rule is likeliest to fit come first, since not all may fit in a reply."""
    notes = sorted(without_rules(snapshot, project), key=lambda note: "`" not in note.body)
    standards, room = [], _MAX_LISTED_CHARS
    for note in notes:
        text = one_line(note.body or note.title, _MAX_TEXT)
        if (room := room - len(text) - len(note.id) - len(str(note.paths))) < 0:
            break
        standards.append({"id": note.id, "text": text} | ({"only_for": note.paths} if note.paths else {}))
    left_out = len(notes) - len(standards)
    return {"standards": standards, "next": _DRAFT_THEM if notes else _NONE_TO_DRAFT} | (
        {"left_out": left_out} if left_out else {}
    )


async def save_drafts(
    core: Core, vault: Callable[[], Vault], project: str, drafts: Mapping[str, Any], checks: Collection[str]
) -> dict[str, Any]:
    """One that fails its examples does not keep the others from being saved."""
    saved, errors = [], {}
    async with open_notebook(core, vault) as notebook:
        wanted = {note.id: note for note in without_rules(notebook.snapshot, project)}
        for name, draft in drafts.items():
            try:
                if name not in wanted:
                    raise TimonelError("That is no imported standard that lacks a rule.")
                if draft:
                    await _save(notebook, wanted[name], draft, checks)
                    saved.append(name)
            except TimonelError as error:
                errors[one_line(name, 80)] = str(error)
    if errors:
        return {"saved": saved, "errors": errors, "next": f"{_MEND} {_TO_REVIEW}"}
    return {"saved": saved, "next": _TO_REVIEW}


async def _save(notebook: Notebook, note: Note, draft: Any, checks: Collection[str]) -> None:
    if not isinstance(draft, Mapping):
        raise TimonelError('A rule is an object, such as {"command": "^npm ", "bad": ["npm ci"]}.')
    if not any(key.lower() == "bad" and value for key, value in draft.items()):
        raise TimonelError("Add `bad`, a list of what the rule catches.")
    report = LessonReport.of_correction(note.body or note.title, "", dict(draft), False)
    rule = scopes.kept_within(admit_rule(report, (), checks), note.paths)
    compile_rule(rule)
    if note.status is NoteStatus.PENDING:
        await notebook.edit(note, {"rule": rule, "drafted_by": AGENT})
        notebook.log(note, Event("note_edited", actor=AGENT, cause="a draft of its rule"))
    else:  # in the note itself, the rule would be enforced at once
        await propose(notebook, note, Proposal(note.title, note.body, rule, AGENT, is_witnessed=False))
