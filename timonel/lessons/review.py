"""What a person does with notes, through whichever door."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from timonel.core import Core
from timonel.lessons.notebook import Notebook, Witness, open_notebook, version_of
from timonel.lessons.report import MAX_FIELD, title_of, wording
from timonel.lessons.view import users_words, witness_of
from timonel.settings.projects import Projects
from timonel.store.events import PERSON, Event
from timonel.util.errors import TimonelError
from timonel.util.scrub import scrub, scrub_value
from timonel.util.text import one_line, printable
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.service import Snapshot, Vault


class NoteChanged(TimonelError):
    """The note is no longer the one that the person saw."""


@dataclass(frozen=True)
class Person:
    via: str  # the door: cli, dashboard, elicitation, or a host's name
    actor: str = PERSON
    session_id: str = ""

    def witness(self, deed: str) -> Witness:
        return Witness("person", f"{deed} by a person ({self.via})", self.actor, {"via": self.via})


def find_note(snapshot: Snapshot, typed: str) -> Note:
    """By its id in any case, or by the start of one."""
    wanted = typed.strip().removesuffix(".md").casefold()
    if typed in snapshot.notes:
        return snapshot.notes[typed]
    started = [note for note in snapshot.notes.values() if wanted and note.id.casefold().startswith(wanted)]
    matches = [note for note in started if note.id.casefold() == wanted] or started
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise TimonelError(f"Which one? {', '.join(sorted(note.id for note in matches)[:8])}")
    raise TimonelError(f"There is no note {one_line(typed, 80)!r}. `timonel lessons list` shows them all.")


class Review:
    """`version`, from `notebook.version_of`, makes a change fail if the note has moved on."""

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
    ) -> Note:
        if not (text.strip() or title.strip()) or max(len(text), len(title)) > MAX_FIELD:
            raise TimonelError(f"A lesson has 1 to {MAX_FIELD:,} characters. Say what to do next time.")
        text = scrub(printable(text)).strip()
        project = project and Projects(self._core.settings, self._core.places).canonical(project)
        meta = {
            "type": type,
            "title": one_line(scrub(title), 200) or title_of(text),
            "project": project or None,
            "tags": scrub_value(tags) or None,
            "source": {NoteType.ERROR: "chairman_corrigiu", NoteType.SUCCESS: "chairman_aprovou"}.get(type),
            "rule": _enforceable(rule),
        }
        async with open_notebook(self._core, self._vault, person.session_id) as notebook:
            for note in notebook.snapshot.notes.values() if text else ():
                alike = (note.type, note.status, note.rule) == (type, NoteStatus.ACTIVE, meta["rule"])
                if alike and note.applies_to(project or "") and wording(note.body) == wording(text):
                    return note
            return await notebook.create(meta, text, person.actor, person.witness("written"))

    async def approve(self, note_id: str, person: Person, *, action: str = "", version: str = "") -> Note:
        """`action` sets a rule to `warn` or `block`. An active note gets the person as its witness."""
        async with self._opened(note_id, person, version) as (notebook, note):
            changes: dict[str, Any] = {"replaces": None}
            if action and not note.rule:
                raise TimonelError(f"{note.id} has no rule, so it can neither warn nor block.")
            if _enforceable(note.rule) and action:
                changes["rule"] = {**(note.rule or {}), "action": action}
            if quote := users_words(note):
                changes["quote"] = quote  # the new witness takes the old one's place, but evidence is kept
            if note.status is NoteStatus.ACTIVE:
                if witness_of(note).get("kind") == "person" and not action:
                    return note
                return await notebook.countersign(note, person.witness("approved"), changes)
            approved = await notebook.move(note, "activate", person.witness("approved"), changes)
            rival = notebook.snapshot.notes.get(str(note.meta.get("replaces")))
            if rival and rival.status is not NoteStatus.RETIRED and rival.id != note.id:
                await notebook.move(rival, "retire", person.witness(f"replaced with {note.id}"), {})
            return approved

    async def retire(self, note_id: str, person: Person, *, version: str = "") -> Note:
        async with self._opened(note_id, person, version) as (notebook, note):
            if note.status is NoteStatus.RETIRED:  # if a check retired it, a later one could bring it back
                return await notebook.edit(note, {"retired": notebook.testimony(person.witness("retired"))})
            deed = "rejected" if note.status is NoteStatus.PENDING else "retired"
            return await notebook.move(note, "retire", person.witness(deed), {})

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
        scrubbed = {key: value if key == "rule" else scrub_value(value) for key, value in changes.items()}
        async with self._opened(note_id, person, version) as (notebook, note):
            edited = await notebook.edit(note, scrubbed, body and scrub(body))
            what = ", ".join([*changes, *(["body"] if body is not None else [])])
            notebook.log(edited, Event("note_edited", actor=person.actor, cause=f"{what} ({person.via})"))
            return edited

    async def widen(self, note_id: str, person: Person) -> Note:
        return await self.edit(note_id, person, {"project": None, "projects": None})

    async def share(self, note_id: str, person: Person) -> Note:
        return await self.edit(note_id, person, {"private": False})

    @asynccontextmanager
    async def _opened(
        self, note_id: str, person: Person, version: str
    ) -> AsyncIterator[tuple[Notebook, Note]]:
        async with open_notebook(self._core, self._vault, person.session_id) as notebook:
            note = find_note(notebook.snapshot, note_id)
            if version and version != version_of(note):
                raise NoteChanged(f"{note.id} has changed since you opened it. Look at it again.")
            yield notebook, note


def _enforceable(rule: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    if rule:
        from timonel.policy.matching import compile_rule

        compile_rule(rule)
    return rule or None
