"""The vault's lessons on disk, and their only writer: one process at a time, atomically, and on record.

A lesson is one note. While that note is private or pending, it holds all of the lesson. Once it may reach a
team, the person's own words and any waiting proposal are kept in the home's `unshared.json` instead.
"""

import json
import os
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

import anyio.to_thread

from timonel.core import Core
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson, WitnessKind
from timonel.lessons.stored import Keys, keys_of, narrowing_keys, read_lesson, split_unshared
from timonel.settings.checkouts import git_root
from timonel.settings.one_reading import end_reading
from timonel.settings.places import Places
from timonel.settings.projects import Project, Projects
from timonel.settings.repository import NOTES_FOLDER
from timonel.settings.team_layer import TEAM_SETTINGS
from timonel.store import conversations
from timonel.store.events import TIMONEL, Event
from timonel.util.errors import StoreError, TimonelError, describe
from timonel.util.files import back_up, keep_copy, signature, write_atomically
from timonel.util.text import clip
from timonel.util.translatable import gettext
from timonel.vault.note import Note, NoteStatus, parse_note
from timonel.vault.note_text import edit_note, file_stem, render_note
from timonel.vault.service import Vault
from timonel.vault.snapshot import Problem, Snapshot

_LOCK_SECONDS = 20
_LOGGED_CHARS = 2000
_EXAMPLES = ("bad", "good")
_OTHER_SPELLINGS = {"project": "projects", "area": "areas", "tags": "tag"}
# A rule's note passes its other keys, which are its writer's own, on to its lesson.
_NOT_PASSED_ON = {"id", "lesson", "date", *_OTHER_SPELLINGS.values()}
_DAMAGED = (
    "it is damaged, so the quotes and the waiting rules of your shared lessons are missing. Restore it."
)


class LessonFiles:
    def __init__(self, core: Core, vault: Callable[[], Vault]) -> None:
        self._core, self._vault = core, vault
        self._unshared_file = core.places.home / "unshared.json"
        self._unshared: tuple[object, dict[str, Keys] | None] = None, {}
        self._library = Library(Snapshot())
        self._merge_tried: Library | None = None

    @property
    def folder(self) -> Path:
        return self._vault().folder

    async def current(self, *, only_rules: bool = False) -> Library:
        """The lessons as they are now. In a team, only a sync knows which pairs may be merged."""
        vault = self._vault()
        library = self.library_of(await (vault.refresh_rules() if only_rules else vault.refresh()))
        if library.pairs and library is not self._merge_tried:
            with suppress(TimonelError):  # in a vault that cannot be written, each pair is still read as one
                await self.merge_pairs(lambda _: self._is_in_team())
            library = self._merge_tried = self.library_of(await self._vault().refresh())
        return library

    async def merge_pairs(self, is_teams: Callable[[Note], bool]) -> None:
        """Migrates each lesson whose rule is in a note of its own, unless the team has one of the two."""

        def own_pairs(library: Library) -> list[Lesson]:
            pairs = (it for it in library.pairs if not any(map(is_teams, (it, *it.rule_notes))))
            # While a rule is broken, its last good version is known by the path of its note.
            return [lesson for lesson in pairs if all(rule.parsed for rule in lesson.rules)]

        if own_pairs(self.library_of(await self._vault().refresh())):
            async with self.writing() as writer:
                for lesson in own_pairs(writer.library):
                    await writer.merge(lesson)

    def library_of(self, snapshot: Snapshot) -> Library:
        unshared = self._read_unshared()
        if snapshot is not self._library.snapshot or (unshared or {}) != self._library.unshared:
            self._library = Library(snapshot, unshared)
        return self._library

    @property
    def problems(self) -> list[Problem]:
        return [Problem(self._unshared_file, _DAMAGED)] if self._read_unshared() is None else []

    @asynccontextmanager
    async def writing(self, session_id: str = "") -> AsyncIterator["Writer"]:
        events: list[Event] = []
        end_reading()
        try:
            async with vault_lock(self._core.places):
                library = self.library_of(await self._vault().refresh())
                yield Writer(
                    self._core,
                    self._vault(),
                    library,
                    self._keep_unshared,
                    events,
                    self._is_in_team(),
                    session_id,
                )
        finally:
            if events:  # after the lock, since the store may keep us waiting
                with anyio.CancelScope(shield=True):
                    await self._core.store.record(*(replace(it, session_id=session_id) for it in events))

    def _is_in_team(self) -> bool:
        return (self.folder / TEAM_SETTINGS.parent).is_dir()

    def _read_unshared(self) -> dict[str, Keys] | None:
        """None if the file is damaged."""
        try:
            if (now := signature(self._unshared_file)) != self._unshared[0]:
                entries = json.loads(self._unshared_file.read_bytes()) if now else {}
                self._unshared = now, {name: dict(keys) for name, keys in entries.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            self._unshared = object(), None
        return self._unshared[1]

    def _keep_unshared(self, lesson_id: str, keys: Keys) -> None:
        entries = self._read_unshared()
        if (entries or {}).get(lesson_id, {}) != keys:
            if entries is None:
                back_up(self._unshared_file)
            kept = {name: each for name, each in {**(entries or {}), lesson_id: keys}.items() if each}
            write_atomically(self._unshared_file, json.dumps(kept, indent=1, default=str), mode=0o600)


@asynccontextmanager
async def vault_lock(places: Places) -> AsyncIterator[None]:
    """Everything in Timonel that changes the vault takes this, from reading a note to writing it."""
    from filelock import AsyncFileLock, Timeout  # it would slow every one-shot hook, and few of them write

    lock = AsyncFileLock(places.home / "vault.lock", timeout=_LOCK_SECONDS, run_in_executor=False)
    try:
        await lock.acquire()
    except Timeout:
        raise TimonelError(gettext("Another process is changing the vault. Try again.")) from None
    except OSError as error:
        raise TimonelError(gettext("The vault cannot be changed ({cause}).", cause=describe(error))) from None
    try:
        yield
    finally:
        await lock.release()


class Writer:
    """`library` is the vault as it was when the lock was taken."""

    def __init__(
        self,
        core: Core,
        vault: Vault,
        library: Library,
        keep_unshared: Callable[[str, Keys], None],
        events: list[Event],
        is_in_team: bool,
        session_id: str,
    ) -> None:
        self.library, self._session_id = library, session_id
        self._core, self._keep_unshared, self._events = core, keep_unshared, events
        self._vault, self.is_in_team = vault, is_in_team

    async def notes_like(self, text: str, project: str) -> list[Note]:
        """Returns the notes that resemble the text, in the versions that `library` has."""
        found = await self._vault.notes_like(text, project)
        return [*filter(None, (self.library.snapshot.notes.get(note.id) for note in found))]

    async def chat_project(self) -> Project | None:
        """The project that is open in the conversation, if that is a chat."""
        core = self._core
        if not self._session_id:
            return None
        with suppress(StoreError):
            chat = await core.store.look_up(lambda db: conversations.get(db, self._session_id))
            if chat.is_chat:
                return Projects(core.settings, core.places).named(chat.project, chat.folder)
        return None

    def free_path(self, folder: Path, stem: str, lesson: Lesson) -> Path:
        """A file for the lesson, whose id no other has. A repository's note would replace the vault's."""

        def is_free(path: Path) -> bool:
            is_taken = self.library.has_id(path.stem) or path.stem in self._repository_ids
            return not os.path.lexists(path) and (path.stem == lesson.path.stem or not is_taken)

        paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
        return next(filter(is_free, paths))

    async def create(self, lesson: Lesson, name: str, actor: str) -> Lesson:
        """`name` is for its file, in place of the title."""
        path = self.free_path(self._core.vault_folder / "lessons", file_stem(name or lesson.title), lesson)
        today = self._core.clock().date()
        lesson = replace(lesson, id=path.stem, path=path, date=today)
        keys, unshared = _placed(lesson)
        text = render_note(keys | narrowing_keys(lesson) | {"date": today}, lesson.body)
        saved = await self._write(lesson, text, unshared)
        written = Event("note_changed", "", "", NoteStatus.PENDING, actor, lesson.title, data=_wording(saved))
        self._log(saved, written)
        self._log_changes(
            replace(saved, status=NoteStatus.PENDING, proposal=None, rules=()), saved, actor, "", {}
        )
        return saved

    async def save(
        self, before: Lesson, after: Lesson, actor: str, cause: str = "", *, merge: bool = False
    ) -> Lesson:
        """Writes only the keys that differ. `merge` is for a person's edit, which makes a pair one note."""
        if after == before and not (merge and before.rule_notes):
            return before
        stays_private = self.is_in_team and before.private and after.private
        shared = [note for note in before.rule_notes if stays_private and not note.is_personal]
        saved = await (self._merge(before, after, shared) if merge else self._update(before, after))
        is_reworded = _wording(saved) != _wording(before)
        self._log_changes(before, saved, actor, cause, _wording(saved) if is_reworded else {})
        return saved

    def delete(self, lesson: Lesson, actor: str, cause: str, becomes: NoteStatus) -> None:
        """Removes a lesson that lives on elsewhere: in another lesson, or in its repository."""
        with _explained(lesson.path):
            for note in (*lesson.rule_notes, lesson):
                note.path.unlink(missing_ok=True)
        self._log(lesson, Event("note_changed", "", lesson.status, becomes, actor, cause))

    async def merge(self, lesson: Lesson) -> None:
        """Makes one note of a pair of which the team has no part."""
        await self._merge(lesson, lesson, shared=())

    async def move_unshared_keys(self, note: Note) -> None:
        """Moves the person's own words out of a note that something else than Timonel has made shared."""
        await self._update(
            read_lesson(note), read_lesson(note, self.library.unshared.get(note.id)), is_placed=False
        )

    async def _update(
        self, before: Lesson, after: Lesson, *, is_placed: bool = True, **more: object
    ) -> Lesson:
        """Unless `is_placed`, the file holds all of `before`, and what a shared one may not is taken out."""
        old, (new, unshared) = _placed(before)[0] if is_placed else keys_of(before), _placed(after)
        if is_placed and before.id in self.library.unshared:  # even if it has since been made private by hand
            old = split_unshared(old)[0]
        changes = more | {key: value for key, value in new.items() if value != old[key]}
        changes |= {other: None for key, other in _OTHER_SPELLINGS.items() if key in changes}
        if (before.private or (before.replaces and not after.replaces)) and not after.private:
            changes["private"] = False  # said outright, this shows that a person chose it for the team
        if after.repeats > before.repeats and "date" not in before.meta:
            changes["date"] = before.date  # its file's, which the edit would make today
        with _explained(before.path):
            text = before.path.read_bytes().decode()  # with its BOM and line ends, which an edit keeps
        body = after.body if after.body != before.body else None
        return await self._write(
            after, edit_note(text, changes, body) if changes or body is not None else "", unshared
        )

    async def _merge(self, before: Lesson, after: Lesson, shared: Sequence[Note]) -> Lesson:
        """Takes in the rules' notes, apart from the `shared` ones.

        The lesson's note is written first. If a kill then leaves a rule's note behind, it is known by its id.
        """
        left = replace(after, rule_notes=())
        for note in shared:
            left = await self._update_shared_rule(read_lesson(note), before, after, left)
        merged = [note for note in before.rule_notes if note not in shared]
        own = read_lesson(self.library.snapshot.notes.get(before.id, before))
        theirs = {key: value for note in merged for key, value in note.meta.items()}
        passed_on = {
            key: theirs[key] for key in theirs.keys() - keys_of(own) - own.meta.keys() - _NOT_PASSED_ON
        }
        saved = await self._update(own, left, is_placed=False, **passed_on)
        for note in merged:
            with _explained(note.path):
                keep_copy(note.path, self._core.places.home / "merged")
                note.path.unlink()
        return replace(after, meta=saved.meta, rule_notes=tuple(shared)) if shared else saved

    async def _update_shared_rule(self, part: Lesson, before: Lesson, after: Lesson, left: Lesson) -> Lesson:
        """For the team's rule of a private lesson. Merging would withdraw the one or send the other.

        Returns `left` without that rule: what remains for the lesson's own note.
        """
        left = replace(left, former_ids=tuple(name for name in left.former_ids if name != part.id))
        places = [at for at, rule in enumerate(before.rules) if any(map(rule.matches_like, part.rules))]
        if not places:
            return left
        old, is_one_gone = before.rules[places[0]], len(after.rules) < len(before.rules)
        new = old if old in after.rules else None if is_one_gone else after.rules[places[0]]
        changed = replace(part, rules=(new,)) if new and new != old else part
        if not new or after.status != before.status:
            status = after.status if new else NoteStatus.RETIRED
            changed = replace(changed, status=status, retired_by=after.retired_by)
        await self._update(part, replace(changed, projects=after.projects))
        return replace(left, rules=tuple(rule for rule in left.rules if rule != new))

    async def _write(self, lesson: Lesson, text: str, unshared: Keys) -> Lesson:
        """With no text, only the unshared keys change."""
        note = parse_note(text, lesson.path) if text else lesson
        if note is None:
            raise TimonelError("That would no longer be a note. Keep its type, and use no template's title.")

        def write() -> None:
            # In this order, a kill leaves the unshared keys in both places and never in neither.
            with _explained(lesson.path):
                if unshared:
                    self._keep_unshared(lesson.id, unshared)
                if text:
                    write_atomically(lesson.path, text)
                self._keep_unshared(lesson.id, unshared)

        await anyio.to_thread.run_sync(write)
        return replace(lesson, meta=note.meta, body=note.body, title=note.title)

    def _log_changes(self, before: Lesson, after: Lesson, actor: str, cause: str, wording: Keys) -> None:
        if after.repeats > before.repeats:
            self._log(after, Event("note_repeated", actor=actor, data={"repeats": after.repeats}))
        if after.status != before.status:
            witness = after.retired_by or after.witness
            mover = TIMONEL if witness and witness.kind in (WitnessKind.QUOTE, WitnessKind.CHECK) else actor
            moved = Event("note_changed", "", before.status, after.status, mover, cause or _cause_of(after))
            self._log(after, replace(moved, data={"witness": witness and witness.kind, **wording}))
        elif before.is_waiting and not after.is_waiting:
            verdict = "rejected" if after.declined != before.declined else "approved"
            self._log(after, Event("rule_decided", to_state=verdict, actor=actor, cause=cause, data=wording))
        elif cause:
            self._log(after, Event("note_edited", actor=actor, cause=cause, data=wording))
        if new := [rule.version for rule in after.waiting_rules if rule not in before.all_rules]:
            self._log(after, Event("rule_proposed", actor=actor, data={"versions": new}))

    def _log(self, lesson: Lesson, event: Event) -> None:
        self._events.append(replace(event, subject=lesson.id, project=next(iter(lesson.projects), "")))

    @cached_property
    def _repository_ids(self) -> set[str]:
        """Those of the trusted notes, and of the ones here that may yet be trusted. No note is read."""
        core = self._core
        entries = core.settings_source.trust.entries().values()
        trusted = [name for each in entries if isinstance(each, dict) for name in each]
        here = ((git_root(core.folder) or core.folder) / NOTES_FOLDER).glob("*.md")
        return {Path(name).stem for name in (*trusted, *here)}


def _placed(lesson: Lesson) -> tuple[Keys, Keys]:
    """The keys for the lesson's note, and those for `unshared.json`."""
    return (keys_of(lesson), {}) if lesson.is_personal else split_unshared(keys_of(lesson))


def _wording(lesson: Lesson) -> Keys:
    """What the log keeps of each version of a lesson."""
    rules = [{key: rule.keys[key] for key in rule.keys if key not in _EXAMPLES} for rule in lesson.rules]
    return {"advice": clip(lesson.advice, _LOGGED_CHARS), "rules": rules}


def _cause_of(lesson: Lesson) -> str:
    witness = lesson.retired_by or lesson.witness
    return witness.summary if witness else ""


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        failure = gettext("The note was not saved: {cause} in {folder}.")
        raise TimonelError(failure.format(cause=error.strerror, folder=path.parent)) from None
