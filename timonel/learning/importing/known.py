"""What a project already has, so that an import adds nothing twice."""

from collections.abc import Iterable

from timonel.language.stance import stance_of
from timonel.learning.importing import scopes
from timonel.learning.known_lessons import wording
from timonel.learning.likeness import is_rephrasing
from timonel.lessons.model import Lesson
from timonel.policy.compiler import WrittenRule
from timonel.util.text import digest
from timonel.vault.note import NoteType


def key_of(text: str) -> str:
    """Stands for a source's words, so that a lesson is known however it is edited."""
    return digest(*wording(text.replace("`", "")))[:12]


class Known:
    """Lessons of every status: one that a person rejected must not come back."""

    def __init__(self, lessons: Iterable[Lesson]) -> None:
        self._by_key: dict[str, list[Lesson]] = {}
        self._by_stem: dict[str, list[Lesson]] = {}
        self._with_rules: list[Lesson] = []
        for lesson in lessons:
            if lesson.type is not NoteType.SUCCESS:
                self.add(lesson)

    def add(self, lesson: Lesson) -> None:
        for key in {lesson.imported.key if lesson.imported else "", key_of(lesson.advice)}:
            self._by_key.setdefault(key, []).append(lesson)
        for stem in stance_of(lesson.advice).words:
            self._by_stem.setdefault(stem, []).append(lesson)
        if lesson.all_rules or lesson.declined:
            self._with_rules.append(lesson)

    def same_as(self, new: Lesson) -> Lesson | None:
        """A lesson for one folder does not stand for the same rule in another."""
        stems = stance_of(new.body).words
        near = {lesson.id: lesson for stem in stems for lesson in self._by_stem.get(stem, ())}.values()
        candidates = (
            self._by_key.get(key_of(new.body), ()),
            (lesson for lesson in self._with_rules for rule in new.rules if _has_rule(lesson, rule)),
            (lesson for lesson in near if is_rephrasing(new.body, lesson.advice)),
        )
        return next(
            (it for lessons in candidates for it in lessons if scopes.covers(it.paths, new.paths)), None
        )


def _has_rule(lesson: Lesson, rule: WrittenRule) -> bool:
    own = (*lesson.all_rules, *lesson.declined)
    return any(rule.matches_like(it) and it.keys.get("action") == rule.keys.get("action") for it in own)
