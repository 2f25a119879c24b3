"""One request as a page sees it, and the two ways to answer it."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from starlette.responses import RedirectResponse, Response

from timonel.app import App
from timonel.core.pause import paused_until
from timonel.dashboard.access import Access
from timonel.dashboard.rendering import render
from timonel.lessons.pairs import waiting_pairs
from timonel.lessons.review import Person
from timonel.util.errors import TimonelError
from timonel.vault.snapshot import Snapshot

T = TypeVar("T")

PERSON = Person("dashboard")
_KEPT_MESSAGES = 20


class NotFound(TimonelError):
    """The address names something that is not there."""


@dataclass(frozen=True)
class Message:
    text: str
    ok: bool = True


class Messages:
    """What a change has to say, kept here until its next page, so that no link can put words on a page."""

    def __init__(self) -> None:
        self._waiting: dict[str, Message] = {}

    def leave(self, message: Message) -> str:
        key = secrets.token_hex(3)
        self._waiting = dict([*self._waiting.items(), (key, message)][-_KEPT_MESSAGES:])
        return key

    def take(self, key: str) -> Message | None:
        return self._waiting.pop(key, None)


@dataclass(frozen=True)
class Slice(Generic[T]):
    rows: Sequence[T]
    number: int
    has_more: bool


@dataclass(frozen=True)
class PageRequest:
    app: App
    access: Access
    messages: Messages
    fields: Mapping[str, str]  # a GET's query, or a POST's form

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> int:
        """0 unless the field is a whole number that SQLite can hold, with room to multiply it."""
        return int(self[name]) if self[name].isdecimal() and len(self[name]) <= 15 else 0

    def slice_of(self, rows: Sequence[T], size: int) -> Slice[T]:
        """The page that was asked for, or the last one if the rows have since become fewer."""
        number = max(1, min(self.number("page"), -(-len(rows) // size)))
        return Slice(rows[(number - 1) * size : number * size], number, len(rows) > number * size)

    def url(self, name: str = "", /, **query: object) -> str:
        """Ids go in the query: they are users' text, and may hold slashes and dots."""
        given = urlencode({key: value for key, value in query.items() if value}, errors="replace")
        return f"{self.access.root}/{name}" + (f"?{given}" if given else "")

    def go(self, name: str, message: Message, /, **query: object) -> Response:
        return RedirectResponse(self.url(name, **query, said=self.messages.leave(message)), 303)

    async def page(self, template: str, status: int = 200, /, **context: Any) -> Response:
        core, snapshot = self.app.core, Snapshot()
        with suppress(TimonelError):  # this may be the page that says what is broken
            snapshot = await self.app.vault().refresh()
        shared = {
            "url": self.url,
            "csrf": self.access.csrf,
            "now": core.clock(),
            "paused": paused_until(core),
            "snapshot": snapshot,
            "waiting": len(waiting_pairs(snapshot)),
            "message": self.messages.take(self["said"]),
        }
        return render(template, status, shared | context)
