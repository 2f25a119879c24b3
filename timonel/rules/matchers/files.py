"""What the matchers of changed files share: the keys that say which files."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from timonel.actions.model import Action, Change
from timonel.rules import phrases
from timonel.rules.fields import Fields, RuleError, nfc
from timonel.rules.globs import Globs, GlobSet, Scope, read_globs, refuse_slips, slip_in
from timonel.rules.languages import LANGUAGES, language_named, language_of_file
from timonel.rules.matchers.base import ANY_FILE, About, Hit, Matcher
from timonel.util.text import one_line
from timonel.util.translatable import gettext, joined

CHANGES = ("create", "edit", "delete")
_TO_PLACES = gettext("{deed} to {places}")


class FileMatcher(Matcher):
    options: ClassVar[tuple[str, ...]] = ("paths", "language", "change", "by_hand")

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        globs = read_globs(fields, "paths")
        # One idle glob must not end a stored rule whose other globs work.
        if all(slip_in(glob, "paths") for glob in globs if not glob.startswith(("!", "#"))):
            refuse_slips(globs, "paths")
        self.globs = Globs(globs, "paths").lines
        self.languages = tuple(map(_language, fields.lines("language")))
        self.changes = changes_in(fields)
        self.by_hand = bool(fields.flag("by_hand"))

    @staticmethod
    def concerns(action: Action) -> bool:
        return bool(action.changes)

    def covers(self, change: Change, language: str) -> bool:
        """Whether the change, which is in `language`, fits every key but `paths`."""
        if self.by_hand and not change.by_hand:
            return False
        if self.changes and not self.changes & _kinds_of(change):
            return False
        return not self.languages or change.path == ANY_FILE or language in self.languages

    def hit(self, name: str, change: Change, line: int | None, text: str) -> Iterator[Hit]:
        if not self.excuses(text):
            is_certain = not self.changes or _kinds_of(change) <= self.changes
            doubt = "" if is_certain else "it is not known whether the file is new"
            yield Hit(name, line, text, change, change.path, doubt=doubt)


class ContentMatcher(FileMatcher):
    """Matches the lines that a change adds or removes."""

    about = About.LINE

    def example(self, text: str) -> Action:
        is_new = "edit" not in self.changes
        return Action((Change(ANY_FILE, False, None, nfc(text), is_new=is_new, by_hand=True),))

    def with_place(self, deed: str, phrase: str = _TO_PLACES) -> str:
        places = phrases.globs(self.globs) if self.globs else ""
        if self.languages:
            kinds = gettext("{languages} files in {places}") if places else gettext("{languages} files")
            places = kinds.format(languages=joined(phrases.OR, self.languages), places=places)
        deed = phrase.format(deed=deed, places=places) if places else deed
        return phrases.by_hand(deed) if self.by_hand else deed

    def line_hit(self, name: str, change: Change, line: tuple[int, str]) -> Iterator[Hit]:
        # An edit that could not be placed in its file has no line numbers.
        is_placed = change.after is not None or change.before is None or change.carried is not None
        return self.hit(name, change, line[0] if is_placed else None, line[1])


class Coverage:
    """Which of many rules cover a change."""

    def __init__(self, matchers: Mapping[str, FileMatcher]) -> None:
        self._matchers = matchers
        self._globs = GlobSet({name: each.globs for name, each in matchers.items()})

    def of(self, change: Change, scope: Scope) -> dict[str, str]:
        """Maps each rule that covers the change to the name that its globs matched."""
        named, is_any_file = self._globs.taking_change(change, scope), change.path == ANY_FILE
        reached = [
            (name, each)
            for name, each in self._matchers.items()
            if is_any_file or name in named or not each.globs
        ]
        language = language_of(change) if reached else ""
        return {name: named.get(name, "") for name, each in reached if each.covers(change, language)}


def changes_in(fields: Fields) -> frozenset[str]:
    words = {word.lower() for text in fields.lines("change") for word in text.replace(",", " ").split()}
    if unknown := sorted(words.difference(CHANGES)):
        raise fields.error("change", f"has `{one_line(unknown[0], 40)}`. Use {phrases.any_of(CHANGES)}.")
    return frozenset(words)


def language_of(change: Change) -> str:
    return next(filter(None, (language_of_file(path, change.text) for path in change.paths)), "")


def _kinds_of(change: Change) -> set[str]:
    """Returns the kind of change, or both `create` and `edit` if it could be either."""
    if change.deleted:
        return {"delete"}
    if change.is_new is None and change.before is None:
        return {"create", "edit"}
    return {"create" if change.is_new else "edit"}


def _language(name: str) -> str:
    if language := language_named(name):
        return language
    raise RuleError(
        f"The rule's language `{one_line(name, 40)}` is unknown. Use one of: {', '.join(LANGUAGES)}."
    )
