"""What a project already has, so that an import adds nothing twice."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from timonel.language.stance import stance_of
from timonel.learning.importing import scopes
from timonel.learning.importing.passages import Passage
from timonel.learning.known_lessons import key_of, wording
from timonel.learning.likeness import is_rephrasing
from timonel.lessons.model import Lesson
from timonel.rules.compiler import WrittenRule
from timonel.util.text import digest, to_json
from timonel.vault.note import NoteType

REWORDED = 0.6  # the likeness from which a line counts as another's new wording


def likeness(one: str, other: str) -> float:
    """Returns the share of their words that two texts have in common, in order.

    A text that only goes on after the other's words counts as reworded, however much it adds.
    """
    shorter, longer = sorted((wording(text.replace("`", "")) for text in (one, other)), key=len)
    ratio = SequenceMatcher(None, shorter, longer, autojunk=False).ratio()
    return max(ratio, REWORDED) if shorter and longer[: len(shorter)] == shorter else ratio


def key_of_passage(passage: Passage) -> str:
    """A translated rule can change while its text does not."""
    key = key_of(passage.text)
    return digest(key, to_json(passage.translated))[:12] if passage.translated else key


class Known:
    """Lessons of every status: one that a person rejected must not come back."""

    def __init__(self, lessons: Iterable[Lesson]) -> None:
        self._by_key: dict[str, list[Lesson]] = {}
        self._by_stem: dict[str, list[Lesson]] = {}
        self._with_rules: list[Lesson] = []
        self._unstemmed: list[Lesson] = []  # stemming is slow, and needless while every key is known
        for lesson in lessons:
            if lesson.type is not NoteType.SUCCESS:
                self.add(lesson)

    def add(self, lesson: Lesson) -> None:
        for key in {lesson.imported.key if lesson.imported else "", key_of(lesson.advice)}:
            self._by_key.setdefault(key, []).append(lesson)
        self._unstemmed.append(lesson)
        if lesson.all_rules or lesson.declined:
            self._with_rules.append(lesson)

    def same_as(self, new: Lesson, *, is_translated: bool = False) -> Lesson | None:
        """A lesson for one folder does not stand for the same rule in another.

        The texts of translated rules are much alike, so only their very words or their rules count.
        """
        candidates = (
            self._by_key.get(new.imported.key if new.imported else key_of(new.body), ()),
            (it for it in self._with_rules if new.rules and all(_has_rule(it, rule) for rule in new.rules)),
            () if is_translated else self._rephrasings(new.body),
        )
        return next(
            (it for lessons in candidates for it in lessons if scopes.covers(it.paths, new.paths)), None
        )

    def _rephrasings(self, text: str) -> Iterator[Lesson]:
        for lesson in self._unstemmed:
            for stem in stance_of(lesson.advice).words:
                self._by_stem.setdefault(stem, []).append(lesson)
        self._unstemmed.clear()
        near = {it.id: it for stem in stance_of(text).words for it in self._by_stem.get(stem, ())}
        yield from (lesson for lesson in near.values() if is_rephrasing(text, lesson.advice))


def _has_rule(lesson: Lesson, rule: WrittenRule) -> bool:
    own = (*lesson.all_rules, *lesson.declined)
    return any(rule.matches_like(it) and it.keys.get("action") == rule.keys.get("action") for it in own)
