"""`when.dirty`: whether the working tree has uncommitted changes."""

from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields


class Dirty(Condition):
    key = "dirty"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        return (
            f"{self.in_words().capitalize()}." if case.facts.is_dirty(case.folder) == self._wanted else None
        )

    def in_words(self) -> str:
        return f"the working tree has {'' if self._wanted else 'no '}uncommitted changes"
