"""A host's settings file as plain data, written back in the file's own style.

Every hook imports this module, even when a dependency is broken. So the parsers are imported where needed.
"""

import json
import re
import tomllib
from collections.abc import Collection, Iterable, MutableMapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from timonel.util.errors import TimonelError
from timonel.util.yaml_text import Data, rewrite

T = TypeVar("T", dict[str, Any], list[Any])
BOM = "\ufeff"


def read_exactly(path: Path) -> str | None:
    """Returns the text with its BOM and line ends, or None when there is no file."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise TimonelError(f"{path} is not UTF-8 text, so it was left alone. Save it as UTF-8.") from None


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


class Document:
    """A JSON, YAML or TOML file. Change `data`, then `render` it."""

    def __init__(self, path: Path, text: str | None) -> None:
        self.path = path
        self.text = text
        self._plain = (text or "").removeprefix(BOM).replace("\r\n", "\n")
        self.data = self._parse()

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls(path, read_exactly(path))

    def get(self, *keys: str, empty: T) -> T:
        """Returns the mapping or list under the keys, or `empty`."""
        value: Any = self.data
        for depth, key in enumerate(keys, 1):
            value = value.get(key)
            if value is None:
                return empty
            kind = type(empty) if depth == len(keys) else dict
            if not isinstance(value, kind):
                wanted = "a list" if kind is list else "a mapping"
                raise self._refusal(f"`{'.'.join(keys[:depth])}` should be {wanted}")
        found: T = value
        return found

    def put(self, *keys: str, value: Any) -> None:
        parent = self.data
        for key in keys[:-1]:
            parent[key] = parent.get(key) or {}
            parent = parent[key]
        parent[keys[-1]] = value

    def drop(self, *keys: str, original: "Document") -> None:
        """Removes an entry, and the mappings around it that are now empty and that `original` lacked."""
        parent = self.get(*keys[:-1], empty={})
        if keys[-1] not in parent:
            return
        del parent[keys[-1]]
        if not parent and keys[:-1] and not original.has(*keys[:-1]):
            self.drop(*keys[:-1], original=original)

    def restore(self, *keys: str, original: "Document") -> None:
        """Gives an entry the value that it has in `original`, or removes it if it has none."""
        if not original.has(*keys):
            self.drop(*keys, original=original)
        elif self.has(*keys):
            self.put(*keys, value=original.get(*keys[:-1], empty={})[keys[-1]])

    def add_items(self, *keys: str, items: Iterable[Any], default: Sequence[Any] = ()) -> None:
        """Adds what a list lacks. `default` is what the host takes the list to hold when it is missing."""
        listed = self.get(*keys, empty=list(default))
        self.put(*keys, value=[*listed, *(item for item in dict.fromkeys(items) if item not in listed)])

    def remove_items(
        self, *keys: str, items: Collection[Any], original: "Document", default: Sequence[Any] = ()
    ) -> None:
        """Undoes `add_items`. The items that `original` has stay."""
        listed, users_own = self.get(*keys, empty=[]), original.get(*keys, empty=[])
        if (kept := [item for item in listed if item in users_own or item not in items]) != listed:
            self.put(*keys, value=kept)
            if kept == list(default) and not original.has(*keys):
                self.drop(*keys, original=original)

    def has(self, *keys: str) -> bool:
        return keys[-1] in self.get(*keys[:-1], empty={})

    def render(self) -> str | None:
        if self.data == self._parse():
            return self.text
        old = self.text or ""
        return (BOM if old.startswith(BOM) else "") + self._dump().replace("\n", line_end(old))

    def _load(self) -> Any:
        if self.path.suffix == ".toml":
            return self._parse_toml()
        return self._parse_json(self._plain) if self.path.suffix == ".json" else self._parse_yaml()

    def _dump(self) -> str:
        if self.path.suffix == ".toml":
            return self._render_toml()
        return self._render_json() if self.path.suffix == ".json" else self._render_yaml()

    def _parse(self) -> dict[str, Any]:
        data = self._load()
        if not isinstance(data, dict):
            raise self._refusal("it should hold a mapping of settings")
        return data

    def _parse_json(self, text: str) -> Any:
        try:
            return json.loads(text) if text.strip() else {}
        except json.JSONDecodeError as error:
            raise self._refusal(f"it is not valid JSON (line {error.lineno}: {error.msg})") from None

    def _render_json(self) -> str:
        indent = re.search(r"^[ \t]+", self._plain, re.MULTILINE)
        text = json.dumps(self.data, indent=indent[0] if indent else 2, ensure_ascii=False)
        # Half a surrogate pair, which JavaScript writes freely, goes back as the escape that it was.
        return text.encode(errors="backslashreplace").decode() + ("" if self._plain.endswith("}") else "\n")

    def _parse_yaml(self) -> Any:
        import yaml

        try:
            data = yaml.safe_load(self._plain)
        except (yaml.YAMLError, ValueError) as error:
            # The parser's own message quotes the line, which may hold a key.
            place = getattr(error, "problem_mark", None)
            raise self._refusal(
                "it is not valid YAML" + (f" (line {place.line + 1})" if place else "")
            ) from None
        return {} if data is None else data

    def _render_yaml(self) -> str:
        import yaml

        def dump(data: Data) -> str:
            return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=10_000)

        text = rewrite(self._plain, self._parse(), self.data, dump)
        with suppress(yaml.YAMLError):
            if (yaml.safe_load(text) or {}) == self.data:
                return text
        raise self._refusal("it shares the entries to be changed through anchors or repeated keys")

    def _parse_toml(self) -> Any:
        try:
            return tomllib.loads(self._plain)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"line \d+", str(error))  # the rest may quote a key
            raise self._refusal("it is not valid TOML" + (f" ({line[0]})" if line else "")) from None

    def _render_toml(self) -> str:
        import tomlkit

        with suppress(ValueError, tomlkit.exceptions.TOMLKitError):
            document = tomlkit.parse(self._plain)
            _update(document, self._load(), self.data)
            if tomllib.loads(text := document.as_string()) == self.data:
                return text
        raise self._refusal("its MCP servers or hooks are written in a form that cannot be changed safely")

    def _refusal(self, cause: str) -> TimonelError:
        return TimonelError(f"{self.path} was left alone: {cause}. Mend it, then try again.")


def _update(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _update(table[key], old[key], value)
        elif old.get(key) != value:
            table[key] = value
