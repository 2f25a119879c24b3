"""What a person does with a lesson and its rules, through whichever door."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from timonel.audit.last_good import LastGoodRules
from timonel.core import Core
from timonel.lessons.notebook import Notebook, Witness, open_notebook, version_of
from timonel.lessons.pairs import Pair, find_note, pair_of
from timonel.lessons.report import MAX_FIELD, lesson_of, title_of, wording
from timonel.lessons.view import repeats_of, users_words, witness_of
from timonel.settings.projects import Projects
from timonel.store.events import PERSON, Event
from timonel.util.errors import TimonelError
from timonel.util.scrub import holds_secret, scrub
from timonel.util.text import fold, one_line, printable
from timonel.util.translatable import gettext
from timonel.vault.note import Note, NoteStatus, NoteType, text_of
from timonel.vault.service import Vault

_SCOPE_KEYS = ("project", "projects", "agent", "agents", "area", "areas", "private")
_DECIDED = {"held": None, "replaces": None}


class NoteChanged(TimonelError):
    """The note is no longer the one that the person saw."""


@dataclass(frozen=True)
class Person:
    via: str  # the door: cli, dashboard, elicitation, or a host's name
    actor: str = PERSON
    session_id: str = ""

    def witness(self, deed: str) -> Witness:
        name = self.actor.partition(":")[2]  # a chat member's
        details = {"via": self.via, "name": name} if name else {"via": self.via}
        return Witness("person", f"{deed} by {name or 'a person'} ({self.via})", self.actor, details)


class Review:
    """Each change to a note is made to its whole pair.

    `version`, from `notebook.version_of` on the note or on its pair's notes, makes a change fail if they have
    moved on.
    """

    def __init__(self, core: Core, vault: Callable[[], Vault]) -> None:
        self._core, self._vault = core, vault

    async def add(
        self,
        text: str,
        person: Person,
        *,
        type: NoteType = NoteType.ERROR,
        title: str = "",
        project: str | None = None,
        tags: Sequence[str] = (),
        rule: Mapping[str, Any] | None = None,
        name: str = "",
        marks: Collection[str] = (),
        is_pending: bool = False,
    ) -> Note:
        """`name` is for the file, in place of the title. `marks` are keys to set, such as `private`.

        A note that already has all that was given is returned in place of a new one.
        """
        if not (text.strip() or title.strip()) or max(len(text), len(title)) > MAX_FIELD:
            raise TimonelError(
                gettext(
                    "A lesson has 1 to {limit} characters. Say what to do next time.",
                    limit=format(MAX_FIELD, ","),
                )
            )
        text = printable(text).strip()
        _refuse_secrets("\n".join((title, *tags, text)))
        project = project and Projects(self._core.settings, self._core.places).canonical(project)
        meta = {
            "type": type,
            "title": one_line(title, 200) or title_of(text),
            "project": project or None,
            "tags": list(tags) or None,
            "source": {NoteType.ERROR: "chairman_corrigiu", NoteType.SUCCESS: "chairman_aprovou"}.get(type),
            **dict.fromkeys(marks, True),
            "rule": _enforceable(rule),
        }
        status = NoteStatus.PENDING if is_pending else NoteStatus.ACTIVE

        def has_it_all(note: Note) -> bool:
            return (
                (note.type, note.status, note.rule) == (type, status, meta["rule"])
                and note.applies_to(project or "")
                and (not title or note.title == meta["title"])
                and set(tags) <= set(note.tags)
                and all(note.meta.get(mark) is True for mark in marks)
                and wording(note.body) == wording(text)
            )

        async with open_notebook(self._core, self._vault, person.session_id) as notebook:
            if same := next(filter(has_it_all, notebook.snapshot.notes.values()), None):
                return same
            witness = None if is_pending else person.witness("written")
            return await notebook.create(meta, text, person.actor, witness, name)

    async def approve(self, note_id: str, person: Person, *, action: str = "", version: str = "") -> Note:
        """`action` sets a rule to `warn` or `block`. An active note gets the person as its witness."""
        async with self._opened(note_id, person, version) as (notebook, note, pair):
            chosen = _approved_with(note, pair)
            if action and not any(each.rule for each in chosen):
                raise TimonelError(gettext("{id} has no rule, so it can neither warn nor block.", id=note.id))
            rules = {each.id: _enforceable(_with_action(each.rule, action)) for each in chosen}
            approved = {each.id: await _approve(notebook, each, person, rules[each.id]) for each in chosen}
            return approved[note.id]

    async def retire(self, note_id: str, person: Person, *, version: str = "") -> Note:
        async with self._opened(note_id, person, version) as (notebook, note, pair):
            if not _is_only_an_offer(note, pair):
                for other in (each for each in pair.live if each.id != note.id):
                    await _retire(notebook, other, person, along_with=note)
            return await _retire(notebook, note, person)

    async def retire_stand_in(self, note_id: str, person: Person) -> Note | None:
        """Ends the last good version of a note that is too broken to edit, or out of reach."""
        vault = self._vault()
        if fold(note_id) in map(fold, (await vault.refresh()).notes):
            return None
        if note := LastGoodRules(self._core, vault.folder).drop(note_id):
            cause = person.witness("its last good version was retired").summary
            event = Event("note_changed", note.id, note.status, NoteStatus.RETIRED, person.actor, cause)
            await self._core.store.record(event)
        return note

    async def edit(
        self,
        note_id: str,
        person: Person,
        changes: Mapping[str, Any],
        body: str | None = None,
        *,
        version: str = "",
    ) -> Note:
        """Other keys and comments are kept, and the body unless one is given. None deletes a key."""
        if {"status", "witness"} & {key.lower() for key in changes}:
            raise TimonelError("A note's status changes only by approving or retiring it.")
        _enforceable(changes.get("rule"))
        async with self._opened(note_id, person, version) as (notebook, note, pair):
            typed = [text_of(value) for key, value in changes.items() if key != "rule"]
            _refuse_secrets("\n".join((*typed, body or "")), already_in=note)
            edited = await _edit(notebook, note, person, changes, body)
            for other in (each for each in pair.notes if each.id != note.id):
                shared = {key: value for key, value in changes.items() if _shares(key, note, other)}
                follows = body is not None and lesson_of(other) == lesson_of(note) != lesson_of(edited)
                if shared or follows:
                    text = lesson_of(edited) + other.body.removeprefix(lesson_of(other)) if follows else None
                    await _edit(notebook, other, person, shared, text)
            return edited

    async def widen(self, note_id: str, person: Person) -> Note:
        return await self.edit(note_id, person, {"project": None, "projects": None})

    async def share(self, note_id: str, person: Person) -> Note:
        return await self.edit(note_id, person, {"private": False})

    async def pin(self, note_id: str, person: Person, *, always: bool = True) -> Note:
        """Returns the lesson, which is what the model is sent. Pinning vouches for one that was pending."""
        async with self._opened(note_id, person, "") as (notebook, _, pair):
            lesson = pair.lesson
            if always and lesson.status is NoteStatus.RETIRED:
                raise TimonelError(gettext("{id} is retired. Approve it first.", id=lesson.id))
            if always and lesson.status is NoteStatus.PENDING and not lesson.rule:
                lesson = await _approve(notebook, lesson, person, None)
            return await _edit(notebook, lesson, person, {"always": always or None}, None)

    @asynccontextmanager
    async def _opened(
        self, note_id: str, person: Person, version: str
    ) -> AsyncIterator[tuple[Notebook, Note, Pair]]:
        async with open_notebook(self._core, self._vault, person.session_id) as notebook:
            note = find_note(notebook.snapshot, note_id)
            pair = pair_of(note, notebook.snapshot)
            if version and version not in (version_of(note), version_of(*pair.notes)):
                raise NoteChanged(f"{note.id} has changed since you opened it. Look at it again.")
            yield notebook, note, pair


def _approved_with(note: Note, pair: Pair) -> list[Note]:
    """The lesson, its rules or just the one that was named, and whatever was retired along with these."""
    chosen = {pair.lesson.id, note.id}
    if note.id == pair.lesson.id:
        chosen |= {each.id for each in pair.rules}
    if note.status is NoteStatus.RETIRED:
        cause = _retired_with(note) or note.id
        chosen |= {cause, *(each.id for each in pair.notes if _retired_with(each) == cause)}
    return [each for each in pair.notes if each.id in chosen]


def _retired_with(note: Note) -> str:
    retired = note.meta.get("retired")
    return str(retired.get("with", "")) if isinstance(retired, Mapping) else ""


def _is_only_an_offer(note: Note, pair: Pair) -> bool:
    """Turning down a proposed rule does not undo a lesson that stood without it, or a rival draft."""
    if note.id == pair.lesson.id or note.status is not NoteStatus.PENDING:
        return False
    lesson = pair.lesson
    stood = lesson.status is NoteStatus.ACTIVE and (not users_words(lesson) or repeats_of(lesson) > 0)
    return stood or len(pair.rules) > 1


async def _approve(notebook: Notebook, note: Note, person: Person, rule: Mapping[str, Any] | None) -> Note:
    changes: dict[str, Any] = _DECIDED | ({"rule": rule} if rule != note.rule else {})
    if quote := users_words(note):
        changes["quote"] = quote  # the new witness takes the old one's place, but evidence is kept
    if note.status is NoteStatus.ACTIVE:
        if witness_of(note).get("kind") == "person" and rule == note.rule:
            return note
        return await notebook.countersign(note, person.witness("approved"), changes)
    approved = await notebook.move(note, "activate", person.witness("approved"), changes)
    rival = notebook.snapshot.notes.get(str(note.meta.get("replaces")))
    if rival and rival.status is not NoteStatus.RETIRED and rival.id != note.id:
        await notebook.move(rival, "retire", person.witness(f"replaced with {note.id}"), {})
    return approved


async def _retire(notebook: Notebook, note: Note, person: Person, along_with: Note | None = None) -> Note:
    witness = person.witness("rejected" if note.status is NoteStatus.PENDING else "retired")
    if along_with:
        witness = replace(witness, details={**witness.details, "with": along_with.id})
    if note.status is NoteStatus.RETIRED:  # if a check retired it, a later one could bring it back
        return await notebook.edit(note, {"retired": notebook.testimony(witness)})
    return await notebook.move(note, "retire", witness, {"held": None})


async def _edit(
    notebook: Notebook, note: Note, person: Person, changes: Mapping[str, Any], body: str | None
) -> Note:
    edited = await notebook.edit(note, changes, body)
    what = ", ".join([*changes, *(["body"] if body is not None else [])])
    notebook.log(edited, Event("note_edited", actor=person.actor, cause=f"{what} ({person.via})"))
    return edited


def _shares(key: str, note: Note, other: Note) -> bool:
    return key in _SCOPE_KEYS or (key == "title" and note.title == other.title)


def _refuse_secrets(typed: str, already_in: Note | None = None) -> None:
    """A person's text is saved as it is, or not at all."""
    known = {*already_in.body.splitlines(), already_in.title, *already_in.tags} if already_in else set()
    new = "\n".join(line for line in typed.splitlines() if line not in known)
    if holds_secret(new):
        masked = (line for line in scrub(new).splitlines() if line not in new.splitlines())
        raise TimonelError(
            gettext(
                'Nothing was saved, because this seems to hold a secret: "{text}". Take it out '
                "and try again. If it is no secret, write it into the note's file with an editor.",
                text=one_line(next(masked, ""), 120),
            )
        )


def _with_action(rule: Mapping[str, Any] | None, action: str) -> Mapping[str, Any] | None:
    return {**rule, "action": action} if rule and action else rule


def _enforceable(rule: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    if rule:
        from timonel.policy.compiler import compile_rule

        compile_rule(rule)
    return rule or None
