"""What a person has accepted with `timonel trust`, by the place that it came from."""

import json
from pathlib import Path
from typing import Any

from timonel.settings.layer import read_settings_text
from timonel.util.errors import SettingsError
from timonel.util.files import write_atomically


class TrustFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "trusted.json"

    def accepted(self, place: Path) -> Any:
        return self._entries().get(str(place))

    def accept(self, place: Path, content: Any) -> None:
        """`content` is any JSON value that stands for what the person saw; None withdraws the trust."""
        entries = {key: value for key, value in self._entries().items() if key != str(place)}
        if content is not None:
            entries[str(place)] = content
        write_atomically(self.path, json.dumps(entries, indent=2) + "\n", mode=0o600)

    def _entries(self) -> dict[str, Any]:
        try:
            return dict(json.loads(read_settings_text(self.path) or "{}"))
        except (ValueError, TypeError):
            raise SettingsError(
                f"{self.path} is damaged. Delete it, and run `timonel trust` again."
            ) from None
