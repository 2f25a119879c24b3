"""A lesson as front matter, and back. No I/O.

Releases 1.0 and 1.1 kept a proposed rule in a note of its own, whose `lesson` key names its lesson. A team's
repository and a `.timonel/` folder may hold such pairs for good, so `joined` reads one as a single lesson.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Any

from timonel.lessons.model import Imported, Lesson, Proposal, ProposalKind, Witness, WitnessKind
from timonel.rules.compiler import WrittenRule
from timonel.settings.projects import GENERAL
from timonel.store.events import TIMONEL
from timonel.util.text import fold
from timonel.vault.front_matter import FrontMatterError
from timonel.vault.note import Note, NoteStatus, rules_in, text_of, texts_in

Keys = dict[str, Any]

# These never stand in a file that is shared. Nor do the parts of `witness` that are named below.
UNSHARED_KEYS = ("quote", "claimed_evidence", "proposal", "declined_rules")
_UNSHARED_IN_WITNESS = ("quote", "output")
_NOTE_FIELDS = [field.name for field in fields(Note)]
_WITNESS_TEXTS = ("kind", "at", "via", "name", "quote", "check")


def read_lesson(note: Note, unshared: Mapping[str, Any] | None = None) -> Lesson:
    """`unshared` are the keys that this machine keeps apart, because the note is shared."""
    meta = {} if note.unverified else {**note.meta, **(unshared or {})}
    witness, repeats = _read_witness(meta.get("witness")), meta.get("repeats")
    quote = witness.quote if witness and witness.kind == WitnessKind.QUOTE else ""
    author, drafted_by = text_of(meta.get("reported_by")), text_of(meta.get("drafted_by"))
    if note.status is NoteStatus.PENDING:
        reminds = note.has_rule and meta.get("held") is True
        proposal: Proposal | None = Proposal(ProposalKind.CREATE, drafted_by or author, reminds)
    else:
        proposal = _read_proposal(meta.get("proposal"))
    return Lesson(
        **{name: getattr(note, name) for name in _NOTE_FIELDS},
        rules=_read_rules(meta.get("rule")),
        proposal=proposal,
        declined=_read_rules(meta.get("declined_rules")),
        wants_no_rule=bool(meta.get("reminder_only")),
        witness=witness,
        retired_by=_read_witness(meta.get("retired")),
        author=author,
        drafted_by=drafted_by,
        quote=quote or text_of(meta.get("quote")),
        claimed_evidence=text_of(meta.get("claimed_evidence")),
        repeats=repeats if isinstance(repeats, int) else 0,
        imported=_read_imported(meta),
        # A rule whose lesson is not here still goes by that lesson's id too, as in `skip_rules`.
        former_ids=_read_names(meta.get("former_ids") or linked_lesson(note)),
        replaces=text_of(meta.get("replaces")),
    )


def keys_of(lesson: Lesson) -> Keys:
    """The front matter for the lesson. None stands for a key that it does not have."""
    is_pending, proposal, imported = lesson.status is NoteStatus.PENDING, lesson.proposal, lesson.imported
    keys = {
        "type": lesson.type,
        "title": lesson.title,
        "project": _one_or_list(lesson.projects),
        "area": _one_or_list(lesson.areas),
        "paths": list(lesson.paths),
        "tags": list(lesson.tags),
        "always": lesson.always,
        "private": lesson.private,
        "status": lesson.status,
        "rule": _rule_keys(lesson.rules),
        "held": bool(is_pending and proposal and proposal.reminds and lesson.rules),
        "proposal": None if is_pending or not proposal else _proposal_keys(proposal),
        "declined_rules": [rule.keys for rule in lesson.declined],
        "reminder_only": lesson.wants_no_rule,
        "source": lesson.source,
        "reported_by": lesson.author,
        "drafted_by": lesson.drafted_by,
        "imported_from": imported and imported.files[0],
        "imported_line": imported and imported.line,
        "imported_as": imported and imported.key,
        "also_in": imported and list(imported.files[1:]),
        "committed": imported and imported.is_committed,
        "witness": _witness_keys(lesson.witness),
        "retired": _witness_keys(lesson.retired_by),
        "quote": None if lesson.rests_on_quote else lesson.quote,
        "claimed_evidence": lesson.claimed_evidence,
        "repeats": lesson.repeats,
        "former_ids": list(lesson.former_ids),
        "replaces": lesson.replaces,
    }
    return {key: value or None for key, value in keys.items()}


def narrowing_keys(lesson: Lesson) -> Keys:
    """The keys that only a person writes, which a new file for the lesson needs as well."""
    return {key: list(getattr(lesson, key)) or None for key in ("agents", "languages", "triggers")}


def split_unshared(keys: Keys) -> tuple[Keys, Keys]:
    """The keys for a shared file, and those that stay on this machine."""
    shared = keys | dict.fromkeys(UNSHARED_KEYS)
    unshared = {key: keys[key] for key in UNSHARED_KEYS if keys.get(key)}
    for key in ("witness", "retired"):
        if isinstance(witness := keys.get(key), dict) and witness.keys() & _UNSHARED_IN_WITNESS:
            shared[key] = {name: value for name, value in witness.items() if name not in _UNSHARED_IN_WITNESS}
            unshared[key] = witness
    return shared, unshared


def holds_unshared_keys(note: Note) -> bool:
    return bool(split_unshared(dict(note.meta))[1])


def linked_lesson(note: Note) -> str:
    """The id that a rule's own note gives as its lesson's."""
    is_linked = note.has_rule and not note.meta.get("replaces")
    return text_of(note.meta.get("lesson")) if is_linked else ""


def joined(lesson: Lesson, rule_notes: Iterable[Note]) -> Lesson:
    """The lesson with each note that can be read as its rule. Any other stands as a lesson of its own."""
    order = [NoteStatus.ACTIVE, NoteStatus.PENDING, NoteStatus.RETIRED]
    for part in sorted(
        map(read_lesson, rule_notes), key=lambda it: (order.index(it.status), not _reminds(it))
    ):
        if whole := _with_part(lesson, part):
            ids = tuple(dict.fromkeys((*lesson.former_ids, part.id)))
            lesson = replace(whole, former_ids=ids, rule_notes=(*lesson.rule_notes, part))
    return lesson


def _with_part(lesson: Lesson, part: Lesson) -> Lesson | None:
    """None where joining the two would change what is enforced, recalled or shared."""
    rules = tuple(
        rule if rule.fix or part.body == lesson.body else _with_fix(rule, part) for rule in part.rules
    )
    if part.id in lesson.former_ids:  # left by a merge that was interrupted, or restored by a teammate
        has_them = set(rules) <= set(lesson.rules) or set(part.rules) <= set(lesson.rules)
        is_merged = has_them and lesson.status is not NoteStatus.PENDING and not lesson.retired_by
        return lesson if is_merged or part.status is not NoteStatus.ACTIVE else None
    if part.status is NoteStatus.RETIRED:
        if lesson.status is NoteStatus.RETIRED and not lesson.rules:
            return _with_rules(lesson, part, rules)
        return replace(lesson, declined=tuple(dict.fromkeys(lesson.declined + rules)))
    if _scope(lesson) != _scope(part) or (part.private and not lesson.private):
        return None
    if lesson.status is NoteStatus.RETIRED:  # in its file by hand, which ends its rule too
        return None if lesson.retired_by else _with_rules(lesson, part, rules)
    if part.status is NoteStatus.ACTIVE:
        return _with_rules(lesson, part, rules) if lesson.status is NoteStatus.ACTIVE else None
    if lesson.waiting_rules:  # they are this part's if a merge was interrupted after it saved them
        return lesson if lesson.status is NoteStatus.ACTIVE and lesson.waiting_rules == rules else None
    proposal = Proposal(author=part.author or TIMONEL, reminds=_reminds(part))
    if lesson.status is NoteStatus.PENDING:
        return replace(_with_rules(lesson, part, rules), proposal=replace(proposal, kind=ProposalKind.CREATE))
    return replace(lesson, proposal=replace(proposal, adds=rules))


def _with_rules(lesson: Lesson, part: Lesson, rules: tuple[WrittenRule, ...]) -> Lesson:
    has_own_text = part.body and part.body not in lesson.body and part.body.rstrip(".") != part.title
    is_in_persons_words = lesson.author == TIMONEL  # then the rule's title is the better one
    return replace(
        lesson,
        rules=lesson.rules + rules,
        title=part.title if is_in_persons_words and not lesson.rules else lesson.title,
        body=f"{lesson.body}\n\n{part.body}".strip() if has_own_text else lesson.body,
        projects=part.projects,
        tags=tuple(dict.fromkeys(lesson.tags + part.tags)),
        always=lesson.always or part.always,
        repeats=lesson.repeats + part.repeats,
    )


def _with_fix(rule: WrittenRule, part: Lesson) -> WrittenRule:
    """A rule with no `fix` has its note's text for one, which joining would change."""
    return rule.with_keys(fix=part.body) if part.body else rule


def _scope(lesson: Lesson) -> set[str]:
    return set(map(fold, lesson.projects)) - {GENERAL}


def _reminds(lesson: Lesson) -> bool:
    return bool(lesson.proposal and lesson.proposal.reminds)


def _read_rules(value: Any) -> tuple[WrittenRule, ...]:
    with suppress(FrontMatterError):  # a note is refused for such a `rule`, and the other keys are Timonel's
        return tuple(map(WrittenRule, rules_in(value))) if value else ()
    return ()


def _read_names(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, texts_in(value)))


def _read_imported(meta: Mapping[str, Any]) -> Imported | None:
    if not (files := _read_names([meta.get("imported_from"), meta.get("also_in")])):
        return None
    line = meta.get("imported_line")
    # Release 1.1 said the same by leaving the note open to a team.
    is_committed = meta.get("committed") is True or "private" not in meta
    return Imported(
        files, line if isinstance(line, int) else 0, text_of(meta.get("imported_as")), is_committed
    )


def _read_witness(value: Any) -> Witness | None:
    if not isinstance(value, Mapping):
        return None
    code, output = value.get("exit_code"), value.get("output")
    return Witness(
        **{name: text_of(value.get(name)) for name in _WITNESS_TEXTS},
        exit_code=code if isinstance(code, int) else None,
        output=None if output is None else str(output),
    )


def _read_proposal(value: Any) -> Proposal | None:
    if not isinstance(value, Mapping):
        return None
    return Proposal(
        ProposalKind.RETIRE if value.get("retire") is True else ProposalKind.CHANGE,
        text_of(value.get("by")),
        reminds=value.get("reminds") is True,
        adds=_read_rules(value.get("adds")),
        drops=_read_rules(value.get("drops")),
        title=text_of(value.get("title")) or None,
        body=text_of(value.get("text")) or None,
        always=value.get("always") is True or None,
        quote=text_of(value.get("quote")),
    )


def _proposal_keys(proposal: Proposal) -> Keys:
    keys = {
        "reminds": proposal.reminds,
        "retire": proposal.kind is ProposalKind.RETIRE,
        "title": proposal.title,
        "text": proposal.body,
        "always": proposal.always,
        "adds": _rule_keys(proposal.adds),
        "drops": _rule_keys(proposal.drops),
        "quote": proposal.quote,
    }
    return {"by": proposal.author} | {key: value for key, value in keys.items() if value}


def _witness_keys(witness: Witness | None) -> Keys | None:
    return (
        {key: value for key, value in asdict(witness).items() if value not in ("", None)} if witness else None
    )


def _rule_keys(rules: tuple[WrittenRule, ...]) -> Any:
    return rules[0].keys if len(rules) == 1 else [rule.keys for rule in rules]


def _one_or_list(names: tuple[str, ...]) -> str | list[str]:
    """As text, a name with a comma would be read as two."""
    return names[0] if len(names) == 1 and "," not in names[0] else list(names)
