"""`needs.check`: one of the project's checks, which Timonel runs itself."""

from timonel.rules import phrases
from timonel.rules.conditions.base import Case, Condition
from timonel.rules.fields import Fields
from timonel.util.translatable import gettext

_SHOWN_OUTPUT = 1200


class NeedsCheck(Condition):
    key = "check"
    is_slow = True

    def __init__(self, section: Fields, when: Fields) -> None:
        self.names = section.lines(self.key)

    def against(self, case: Case) -> str | None:
        if changed := case.changed_first():
            return gettext(
                "This call changes {files}, which the check {names} must see first. Make the "
                "change in a call of its own.",
                files=phrases.files(map(case.scope.name_of, changed)),
                names=phrases.any_of(self.names),
            )
        complaints = []
        for name in self.names:
            result = case.facts.check(name)
            if result.passed:
                return None
            complaints.append(
                gettext("The check `{name}` is still running. Make this call again in a moment.", name=name)
                if result.passed is None
                else gettext(
                    "Make the check `{name}` pass first. It fails:\n{output}",
                    name=name,
                    output=result.output[-_SHOWN_OUTPUT:],
                )
            )
        return "\n".join(complaints)

    def in_words(self) -> str:
        return gettext("the check {names} passes", names=phrases.any_of(self.names))
