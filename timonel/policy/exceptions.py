"""This person's exceptions to the lessons of a team, a repository or a pack. They never leave the machine."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from timonel.lessons.model import Lesson
from timonel.rules.amending import extended
from timonel.rules.compiler import WrittenRule
from timonel.settings.one_reading import end_reading
from timonel.util.files import Signature, signature, write_atomically
from timonel.vault.note import NoteStatus
from timonel.vault.pack_notes import is_from_pack


class Allowance(TypedDict):
    matcher: str  # the key of the rules that it narrows
    adds: dict[str, list[Any]]  # see `extended`


class Entry(TypedDict, total=False):
    retired: bool
    allowed: list[Allowance]  # only what is added, so that it outlasts a change to the lesson


class Exceptions:
    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.entries = entries

    def applied_to(self, lesson: Lesson, repositories: Iterable[str] = ()) -> Lesson:
        """Returns the lesson as it holds for this person. A repository's lesson needs its project's name."""
        keys = [key_of(lesson, name) for name in repositories] or [lesson.id]
        if not (entry := next(filter(None, map(self.entries.get, keys)), None)):
            return lesson
        rules = tuple(narrowed(rule, *entry.get("allowed", ())) for rule in lesson.rules)
        return replace(
            lesson, rules=rules, status=NoteStatus.RETIRED if entry.get("retired") else lesson.status
        )

    def has_retired(self, lesson: Lesson, project: str) -> bool:
        """For recall, which cannot tell a repository's lesson from the vault's."""
        return any(self.entries.get(key_of(lesson, name), {}).get("retired") for name in ("", project))


class ExceptionsFile:
    def __init__(self, home: Path) -> None:
        self._path = home / "exceptions.json"
        self._read: tuple[Signature | None, Exceptions] = None, Exceptions({})

    def current(self) -> Exceptions:
        """The same object until the file changes. A damaged file excuses nothing."""
        try:
            if (now := signature(self._path)) != self._read[0]:
                entries = json.loads(self._path.read_bytes()) if now else {}
                self._read = now, Exceptions({key: _checked(entry) for key, entry in entries.items()})
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            self._read = (None, Exceptions({})) if self._read[0] else self._read
        return self._read[1]

    def put(self, key: str, entry: Entry) -> None:
        entries = {name: each for name, each in {**self.current().entries, key: entry}.items() if each}
        write_atomically(self._path, json.dumps(entries, indent=1), mode=0o600)
        end_reading()


def key_of(lesson: Lesson, repository: str = "") -> str:
    return f"{repository}/{lesson.id}" if repository else lesson.id


def is_own(lesson: Lesson, *, is_in_team: bool) -> bool:
    """Whether a change to this lesson of the vault reaches nobody else, and keeps no pack from upgrading."""
    return not is_from_pack(lesson) and (lesson.is_personal or not is_in_team)


def narrowed(rule: WrittenRule, *allowances: Allowance) -> WrittenRule:
    """A rule of another kind stays as it is, and so does one that would then miss a bad example."""
    for each in allowances:
        if rule.kind and rule.kind.key == each["matcher"] and (new := extended(rule, each["adds"])).parsed:
            rule = new
    return rule


def _checked(entry: Any) -> Entry:
    allowed = [
        Allowance(matcher=each["matcher"], adds={key: list(items) for key, items in each["adds"].items()})
        for each in entry.get("allowed", ())
    ]
    checked = Entry(allowed=allowed) if allowed else Entry()
    return checked | {"retired": True} if entry.get("retired") is True else checked
