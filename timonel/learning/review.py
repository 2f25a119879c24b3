"""What a person decides about a lesson, through whichever door. A yes names the version that was shown."""

from collections.abc import Callable
from dataclasses import dataclass

from timonel.audit.last_good import LastGoodRules
from timonel.core import Core
from timonel.learning.intake import Origin, Submission, Taken, refuse_secrets, take
from timonel.lessons import changes
from timonel.lessons.files import LessonFiles
from timonel.lessons.model import Lesson, Proposal, ProposalKind, Witness, WitnessKind
from timonel.lessons.stored import read_lesson
from timonel.store.events import PERSON, Event
from timonel.util.clock import to_iso
from timonel.util.errors import TimonelError
from timonel.util.text import fold
from timonel.util.translatable import gettext
from timonel.vault.note import NoteStatus

SHARING = Proposal(private=False)


class LessonChanged(TimonelError):
    """The lesson is no longer the one that the person saw."""


@dataclass(frozen=True)
class Person:
    via: str  # the door: cli, dashboard, elicitation, or a host's name
    actor: str = PERSON
    session_id: str = ""


class Review:
    """A method that is given a `version` raises LessonChanged unless that is still the lesson's."""

    def __init__(self, core: Core, lessons: LessonFiles) -> None:
        self._core, self._lessons = core, lessons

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
        return await self._decide(typed_id, person, version, changes.reject, "rejected")

    async def retire(self, typed_id: str, person: Person, *, version: str = "") -> Lesson:
        def retired(lesson: Lesson, witness: Witness) -> Lesson:
            return changes.apply(lesson, Proposal(ProposalKind.RETIRE), witness)

        return await self._decide(typed_id, person, version, retired, "retired")

    async def edit(self, typed_id: str, person: Person, change: Proposal, *, version: str = "") -> Lesson:
        """Whatever the change leaves alone stays as it is in the file, with its comments."""

        def edited(lesson: Lesson, witness: Witness) -> Lesson:
            refuse_secrets(after := changes.edit(lesson, change, witness), lesson)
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

    async def _decide(
        self,
        typed_id: str,
        person: Person,
        version: str,
        change: Callable[[Lesson, Witness], Lesson],
        deed: str,
    ) -> Lesson:
        witness = self.witness(person)
        async with self._lessons.writing(person.session_id) as writer:
            before = writer.library.find(typed_id)
            if version and version != before.version:
                raise LessonChanged(f"{before.id} has changed since you opened it. Look at it again.")
            after = change(before, witness)
            _check_new_rules(before, after)
            after = await writer.save(before, after, person.actor, f"{deed} by {witness.summary}", merge=True)
            rival = writer.library.get(before.replaces) if before.replaces and not after.replaces else None
            if rival and rival.status is not NoteStatus.RETIRED and rival.id != after.id:
                cause = f"replaced with {after.id} by {witness.summary}"
                await writer.save(rival, changes.retire(rival, witness), person.actor, cause, merge=True)
            return after


def _check_new_rules(before: Lesson, after: Lesson) -> None:
    """Raises RuleError if a rule that cannot be enforced would be written anew, or come into force."""
    was_in_force = before.rules if before.status is NoteStatus.ACTIVE else ()
    in_force = after.rules if after.status is NoteStatus.ACTIVE else ()
    for rule in after.all_rules:
        if rule not in before.all_rules or (rule in in_force and rule not in was_in_force):
            rule.checked()
