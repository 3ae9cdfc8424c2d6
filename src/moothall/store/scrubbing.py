"""Leaving no trace of deleted rows in a SQLite file or its write-ahead log."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import anyio

from moothall.rules.refusal import Fault
from moothall.store.engine import BUSY_SECONDS

Connect = Callable[[], AbstractContextManager[sqlite3.Connection]]  # outside any transaction, with its faults named


class Scrubber:
    def __init__(self, path: Path, connect: Connect, writers: anyio.CapacityLimiter) -> None:
        self._path, self._connect, self._writers = path, connect, writers

    async def scrub(self) -> None:
        """It rewrites the file, since a page that SQLite has rearranged can hold an old copy of a row."""
        await anyio.to_thread.run_sync(self._rewrite, limiter=self._writers)

    def _rewrite(self) -> None:
        try:
            with self._connect() as connection:
                try:
                    connection.execute("VACUUM")
                finally:  # one that failed has filled the log, and with it the disk
                    emptied = _empty_log(connection)
        except Fault as fault:
            problem = f"It is deleted, but traces may stay, since the file could not be rewritten. {fault.problem}"
            raise Fault(fault.code, problem, "Once that is mended, the next deletion clears them.") from fault
        if not emptied:
            problem = f"It is deleted, but traces stay in {self._path} while another program is reading that."
            raise Fault("database_busy", problem, "Close that program; the next deletion clears them.")


def _empty_log(connection: sqlite3.Connection) -> bool:
    """A checkpoint waits for readers and writers, but not for another checkpoint."""
    give_up = time.monotonic() + BUSY_SECONDS
    while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > give_up:
            return False
        time.sleep(0.01)
    return True
