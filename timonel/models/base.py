"""What every model is asked, and how it fails."""

from collections.abc import Mapping
from typing import Any, Protocol

from timonel.util.errors import BackendError
from timonel.util.immutable import immutable

MAX_REPLY_BYTES = 256 * 1024
OUTAGE_SECONDS = "60"  # as a Retry-After, for a model that does not say when to ask again


class Unavailable(BackendError):
    """No usable reply. The text gives the cause, in words that follow "The model is unavailable:"."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.retry_after = retry_after  # no process asks again before then


class Unanswered(Unavailable):
    """The model could not be reached, or turned the call down, so the call is not counted."""


@immutable
class Prompt:
    instructions: str
    text: str  # untrusted, so it never joins the instructions where a model keeps the two apart
    schema: Mapping[str, Any]
    reply_tokens: int  # at most, with a reasoning model's thoughts


class Model(Protocol):
    @property
    def name(self) -> str:
        """As the log shows it."""

    @property
    def identity(self) -> str:
        """Changes with whatever selects the model, and is safe to store."""

    async def answer(self, prompt: Prompt) -> str:
        """Returns the reply's text, or raises Unavailable. The caller keeps the deadline."""
