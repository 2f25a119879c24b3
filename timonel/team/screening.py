"""Tells a deletion or a reversion that a person meant from one that only happened. No I/O.

One that looks like an accident waits for a person, on whichever side it was made. Whatever leaves less in
force is put on record, with the text that restores it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from timonel.lessons.model import Lesson
from timonel.lessons.stored import linked_lesson
from timonel.team import versions
from timonel.team.paths import SETTINGS, is_in_pack
from timonel.team.plan import Sides
from timonel.team.repository import Commit, TeamHistory
from timonel.team.sides import Side
from timonel.team.state import Loss, Texts
from timonel.team.weakening import (
    REMOVED,
    RETIRED,
    RULE_GONE,
    enforced,
    how_weakened,
    newly_retired,
    takes_over,
)
from timonel.util.files import is_conflict_copy

SEVERAL_NOTES = 5
_REVERTED = "back to an earlier version"


class Screen:
    """`losses` is changed in place."""

    def __init__(self, sides: Sides, losses: dict[str, Loss], history: TeamHistory) -> None:
        self._sides, self._losses, self._history = sides, losses, history

    def stale(self, is_restored: bool, is_new: bool) -> Texts:
        """Corrections to the base, so that an old copy in the vault gives way to the team's text.

        In a vault that was restored from a backup, nothing that differs from the base was done on purpose.
        """
        sides, corrections = self._sides, dict[str, str | None]()
        for key in sides.changed_here():
            text, theirs = sides.my_text(key), sides.their_text(key)
            is_old = text is not None and self._history.is_earlier(key, text)
            if is_restored:
                corrections[key] = text if is_old else None
            elif is_old and theirs is not None and not self._is_decided(key, text):
                is_overtaken = theirs != sides.base.get(key) and not versions.only_counted(text, theirs)
                if is_new or is_overtaken:
                    corrections[key] = text
        return corrections

    def incoming(self) -> set[str]:
        """The team's changes that are not applied here until a person confirms them."""
        sides = self._sides
        changes = {
            key: text
            for key, text in sides.changed_there().items()
            if key in sides.base and not versions.is_same_note(key, sides.my_text(key), text)
        }
        by_commit: dict[Commit, dict[str, str | None]] = defaultdict(dict)
        for key, text in changes.items():
            if sides.my_text(key) is not None and not self._known(key, text, is_mine=False):
                by_commit[self._history.latest.get(key, Commit())][key] = text
        heirs = _Heirs(sides.base, sides.theirs)
        for commit, texts in by_commit.items():
            found = self._losses_in(texts, heirs, commit.author)
            doubted = () if commit.is_screened else self._accident_among(found)
            self._record(
                {key: loss for key, loss in found.items() if key in doubted or loss.is_weaker}, doubted
            )
        return self._waiting(changes, is_mine=False)

    def outgoing(self, leaving: Texts, has_folder: Callable[[str], bool]) -> set[str]:
        """My changes that are not sent until I confirm them. One that I made private goes at once."""
        sides = self._sides
        changes = {
            key: text
            for key, text in leaving.items()
            if key in sides.base and not (key in sides.mine and sides.mine[key].personal)
        }
        fresh = {key: text for key, text in changes.items() if not self._is_decided(key, text)}
        found = self._losses_in(fresh, _Heirs(sides.base, sides.mine), "")
        doubted = self._accident_among(found) | {
            key for key, loss in found.items() if loss.is_weaker and self._is_slip(key, loss, has_folder)
        }
        deleted = {key for key, loss in found.items() if loss.is_weaker and loss.after is None}
        self._record({key: found[key] for key in doubted | deleted}, doubted)
        return self._waiting(changes, is_mine=True)

    def _losses_in(self, texts: Texts, heirs: "_Heirs", by: str) -> dict[str, Loss]:
        found = {}
        for key, after in texts.items():
            before = self._sides.base[key]
            if versions.is_same_note(key, before, after) or is_conflict_copy(key):
                continue
            how = how_weakened(key, before, after) or self._ends_a_rule_elsewhere(key, before, after)
            if (how or after is None) and heirs.has_one_for(key):
                continue
            path = (self._sides.theirs.get(key) or self._sides.mine[key]).path
            plain = REMOVED if after is None else _REVERTED if self._history.is_earlier(key, after) else ""
            if how or plain:
                name = path if key == SETTINGS else versions.note_id(path, before)
                found[key] = Loss(
                    name=name,
                    path=path,
                    by=by,
                    how=how or plain,
                    is_weaker=bool(how),
                    text=before,
                    after=after,
                )
        return found

    def _ends_a_rule_elsewhere(self, key: str, before: str, after: str | None) -> str:
        """Retiring a lesson also ends a rule that stands in a note of its own."""
        if not (lesson_id := newly_retired(key, before, after)):
            return ""
        rules = (enforced(name, text) for name, text in self._sides.base.items() if lesson_id in text)
        return RETIRED if any(rule and linked_lesson(rule) == lesson_id for rule in rules) else ""

    def _accident_among(self, found: Mapping[str, Loss]) -> set[str]:
        """Returns the deleted or reverted notes, if they are more than a person would undo at once."""
        undone = {key: loss for key, loss in found.items() if self._is_undone(key, loss)}
        has_rule = any(loss.is_weaker or enforced(key, loss.after or "") for key, loss in undone.items())
        return set(undone) if len(undone) >= (2 if has_rule else SEVERAL_NOTES) else set()

    def _is_undone(self, key: str, loss: Loss) -> bool:
        return loss.after is None or self._history.is_earlier(key, loss.after)

    def _is_slip(self, key: str, loss: Loss, has_folder: Callable[[str], bool]) -> bool:
        """Whether even a single change is more likely a side effect than a decision for the whole team."""
        if loss.after is None:
            return key == SETTINGS or is_in_pack(key) or not has_folder(loss.path)
        return loss.how == RULE_GONE or self._is_undone(key, loss)

    def _record(self, found: Mapping[str, Loss], doubted: Collection[str]) -> None:
        for key, loss in found.items():
            loss.is_waiting = key in doubted
            self._losses[key] = loss

    def _known(self, key: str, after: str | None, is_mine: bool) -> Loss | None:
        loss = self._losses.get(key)
        is_that = loss and loss.is_mine == is_mine and versions.is_same_note(key, loss.after, after)
        return loss if loss and is_that and not loss.is_restored else None

    def _is_decided(self, key: str, text: str | None) -> bool:
        loss = self._losses.get(key)
        is_restoring = loss and loss.is_restored and versions.is_same_note(key, loss.text, text)
        return bool(is_restoring or self._known(key, text, is_mine=True))

    def _waiting(self, changes: Texts, is_mine: bool) -> set[str]:
        known = {key: self._known(key, text, is_mine) for key, text in changes.items()}
        return {key for key, loss in known.items() if loss and loss.is_waiting}


class _Heirs:
    """The files that are new or changed on one side, to which a note or its rule may have moved."""

    def __init__(self, base: Mapping[str, str], side: Side) -> None:
        self._base = base
        usable = {key: file for key, file in side.items() if not (file.problem or file.personal)}
        self._texts = {key: file.text for key, file in usable.items() if file.text != base.get(key)}

    def has_one_for(self, key: str) -> bool:
        if old := enforced(key, self._base[key]):
            return any(
                takes_over(new, old)
                for name, new in self._enforced
                if name not in self._base or old.id in new.former_ids
            )
        return any(text == self._base[key] for name, text in self._texts.items() if name not in self._base)

    @cached_property
    def _enforced(self) -> list[tuple[str, Lesson]]:
        return [(key, note) for key, text in self._texts.items() if (note := enforced(key, text))]
