"""`needs.read`: a file that the conversation must have read."""

from timonel.policy import phrases
from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields
from timonel.policy.globs import Globs
from timonel.util.translatable import gettext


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
