"""A note in full, for the person who is about to decide on it."""

from timonel.core import Core
from timonel.lessons.effects import project_of, stopped_before
from timonel.lessons.pairs import pair_of
from timonel.lessons.preview import preview_rule
from timonel.lessons.questions import rule_in_words
from timonel.lessons.view import kind_of, rules_of, witness_of
from timonel.store.events import TIMONEL
from timonel.util.text import paragraphs, printable, to_json
from timonel.vault.note import Note, NoteStatus, NoteType, source_names
from timonel.vault.service import Snapshot

_EXAMPLES = ("bad", "good")
TYPE_WORDS = {NoteType.ERROR: "correction", NoteType.SUCCESS: "confirmation", NoteType.STANDARD: "standard"}


async def describe_note(note: Note, snapshot: Snapshot, core: Core) -> str:
    """With the rest of its pair, and each rule in plain words first."""
    pair = pair_of(note, snapshot)
    rules = [each for each in pair.notes if each.rule and (each.id == note.id or each in pair.live)]
    parts = ["\n".join([*map(rule_in_words, rules), *_about(pair.lesson, snapshot)])]
    for each in rules:
        if each.id != pair.lesson.id:
            parts.append("\n".join(_about(each, snapshot, beside=pair.lesson)))
        shown = (
            f"  {key}: {_plain(value)}" for key, value in (each.rule or {}).items() if key not in _EXAMPLES
        )
        parts.append("\n".join(["Rule:", *shown, await preview(each, snapshot, core)]))
    return printable(paragraphs(*parts))


def _about(note: Note, snapshot: Snapshot, beside: Note | None = None) -> list[str]:
    """Less what the note `beside` it has already said."""
    scope = ", ".join(note.projects) or "every project"
    facts = [note.id, TYPE_WORDS[note.type], note.status, kind_of(note, snapshot), scope]
    marks = {"private": note.private, "always": note.always, "held": note.meta.get("held")}
    facts += [mark for mark, is_set in marks.items() if is_set]
    lines = [] if beside and beside.title == note.title else [note.title]
    lines.append(" · ".join(facts))
    lines += ["", note.body] if note.body and not (beside and note.body in beside.body) else []
    evidence = evidence_of(note, snapshot)
    return [*lines, "", *evidence] if evidence else lines


async def preview(note: Note, snapshot: Snapshot, core: Core) -> str:
    """Its rule's examples with their results, and what it would flag today or have stopped before."""
    project = project_of(note, core)
    stopped = await stopped_before(note, snapshot, core)
    shown = f"{await preview_rule(note.rule or {}, project.folder)} {stopped}".strip()
    if note.projects and not project.folder:
        where = f"a git repository named {project.name}, or the folder in projects.{project.name}.path"
        return f"{shown}\nIt applies only in {where}. `timonel lessons widen` lifts that."
    return shown


def evidence_of(note: Note, snapshot: Snapshot) -> list[str]:
    lines = [f"Witness: {testimony}"] if (testimony := _testimony(note)) else []
    if note.status is NoteStatus.PENDING and (author := note.meta.get("reported_by")):
        by_agent = f"Reported by the agent ({author}), and not witnessed."
        lines.append("Timonel wrote this down by itself." if author == TIMONEL else by_agent)
    if sources := source_names(note):
        lines.append(f"Imported from: {', '.join(sources)}")
    labels = {
        "drafted_by": "Its rule was drafted by",
        "claimed_evidence": "The agent's evidence, not verified",
        "quote": "The user said",
        "repeats": "Times repeated",
        "lesson": "Enforces the lesson",
        "replaces": "Approving this retires its rival version",
    }
    lines += [f"{label}: {note.meta[key]}" for key, label in labels.items() if note.meta.get(key)]
    return lines + [f"Its rule: {rule.id} ({rule.status})" for rule in rules_of(note, snapshot)]


def _testimony(note: Note) -> str:
    witness = witness_of(note)
    said = {
        "person": f"{witness.get('name') or 'a person'} ({witness.get('via')})",
        "quote": f'the user said "{witness.get("quote")}"',
        "check": f"the check {witness.get('check')} exited with {witness.get('exit_code')}",
        "declared": "the agent's own word",
    }.get(str(witness.get("kind")))
    return f"{said}, on {str(witness.get('at'))[:10]}" if said else ""


def _plain(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)
