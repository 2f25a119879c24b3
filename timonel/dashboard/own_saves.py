"""What each editor's form last saved, so that going Back to it is no conflict with oneself.

Every page of the editor has a form with an id of its own. So a save from another tab is still a change made
elsewhere.
"""

from dataclasses import dataclass

_KEPT = 100


@dataclass(frozen=True)
class Save:
    version: str  # that it gave the note
    base: str  # what the form held


class OwnSaves:
    def __init__(self) -> None:
        self._saves: dict[str, Save] = {}

    def remember(self, form_id: str, save: Save) -> None:
        if form_id:
            self._saves = dict([*self._saves.items(), (form_id, save)][-_KEPT:])

    def of(self, form_id: str) -> Save | None:
        return self._saves.get(form_id)
