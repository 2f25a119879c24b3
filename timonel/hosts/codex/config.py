"""Codex's config.toml, and the trust in hooks that it records."""

import re
import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from timonel.hosts.documents import Document
from timonel.hosts.hook_groups import every_hook, is_our_hook


class Config(Document):
    def _load(self) -> Any:
        try:
            return tomllib.loads(self._plain)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"line \d+", str(error))  # the rest may quote a key
            raise self._refusal("it is not valid TOML" + (f" ({line[0]})" if line else "")) from None

    def _dump(self) -> str:
        import tomlkit  # not at the top: a conversation's first hook reads this file, and must be quick

        with suppress(ValueError, tomlkit.exceptions.TOMLKitError):
            document = tomlkit.parse(self._plain)
            _update(document, self._load(), self.data)
            if tomllib.loads(text := document.as_string()) == self.data:
                return text
        raise self._refusal("its MCP servers or hooks are written in a form that cannot be changed safely")


def _update(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _update(table[key], old[key], value)
        elif old.get(key) != value:
            table[key] = value


def trust_keys(hooks: Document, *, ours: bool) -> list[str]:
    """How the ends of the keys under `hooks.state` name our hooks, or the others, in order."""
    return [
        f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{index}"
        for event, group, index, hook in every_hook(hooks.data)
        if is_our_hook(hook) == ours
    ]


def trust_in(config: Document, hooks_file: Path) -> dict[str, str]:
    """The keys under `hooks.state` for this file's hooks, by their ends."""
    parts = {key: key.rsplit(":", 3) for key in config.get("hooks", "state", empty={})}
    real = hooks_file.resolve()
    return {":".join(end): key for key, (file, *end) in parts.items() if Path(file).resolve() == real}
