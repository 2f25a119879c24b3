"""The agent's rules for imported standards. Each waits for a person, and does nothing till then."""

from collections.abc import Collection, Mapping
from typing import Any

from timonel.learning.importing import scopes
from timonel.learning.importing.batch import place_of
from timonel.learning.intake import Origin, Submission, take
from timonel.learning.verification import admitted
from timonel.lessons.files import LessonFiles
from timonel.lessons.library import Library
from timonel.lessons.model import Lesson, Proposal
from timonel.rules.compiler import WrittenRule
from timonel.rules.drafts import check_draft
from timonel.store.events import AGENT
from timonel.util.errors import TimonelError
from timonel.util.text import one_line
from timonel.vault.note import NoteStatus

_MAX_LISTED_CHARS = 24_000
_MAX_TEXT = 400
_DRAFT_THEM = (
    "Call draft_rules once more, with `rules`: {id: rule} for every standard that a rule can state exactly. "
    "Leave out matters of judgement. Each rule needs `bad`. Timonel keeps it within `only_for` by itself."
)
_NONE_TO_DRAFT = "No imported standard of this project lacks a rule. The user imports with `timonel import`."
_TO_REVIEW = (
    "Nothing is enforced yet. Tell the user to review the drafts with `timonel import` at a terminal."
)
_MEND = "Mend those in `errors` and send only them again, or leave them out."


def without_rules(library: Library, project: str) -> list[Lesson]:
    """The project's imported lessons that have no rule, unless a person has turned a draft down."""
    lessons = (it for it in library.all() if it.imported and it.status is not NoteStatus.RETIRED)
    bare = (it for it in lessons if not (it.all_rules or it.declined or it.wants_no_rule))
    return sorted((lesson for lesson in bare if lesson.applies_to(project)), key=place_of)


def listing(library: Library, project: str) -> dict[str, Any]:
    """Lists the standards without a rule. The likeliest to take one come first, since not all may fit."""
    lessons = sorted(without_rules(library, project), key=lambda lesson: "`" not in lesson.body)
    standards, room = [], _MAX_LISTED_CHARS
    for lesson in lessons:
        text = one_line(lesson.advice, _MAX_TEXT)
        if (room := room - len(text) - len(lesson.id) - len(str(lesson.paths))) < 0:
            break
        standards.append(
            {"id": lesson.id, "text": text} | ({"only_for": lesson.paths} if lesson.paths else {})
        )
    left_out = len(lessons) - len(standards)
    return {"standards": standards, "next": _DRAFT_THEM if lessons else _NONE_TO_DRAFT} | (
        {"left_out": left_out} if left_out else {}
    )


async def save_drafts(
    lessons: LessonFiles, project: str, drafts: Mapping[str, Any], checks: Collection[str]
) -> dict[str, Any]:
    """Saves each draft that passes its examples, and reports the others."""
    saved, errors = [], {}
    async with lessons.writing() as writer:
        wanted = {lesson.id: lesson for lesson in without_rules(writer.library, project)}
        for name, draft in drafts.items():
            try:
                if not (lesson := wanted.get(name)):
                    raise TimonelError("That is no imported standard that lacks a rule.")
                if draft:
                    offer = Proposal(author=AGENT, adds=(_admitted(lesson, draft, checks),))
                    await take(writer, Submission(Origin.IMPORTED, lesson, AGENT, offer=offer, known=lesson))
                    saved.append(name)
            except TimonelError as error:
                errors[one_line(name, 80)] = str(error)
    if errors:
        return {"saved": saved, "errors": errors, "next": f"{_MEND} {_TO_REVIEW}"}
    return {"saved": saved, "next": _TO_REVIEW}


def _admitted(lesson: Lesson, draft: Any, checks: Collection[str]) -> WrittenRule:
    if not isinstance(draft, Mapping):
        raise TimonelError('A rule is an object, such as {"command": "^npm ", "bad": ["npm ci"]}.')
    if not any(key.lower() == "bad" and value for key, value in draft.items()):
        raise TimonelError("Add `bad`, a list of what the rule catches.")
    [drafted] = admitted(draft, lesson.advice)
    check_draft(drafted.checked(), (), checks)
    rule = WrittenRule(scopes.kept_within(drafted.keys, lesson.paths))
    rule.checked()
    return rule
