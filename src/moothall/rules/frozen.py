"""The decorator for moothall's values: dataclasses that are never changed."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """It is mypy that refuses a change.

    `dataclass(frozen=True)` compiles six methods for each class, which came to a fifth of a command's start, and its
    values take twice as long to make. This compiles only `__init__`.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one is worked out from the signature
    made: Any = dataclass(cls, eq=False, repr=False)
    state = attrgetter("__class__", *(each.name for each in fields(made)))
    made.__eq__ = lambda self, other: other.__class__ is self.__class__ and state(self) == state(other)
    made.__hash__ = lambda self: hash(state(self))
    made.__repr__ = _shown
    return cls


def _shown(value: Any) -> str:
    shown = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value) if each.repr)
    return f"{type(value).__qualname__}({', '.join(shown)})"
