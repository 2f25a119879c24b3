"""The ways in which a back end fails, each with its cause and its remedy."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from timonel.util.errors import BackendError, describe
from timonel.util.translatable import gettext

MAX_REPLY_BYTES = 8 * 1024 * 1024


class Failure(BackendError):
    """An outage. Three in a row open the breaker."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause.removesuffix("."), remedy

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}".strip()


class Mistake(Failure):
    """The back end works, but not for this question. One project's mistake must not cut off the others."""


class ToolFailed(Failure):
    """An MCP tool replied with an error."""


class Disconnected(Failure):
    """An MCP connection ended under a call."""


class SessionLost(Failure):
    """An MCP server has restarted or dropped the session, so it did not run the call."""


class Forbidden(Failure):
    """HTTP 403."""


class BadLogin(Failure):
    """HTTP 401. Servers throttle those who repeat one, so it is not tried again."""


class Busy(Failure):
    """The back end is to be left alone for a while."""

    def __init__(self, cause: str, remedy: str, retry_after: str = "") -> None:
        super().__init__(cause, remedy)
        self.retry_after = retry_after  # as the HTTP header has it


def as_failure(error: BaseException) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error if isinstance(error, Failure) else Failure(describe(error))


def too_large() -> Failure:
    return Failure(
        gettext("its reply is over {limit} MB", limit=MAX_REPLY_BYTES // 2**20),
        gettext("Make it return less."),
    )


def unreadable(what: str) -> Failure:
    return Failure(f"its reply is not {what}", gettext("Check that the gate names the right server."))


def unreachable(url: str, error: BaseException) -> Failure:
    """Names the innermost cause, which HTTP clients wrap in errors of their own."""
    while inner := (error.exceptions[0] if isinstance(error, ExceptionGroup) else _behind(error)):
        error = inner
    refused = isinstance(error, ConnectionRefusedError)
    why = gettext("connection refused") if refused else str(error) or type(error).__name__
    return Failure(
        gettext("the connection to {host} failed: {cause}", host=urlsplit(url).netloc, cause=why),
        gettext("Check that it runs, and the gate's `url`."),
    )


def _behind(error: BaseException) -> BaseException | None:
    inner = error.__cause__ or error.__context__
    return inner if isinstance(inner, Exception) else None


def check_response(status: int, headers: Mapping[str, str]) -> None:
    """Raise what an HTTP reply's head says is wrong. Its body is never quoted: it may echo the login."""
    if status == 401:
        raise BadLogin(
            gettext("bad login (HTTP 401)"),
            gettext("Mend the credentials; `timonel doctor` tries them again."),
        )
    if status == 403:
        raise Forbidden(gettext("access is forbidden (HTTP 403)"), gettext("Check what this login may read."))
    if status in (429, 503):
        cause = (
            gettext("too many requests (HTTP 429)")
            if status == 429
            else gettext("down for maintenance (HTTP 503)")
        )
        wait, remedy = headers.get("retry-after"), gettext("Wait for it to return.")
        raise Busy(cause, remedy, wait) if wait else Failure(cause, remedy)
    if 300 <= status < 400:
        target = urlsplit(headers.get("location", ""))._replace(query="", fragment="").geturl()
        raise Failure(
            gettext("it redirects to {target} (HTTP {status})", target=target, status=status),
            gettext("Give `url` the final address."),
        )
    if status >= 400:
        raise Failure(
            gettext("it answered HTTP {status}", status=status),
            gettext("Check the gate's `url`, and the server's log."),
        )
    if "html" in headers.get("content-type", ""):
        raise Failure(
            gettext("it answered with an HTML page"),
            gettext("Check the gate's `url`, and any proxy or login page."),
        )
