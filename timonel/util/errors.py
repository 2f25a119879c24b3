"""Failures that a user can mend. Each message gives the cause and the remedy."""


class TimonelError(Exception):
    """Shown as it is, with no traceback."""


class SettingsError(TimonelError):
    """A settings file holds a mistake."""


class StoreError(TimonelError):
    """The database is locked, full, read-only, damaged or of another release."""


class BackendError(TimonelError):
    """A gate's back end, or the judge, gave no usable answer."""


def describe(error: BaseException) -> str:
    """One line that names the cause, however deep task groups have nested it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimonelError):
        return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], str) else str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}".removesuffix(": ")
