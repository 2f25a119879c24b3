"""A lesson in full, for the person who is about to decide on it."""

from timonel.core import Core
from timonel.learning.previews import preview_rule, project_of, stopped_before
from timonel.learning.questions import about_amendment, rule_in_words
from timonel.lessons.model import READER, Lesson, Witness, WitnessKind
from timonel.policy.listing import Listing
from timonel.rules.compiler import WrittenRule
from timonel.store.events import TIMONEL
from timonel.util.text import paragraphs, printable, to_json
from timonel.util.translatable import gettext, joined
from timonel.vault.note import NoteStatus, NoteType

TYPE_WORDS = {
    NoteType.ERROR: gettext("correction"),
    NoteType.SUCCESS: gettext("confirmation"),
    NoteType.STANDARD: gettext("standard"),
}
_TRANSLATED: dict[str, str] = {
    word: word
    for word in (
        gettext("active"),
        gettext("pending"),
        gettext("retired"),
        gettext("enforced"),
        gettext("reminder"),
        gettext("skipped"),
        gettext("broken"),
    )
}
_AUTHORS = {
    TIMONEL: gettext("Timonel wrote this down by itself."),
    READER: gettext("Your model drew this from your words."),
}
_EXAMPLES = ("bad", "good")


async def describe_lesson(lesson: Lesson, listing: Listing, core: Core) -> str:
    """Each rule comes first in plain words, since a host may show only the start."""
    status = listing.status(lesson)
    facts = [
        lesson.id,
        TYPE_WORDS[lesson.type],
        *(_TRANSLATED.get(word, word) for word in dict.fromkeys((lesson.status.value, status.state.value))),
        ", ".join(lesson.proposed.projects) or gettext("every project"),
        *[gettext("private")] * lesson.private,
        *[gettext("always")] * lesson.always,
    ]
    heading = [*map(rule_in_words, lesson.all_rules), lesson.title, joined(" · ", facts), status.explanation]
    parts = [joined("\n", filter(None, heading)), lesson.body, joined("\n", evidence_of(lesson))]
    if lesson.is_amended:
        parts.insert(0, joined("\n", await about_amendment(lesson, listing.library, core)))
    for rule in lesson.all_rules:
        opening = (
            gettext("Rule that waits for your yes:") if rule in lesson.waiting_rules else gettext("Rule:")
        )
        keys = (f"  {key}: {_plain(value)}" for key, value in rule.keys.items() if key not in _EXAMPLES)
        parts.append(joined("\n", [opening, *keys, await _preview(lesson, rule, listing, core)]))
    return printable(paragraphs(*parts))


def evidence_of(lesson: Lesson) -> list[str]:
    lines = [gettext("Witness: {testimony}", testimony=_testimony(lesson.witness))] if lesson.witness else []
    if lesson.status is NoteStatus.PENDING and lesson.author:
        by_agent = gettext("Reported by the agent ({author}), and not witnessed.", author=lesson.author)
        lines.append(_AUTHORS.get(lesson.author, by_agent))
    facts = {
        gettext("Imported from: {value}"): lesson.imported and ", ".join(lesson.imported.files),
        gettext("Its rule was drafted by: {value}"): (
            lesson.proposal.author if lesson.proposal and lesson.proposal.adds else lesson.drafted_by
        ),
        gettext("The agent's evidence, not verified: {value}"): lesson.claimed_evidence,
        gettext("The user said: {value}"): "" if lesson.rests_on_quote else lesson.quote,
        gettext("Times repeated: {value}"): lesson.repeats,
        gettext("Approving this retires its rival version: {value}"): lesson.replaces,
    }
    return lines + [label.format(value=value) for label, value in facts.items() if value]


async def _preview(lesson: Lesson, rule: WrittenRule, listing: Listing, core: Core) -> str:
    project = project_of(lesson, core)
    stopped = await stopped_before(lesson, rule, listing.library, core)
    shown = joined(" ", filter(None, [await preview_rule(rule, project.folder), stopped]))
    if project.folder or not lesson.proposed.projects:
        return shown
    reach = gettext(
        "It applies only in a git repository named {name}, or the folder in "
        "projects.{name}.path. `timonel lessons widen` lifts that.",
        name=project.name,
    )
    return joined("\n", [shown, reach])


def _testimony(witness: Witness) -> str:
    said = {
        WitnessKind.PERSON.value: (witness.name or gettext("a person")) + f" ({witness.via})",
        WitnessKind.QUOTE.value: gettext('the user said "{quote}"', quote=witness.quote),
        WitnessKind.CHECK.value: gettext(
            "the check {name} exited with {status}", name=witness.check, status=witness.exit_code
        ),
        WitnessKind.DECLARED.value: gettext("the agent's own word"),
    }.get(witness.kind, witness.kind)
    return gettext("{testimony}, on {day}", testimony=said, day=witness.at[:10]) if witness.at else said


def _plain(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)
