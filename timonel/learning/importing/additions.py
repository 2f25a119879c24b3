"""The rule that the agent has added to an instruction file or to its memory, at the person's word."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from timonel.core import Core
from timonel.language.corrections import asks_to_write_down, find_correction
from timonel.language.search_terms import message_terms
from timonel.language.spelling import stem
from timonel.learning.importing import known, sources
from timonel.learning.importing.passages import Passage, memory_kind, passages_of
from timonel.learning.importing.plain_rules import plain_rule
from timonel.learning.importing.service import lessons_in, standard_of
from timonel.learning.intake import Origin, Submission, Taken, scope_of, short_name, take, was_only_noticed
from timonel.learning.known_lessons import key_of
from timonel.lessons.files import Writer
from timonel.lessons.model import Lesson, Proposal
from timonel.settings.projects import Project, Projects
from timonel.store.events import TIMONEL
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus

_MAX_RULES = 12  # more than that is a file being written, and no correction
_MAX_UNASKED_MESSAGE = 600  # a longer one shares words with anything
_MAX_QUOTE = 400


class Addition(NamedTuple):
    passage: Passage
    source: sources.Source


def added_keys(before: str, after: str) -> list[str]:
    """Returns the keys of the rules that an edit adds. A rule that was only reworded is not among them."""
    old, new = (
        {key_of(it.text): it for it in passages_of(sources.page_of(text))} for text in (before, after)
    )
    gone = [passage.text for key, passage in old.items() if key not in new]
    added = [key for key in new if key not in old]
    if len(added) > _MAX_RULES + len(gone):
        return []
    return [key for key in added if all(known.likeness(new[key].text, it) < known.REWORDED for it in gone)]


def read_additions(noted: Iterable[tuple[Path, str]], project: Project, core: Core) -> list[Addition]:
    """Returns the noted rules that their files hold now: a call can fail, and an edit can be undone."""
    additions, projects, noted = [], Projects(core.settings, core.places), list(noted)
    top = project.folder or Path(os.path.realpath(core.folder))
    for file in dict.fromkeys(file for file, _ in noted):
        holder = projects.holding(file)
        is_anothers = holder.folder not in (None, core.places.user_home) and holder.name != project.name
        if not is_anothers and (source := sources.read_source(file, holder.folder or top, core)):
            passages = passages_of(source.page)
            additions += [Addition(it, source) for it in passages if (file, key_of(it.text)) in noted]
    return additions


def asked_for(message: str, additions: Sequence[Addition]) -> Addition | None:
    """Returns the addition that best answers the message, or None if the agent wrote them all unprompted."""
    if not additions or len(additions) > _MAX_RULES:
        return None
    said, correction = _telling_stems(message), find_correction(message, at_refusal=True)

    def shared(addition: Addition) -> int:
        return len(said & _telling_stems(addition.passage.text))

    def is_echo(addition: Addition) -> bool:
        is_feedback = memory_kind(addition.source.page) == "feedback"
        if is_feedback or correction:
            return shared(addition) >= 1
        return len(message) <= _MAX_UNASKED_MESSAGE and shared(addition) >= max(2, len(said) / 3)

    answers = additions if asks_to_write_down(message) else [*filter(is_echo, additions)]
    return max(answers, key=lambda it: (shared(it), bool(plain_rule(it.passage, ()))), default=None)


async def propose(
    writer: Writer, addition: Addition, message: str, counted: Sequence[str], project: Project, core: Core
) -> Taken | None:
    """Joins the rule to the lesson that the message has already given, or else proposes it as a new one."""
    new = standard_of(addition.passage, addition.source, scope_of(project.name))
    offer = Proposal(author=TIMONEL, adds=new.rules) if new.rules else None
    of_message = (it for it in map(writer.library.get, counted) if it and it.status is not NoteStatus.RETIRED)
    if lesson := next(of_message, None):
        linked = await writer.save(lesson, _linked(lesson, new), TIMONEL)
        taken = await take(writer, Submission(Origin.IMPORTED, linked, TIMONEL, offer=offer, known=linked))
        return taken and replace(taken, before=lesson)
    if known.Known(lessons_in(project, writer.library, core)).same_as(new):
        return None
    new = replace(new, author=TIMONEL, quote=one_line(message, _MAX_QUOTE), rules=())
    return await take(
        writer, Submission(Origin.IMPORTED, new, TIMONEL, offer=offer, name=short_name(new.title))
    )


def _linked(lesson: Lesson, new: Lesson) -> Lesson:
    """A lesson that others can read must not come to name a person's own files."""
    if lesson.imported or not lesson.private:
        return lesson
    # A phrase saves the very words, and the file says it better than "and note that too".
    if lesson.author == TIMONEL and was_only_noticed(lesson):
        lesson = replace(lesson, body=new.body)
        if not lesson.rules:
            lesson = replace(lesson, title=new.title, paths=new.paths)
    return replace(lesson, imported=new.imported)


def _telling_stems(text: str) -> set[str]:
    return {stem(term.text) for term in message_terms(text) if term.telling and " " not in term.text}
