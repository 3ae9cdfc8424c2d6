"""The hall's calls on a window: its notes, its rooms since its last reset, and its lock."""

import time
from dataclasses import replace

from moothall.hall import access, locks, owning
from moothall.hall.activity import note_activity
from moothall.hall.journal import Transaction
from moothall.hall.seam import Service, call
from moothall.hall.values import Caller, Summary
from moothall.rules import limits
from moothall.rules.refusal import Refusal
from moothall.rules.users import WindowNote
from moothall.store import activity, rooms
from moothall.store.activity import Lock


class Windows(Service):
    @call()
    async def note(self, caller: Caller, text: str) -> None:
        limits.check_text("text", text, limits.NOTE)
        if not text.strip():
            raise Refusal("no_note", "The note is empty.", "Say in text what you are doing.")
        await self._ledger.write(caller, lambda t: note_activity(t, "note", text))

    async def notes(self, caller: Caller, window: str, most: int = 50) -> list[WindowNote]:
        """Those that the window wrote in the caller's projects."""
        return await self._ledger.read(lambda c: activity.since_reset(c, window, "note", most, access.scope(c, caller)))

    @call(repeatable=True)
    async def reset(self, caller: Caller) -> None:
        await self._ledger.write(caller, lambda t: note_activity(t, "reset"))

    @call(repeatable=True)
    async def rooms(self, caller: Caller, most: int) -> list[Summary]:
        """The latest rooms that the caller's window opened or joined since its last reset, oldest first."""

        limits.check_range("The number of rooms", most, 1, 1_000)

        def work(transaction: Transaction) -> list[Summary]:
            connection = transaction.connection
            visits = activity.since_reset(connection, caller.window, "room", most * limits.SEATS)
            loaded = (rooms.load(connection, id) for id in list(dict.fromkeys(v.text for v in visits))[-most:])
            return [
                owning.summary(transaction.journal(room, record))
                for room, record in filter(None, loaded)
                if caller.project in ("", record.project)
                and access.may_read(connection, caller, room.id, record.project)
            ]

        return await self._ledger.glance(caller, work)

    @call()
    async def lock(self, caller: Caller, reason: str, minutes: float) -> str:
        return await self._ledger.write(caller, lambda t: locks.lock(t, reason, minutes))

    @call(repeatable=True)
    async def unlock(self, caller: Caller, key: str = "") -> bool:
        return await self._ledger.write(caller, lambda t: locks.unlock(t, key))

    @call(repeatable=True)
    async def lock_on(self, caller: Caller) -> Lock | None:
        """The lock on the caller's project, without what would end it."""
        lock = await self._ledger.read(lambda connection: locks.lock_on(connection, caller.home, time.time()))
        return lock and replace(lock, window="", process="", key_hash="")

    async def pulse(self) -> int:
        """A number that changes whenever a note or a lock does."""
        return await self._ledger.read(activity.latest_id)
