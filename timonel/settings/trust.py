"""What a person has accepted with `timonel trust`, by the place that it came from."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from timonel.settings.last_good import Copy, KeptFile, Unreadable
from timonel.util.errors import SettingsError
from timonel.util.files import write_atomically


class TrustFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "trusted.json"
        self._file = KeptFile(self.path, Copy(home, self.path.name))
        self._read: tuple[str | Unreadable, dict[str, Any], str] = "", {}, ""

    def text(self) -> str | Unreadable:
        return self._file.text()

    def accepted(self, place: Path) -> Any:
        return self.entries().get(str(place))

    def accept(self, place: Path, content: Any) -> None:
        """`content` is any JSON value that stands for what the person saw; None withdraws the trust."""
        entries = {key: value for key, value in self.entries().items() if key != str(place)}
        if content is not None:
            entries[str(place)] = content
        write_atomically(self.path, json.dumps(entries, indent=2) + "\n", mode=0o600)
        self.entries()  # takes the copy

    def follow(self, before: Path, after: Path) -> None:
        """Moves a renamed repository's trust. If that fails, its files are reported as not trusted."""
        if (content := self.accepted(before)) is not None:
            with suppress(OSError):
                self.accept(after, self.accepted(after) or content)
                self.accept(before, None)

    def entries(self) -> dict[str, Any]:
        """The same object until the file changes. A damaged file with no good copy trusts nothing."""
        if (text := self.text()) != self._read[0]:
            try:
                self._read = text, *self._file.parsed(text, self._parse)
            except SettingsError as error:
                self._read = text, {}, str(error)
        return self._read[1]

    def problem(self) -> str:
        self.entries()
        return self._read[2]

    def _parse(self, text: str) -> dict[str, Any]:
        try:
            return dict(json.loads(text or "{}"))
        except (ValueError, TypeError):
            raise SettingsError(
                f"{self.path} is damaged. Delete it, and run `timonel trust` again."
            ) from None
