"""Correct your agent once, and it cannot make that mistake again.

The names in `__all__` are the whole public API. Every module of this package is private.
"""

from timonel.util.errors import TimonelError
from timonel.util.version import __version__

TYPE_CHECKING = False  # importing it from `typing` would add a fifth to a handed-over hook's time
if TYPE_CHECKING:
    from timonel.api import Gates, open_gates

__all__ = ["Gates", "TimonelError", "__version__", "open_gates"]


def __getattr__(name: str) -> object:
    # On first use, so that a hook's process does not load the gates to audit a write.
    if name not in __all__:
        raise AttributeError(f"module 'timonel' has no attribute {name!r}")
    from timonel import api

    return getattr(api, name)
