"""Once members are running, an outage, a full disk or a spent request rate must not lose a paid turn."""

import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import anyio

from moothall.hall.quotas import OverQuota
from moothall.rules.refusal import Refusal

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

SECONDS = 120
SECONDS_FOR_SPACE = 600  # since a person has to free it
_FIRST_PAUSE = 0.1
_NOT_BEGUN = ("unreachable", "stopping", "no_database", "database_busy", "over_rate")
_MAYBE_DONE = ("no_reply", "commit_unknown")


async def persist(attempt: Callable[[], Awaitable[T]], repeatable: bool) -> T:
    return await _retry(attempt, _NOT_BEGUN + _MAYBE_DONE if repeatable else _NOT_BEGUN, SECONDS)


def waits_for_space(call: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """For the driver's calls alone. An agent or a person is told of a full disk at once."""

    @wraps(call)
    async def waiting(*args: P.args, **kwargs: P.kwargs) -> T:
        return await _retry(lambda: call(*args, **kwargs), ("disk_full",), SECONDS_FOR_SPACE)

    return waiting


async def _retry(attempt: Callable[[], Awaitable[T]], passing: tuple[str, ...], seconds: float) -> T:
    give_up, pause = anyio.current_time() + seconds, _FIRST_PAUSE
    while True:
        try:
            return await attempt()
        except Refusal as refusal:
            if refusal.code not in passing or anyio.current_time() > give_up:
                raise
            if pause == _FIRST_PAUSE:
                logger.warning("%s Trying again.", refusal.problem)
            await anyio.sleep(refusal.seconds if isinstance(refusal, OverQuota) else pause)
            pause = min(2 * pause, 3)
