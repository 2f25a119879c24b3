"""The server's environment variables, which a hook's task replaces with those of the hook's process."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_borrowed: ContextVar[Mapping[str, str]] = ContextVar("borrowed environment")


class Environment(Mapping[str, str]):
    def __init__(self, own: Mapping[str, str]) -> None:
        self._own = own

    def __getitem__(self, name: str) -> str:
        return _borrowed.get(self._own)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_borrowed.get(self._own))

    def __len__(self) -> int:
        return len(_borrowed.get(self._own))


@contextmanager
def borrowed(env: Mapping[str, str]) -> Iterator[None]:
    """Replaces the environment for this task, and for the tasks and worker threads that it starts."""
    token = _borrowed.set(env)
    try:
        yield
    finally:
        _borrowed.reset(token)
