"""The one seam between a hall and its users. A method marked `@call` runs wherever the hall's database is.

In this process that is a plain call. For a hall on another machine it is `POST /api/{call}`, with arguments and result
as the method's annotations describe them. What is not marked, such as reading files, runs where the caller is.
"""

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from moothall.hall.ledger import Ledger
from moothall.hall.patience import persist
from moothall.hall.values import Caller
from moothall.rules import limits
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal

if TYPE_CHECKING:
    from moothall.hall.remote import Remote

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="Service")
Method = Callable[Concatenate[S, Caller, P], Coroutine[Any, Any, R]]


@frozen
class Call:
    service: str  # the attribute of `Hall` that has it, or "hall"
    method: Callable[..., Awaitable[object]]
    repeatable: bool  # sending it twice does what sending it once does
    counted: bool  # against the request rate
    most_bytes: int

    @property
    def name(self) -> str:
        return f"{self.service}.{self.method.__name__}"


CALLS: dict[str, Call] = {}


class Service:
    def __init__(self, seam: "Ledger | Remote") -> None:
        self._seam = seam

    @property
    def remote(self) -> "Remote | None":
        return None if isinstance(self._seam, Ledger) else self._seam

    @property
    def _ledger(self) -> Ledger:
        if isinstance(self._seam, Ledger):
            return self._seam
        problem = f"That is done on the hall's own machine, and MOOTHALL_URL names {self._seam.address}."
        raise Refusal("not_remote", problem, "Run it there, or unset MOOTHALL_URL.")


def call(
    *, repeatable: bool = False, patient: bool = False, counted: bool = True, most_bytes: int = 2 * limits.REQUEST_BYTES
) -> Callable[[Method[S, P, R]], Method[S, P, R]]:
    """A `patient` call waits out an outage of this process's own database."""

    def mark(method: Method[S, P, R]) -> Method[S, P, R]:
        marked = Call(method.__qualname__.partition(".")[0].lower(), method, repeatable, counted, most_bytes)
        CALLS[marked.name] = marked

        @wraps(method)
        async def either(service: S, caller: Caller, /, *args: P.args, **kwargs: P.kwargs) -> R:
            if remote := service.remote:
                return cast(R, await remote.send(marked, caller, args, kwargs))
            if patient:
                return await persist(lambda: method(service, caller, *args, **kwargs), repeatable)
            return await method(service, caller, *args, **kwargs)

        return either

    return mark
