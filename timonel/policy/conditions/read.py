"""`needs.read`: a file that the conversation must have read."""

from timonel.policy import phrases
from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields
from timonel.policy.globs import Globs


class NeedsRead(Condition):
    key = "read"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = Globs.of(section, self.key)

    def against(self, case: Case) -> str | None:
        if any(self._globs.takes(path, case.scope) for path in case.facts.history().read):
            return None
        return f"Read {phrases.globs(self._globs.lines)} first: this conversation has not read it."

    def in_words(self) -> str:
        return f"the conversation has read {phrases.globs(self._globs.lines)}"
