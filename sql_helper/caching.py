"""A cache for functions that leaves their signatures for mypy to check."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar, cast

F = TypeVar("F", bound=Callable[..., object])


def cached(most: int | None = None) -> Callable[[F], F]:
    """`lru_cache`, under which mypy would take any arguments at all. Without `most`, every result is kept."""

    def wrap(function: F) -> F:
        return cast(F, lru_cache(most)(function))

    return wrap
