"""Every route, and the one place where a failure becomes a page."""

import logging
import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from timonel.app import App
from timonel.dashboard import conversations, editor, findings, notes, overview, review, settings
from timonel.dashboard.access import STATIC, Access
from timonel.dashboard.page_request import Messages, PageRequest, Save
from timonel.dashboard.rendering import bare_page
from timonel.policy.listing import NotFound
from timonel.util.errors import SettingsError, StoreError, describe
from timonel.util.scrub import scrub
from timonel.util.text import printable

Page = Callable[[PageRequest], Awaitable[Response]]

ROUTES: list[tuple[str, str, Page]] = [
    ("GET", "", overview.show),
    ("POST", "sync", overview.sync),
    ("GET", "conversations", conversations.show_all),
    ("GET", "conversation", conversations.show),
    ("POST", "pass", conversations.let_through),
    ("GET", "findings", findings.show),
    ("POST", "waive", findings.waive),
    ("POST", "unwaive", findings.take_waiver_back),
    ("POST", "narrow", findings.narrow),
    ("GET", "review", review.show),
    ("POST", "decide", review.decide),
    ("GET", "notes", notes.show_all),
    ("GET", "note", notes.show),
    ("POST", "note", notes.show),
    ("GET", "edit", editor.show),
    ("POST", "edit", editor.submit),
    ("GET", "settings", settings.show),
    ("POST", "settings", settings.submit),
    ("POST", "model", settings.lend_model),
]
_MAX_FIELDS = 100
_FAILURES: dict[type[Exception], tuple[int, str]] = {
    NotFound: (404, "That is not here"),
    SettingsError: (503, "The settings hold a mistake"),
    StoreError: (503, "The database cannot be used"),
}


def build_site(app: App, access: Access) -> Starlette:
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain
    messages, saves = Messages(), dict[str, Save]()

    def endpoint(name: str, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def answer(http_request: Request) -> Response:
            fields = await _fields(http_request)
            request = PageRequest(app, access, messages, saves, name, http_request.query_params, fields)
            if http_request.method == "POST" and not access.is_own_form(request["csrf"]):
                return bare_page(403, "That form is not this dashboard's", "Reload its page, and try again.")
            try:
                return await page(request)
            except Exception as error:
                return await _failure(request, error)

        return answer

    return Starlette(
        routes=[
            *(
                Route(f"{access.root}/{name}", endpoint(name, page), methods=[how])
                for how, name, page in ROUTES
            ),
            Mount(STATIC, StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=access.guard)],
        exception_handlers={HTTPException: _unanswerable},
    )


async def _fields(http_request: Request) -> dict[str, str]:
    if http_request.method != "POST":
        return dict(http_request.query_params)
    async with http_request.form(max_files=0, max_fields=_MAX_FIELDS) as form:
        return {name: str(value).replace("\r\n", "\n") for name, value in form.items()}


async def _failure(request: PageRequest, error: Exception) -> Response:
    cause = printable(scrub(describe(error)))
    status, title = _FAILURES.get(type(error), (500, "Timonel could not do that"))
    if status == 500:
        logging.getLogger(__name__).warning("A page failed: %s", cause)
    return await request.page("failure", status, title=title, cause=cause, is_broken=status != 404)


def _unanswerable(http_request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return bare_page(error.status_code, error.detail, "Go back, and use the dashboard's own links and forms.")
