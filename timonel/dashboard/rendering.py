"""Templates, and the small filters that they share. Every value is escaped."""

import re
from datetime import date, datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse

from timonel.dashboard import edits, wording
from timonel.dashboard.samples import PLAIN_READINGS
from timonel.learning.describe import TYPE_WORDS
from timonel.store.history import LESSON_KINDS
from timonel.util.text import clip, count, printable
from timonel.util.version import __version__

_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")


def render(template: str, status: int, context: dict[str, Any]) -> HTMLResponse:
    return HTMLResponse(printable(_templates.get_template(f"{template}.html").render(context)), status)


def bare_page(status: int, title: str, remedy: str) -> HTMLResponse:
    """Returns a page with no link and no form, for someone who may not have been let in."""
    return render("refused", status, {"title": title, "remedy": remedy})


def prose(text: str) -> Markup:
    """The only formatting is `code`: whoever approves a note must see all that the model will."""
    parts = _CODE.split(text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else escape(part)
        for place, part in enumerate(parts)
    )


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b}"


def when(moment: datetime, now: datetime) -> str:
    local = moment.astimezone(now.tzinfo)
    if local.date() == now.date():
        return f"{local:%H:%M:%S}"
    return f"{day(local)}, {local:%H:%M}" if local.year == now.year else f"{day(local)} {local.year}"


def ago(moment: datetime, now: datetime) -> str:
    days = (now.date() - moment.astimezone(now.tzinfo).date()).days
    return "Today" if days < 1 else "Yesterday" if days == 1 else f"{days} days ago"


def duration(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.0f} ms" if milliseconds >= 10 else f"{milliseconds:.1f} ms"


_templates = Environment(
    loader=PackageLoader("timonel.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    prose=prose, day=day, when=when, ago=ago, duration=duration, clip=clip, number="{:,}".format
)
_templates.globals.update(
    count=count,
    marked=edits.marked,
    wording=wording,
    LESSON_KINDS=LESSON_KINDS,
    PLAIN_READINGS=PLAIN_READINGS,
    type_words=TYPE_WORDS,
    release=__version__,
)
