"""Conditions on the conversation's files: `when.changed`, `needs.changed` and `needs.read`."""

from timonel.rules import phrases
from timonel.rules.conditions.base import Case, Condition
from timonel.rules.fields import Fields
from timonel.rules.globs import Globs
from timonel.util.translatable import gettext


class _Changed(Condition):
    key = "changed"
    follows_changes = True

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = Globs.of(section, self.key)

    def in_words(self) -> str:
        return gettext("the conversation has changed {files}", files=phrases.globs(self._globs.lines))

    def _matching(self, case: Case) -> list[str]:
        return [case.scope.name_of(path) for path in case.changed() if self._globs.takes(path, case.scope)]


class WhenChanged(_Changed):
    def against(self, case: Case) -> str | None:
        names = self._matching(case)
        return gettext("This conversation changed {names}.", names=phrases.files(names)) if names else None


class NeedsChanged(_Changed):
    def against(self, case: Case) -> str | None:
        if self._matching(case):
            return None
        return gettext(
            "Change {files} first: this conversation has changed no such file.",
            files=phrases.globs(self._globs.lines),
        )


class NeedsRead(Condition):
    key = "read"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = Globs.of(section, self.key)

    def against(self, case: Case) -> str | None:
        if any(self._globs.takes(path, case.scope) for path in case.facts.history().read):
            return None
        return gettext(
            "Read {files} first: this conversation has not read it.", files=phrases.globs(self._globs.lines)
        )

    def in_words(self) -> str:
        return gettext("the conversation has read {files}", files=phrases.globs(self._globs.lines))
