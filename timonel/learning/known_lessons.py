"""Finds the lesson that already says what a new one does."""

import heapq
import re
import unicodedata
from collections.abc import Iterable, Sequence

from timonel.language.stance import stance_of, words_of
from timonel.learning.likeness import agrees, is_rephrasing
from timonel.lessons.files import Writer
from timonel.lessons.library import Library
from timonel.lessons.model import TASK_HEADING, Lesson, title_of
from timonel.util.text import digest, fold
from timonel.vault.note import Note, NoteStatus, NoteType
from timonel.vault.pack_notes import is_from_pack

_COMPARED = 400  # characters of each lesson
_CANDIDATES = 50  # comparing every lesson that shares a word takes seconds in a large vault
_CLUE_AMONG = 10  # a lesson's first words
_TOKEN = re.compile(r"(?<![\w-])--?\w+|\w+|!=+|[<>=~+*&|^%/\\$@#]+")
_ARTICLES = frozenset(("a", "an", "the", "el", "la", "los", "las", "un", "una", "o", "os", "as", "um", "uma"))


def wording(text: str) -> list[str]:
    """Two texts are the same when this is. Order, operators and a flag's case all change the meaning."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", text.partition(TASK_HEADING)[0]))
    words = (token if token.startswith("-") else fold(token) for token in tokens)
    return [word for word in words if word not in _ARTICLES]


def key_of(text: str) -> str:
    """Stands for a source's words, so that a lesson is known however it is edited."""
    return digest(*wording(text.replace("`", "")))[:12]


def identical(library: Library, new: Lesson) -> Lesson | None:
    """The lesson that already has all that the new one does."""
    words, projects = wording(new.body), new.projects or ("",)
    notes = (
        note for note in library.snapshot.notes.values() if (note.type, note.status) == (new.type, new.status)
    )
    return next(
        (
            lesson
            for lesson in library.of_all(note for note in notes if wording(note.body) == words)
            if lesson.rules == new.rules
            and new.title in (lesson.title, title_of(new.body))
            and all(map(lesson.applies_to, projects))
            and set(new.tags) <= set(lesson.tags)
            and lesson.private >= new.private
            and lesson.always >= new.always
        ),
        None,
    )


async def repeated(
    writer: Writer, project: str, text: str, said: str = "", type: NoteType = NoteType.ERROR
) -> Lesson | None:
    """The lesson that the text repeats or rephrases. Only the very same words find one that was retired.

    `said` is the person's sentence, if the text is the model's account of it.
    """
    words, stems = wording(text), stance_of(text).words | stance_of(said).words
    clues = {*stems, fold(max(words[:_CLUE_AMONG], key=len, default=""))}
    notes = await writer.notes_like(f"{text} {said}", project)
    lessons = writer.library.of_all(_nearest(notes, clues))
    same = [lesson for lesson in lessons if lesson.type is type and wording(lesson.advice) == words]
    if live := [lesson for lesson in same if lesson.status is not NoteStatus.RETIRED]:
        return _best(live)
    corrections = filter(_can_be_joined, lessons) if type is NoteType.ERROR else ()
    return _best(lesson for lesson in corrections if _says_the_same(lesson, text, said)) or _best(same)


async def saying_all_of(writer: Writer, project: str, text: str) -> Lesson | None:
    """The active lesson that the text repeats, unless the text adds anything to it."""
    lesson = await repeated(writer, project, text)
    if not lesson or lesson.status is not NoteStatus.ACTIVE:
        return None
    return lesson if set(words_of(text)) <= set(words_of(f"{lesson.title} {lesson.body}")) else None


def agree(one: Lesson, other: Lesson) -> bool:
    return agrees(one.advice, other.advice)


def _best(lessons: Iterable[Lesson]) -> Lesson | None:
    return min(lessons, key=lambda lesson: lesson.status is not NoteStatus.ACTIVE, default=None)


def _nearest(notes: Sequence[Note], clues: set[str]) -> list[Note]:
    """The notes that hold the most clues, in their own order. Of equals, the shorter come first."""
    texts = (fold(f"{note.title} {note.body[:_COMPARED]} {note.quoted_words}") for note in notes)
    ranks = ((-sum(clue in text for clue in clues), len(text), place) for place, text in enumerate(texts))
    best = heapq.nsmallest(_CANDIDATES, (rank for rank in ranks if rank[0]))
    return [notes[place] for place in sorted(rank[2] for rank in best)]


def _can_be_joined(lesson: Lesson) -> bool:
    """A count in a pack's note would be an edit, and end its upgrades."""
    is_correction = lesson.status is not NoteStatus.RETIRED and lesson.type is not NoteType.SUCCESS
    return is_correction and not lesson.replaces and not is_from_pack(lesson)


def _says_the_same(lesson: Lesson, text: str, said: str) -> bool:
    own, quote = lesson.advice[:_COMPARED], lesson.quote
    if is_rephrasing(text, own) or is_rephrasing(text, lesson.title):
        return True
    said = said or text
    is_said_again = fold(said) in fold(quote) or is_rephrasing(said, quote) or is_rephrasing(said, own)
    # One message can teach two things, so the lessons themselves must agree as well.
    return is_said_again and agrees(text, own)
