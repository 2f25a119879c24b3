"""Before a sync reads the vault: keeps on this machine what no person has chosen to share."""

from collections.abc import Mapping
from dataclasses import replace

from timonel.lessons.files import LessonFiles
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson
from timonel.lessons.stored import holds_unshared_keys, linked_lesson, read_lesson
from timonel.store.events import TIMONEL
from timonel.team.paths import key_of
from timonel.team.sides import adds_unshared_keys, relative
from timonel.vault.note import Note, NoteStatus

_OWN_DOORS = ("", "cli", "dashboard")  # where a person writes a lesson with all of it in view


async def withhold(
    lessons: LessonFiles, teams_texts: Mapping[str, str], present: Mapping[str, str]
) -> list[Lesson]:
    """Returns the lessons that it made private. Nothing that the team already has is taken back.

    `teams_texts` are the notes that the team has or had, by key, and `present` those that it has now.
    """

    def key(note: Note) -> str:
        return key_of(relative(note.path, lessons.folder))

    def is_teams(note: Note) -> bool:
        if key(note) in teams_texts:
            return True
        witness = read_lesson(note).witness  # by which a note is known after a rename
        return bool(witness and witness.at) and any(
            witness and witness.at in text and note.title in text for text in teams_texts.values()
        )

    def to_withhold(library: Library) -> list[Note]:
        return [note for note in never_shared(library) if not is_teams(note)]

    def to_clear(library: Library) -> list[Note]:
        notes = library.snapshot.select(_is_open_with_unshared_keys)
        return [
            note
            for note in notes
            if "proposal" in note.meta or adds_unshared_keys(note, present.get(key(note)))
        ]

    await lessons.merge_pairs(is_teams)
    if not (to_withhold(library := await lessons.current()) or to_clear(library)):
        return []
    async with lessons.writing() as writer:
        withheld = [read_lesson(it, writer.library.unshared.get(it.id)) for it in to_withhold(writer.library)]
        for lesson in withheld:
            await writer.save(lesson, replace(lesson, private=True), TIMONEL, "kept from the team")
        for note in to_clear(writer.library):
            if all(note.path != lesson.path for lesson in withheld):
                await writer.move_unshared_keys(note)
    return withheld


def never_shared(library: Library) -> list[Note]:
    """The notes that releases 1.0 and 1.1 learnt and left open to a team, with no `private` key."""
    notes = library.snapshot.select(_has_no_word_on_sharing)
    return [note for note in notes if _is_learnt(note) or _has_private_lesson(note, library)]


def _has_no_word_on_sharing(note: Note) -> bool:
    return note.status is NoteStatus.ACTIVE and "private" not in note.meta


def _is_learnt(note: Note) -> bool:
    if not {"reported_by", "imported_from", "witness"} & note.meta.keys():
        return False
    lesson = read_lesson(note)
    return bool(lesson.author or lesson.imported or (lesson.witness and lesson.witness.via not in _OWN_DOORS))


def _has_private_lesson(note: Note, library: Library) -> bool:
    lesson = library.snapshot.notes.get(linked_lesson(note))
    return bool(lesson and lesson.is_personal)


def _is_open_with_unshared_keys(note: Note) -> bool:
    return not note.is_personal and holds_unshared_keys(note)
