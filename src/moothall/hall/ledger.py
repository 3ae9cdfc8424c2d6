"""Runs the hall's transactions, and tells this process what they changed."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

import anyio
from sqlalchemy import Connection

from moothall.hall.journal import Journal, Transaction
from moothall.hall.leases import new_driver_id
from moothall.hall.quotas import Quotas
from moothall.hall.traces import Traces
from moothall.hall.values import THE_HALL, Caller, Lease
from moothall.hall.waiters import Waiters
from moothall.rules.room import Room
from moothall.store.database import Database

T = TypeVar("T")


class Ledger:
    def __init__(self, database: Database, quotas: Quotas) -> None:
        self.database, self.quotas = database, quotas
        self.waiters = Waiters()
        self.traces = Traces(database)
        self.listeners: list[Callable[[Room], None]] = []  # told of each room that this process writes to
        self.dropped: set[str] = set()  # rooms that this process no longer runs, though their leases say so
        self._driver = new_driver_id()
        self._lease_granted, self.leases = anyio.create_memory_object_stream[Lease](math.inf)

    def close(self) -> None:
        self._lease_granted.close()
        self.leases.close()
        self.database.close()

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await self.database.read(work)

    async def glance(self, caller: Caller, work: Callable[[Transaction], T]) -> T:
        """Read rooms as they are stored, in the caller's name."""
        return await self.database.read(lambda connection: work(self._begin(connection, caller)))

    async def look(self, caller: Caller, room_id: str, work: Callable[[Journal], T]) -> T:
        """Read a room without the write lock, unless a seat is overdue and has to be skipped first."""

        def if_current(transaction: Transaction) -> tuple[T] | None:
            journal = transaction.room(room_id, guests=True)
            return (work(journal),) if journal.room.seconds_left(journal.now) else None

        def skip_and_look(transaction: Transaction) -> T:
            journal = transaction.room(room_id, guests=True)
            journal.skip_overdue()
            return work(journal)

        seen = await self.glance(caller, if_current)
        return seen[0] if seen else await self.write(caller, skip_and_look)

    async def write(self, caller: Caller, work: Callable[[Transaction], T]) -> T:
        def run(connection: Connection) -> tuple[T, list[Room], list[str]]:
            transaction = self._begin(connection, caller)
            return work(transaction), transaction.finish(), transaction.leased

        result, changed, leased = await self.database.write(run)
        for room in changed:
            self.waiters.announce(room)
            for listener in self.listeners:
                listener(room)
        for room_id in leased:
            self.dropped.discard(room_id)
            self._lease_granted.send_nowait(Lease(room_id, THE_HALL))
        return result

    def _begin(self, connection: Connection, caller: Caller) -> Transaction:
        return Transaction(connection, time.time(), caller, self._driver, self.quotas, self.dropped)
