"""Clearing the traces of what is deleted, without letting a hall's users keep all its writes waiting."""

import logging
import math
import time
from collections.abc import Callable

import anyio

from moothall.hall.values import Caller
from moothall.rules.refusal import Fault, Refusal
from moothall.store import scrubbing
from moothall.store.database import Database

logger = logging.getLogger(__name__)

SHARE = 0.02  # of the time, that rewriting a SQLite file for users elsewhere may take
BURST = 2  # seconds of rewriting that may come at once, so that a small hall puts off none


class Traces:
    def __init__(self, database: Database, clock: Callable[[], float] = time.monotonic) -> None:
        self._database, self._clock = database, clock
        self._paid_off = -math.inf  # when the rewrites so far will have been no more than their share
        self._put_off = False
        self._turn = anyio.Lock()

    @property
    def seconds_left(self) -> int:
        """Until the rewrite that has been put off, or 0 if there is none."""
        return max(1, math.ceil(self._rest())) if self._put_off else 0

    async def clear(self, caller: Caller) -> None:
        """Await it after a write that deletes."""
        if caller.local or not await self._database.read(scrubbing.rewrites):
            return await self._database.scrub()
        try:
            await self._clear_if_due()
        except Fault as fault:  # the deletion stands, and `keep_clear` tries again
            logger.warning("%s", fault)

    async def keep_clear(self) -> None:
        """Clear what has been put off, and at first what an earlier process left."""
        self._put_off = True
        while True:
            try:
                if self._put_off and not self._rest():
                    await self._clear_if_due()
            except Refusal as fault:
                logger.warning("%s", fault)
                await anyio.sleep(60)
            await anyio.sleep(1)

    async def _clear_if_due(self) -> None:
        async with self._turn:
            self._put_off = await self._database.read(scrubbing.is_owed)
            if not self._put_off or self._rest():
                return
            began = self._clock()
            try:
                await self._database.scrub()
                self._put_off = False
            finally:
                self._paid_off = max(self._paid_off, began) + (self._clock() - began) / SHARE

    def _rest(self) -> float:
        return max(0, self._paid_off - BURST / SHARE - self._clock())
