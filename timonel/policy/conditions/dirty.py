"""`when.dirty`: whether the working tree has uncommitted changes."""

from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields
from timonel.util.translatable import gettext


class Dirty(Condition):
    key = "dirty"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        if case.facts.is_dirty(case.folder) != self._wanted:
            return None
        if self._wanted:
            return gettext("The working tree has uncommitted changes.")
        return gettext("The working tree has no uncommitted changes.")

    def in_words(self) -> str:
        if self._wanted:
            return gettext("the working tree has uncommitted changes")
        return gettext("the working tree has no uncommitted changes")
