"""Frozen dataclasses that the type checker keeps frozen.

Python's own check makes each new object several times slower, and each class slower to import. A hook makes
hundreds of them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def immutable(cls: type[T], /) -> type[T]: ...
@overload
def immutable(*, eq: bool = True, **options: bool) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(
    cls: type[T] | None = None, /, *, eq: bool = True, **options: bool
) -> type[T] | Callable[[type[T]], type[T]]:
    """Stands for `@dataclass(frozen=True)`, and takes the same options."""
    decorate = dataclass(eq=eq, unsafe_hash=eq, **options)
    return decorate(cls) if cls else decorate
