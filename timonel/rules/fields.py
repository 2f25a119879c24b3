"""The keys of a `rule`, as people write them."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any

from timonel.util.errors import TimonelError
from timonel.util.text import one_line

MAX_ITEMS = 100
MAX_ITEM_CHARS = 10_000

_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e\xab\xbb"
_CURLY_QUOTED = re.compile(rf"\s*[{CURLY_QUOTES}]([^{CURLY_QUOTES}]+)[{CURLY_QUOTES}]\s*")
_SPLIT_QUOTE = (
    re.compile(rf"[\u2018\u201c][^{CURLY_QUOTES}]+"),
    re.compile(rf"[^{CURLY_QUOTES}]+[\u2019\u201d]"),
)


class RuleError(TimonelError):
    """A rule does not compile, or fails its own examples."""


def nfc(text: str) -> str:
    """One spelling for accented letters, which macOS and some editors decompose."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def unquoted(text: str) -> str:
    """Drops the curly quotes that an editor put around a value, which YAML takes for part of it."""
    quoted = _CURLY_QUOTED.fullmatch(text)
    return quoted[1] if quoted else text


def plain_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def is_blank(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_blank, value))
    return value is None or value == {} or (isinstance(value, str) and not value.strip())


class Fields:
    """One mapping of a rule. `where` is its key in the rule, if it is not the rule itself."""

    def __init__(self, mapping: object, keys: Collection[str], where: str = "") -> None:
        self._where = where
        owner = f"The rule's `{where}`" if where else "The rule"
        if not isinstance(mapping, Mapping):
            raise RuleError(f"{owner} must be a mapping. Give it one of these keys: {', '.join(keys)}.")
        self._values = {plain_key(key): value for key, value in mapping.items()}
        if unknown := [key for key in self._values if key not in keys]:
            raise RuleError(
                f"{owner} has an unknown key, `{one_line(unknown[0], 40)}`. Use: {', '.join(keys)}."
            )
        if len(self._values) < len(mapping):
            raise RuleError(f"{owner} has the same key twice, in different case. Remove one.")

    def __contains__(self, key: str) -> bool:
        """Whether the key is there, even with no value."""
        return key in self._values

    def has(self, key: str) -> bool:
        return not is_blank(self._values.get(key))

    def name(self, key: str) -> str:
        return f"{self._where}.{key}" if self._where else key

    def error(self, key: str, complaint: str) -> RuleError:
        return RuleError(f"The rule's `{self.name(key)}` {complaint}")

    def value(self, key: str) -> Any:
        return self._values.get(key)

    def section(self, key: str, keys: Collection[str]) -> "Fields":
        return Fields(self._values[key] if self.has(key) else {}, keys, self.name(key))

    def items(self, key: str) -> list[Any]:
        value = self._values.get(key)
        items = value if isinstance(value, list | tuple) else [value]
        if len(items) > MAX_ITEMS:
            raise self.error(key, f"has more than {MAX_ITEMS} items. Split the rule.")
        if any(len(str(item)) > MAX_ITEM_CHARS for item in items):
            raise self.error(key, f"is longer than {MAX_ITEM_CHARS:,} characters. Shorten it.")
        return [item for item in items if not is_blank(item)]

    def texts(self, key: str) -> tuple[str, ...]:
        items = self.items(key)
        if not all(isinstance(item, str | int | float) for item in items):
            raise self.error(key, "must be text or a list of texts. Put each value in quotes.")
        opens, closes = _SPLIT_QUOTE
        if any(opens.fullmatch(str(one)) and closes.fullmatch(str(next_)) for one, next_ in pairwise(items)):
            raise self.error(key, "has curly quotes, so YAML split it at a comma. Use straight quotes.")
        return tuple(nfc(str(item).lower() if isinstance(item, bool) else str(item)) for item in items)

    def text(self, key: str) -> str:
        return " ".join(map(unquoted, self.texts(key))).strip()

    def lines(self, key: str) -> tuple[str, ...]:
        lines = (unquoted(line).strip() for text in self.texts(key) for line in text.splitlines())
        return tuple(filter(None, lines))

    def flag(self, key: str) -> bool | None:
        if not self.has(key):
            return None
        if (flag := _FLAGS.get(unquoted(str(self._values[key])).strip().lower())) is None:
            raise self.error(key, f"is `{one_line(str(self._values[key]), 40)}`. Use `true` or `false`.")
        return flag

    def named(self, key: str, mapping: object) -> dict[str, tuple[str, ...]]:
        """Reads a mapping from names that the user chose to texts, as under `args` and `when.env`."""
        if not isinstance(mapping, Mapping) or len(mapping) > MAX_ITEMS:
            raise self.error(key, "must map each name to a regular expression, such as `{NAME: '^0$'}`.")
        found = {}
        for name, value in mapping.items():
            label = plain_key(name)
            inner = Fields({label: value}, [label], self.name(key))
            if not (texts := inner.texts(label)):
                raise inner.error(label, "is empty. Write `'.'` for any value.")
            found[str(name)] = texts
        return found
