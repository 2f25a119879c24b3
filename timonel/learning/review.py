"""What a person decides about a lesson, through whichever door. A yes names the version that was shown."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from timonel.core import Core
from timonel.learning.intake import Origin, Submission, Taken, refuse_secrets, take
from timonel.lessons import changes
from timonel.lessons.files import LessonFiles, vault_lock
from timonel.lessons.model import Lesson, Proposal, Witness, WitnessKind
from timonel.lessons.stored import keys_of, read_lesson
from timonel.policy.exceptions import Allowance, Entry, ExceptionsFile
from timonel.policy.last_good import LastGoodRules
from timonel.rules.rule import RuleAction
from timonel.store import decisions, findings, user_messages
from timonel.store.database import Transaction
from timonel.store.events import PERSON, Event
from timonel.store.findings import Outcome, StoredFinding
from timonel.util.clock import to_iso
from timonel.util.errors import StoreError, TimonelError
from timonel.util.immutable import immutable
from timonel.util.text import fold
from timonel.util.translatable import gettext
from timonel.vault.note import NoteStatus, parse_note
from timonel.vault.note_text import render_note

SHARING = Proposal(private=False)
_UNDONE_FIELDS = (
    *("title", "body", "type", "status", "projects", "tags", "always", "rules", "proposal"),
    *("declined", "wants_no_rule", "witness", "retired_by", "drafted_by", "replaces", "quote"),
)


class LessonChanged(TimonelError):
    """The lesson is no longer the one that the person saw."""

    def __init__(self, lesson_id: str) -> None:
        super().__init__(f"{lesson_id} has changed since you opened it. Look at it again.")


@immutable
class Person:
    via: str  # the door: cli, dashboard, elicitation, or a host's name
    actor: str = PERSON
    session_id: str = ""
    command_id: str = ""  # all that one command changes is undone together


AT_TERMINAL = Person("cli")


class Review:
    """A method that is given a `version` raises LessonChanged unless that is still the lesson's."""

    def __init__(self, core: Core, lessons: LessonFiles) -> None:
        self._core, self._lessons = core, lessons
        self._exceptions = ExceptionsFile(core.places.home)

    def witness(self, person: Person) -> Witness:
        name = person.actor.partition(":")[2]  # a chat member's
        return Witness(WitnessKind.PERSON, to_iso(self._core.clock()), person.via, name)

    async def add(
        self,
        lesson: Lesson,
        person: Person,
        *,
        origin: Origin = Origin.WRITTEN,
        offer: Proposal | None = None,
        name: str = "",
        is_pending: bool = False,
    ) -> Taken:
        """Takes in a lesson from `new_lesson`, with the person as its witness."""
        witness = None if is_pending else self.witness(person)
        async with self._lessons.writing(person.session_id) as writer:
            taken = await take(writer, Submission(origin, lesson, person.actor, witness, offer, name))
        assert taken
        await self._note_change(taken.before, taken.lesson, person)
        return taken

    async def approve(self, typed_id: str, person: Person, *, action: str = "", version: str = "") -> Lesson:
        """Says yes to what waits, or restores a retired lesson. `action` is for the rule, such as `warn`."""

        def approved(lesson: Lesson, witness: Witness) -> Lesson:
            if action and not (lesson.rules or lesson.waiting_rules):
                raise TimonelError(
                    gettext("{id} has no rule, so it can neither warn nor block.", id=lesson.id)
                )
            return changes.approve(lesson, witness, action)

        return await self._decide(typed_id, person, version, approved, "approved")

    async def approve_without_rule(self, typed_id: str, person: Person, *, version: str = "") -> Lesson:
        def kept(lesson: Lesson, witness: Witness) -> Lesson:
            return changes.approve(changes.keep_as_reminder(lesson), witness)

        return await self._decide(typed_id, person, version, kept, "kept as a reminder")

    async def reject(self, typed_id: str, person: Person, *, version: str = "") -> Lesson:
        """Says no to what waits. If nothing does, or the lesson came with it, the lesson is retired."""
        lesson = (await self._lessons.current()).find(typed_id)
        rejected = await self._decide(typed_id, person, version, changes.reject, "rejected")
        with suppress(StoreError):
            if words := lesson.is_amended and lesson.proposal and lesson.proposal.quote:
                # Those words no longer witness a change, so the agent cannot bring it back.
                await self._core.store.write(lambda tx: user_messages.forget_those_with(tx, words))
        return rejected

    async def reopen(self, typed_id: str, person: Person, *, version: str = "") -> Lesson:
        return await self._decide(typed_id, person, version, lambda it, _: changes.reopen(it), "reopened")

    async def retire(self, typed_id: str, person: Person, *, version: str = "") -> Lesson:
        return await self._decide(typed_id, person, version, changes.retire, "retired")

    async def edit(
        self, typed_id: str, person: Person, change: Proposal, *, version: str = "", in_proposal: bool = False
    ) -> Lesson:
        """Whatever the change leaves alone stays as it is in the file, with its comments."""

        def edited(lesson: Lesson, witness: Witness) -> Lesson:
            after = (changes.edit_proposal if in_proposal else changes.edit)(lesson, change, witness)
            refuse_secrets(after, lesson)
            refuse_secrets(after.proposed, lesson.proposed)
            return after

        parts = [*change.fields, *["rule"] * bool(change.adds or change.drops)]
        return await self._decide(typed_id, person, version, edited, f"{', '.join(parts)} changed")

    async def widen(self, typed_id: str, person: Person) -> Lesson:
        return await self.edit(typed_id, person, Proposal(projects=()))

    async def share(self, typed_id: str, person: Person, *, version: str = "") -> Lesson:
        return await self.edit(typed_id, person, SHARING, version=version)

    async def pin(self, typed_id: str, person: Person, *, always: bool = True) -> Lesson:
        """Pinning vouches for the text of a pending lesson, and approves no rule."""

        def pinned(lesson: Lesson, witness: Witness) -> Lesson:
            if always and lesson.status is NoteStatus.RETIRED:
                raise TimonelError(gettext("{id} is retired. Approve it first.", id=lesson.id))
            if always and lesson.status is NoteStatus.PENDING:
                lesson = changes.vouch(lesson, witness)
            return changes.edit(lesson, Proposal(always=always), witness)

        return await self._decide(typed_id, person, "", pinned, "pinned" if always else "unpinned")

    async def retire_stand_in(self, lesson_id: str, person: Person) -> Lesson | None:
        """Ends the last good version of a note that is too broken to edit, or out of reach."""
        if fold(lesson_id) in map(fold, (await self._lessons.current()).ids):
            return None
        if not (note := LastGoodRules(self._core, self._lessons.folder).drop(lesson_id)):
            return None
        cause = f"its last good version was retired by {self.witness(person).summary}"
        event = Event("note_changed", note.id, note.status, NoteStatus.RETIRED, person.actor, cause)
        await self._core.store.record(event)
        return read_lesson(note)

    async def retire_for_self(self, key: str, person: Person) -> None:
        """`key` is the lesson's `Listing.exception_key`, here and in the next two."""
        await self._change_exception(key, lambda it: {**it, "retired": True}, person, "retired")

    async def narrow_for_self(self, key: str, allowances: Sequence[Allowance], person: Person) -> None:
        def narrowed(entry: Entry) -> Entry:
            return {**entry, "allowed": [*entry.get("allowed", ()), *allowances]}

        await self._change_exception(key, narrowed, person, "narrowed")

    async def end_exceptions(self, key: str, person: Person) -> bool:
        """Returns whether the person had any to that lesson."""
        if has_any := key in self._exceptions.current().entries:
            await self._change_exception(key, lambda _: {}, person, "restored")
        return has_any

    async def note_overridden(self, stopped: Sequence[StoredFinding]) -> None:
        def note(tx: Transaction) -> None:
            for each in (it for it in stopped if it.action in (RuleAction.BLOCK, RuleAction.ASK)):
                is_asked = each.action == RuleAction.ASK
                findings.set_outcome(tx, each, Outcome.ALLOWED if is_asked else Outcome.WAIVED)

        with suppress(StoreError):
            await self._core.store.write(note)

    async def restore(self, step: decisions.Step, person: Person) -> Lesson:
        """Undoes a change to a lesson, unless another has followed it. A new lesson is retired."""

        def restored(lesson: Lesson, witness: Witness) -> Lesson:
            if not (note := step["was"] and parse_note(step["was"], lesson.path)):
                return changes.retire(lesson, witness)
            earlier = read_lesson(note)
            return replace(lesson, **{name: getattr(earlier, name) for name in _UNDONE_FIELDS})

        try:
            return await self._decide(
                step["lesson"], person, step["version"], restored, "undone", is_undo=True
            )
        except LessonChanged:
            raise _changed_since(step["lesson"]) from None

    async def restore_exception(self, step: decisions.Step, person: Person) -> None:
        def restored(entry: Entry) -> Entry:
            if entry != step["became"]:
                raise _changed_since(step["exception"])
            earlier: Entry = step["was"]
            return earlier

        await self._change_exception(step["exception"], restored, person, "undone", is_undo=True)

    async def _change_exception(
        self, key: str, change: Callable[[Entry], Entry], person: Person, deed: str, *, is_undo: bool = False
    ) -> None:
        async with vault_lock(self._core.places):
            before = self._exceptions.current().entries.get(key, {})
            self._exceptions.put(key, after := change(before))
        cause = f"{deed}, on this machine alone, by {self.witness(person).summary}"
        name = key.rpartition("/")[2]
        event = Event("note_edited", name, actor=person.actor, cause=cause, session_id=person.session_id)
        await self._core.store.record(event)
        if not is_undo:
            await self._note({"exception": key, "was": before, "became": after}, person)

    async def _note_change(self, before: Lesson | None, after: Lesson, person: Person) -> None:
        """Sharing cannot be undone, since a sync may have sent the lesson."""
        if not before or (before.version != after.version and before.private == after.private):
            text = before and render_note(keys_of(before), before.body)
            await self._note({"lesson": after.id, "version": after.version, "was": text}, person)

    async def _note(self, step: decisions.Step, person: Person) -> None:
        with suppress(StoreError):  # the decision stands
            if session_id := person.session_id:
                await self._core.store.write(
                    lambda tx: decisions.note(tx, session_id, person.command_id, step)
                )

    async def _decide(
        self,
        typed_id: str,
        person: Person,
        version: str,
        change: Callable[[Lesson, Witness], Lesson],
        deed: str,
        *,
        is_undo: bool = False,
    ) -> Lesson:
        witness = self.witness(person)
        async with self._lessons.writing(person.session_id) as writer:
            before = writer.library.find(typed_id)
            if version and version != before.version:
                raise LessonChanged(before.id)
            after = change(before, witness)
            _check_new_rules(before, after)
            after = await writer.save(before, after, person.actor, f"{deed} by {witness.summary}", merge=True)
            changed = [(before, after)]
            rival = writer.library.get(before.replaces) if before.replaces and not after.replaces else None
            if rival and rival.status is not NoteStatus.RETIRED and rival.id != after.id:
                cause = f"replaced with {after.id} by {witness.summary}"
                retired = await writer.save(
                    rival, changes.retire(rival, witness), person.actor, cause, merge=True
                )
                changed.append((rival, retired))
        for pair in () if is_undo else changed:
            await self._note_change(*pair, person)
        return after


def _changed_since(name: str) -> TimonelError:
    return TimonelError(gettext("Nothing was undone, because {id} has changed since.", id=name))


def _check_new_rules(before: Lesson, after: Lesson) -> None:
    """Raises RuleError if a rule that cannot be enforced would be written anew, or come into force."""
    was_in_force = before.rules if before.status is NoteStatus.ACTIVE else ()
    in_force = after.rules if after.status is NoteStatus.ACTIVE else ()
    for rule in after.all_rules:
        if rule not in before.all_rules or (rule in in_force and rule not in was_in_force):
            rule.checked()
