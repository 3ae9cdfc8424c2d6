"""JSON for the values that are stored."""

from functools import cache
from typing import TYPE_CHECKING, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


def adapter(kind: type[T]) -> TypeAdapter[T]:
    """Built on first use, since each takes milliseconds and a command needs few of them."""
    return TypeAdapter(kind)


if not TYPE_CHECKING:  # the cache's own type would lose `T`
    adapter = cache(adapter)
