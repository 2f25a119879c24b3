"""One request as a page sees it, and the two ways to answer it."""

import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, urlencode

from starlette.responses import RedirectResponse, Response

from timonel.app import App
from timonel.core.pause import paused_until
from timonel.dashboard.access import Access
from timonel.dashboard.rendering import render
from timonel.learning.review import Person
from timonel.policy.listing import Listing
from timonel.util.errors import TimonelError
from timonel.util.immutable import immutable

T = TypeVar("T")

PERSON = Person("dashboard")
_KEPT_MESSAGES = 20
_LONGEST_TRAIL = 600  # characters of `back` in an address
_ADDRESS = re.compile(r"(?P<name>[a-z]*)(?:\?(?P<query>[^#]*))?(?P<anchor>#[a-z0-9-]+)?")


@immutable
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


@immutable
class Save:
    """What an editor's form last saved, so that going Back to it makes no second note and no conflict."""

    lesson_id: str
    base: str


@immutable
class Slice(Generic[T]):
    rows: Sequence[T]
    number: int
    has_more: bool


@dataclass
class PageRequest:
    app: App
    access: Access
    messages: Messages
    saves: dict[str, Save]  # by the key of a form, and of a new note's address
    name: str  # of the page
    query: Mapping[str, str]  # in its address
    fields: Mapping[str, str]  # a GET's query, or a POST's form
    _listing: Listing | None = None

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> int:
        """0 unless the field is a whole number that SQLite can hold, with room to multiply it."""
        return int(self[name]) if self[name].isdecimal() and len(self[name]) <= 15 else 0

    async def listing(self) -> Listing:
        if not self._listing:
            self._listing = await self.app.auditor.listing()
            await self._listing.look_up_projects()
        return self._listing

    def page_number(self, rows: int, size: int) -> int:
        """The page that was asked for, or the last one if the rows have since become fewer."""
        return max(1, min(self.number("page"), -(-rows // size)))

    def slice_of(self, rows: Sequence[T], size: int) -> Slice[T]:
        number = self.page_number(len(rows), size)
        return Slice(rows[(number - 1) * size : number * size], number, len(rows) > number * size)

    def url(self, name: str = "", /, **query: object) -> str:
        """Ids go in the query: they are users' text, and may hold slashes and dots."""
        given = urlencode({key: value for key, value in query.items() if value}, errors="replace")
        return f"{self.access.root}/{name}" + (f"?{given}" if given else "")

    @property
    def here(self) -> str:
        """This page's address, for a link to come back to."""
        dropped = {"said", "since", *["back"] * (len(self["back"]) > _LONGEST_TRAIL)}
        return self.url(self.name, **{key: value for key, value in self.query.items() if key not in dropped})

    def go(self, name: str, message: Message, /, **query: object) -> Response:
        return RedirectResponse(self.url(name, **query, said=self.messages.leave(message)), 303)

    def go_back(self, message: Message, otherwise: str, /, **query: object) -> Response:
        """To the place in the form's `back`, if that is one of our own addresses."""
        if not (back := self._back()):
            return self.go(otherwise, message, **query)
        kept = dict(parse_qsl(back["query"] or "")) | {"said": self.messages.leave(message)}
        return RedirectResponse(self.url(back["name"], **kept) + (back["anchor"] or ""), 303)

    def _back(self) -> re.Match[str] | None:
        root = f"{self.access.root}/"
        return _ADDRESS.fullmatch(self["back"], len(root)) if self["back"].startswith(root) else None

    async def page(self, template: str, status: int = 200, /, **context: Any) -> Response:
        core, listing, lapses = self.app.core, None, []
        with suppress(TimonelError):  # this may be the page that says what is broken
            listing, lapses = await self.listing(), core.settings_source.load().problems
        shared = {
            "url": self.url,
            "here": self.here,
            "came_from": self._back(),
            "csrf": self.access.csrf,
            "now": core.clock(),
            "paused": paused_until(core),
            "listing": listing,
            "settings_problems": lapses,
            "pending": len(listing.library.waiting()) if listing else 0,
            "message": self.messages.take(self["said"]),
        }
        return render(template, status, shared | context)
