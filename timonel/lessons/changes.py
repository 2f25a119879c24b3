"""Every change to a lesson, as a pure function from the lesson to the lesson that it becomes.

Two things always hold. A rule comes into force, or leaves it, only in `apply`, which takes a person's word.
While a proposal waits, the lesson's present text and rules stay as they are.
"""

import re
from dataclasses import replace

from timonel.lessons.model import READER, Lesson, Proposal, ProposalKind, Witness, WitnessKind, title_of
from timonel.rules.compiler import WrittenRule
from timonel.util.state_table import StateTable
from timonel.vault.note import NoteStatus

LESSON = StateTable(
    "lesson",
    NoteStatus.PENDING,
    {
        "activate": ([NoteStatus.PENDING, NoteStatus.RETIRED], NoteStatus.ACTIVE),
        "reopen": ([NoteStatus.RETIRED], NoteStatus.PENDING),
        "retire": ([NoteStatus.PENDING, NoteStatus.ACTIVE], NoteStatus.RETIRED),
    },
)


def apply(lesson: Lesson, proposal: Proposal, person: Witness) -> Lesson:
    """The lesson once a person has said yes to the proposal."""
    if proposal.kind is ProposalKind.RETIRE:
        return retire(lesson, person)
    changed = lesson.changed_by(proposal)
    if proposal.quote and proposal.body is not None:  # the earlier words no longer bear out its text
        changed = replace(changed, quote=proposal.quote)
    return _activate(changed, person) if proposal.kind is ProposalKind.CREATE else changed


def offer(lesson: Lesson, proposal: Proposal) -> Lesson:
    """The lesson with the proposal waiting in it, in place of any other."""
    if lesson.status is NoteStatus.PENDING:  # nothing of it is in force, so it takes the change as its own
        created = Proposal(ProposalKind.CREATE, proposal.author, proposal.reminds)
        drafter = "" if proposal.author == lesson.author else proposal.author
        return replace(lesson, rules=proposal.adds, proposal=created, drafted_by=drafter, **proposal.fields)
    return replace(lesson, proposal=proposal)


def approve(lesson: Lesson, person: Witness, action: str = "") -> Lesson:
    """Applies what waits, with the person as the witness. `action` is for the rules that the yes is about.

    A retired lesson comes back as it was, so a proposal that waited in it waits again.
    """
    waiting = lesson.proposal if lesson.is_waiting else None
    approved = apply(replace(lesson, proposal=None), waiting, person) if waiting else lesson
    if waiting and waiting.kind is ProposalKind.RETIRE:
        return approved
    if action:
        meant = lesson.waiting_rules or lesson.rules
        rules = (rule.with_keys(action=action) if rule in meant else rule for rule in approved.rules)
        approved = replace(approved, rules=tuple(rules))
    is_approved = lesson.witness and lesson.witness.kind == WitnessKind.PERSON and approved == lesson
    return lesson if is_approved and lesson.status is NoteStatus.ACTIVE else _activate(approved, person)


def reject(lesson: Lesson, person: Witness) -> Lesson:
    """Turns down what waits. The lesson is retired too, unless it stood before the proposal came."""
    is_amendment = lesson.proposal and lesson.proposal.amends
    came_later = lesson.proposal and lesson.proposal.author == READER and not lesson.proposal.quote
    is_vouched_for = not lesson.rests_on_quote or not lesson.private  # sharing it took a person's yes
    stood = lesson.status is NoteStatus.ACTIVE and bool(
        is_amendment or came_later or lesson.rules or lesson.repeats or is_vouched_for
    )
    return decline(lesson) if stood and lesson.proposal else retire(lesson, person)


def decline(lesson: Lesson) -> Lesson:
    """The lesson without the rules that wait, which are remembered so that nobody offers them again."""
    declined = replace(lesson, declined=(*lesson.declined, *lesson.waiting_rules))
    if lesson.status is NoteStatus.PENDING:
        return replace(declined, rules=(), drafted_by="", proposal=Proposal(ProposalKind.CREATE))
    return replace(declined, proposal=None)


def keep_as_reminder(lesson: Lesson) -> Lesson:
    """Declines the rules that wait, and any that might be drafted later."""
    return replace(decline(lesson), wants_no_rule=True) if lesson.waiting_rules else lesson


def retire(lesson: Lesson, witness: Witness) -> Lesson:
    status = lesson.status if lesson.status is NoteStatus.RETIRED else LESSON.step(lesson.status, "retire")
    proposal = None if lesson.status is NoteStatus.PENDING else lesson.proposal
    return replace(lesson, status=status, retired_by=witness, proposal=proposal)


def reopen(lesson: Lesson) -> Lesson:
    """A rejected lesson, pending again. Its rules do not remind meanwhile."""
    proposal = Proposal(ProposalKind.CREATE, lesson.drafted_by or lesson.author)
    return replace(lesson, status=LESSON.step(lesson.status, "reopen"), retired_by=None, proposal=proposal)


def vouch(lesson: Lesson, witness: Witness) -> Lesson:
    """Activates the lesson's text and none of its rules, which go on waiting for a person's yes."""
    waiting = lesson.proposal or Proposal(author=lesson.author)
    adds = lesson.all_rules
    proposal = replace(waiting, kind=ProposalKind.CHANGE, adds=adds) if adds else None
    return _activate(replace(lesson, rules=(), proposal=proposal), witness)


def edit(lesson: Lesson, change: Proposal, person: Witness) -> Lesson:
    """Applies a person's own change. A rule that only waits is changed where it is, and goes on waiting."""
    waiting = lesson.proposal
    if waiting and change.drops and set(change.drops) <= set(waiting.adds):
        lesson = replace(lesson, proposal=replace(waiting, adds=change.exchanged_in(waiting.adds)))
        change = replace(change, adds=(), drops=())
    elif waiting and change.drops and set(change.drops) <= set(waiting.drops):  # a yes still replaces it
        lesson = replace(lesson, proposal=replace(waiting, drops=change.exchanged_in(waiting.drops)))
    edited = _reworded(lesson, apply(lesson, change, person), change)
    if change.body is not None and edited.rests_on_quote:  # the text is no longer the agent's account
        edited = replace(edited, witness=person)
    is_shared = lesson.private and not edited.private
    return _without_own_words(edited, change.body not in (None, lesson.body)) if is_shared else edited


def edit_proposal(lesson: Lesson, change: Proposal, person: Witness) -> Lesson:
    """As `edit`, but where a change to the lesson waits, a new title or text goes into that change."""
    if not (lesson.is_amended and lesson.proposal and lesson.proposal.kind is ProposalKind.CHANGE):
        return edit(lesson, change, person)
    lesson = edit(lesson, replace(change, title=None, body=None), person)
    assert lesson.proposal
    words = Proposal(title=change.title, body=change.body)
    before = replace(lesson.proposed, rules=lesson.proposal.adds, proposal=None)
    after = _reworded(before, before.changed_by(words), words)
    title = None if after.title == lesson.title else after.title
    body = None if after.body == lesson.body else after.body
    return replace(lesson, proposal=replace(lesson.proposal, adds=after.rules, title=title, body=body))


def count_repeat(lesson: Lesson) -> Lesson:
    return replace(lesson, repeats=lesson.repeats + 1)


def _activate(lesson: Lesson, witness: Witness) -> Lesson:
    status = lesson.status if lesson.status is NoteStatus.ACTIVE else LESSON.step(lesson.status, "activate")
    is_created = lesson.proposal and lesson.proposal.kind is ProposalKind.CREATE
    return replace(
        lesson,
        status=status,
        witness=witness,
        retired_by=None,
        replaces="",
        proposal=None if is_created else lesson.proposal,
        quote=witness.quote or lesson.quote,
    )


def _reworded(before: Lesson, after: Lesson, change: Proposal) -> Lesson:
    """Where the title, the text and a rule's `fix` said one thing, all follow the one that changed."""
    if (before.title, before.advice) == (after.title, after.advice):
        return after
    is_text_new = before.advice != after.advice
    words = after.advice if is_text_new else after.title
    is_quoted = before.advice == before.quote  # then Timonel made the title from it
    if before.body and change.title is None and (is_quoted or before.title == title_of(before.advice)):
        after = replace(after, title=title_of(words))
    if before.body and change.body is None and (is_quoted or before.title == before.advice.rstrip(".")):
        after = replace(after, body=words + before.body.removeprefix(before.advice))
    wordings = ((before.advice, after.advice), (before.title, after.title))
    stale = {old.rstrip(".") for old, new in wordings if old != new}

    def following(rules: tuple[WrittenRule, ...]) -> tuple[WrittenRule, ...]:
        return tuple(rule.with_keys(fix=words) if rule.fix.rstrip(".") in stale else rule for rule in rules)

    waiting = after.proposal and replace(after.proposal, adds=following(after.proposal.adds))
    return replace(after, rules=following(after.rules), proposal=waiting)


def _without_own_words(lesson: Lesson, is_typed: bool) -> Lesson:
    """For sharing. A title in other words replaces the quote's line, or in text just typed only the quote."""
    if lesson.quote and lesson.quote in lesson.body and lesson.title.rstrip("…") not in lesson.quote:
        quote = re.escape(lesson.quote)
        own = rf'^.* The user said: "{quote}"|{quote}\.?' if is_typed else rf"^.*{quote}.*"
        body = re.sub(own, lambda _: f"{lesson.title}.", lesson.body, flags=re.M)
        return _reworded(lesson, replace(lesson, body=body), Proposal(title=lesson.title, body=body))
    return lesson
