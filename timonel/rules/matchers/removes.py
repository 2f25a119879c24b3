"""`removes`: a regular expression on each line that a call would take out of a file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from typing import Self

from timonel.actions.model import FORGOTTEN, Action, Change, added_lines, lines_of, plain
from timonel.rules import phrases
from timonel.rules.facts import Facts, Unknown
from timonel.rules.fields import Fields, nfc
from timonel.rules.globs import Scope
from timonel.rules.matchers.base import ANY_FILE, Finder, Hit
from timonel.rules.matchers.files import ContentMatcher, Coverage
from timonel.rules.regexes import Regex
from timonel.util.immutable import immutable
from timonel.util.text import one_line
from timonel.util.translatable import gettext

_WORD = re.compile(r"[^\W_]+")
_MAX_COMPARED = 100  # added lines, in the search for one removed line's rewrite
_MAX_REWRITTEN = 200  # removed lines for which that search is made


@immutable
class _Line:
    change: Change
    number: int
    text: str
    place: int  # how many unchanged lines come before it, which a line shares with its replacement

    @property
    def spot(self) -> tuple[int, int]:
        return id(self.change), self.place

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.text.casefold()))


class _Diffs:
    """What each change of one call removes and adds, worked out when first asked."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._known: dict[int, tuple[list[_Line], list[_Line]]] = {}

    def removed(self, change: Change) -> list[_Line]:
        """Raises Unknown."""
        return self._of(change)[0]

    def added(self, change: Change) -> list[_Line]:
        try:
            return [] if change.deleted else self._of(change)[1]
        except Unknown:
            return _only_in(lines_of(change.text), [], change)

    def _of(self, change: Change) -> tuple[list[_Line], list[_Line]]:
        if id(change) not in self._known:
            old, new = map(lines_of, self._texts(change))
            self._known[id(change)] = _only_in(old, new, change), _only_in(new, old, change)
        return self._known[id(change)]

    def _texts(self, change: Change) -> tuple[str, str]:
        if change.after is None and not change.deleted:  # the stop gate sees what a program leaves there
            old = "".join(f"{text}\n" for text, _ in change.edits)
            return old, "".join(f"{text}\n" for _, text in change.edits) if change.edits else change.text
        if change.before is not None or change.is_new or (change.is_new is None and not change.erases):
            return plain(change.before or ""), change.text
        return self._facts.text_of(change.path), change.text


class RemovesMatcher(ContentMatcher):
    key = "removes"
    options = (*ContentMatcher.options, "net")

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.regex = Regex.of(fields, self.key)
        self.is_net = bool(fields.flag("net"))
        if self.changes == {"create"}:
            raise fields.error(
                "change", "is `create`, but a new file removes nothing. Use `edit` or `delete`."
            )

    @classmethod
    def finder(cls, matchers: Mapping[str, Self]) -> Finder:
        coverage = Coverage(matchers)

        def find(action: Action, scope: Scope, facts: Facts) -> Iterator[Hit]:
            covered: dict[str, list[Change]] = {}
            for change in action.changes:
                for name in () if change.is_folder else coverage.of(change, scope):
                    covered.setdefault(name, []).append(change)
            diffs = _Diffs(facts)
            for name, changes in covered.items():
                yield from matchers[name]._hits(name, changes, action, diffs, scope, facts)

        return find

    def example(self, text: str) -> Action:
        """The lines that are removed."""
        deleted = self.changes == {"delete"}
        return Action(
            (Change(ANY_FILE, deleted, nfc(text), None if deleted else "", is_new=False, by_hand=True),)
        )

    def in_words(self) -> str:
        deed = gettext("removing a line that {matches}", matches=phrases.text(self.regex))
        deed = self.with_place(deed, gettext("{deed} from {places}"))
        return gettext("{deed} with no equal in its place", deed=deed) if self.is_net else deed

    def _hits(
        self, name: str, changes: Sequence[Change], action: Action, diffs: _Diffs, scope: Scope, facts: Facts
    ) -> Iterator[Hit]:
        covered, suffixes = set(map(id, changes)), {each.path.suffix for each in changes}
        # A line that goes to /tmp or to `test.py.bak` has not just moved.
        targets = [
            each
            for each in action.changes
            if not each.deleted
            if id(each) in covered or (each.path.suffix in suffixes and scope.root_of(each.path))
        ]
        unread = {each.path.name for each in targets if each.after is None}  # as in a large folder that moves
        lines: list[_Line] = []
        for change in changes:
            if change.deleted and not change.erases and change.path.name in unread:
                continue
            try:
                found = self._matching(change, diffs, facts)
            except Unknown as cause:
                doubt = f"the lines of {one_line(change.path.name, 80)} are not known: {cause}"
                yield Hit(name, None, "", change, change.path, doubt=doubt)
                continue
            lines += found
            if any(line.text.startswith(FORGOTTEN) for line in diffs.removed(change)):
                yield from _doubt_of_forgotten(name, change, facts)
        added = [line for each in targets for line in diffs.added(each)] if lines else []
        lines, added = _without(lines, added), _without(added, lines)
        for line in self._not_rewritten(lines, added) if self.is_net else lines:
            number = line.number if line.change.deleted or line.change.after is not None else None
            hits = self.hit(name, line.change, number, line.text)
            yield from (replace(hit, reason=gettext("This line is removed.")) for hit in hits)

    def _matching(self, change: Change, diffs: _Diffs, facts: Facts) -> list[_Line]:
        known = (line for line in diffs.removed(change) if not line.text.startswith(FORGOTTEN))
        found = [line for line in known if self.regex.finds(line.text)]
        with suppress(Unknown):
            if found and self.is_net and change.deleted and facts.was_created(change.path):
                return []
        return found

    def _not_rewritten(self, removed: list[_Line], added: list[_Line]) -> list[_Line]:
        """Each added line stands in for one removed line, in the same place or with most of its words."""
        added = [line for line in added if self.regex.finds(line.text) and not self.excuses(line.text)]
        spare = dict.fromkeys(range(len(added)))
        by_spot: dict[tuple[int, int], list[int]] = {}
        for index in spare:
            by_spot.setdefault(added[index].spot, []).append(index)
        claims = cache(self._claims)
        left = []
        for count, line in enumerate(removed):
            beside = (index for index in by_spot.get(line.spot, ()) if index in spare)
            others = islice(spare, _MAX_COMPARED if count < _MAX_REWRITTEN else 0)
            alike = [index for index in others if 2 * len(line.words & added[index].words) > len(line.words)]
            for index in (*islice(beside, _MAX_COMPARED), *alike):
                old, new = claims(line.text), claims(added[index].text)
                if all(key in new and new[key] >= bound for key, bound in old.items()):
                    del spare[index]
                    break
            else:
                left.append(line)
        return left

    def _claims(self, text: str) -> dict[tuple[int, str], float]:
        """Maps each expression that the line matches to how strict the line is by it. Higher is stricter."""
        claims: dict[tuple[int, str], float] = {}
        for index, regex in enumerate(self._expressions):
            for found in regex.compiled.finditer(nfc(text)):
                claims[index, ""] = 0
                for group, sign in (("min", 1), ("max", -1)):
                    with suppress(ValueError):
                        if number := found.groupdict().get(group):
                            label = "".join(_WORD.findall(found[0].rpartition(number)[0].casefold()))
                            claims[index, f"{group} {label}"] = sign * float(number)
        return claims

    @cached_property
    def _expressions(self) -> list[Regex]:
        return [Regex(self.key, [source]) for source in self.regex.sources]


def _only_in(lines: list[str], others: list[str], change: Change) -> list[_Line]:
    """Returns the lines that the others lack. A line that is only indented anew is the same line."""
    found = added_lines([line.strip() for line in others], [line.strip() for line in lines])
    return [
        _Line(change, number, lines[number - 1], number - 1 - index)
        for index, (number, _) in enumerate(found)
    ]


def _without(lines: Sequence[_Line], others: Sequence[_Line]) -> list[_Line]:
    """Drops the lines that moved from one file to another."""
    spare, left = Counter(line.text.strip() for line in others), []
    for line in lines:
        spare[line.text.strip()] -= 1
        if spare[line.text.strip()] < 0:
            left.append(line)
    return left


def _doubt_of_forgotten(name: str, change: Change, facts: Facts) -> Iterator[Hit]:
    """The stop gate keeps only hashes of uncommitted lines, so it cannot read those that a script removed."""
    with suppress(Unknown):
        if facts.was_audited(change.path):
            return
    doubt = (
        f"a program removed uncommitted lines from {one_line(change.path.name, 80)}, and their text is gone"
    )
    yield Hit(name, None, "", change, change.path, doubt=doubt)
