"""The ways in which a rule's values are written in a form's fields."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

from timonel.dashboard import yaml_fields
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable

_DIVIDER = re.compile(r"(?m)^---$")
_COMMA = re.compile(r"\s*,\s*(?![^{}]*\})")  # not in `*.{js,ts}`
_BRACKETED = re.compile(r"^\[([^\]]*,.*)\]$")
_FIRST_KEY = re.compile(r"\s*\{\s*[\"']?(\w+)[\"']?\s*:")


class Kind(Protocol):
    def show(self, value: Any) -> str | None:
        """None if the field cannot hold the value."""

    def read(self, text: str, label: str, earlier: Any) -> Any:
        """`earlier` is the value that the field showed before it was edited."""


class Text:
    def show(self, value: Any) -> str | None:
        return _scalar(value)

    def read(self, text: str, label: str, earlier: Any) -> Any:
        return text.strip()


@immutable
class Choice:
    options: Mapping[str, str]

    def show(self, value: Any) -> str | None:
        text = _scalar(value)
        return text.strip().lower() if text and "\n" not in text else None

    def read(self, text: str, label: str, earlier: Any) -> Any:
        return {"true": True, "false": False}.get(text, text)


class Names:
    def show(self, value: Any) -> str | None:
        names = [_scalar(item) or "" for item in _as_list(value)]
        return ", ".join(names) if all(name and "\n" not in name for name in names) else None

    def read(self, text: str, label: str, earlier: Any) -> Any:
        return _one_or_all(names_in(text))


@immutable
class Lines:
    """One item a line. An item that opens with a brace and one of `keys` is a mapping."""

    keys: Collection[str] = ()
    is_always_list: bool = False

    def show(self, value: Any) -> str | None:
        texts = [self._text(item) for item in _as_list(value)]
        joined = _joined(texts)
        return joined if _items(joined) == texts else None

    def read(self, text: str, label: str, earlier: Any) -> Any:
        kept = {self._text(item): item for item in _as_list(earlier) if isinstance(item, Mapping)}
        plain = {self._text(item) for item in _as_list(earlier)} - kept.keys()
        items = [
            kept.get(each) or (each if each in plain else self._item(each, label)) for each in _items(text)
        ]
        return items if self.is_always_list else _one_or_all(items)

    def _text(self, item: Any) -> str:
        if isinstance(item, Mapping) and self.keys:
            return yaml_fields.as_text(dict(item), one_line=True)
        return (_scalar(item) or "").strip("\n")

    def _item(self, text: str, label: str) -> Any:
        opening = _FIRST_KEY.match(text)
        if not opening or opening[1] not in self.keys:
            return text
        return yaml_fields.read_mapping(f"item: {text.replace(chr(10), chr(10) + ' ')}", label)["item"]


class Globs(Lines):
    """One a line, or between commas, as in `main, v*` or `[main, v*]`. A glob that was there stays whole."""

    def read(self, text: str, label: str, earlier: Any) -> Any:
        items = [
            [line] if line in _as_list(earlier) else _COMMA.split(_BRACKETED.sub(r"\1", line.strip()))
            for line in _items(text)
        ]
        return super().read("\n".join(glob for line in items for glob in line), label, earlier)


class Pairs:
    """`NAME=REGEX`, one a line. A name that comes again takes either value."""

    def show(self, value: Any) -> str | None:
        if not isinstance(value, Mapping):
            return None
        pairs = [(name, _scalar(item)) for name, items in value.items() for item in _as_list(items) or [""]]
        fits = all(text and "=" not in name and "\n" not in name + text for name, text in pairs)
        return "\n".join(f"{name}={text}" for name, text in pairs) if fits else None

    def read(self, text: str, label: str, earlier: Any) -> Any:
        grouped: dict[str, list[str]] = {}
        for name, mark, value in (line.partition("=") for line in text.split("\n") if line.strip()):
            if not mark:
                raise TimonelError(f"“{label}”: write each line as `NAME=REGEX`.")
            grouped.setdefault(name.strip(), []).append(value)
        return {name: _one_or_all(values) for name, values in grouped.items()}


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _scalar(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _one_or_all(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items


def _joined(items: Sequence[str]) -> str:
    """One item a line, or, if any has several lines, each followed by a divider."""
    if any("\n" in item for item in items):
        return "".join(f"{item}\n---\n" for item in items)
    return "\n".join(items)


def _items(text: str) -> list[str]:
    """Spaces are kept, since they count in an expression."""
    items = _DIVIDER.split(text) if _DIVIDER.search(text) else text.split("\n")
    return [item.strip("\n") for item in items if item.strip()]
