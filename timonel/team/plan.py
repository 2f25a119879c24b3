"""Decides what arrives in the vault and what leaves it, from the two sides and their base. No I/O.

Arrivals bring the base up to the team's side. Only then, and only where that was done, does a file leave.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import field, replace

from timonel.team import versions
from timonel.team.paths import SETTINGS, is_in_pack, shown
from timonel.team.sides import NOT_A_NOTE, File, Side
from timonel.team.state import Texts
from timonel.util.immutable import immutable
from timonel.util.translatable import gettext

MANY_NOTES = 20


@immutable
class Write:
    path: str
    before: str | None  # the write is dropped unless the file still has this text
    after: str | None


@immutable
class Delivery:
    base: Texts
    writes: tuple[Write, ...] = ()
    kept: File | None = None  # my version, which is saved first
    notice: str = ""
    is_conflict: bool = False


@immutable
class Sides:
    base: Mapping[str, str]
    mine: Side
    theirs: Side
    ids: Mapping[str, str] = field(default_factory=dict)  # of the vault's notes, by key
    counts_apart: bool = True  # False if a count may reach the vault by another way than a sync
    is_shipped: Callable[[str], bool] = lambda text: False  # whether it is a pack's note, unedited
    waiting: set[str] = field(default_factory=set)  # the team's changes that a person has yet to confirm

    def my_text(self, key: str) -> str | None:
        return _text(self.mine.get(key))

    def their_text(self, key: str) -> str | None:
        return _text(self.theirs.get(key))

    def changed_here(self) -> dict[str, str | None]:
        return self._changed(self.mine)

    def changed_there(self) -> dict[str, str | None]:
        return self._changed(self.theirs)

    def unsettled(self) -> set[str]:
        """The files that are held back, or that one side has otherwise than the base."""
        return {*self.changed_here(), *self.changed_there(), *filter(self._cannot_travel, self.base)}

    def arrivals(self) -> list[Delivery]:
        changed = list(self.changed_there())
        renames = list(self._renames(changed))
        followed = {key for rename in renames for key in rename.base}
        return renames + [self._arrival(key) for key in sorted(changed) if key not in followed]

    def departures(self) -> dict[str, str | None]:
        return {
            key: text
            for key, text in sorted(self.changed_here().items())
            if self.their_text(key) == self.base.get(key) and not self._is_rejected(key)
        }

    def lost(self, known: Collection[str]) -> list[str]:
        """What to bring back, when so many notes have gone at once that it looks like an accident.

        A person has been asked about the `known` ones, and a pack goes only when someone removes it.
        """
        notes = self.base.keys() - {SETTINGS}
        moved = {file.text for key, file in self.mine.items() if key not in self.base}
        gone = [key for key in notes - self.mine.keys() if self.base[key] not in moved and key in self.theirs]
        gone = [key for key in gone if key not in known]
        if all(map(is_in_pack, gone)):
            return []
        emptied = len(gone) == len(notes) > 1
        return gone if emptied or len(gone) >= max(MANY_NOTES, len(notes) / 2) else []

    def problems(self) -> dict[str, str]:
        """Why each file does not travel. An ordinary page, such as the repository's README, is no problem."""
        theirs = {
            shown(file.path): f"the team's file is not used: {file.problem}"
            for key, file in self.theirs.items()
            if file.problem and (file.problem != NOT_A_NOTE or self.my_text(key))
        }
        return theirs | {
            shown(file.path): self._my_problem(key)
            for key, file in self.mine.items()
            if file.problem and (file.problem != NOT_A_NOTE or self.their_text(key))
        }

    def _cannot_travel(self, key: str) -> bool:
        return key in self.waiting or any(
            key in side and side[key].problem for side in (self.mine, self.theirs)
        )

    def _changed(self, side: Side) -> dict[str, str | None]:
        texts = {key: _text(side.get(key)) for key in {**self.base, **side}}
        return {
            key: text
            for key, text in texts.items()
            if text != self.base.get(key) and not self._cannot_travel(key)
        }

    def _is_rejected(self, key: str) -> bool:
        """Whether the note was retired without ever having been shared."""
        mine = self.mine.get(key)
        return bool(
            mine and mine.newly_retired and key not in self.base and mine.text not in self.base.values()
        )

    def _my_problem(self, key: str) -> str:
        if (cause := self.mine[key].problem) != NOT_A_NOTE:
            return cause
        if key in self.base:
            return "it is no longer a note. Mend its front matter, or delete it for the whole team."
        return "it is not a note, and the team has one of that name. Rename your page."

    def _renames(self, changed: list[str]) -> Iterator[Delivery]:
        """An edit follows a note that the other side has moved and left as it was."""
        my_new, their_new = self._added(self.mine, self.theirs), self._added(self.theirs, self.mine)
        for key in changed:
            base, mine, theirs = self.base.get(key), self.mine.get(key), self.theirs.get(key)
            if base is None or key == SETTINGS:
                continue
            if theirs and not mine and base in my_new:
                yield Delivery(
                    {key: theirs.text}, (Write(self.mine[my_new.pop(base)].path, base, theirs.text),)
                )
            elif mine and not mine.personal and not theirs and base in their_new:
                new = their_new.pop(base)
                writes = Write(self.theirs[new].path, None, mine.text), Write(mine.path, mine.text, None)
                yield Delivery({key: None, new: base}, writes)

    def _added(self, side: Side, other: Side) -> dict[str, str]:
        new = sorted(side.keys() - self.base.keys() - other.keys() - {SETTINGS})
        return {text: key for key in new if (text := _text(side[key]))}

    def _arrival(self, key: str) -> Delivery:
        base, mine, theirs = self.base.get(key), self.mine.get(key), self.theirs.get(key)
        agreed = Delivery({key: _text(theirs)})
        if not theirs:  # an edit outlives a deletion
            unedited = mine and not mine.personal and versions.is_same_note(key, base, mine.text)
            return (
                replace(agreed, writes=(Write(mine.path, mine.text, None),)) if mine and unedited else agreed
            )
        if (not mine or mine.personal) and versions.is_same_note(key, base, theirs.text):
            return agreed
        if not mine:
            return replace(agreed, writes=(Write(theirs.path, None, theirs.text),))
        replaced = replace(agreed, writes=(Write(mine.path, mine.text, theirs.text),))
        if mine.personal:
            return _make_room(replaced, mine, theirs)
        if key == SETTINGS:
            merged = versions.merge_settings(base, mine.text, theirs.text)
        else:
            merged = versions.merge_note(base, mine.text, theirs.text, self.counts_apart)
        if merged is None and base is None and is_in_pack(key) and self.is_shipped(mine.text):
            return replaced
        if merged is None:
            return (
                _make_room(replaced, mine, theirs)
                if self._is_rejected(key)
                else self._conflict(replaced, key)
            )
        return (
            agreed if merged == mine.text else replace(agreed, writes=(Write(mine.path, mine.text, merged),))
        )

    def _conflict(self, replaced: Delivery, key: str) -> Delivery:
        mine, theirs = self.mine[key], self.theirs[key]
        kept = File(versions.path_beside(mine.path, mine.text, theirs.text), mine.text)
        if key == SETTINGS:
            notice = gettext(
                "you and a teammate changed the same team setting. Theirs applies; yours is in {path}.",
                path=kept.path,
            )
            return replace(replaced, kept=kept, notice=notice, is_conflict=True)
        other = versions.note_id(mine.path, theirs.text)
        if other == versions.note_id(mine.path, mine.text):
            other = self.ids.get(key, other)
        kept = replace(kept, text=versions.as_rival(mine.text, other))
        rival = versions.note_id(kept.path, kept.text)
        notice = gettext(
            "you and a teammate both changed {other}. Theirs applies, and yours is pending "
            "as {rival}. Choose: `timonel lessons approve {rival}` for yours, or `timonel "
            "lessons retire {rival}`.",
            other=other,
            rival=rival,
        )
        if mine.newly_retired:
            notice += gettext(" You had retired it; to do that again, also retire {other}.", other=other)
        return replace(replaced, kept=kept, notice=notice, is_conflict=True)


def _make_room(replaced: Delivery, mine: File, theirs: File) -> Delivery:
    """Moves my unshared note aside, so that the team's has one id on every machine."""
    clash = versions.note_id(mine.path, mine.text) == versions.note_id(mine.path, theirs.text)
    text = versions.without_id(mine.text) if clash else mine.text
    kept = File(versions.path_beside(mine.path, mine.text, theirs.text), text)
    notice = gettext(
        "the team has a note at {path}, so your own, which is not shared, moved to {kept}.",
        path=mine.path,
        kept=kept.path,
    )
    return replace(replaced, kept=kept, notice=notice)


def _text(file: File | None) -> str | None:
    return file.text if file and not (file.personal or file.problem) else None
