"""`when.loses_work`: whether the call would discard uncommitted work that the conversation did not make."""

from timonel.policy import phrases
from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields
from timonel.policy.matchers.base import About
from timonel.util.translatable import gettext


class LosesWork(Condition):
    key = "loses_work"
    only_about = (About.COMMAND, About.PATH, About.LINE)
    follows_changes = True

    def __init__(self, section: Fields, when: Fields) -> None:
        self._wanted = section.flag(self.key)

    def against(self, case: Case) -> str | None:
        lost = case.facts.lost_work(case.hit.subject) if case.hit.subject else ()
        if bool(lost) != self._wanted:
            return None
        names = phrases.files(map(case.scope.name_of, lost))
        return (
            gettext(
                "It would discard uncommitted work that this conversation did not make: {names}.", names=names
            )
            if lost
            else ""
        )

    def in_words(self) -> str:
        if self._wanted:
            return gettext("it would lose uncommitted work that the agent did not make")
        return gettext("it would lose no uncommitted work that the agent did not make")
