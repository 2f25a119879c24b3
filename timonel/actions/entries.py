"""What a call has done to one path so far."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from timonel.actions.limits import MAX_FILE_CHARS
from timonel.actions.model import Change
from timonel.actions.unknown import HUGE, if_known, shown


@dataclass(frozen=True)
class Entry:
    named: Path
    before: str | None
    content: str | None  # None: deleted
    carried: str | None = None
    is_folder: bool = False
    is_new: bool | None = False
    by_hand: bool = True
    erases: bool = True
    order: int = 0

    def on_top_of(self, earlier: "Entry") -> "Entry":
        was_moved_away = earlier.content is None and not earlier.erases
        return replace(
            self,
            before=earlier.before,
            carried=earlier.carried if self.carried is None else self.carried,
            is_new=earlier.is_new,
            by_hand=self.by_hand or (earlier.by_hand and not self.erases),
            erases=(self.erases or earlier.erases) and not was_moved_away,
        )

    def skipped(self, path: Path) -> list[str]:
        reasons = {
            HUGE: f"is larger than {MAX_FILE_CHARS:,} characters, so it was not audited in full",
            "\0": "is binary, so its content was not audited",
        }
        return [f"{path} {reason}" for mark, reason in reasons.items() if mark in (self.content or "")]

    def as_change(self, path: Path) -> Change:
        text = None if "\0" in (self.content or "") else self.content
        after, named = if_known(text), Path(os.path.normpath(self.named))
        return Change(
            path,
            deleted=self.content is None,
            before=self.before,
            after=after,
            named=None if named == path else named,
            draft=shown(text or "") if after is None else "",
            carried=self.carried,
            is_folder=self.is_folder,
            is_new=self.is_new,
            by_hand=self.by_hand,
            erases=self.erases and not self.is_new,
            order=self.order,
        )
