"""`when.folder`: where the call acts, from the project's top."""

from timonel.policy import phrases
from timonel.policy.conditions.base import Case, Condition
from timonel.policy.fields import Fields
from timonel.policy.globs import Globs


class Folder(Condition):
    key = "folder"

    def __init__(self, section: Fields, when: Fields) -> None:
        self._globs = Globs.of(section, self.key)

    def against(self, case: Case) -> str | None:
        if not self._globs.takes(case.folder, case.scope, is_folder=True):
            return None
        name = case.scope.name_of(case.folder)
        return "The folder is the project's top." if name == "." else f"The folder is {name}."

    def in_words(self) -> str:
        return f"the folder is {phrases.globs(self._globs.lines)}".replace("`.`", "the project's top")
