"""`when.folder`: where the call acts, from the project's top."""

from timonel.policy import phrases
from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields
from timonel.policy.globs import Globs
from timonel.util.translatable import gettext


class Folder(Condition):
    key = "folder"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = Globs.of(section, self.key)

    def against(self, case: Case) -> str | None:
        if not self._globs.takes(case.folder, case.scope, is_folder=True):
            return None
        name = case.scope.name_of(case.folder)
        return (
            gettext("The folder is the project's top.")
            if name == "."
            else gettext("The folder is {name}.", name=name)
        )

    def in_words(self) -> str:
        words = {".": gettext("the project's top")}
        return gettext("the folder is {files}", files=phrases.globs(self._globs.lines, words))
