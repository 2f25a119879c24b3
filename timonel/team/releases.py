"""Keeps a change from taking a rule away from a teammate whose release cannot read the new one. No I/O."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from timonel.lessons.model import Lesson
from timonel.rules import packs
from timonel.team.paths import is_in_pack, key_of
from timonel.team.repository import TeamHistory
from timonel.team.sides import plain_text
from timonel.team.state import Member, Texts
from timonel.team.weakening import enforced, takes_over

# What each earlier release can read in a rule. A member on one of them publishes no release.
_WORDS_1_0 = "command regex pattern paths language unless action fix bad good action:block action:warn"
_WORDS_1_1 = f"""{_WORDS_1_0} change by_hand tool args reads commit answer when needs action:ask action:remind
when.env when.folder when.branch when.dirty when.loses_work when.changed
needs.read needs.changed needs.ran needs.check
example.command example.path example.change example.by_hand example.tool example.args example.code
example.commit example.read example.answer example.folder example.branch example.dirty example.loses_work
example.history example.checks"""
_READABLE = {"1.0": set(_WORDS_1_0.split()), "1.1": set(_WORDS_1_1.split())}


class OlderMembers:
    """The teammates who run an earlier release than this one."""

    def __init__(self, team: Mapping[str, Member], history: TeamHistory) -> None:
        # Release 1.1 was the first to screen its commits.
        self._releases = {
            member_id: "1.1" if member.name in history.screening_authors else "1.0"
            for member_id, member in sorted(team.items())
            if not member.release
        }

    def who_cannot_read(self, key: str, text: str | None) -> list[str]:
        """Returns the ids of those for whom the note's rule would not be enforced."""
        if not (lesson := enforced(key, text) if text and self._releases else None):
            return []
        if not key.endswith(".md") or isinstance(lesson.meta.get("rule"), list):
            return list(self._releases)
        words = {word for rule in lesson.rules for word in _words_in(rule.keys)}
        return [member for member, release in self._releases.items() if words - _READABLE[release]]

    def postponed(self, leaving: Texts, base: Mapping[str, str]) -> dict[str, list[str]]:
        """Returns the changes that would cost someone a rule, by key, with the ids of those members."""
        before = {key: lesson for key in leaving if key in base and (lesson := enforced(key, base[key]))}
        found: dict[str, list[str]] = {}
        for key, text in leaving.items() if before and self._releases else ():
            # A newer pack's examples may need this release even where its keys do not.
            is_upgrade = key in before and is_in_pack(key) and text == _shipped().get(key, "")
            behind = list(self._releases) if is_upgrade else self.who_cannot_read(key, text)
            if not (new := enforced(key, text) if text and behind else None):
                continue
            for old_key, old in before.items():
                is_ended = not enforced(old_key, leaving[old_key] or "")
                if old_key == key or (is_ended and _replaces(key, new, old_key, old)):
                    already = self.who_cannot_read(old_key, base[old_key])
                    if losing := [member for member in behind if member not in already]:
                        found[key] = found[old_key] = losing
        return found


def _words_in(rule: Mapping[str, Any]) -> Iterator[str]:
    for key, value in rule.items():
        yield key
        if key == "action":
            yield f"action:{str(value or 'block').strip().lower()}"
        for item in value if isinstance(value, list) else [value]:
            if key in ("when", "needs", "bad", "good") and isinstance(item, dict):
                section = "example" if key in ("bad", "good") else key
                yield from (f"{section}.{str(name).lower()}" for name in item)


def _replaces(key: str, new: Lesson, old_key: str, old: Lesson) -> bool:
    """Whether the old note was merged into the new one, renamed to it, or dropped by the same pack."""
    is_same_pack = is_in_pack(key) and key.rpartition("/")[0] == old_key.rpartition("/")[0]
    return is_same_pack or old.id in new.ids or old.title == new.title or takes_over(new, old)


@cache
def _shipped() -> dict[str, str]:
    return {
        key_of(f"packs/{pack.name}/{note.name}"): plain_text(note.read_bytes())
        for pack in packs.available()
        for note in pack.notes
    }
