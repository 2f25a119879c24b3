"""What becomes of a correction that Timonel recognised by itself, whatever the model then does."""

from collections.abc import Sequence
from dataclasses import dataclass

from timonel.lessons.corrections import Correction, is_about_manner
from timonel.lessons.drafting import Draft, draft_from_words
from timonel.lessons.notebook import Notebook
from timonel.lessons.pairs import pair_of, short_name
from timonel.lessons.proposals import Proposal, propose
from timonel.lessons.recent_calls import RecentCall
from timonel.lessons.repeats import earlier_lesson, one_more_repeat
from timonel.lessons.report import title_of
from timonel.lessons.stance import words_of
from timonel.settings.projects import GENERAL
from timonel.store.events import TIMONEL
from timonel.vault.note import Note, NoteStatus, NoteType


@dataclass(frozen=True)
class Noticed:
    lesson: Note
    is_repeat: bool  # of an active lesson, whose reminder therefore failed


async def write_noticed(
    notebook: Notebook, correction: Correction, calls: Sequence[RecentCall], project: str
) -> Noticed | None:
    """None if it is left to the model, or if a person has already turned it down."""
    draft = draft_from_words(correction.words, calls)
    # "Never do that again" means nothing without the call that it points at.
    text = correction.words if words_of(correction.words) else f"{draft.title}." if draft else ""
    if not text:
        return None
    earlier = earlier_lesson(notebook.snapshot, project, text)
    is_clear = correction.is_clear or bool(draft and draft.is_choice)
    if earlier and earlier.status is not NoteStatus.RETIRED:
        lesson = await notebook.edit(earlier, one_more_repeat(notebook, earlier, TIMONEL))
    elif is_clear and not earlier:
        lesson = await _write_pending(notebook, text, correction.words, project, draft)
    else:
        return None
    await offer_rule(notebook, lesson, draft)
    return Noticed(lesson, is_repeat=lesson.status is NoteStatus.ACTIVE)


async def offer_rule(notebook: Notebook, lesson: Note, draft: Draft | None) -> None:
    """For a lesson that the person has just stated, unless it has a rule."""
    if draft and not pair_of(lesson, notebook.snapshot).rules:
        await propose(notebook, lesson, Proposal(draft.title, f"{draft.title}.", draft.rule, TIMONEL, True))


async def _write_pending(
    notebook: Notebook, text: str, words: str, project: str, draft: Draft | None
) -> Note:
    meta = {
        "type": NoteType.ERROR,
        "title": title_of(text),
        "project": None if project == GENERAL else [project] if "," in project else project,
        "source": "chairman_corrigiu",
        "reported_by": TIMONEL,
        "quote": words,
        "always": (not draft and is_about_manner(words)) or None,
        "private": True,
    }
    return await notebook.create(meta, text, TIMONEL, None, short_name(draft.title if draft else words))
