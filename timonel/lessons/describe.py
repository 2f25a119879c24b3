"""A note in full, for the person who is about to decide on it."""

from timonel.core import Core
from timonel.lessons.view import kind_of, rules_of, witness_of
from timonel.settings.projects import Projects
from timonel.util.text import printable, to_json
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.service import Snapshot

TYPE_WORDS = {NoteType.ERROR: "correction", NoteType.SUCCESS: "confirmation", NoteType.STANDARD: "standard"}


async def describe_note(note: Note, snapshot: Snapshot, core: Core) -> str:
    scope = ", ".join(note.projects) or "every project"
    facts = [TYPE_WORDS[note.type], note.status, kind_of(note, snapshot), scope]
    lines = [note.title, " · ".join([note.id, *facts, *(["private"] if note.private else [])])]
    lines += ["", note.body] if note.body else []
    if evidence := evidence_of(note, snapshot):
        lines += ["", *evidence]
    if note.rule:
        lines += [
            "",
            "Rule:",
            *(f"  {key}: {_plain(value)}" for key, value in note.rule.items() if key not in ("bad", "good")),
        ]
        lines.append(await preview(note, core))
    return printable("\n".join(lines))


async def preview(note: Note, core: Core) -> str:
    """Its rule's examples with their results, and what it would flag in its project today."""
    from timonel.lessons.preview import preview_rule

    projects = Projects(core.settings, core.places)
    project = (
        projects.named(projects.canonical(note.projects[0]), core.folder)
        if note.projects
        else projects.holding(core.folder)
    )
    shown = await preview_rule(note.rule or {}, project.folder)
    if note.projects and not project.folder:
        where = f"a git repository named {project.name}, or the folder in projects.{project.name}.path"
        return f"{shown}\nIt applies only in {where}. `timonel lessons widen` lifts that."
    return shown


def evidence_of(note: Note, snapshot: Snapshot) -> list[str]:
    lines = [f"Witness: {testimony}"] if (testimony := _testimony(note)) else []
    if note.status is NoteStatus.PENDING and note.meta.get("reported_by"):
        lines.append(f"Reported by the agent ({note.meta['reported_by']}), and not witnessed.")
    labels = {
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
        "person": f"a person ({witness.get('via')})",
        "quote": f'the user said "{witness.get("quote")}"',
        "check": f"the check {witness.get('check')} exited with {witness.get('exit_code')}",
        "declared": "the agent's own word",
    }.get(str(witness.get("kind")))
    return f"{said}, on {str(witness.get('at'))[:10]}" if said else ""


def _plain(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)
