"""A note in full, for the person who is about to decide on it."""

from timonel.core import Core
from timonel.lessons.effects import project_of, stopped_before
from timonel.lessons.pairs import pair_of
from timonel.lessons.preview import preview_rule
from timonel.lessons.questions import rule_in_words
from timonel.lessons.view import kind_of, rules_of, witness_of
from timonel.store.events import TIMONEL
from timonel.util.text import paragraphs, printable, to_json
from timonel.util.translatable import gettext, joined
from timonel.vault.note import Note, NoteStatus, NoteType, source_names
from timonel.vault.service import Snapshot

_EXAMPLES = ("bad", "good")
TYPE_WORDS = {
    NoteType.ERROR: gettext("correction"),
    NoteType.SUCCESS: gettext("confirmation"),
    NoteType.STANDARD: gettext("standard"),
}
_WORDS: dict[str, str] = {
    word: word
    for word in (
        gettext("active"),
        gettext("pending"),
        gettext("retired"),
        gettext("enforced"),
        gettext("reminder"),
        gettext("private"),
        gettext("always"),
        gettext("held"),
    )
}


async def describe_note(note: Note, snapshot: Snapshot, core: Core) -> str:
    """With the rest of its pair, and each rule in plain words first."""
    pair = pair_of(note, snapshot)
    rules = [each for each in pair.notes if each.rule and (each.id == note.id or each in pair.live)]
    parts = [joined("\n", [*map(rule_in_words, rules), *_about(pair.lesson, snapshot)])]
    for each in rules:
        if each.id != pair.lesson.id:
            parts.append(joined("\n", _about(each, snapshot, beside=pair.lesson)))
        shown = (
            f"  {key}: {_plain(value)}" for key, value in (each.rule or {}).items() if key not in _EXAMPLES
        )
        parts.append(joined("\n", [gettext("Rule:"), *shown, await preview(each, snapshot, core)]))
    return printable(paragraphs(*parts))


def _about(note: Note, snapshot: Snapshot, beside: Note | None = None) -> list[str]:
    """Less what the note `beside` it has already said."""
    scope = ", ".join(note.projects) or gettext("every project")
    facts = [note.id, TYPE_WORDS[note.type], note.status, kind_of(note, snapshot), scope]
    marks = {"private": note.private, "always": note.always, "held": note.meta.get("held")}
    facts += [mark for mark, is_set in marks.items() if is_set]
    lines = [] if beside and beside.title == note.title else [note.title]
    lines.append(joined(" · ", [*facts[:1], *(_WORDS.get(fact, fact) for fact in facts[1:])]))
    lines += ["", note.body] if note.body and not (beside and note.body in beside.body) else []
    evidence = evidence_of(note, snapshot)
    return [*lines, "", *evidence] if evidence else lines


async def preview(note: Note, snapshot: Snapshot, core: Core) -> str:
    """Its rule's examples with their results, and what it would flag today or have stopped before."""
    project = project_of(note, core)
    stopped = await stopped_before(note, snapshot, core)
    shown = joined(" ", filter(None, [await preview_rule(note.rule or {}, project.folder), stopped]))
    if note.projects and not project.folder:
        return (
            shown
            + "\n"
            + (
                gettext(
                    "It applies only in a git repository named {name}, or the folder in "
                    "projects.{name}.path. `timonel lessons widen` lifts that.",
                    name=project.name,
                )
            )
        )
    return shown


def evidence_of(note: Note, snapshot: Snapshot) -> list[str]:
    lines = [gettext("Witness: {testimony}", testimony=testimony)] if (testimony := _testimony(note)) else []
    if note.status is NoteStatus.PENDING and (author := note.meta.get("reported_by")):
        by_agent = gettext("Reported by the agent ({author}), and not witnessed.", author=author)
        lines.append(gettext("Timonel wrote this down by itself.") if author == TIMONEL else by_agent)
    if sources := source_names(note):
        lines.append(gettext("Imported from: {sources}", sources=", ".join(sources)))
    labels = {
        "drafted_by": gettext("Its rule was drafted by: {value}"),
        "claimed_evidence": gettext("The agent's evidence, not verified: {value}"),
        "quote": gettext("The user said: {value}"),
        "repeats": gettext("Times repeated: {value}"),
        "lesson": gettext("Enforces the lesson: {value}"),
        "replaces": gettext("Approving this retires its rival version: {value}"),
    }
    lines += [label.format(value=note.meta[key]) for key, label in labels.items() if note.meta.get(key)]
    return lines + [
        gettext("Its rule: {id} ({status})", id=rule.id, status=_WORDS[rule.status])
        for rule in rules_of(note, snapshot)
    ]


def _testimony(note: Note) -> str:
    witness = witness_of(note)
    said = {
        "person": (str(witness.get("name") or "") or gettext("a person")) + f" ({witness.get('via')})",
        "quote": gettext('the user said "{quote}"', quote=witness.get("quote")),
        "check": gettext(
            "the check {name} exited with {status}",
            name=witness.get("check"),
            status=witness.get("exit_code"),
        ),
        "declared": gettext("the agent's own word"),
    }.get(str(witness.get("kind")))
    return gettext("{testimony}, on {day}", testimony=said, day=str(witness.get("at"))[:10]) if said else ""


def _plain(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)
