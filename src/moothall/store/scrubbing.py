"""Leaving no trace of deleted rows in a SQLite file or its write-ahead log.

`secure_delete` zeroes a row where it lies, but not the copies that moving it between pages left in their unused space,
and no statement reaches that space. So the whole file is rewritten. A deletion leaves a mark in the file's header,
which stays until a rewrite that began after it has ended.
"""

import random
import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

import anyio
from sqlalchemy import Connection

from moothall.rules.refusal import Fault
from moothall.store.engine import BUSY_SECONDS, T
from moothall.store.schema import DETAILS, GISTS

Connect = Callable[[], AbstractContextManager[sqlite3.Connection]]  # outside any transaction, with its faults named
Execute = Callable[[sqlite3.Connection, str], None]  # which waits for the lock for as long as any write does

# FTS5 only marks a row as deleted, and merging its segments drops the words.
_REWRITE = (*(f"INSERT INTO {index} ({index}) VALUES ('optimize')" for index in (GISTS, DETAILS)), "VACUUM")


def rewrites(connection: Connection) -> bool:
    """Whether clearing traces keeps other writes waiting."""
    return connection.dialect.name == "sqlite"


def note_deletion(connection: Connection) -> None:
    """Each mark is new, so that a rewrite can tell whether it has missed one."""
    if rewrites(connection):
        connection.exec_driver_sql(f"PRAGMA user_version = {random.SystemRandom().randrange(1, 2**31)}")


def is_owed(connection: Connection) -> bool:
    return rewrites(connection) and bool(connection.exec_driver_sql("PRAGMA user_version").scalar())


def scrub_copy(path: Path) -> None:
    """A copy of every page, which nothing else has open, has the traces that its original had."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as copy:
            if _mark(copy):
                for statement in (*_REWRITE, "PRAGMA user_version = 0"):
                    copy.execute(statement)
    except sqlite3.OperationalError as error:
        problem = f"The copy could not be cleared of deleted rows: {error}."
        raise Fault("disk_error", problem, "Check the disk and its free space.") from None


class Scrubber:
    def __init__(self, path: Path, connect: Connect, execute: Execute, writers: anyio.CapacityLimiter) -> None:
        self._path, self._connect, self._execute, self._writers = path, connect, execute, writers
        self._one_at_a_time = anyio.Lock()

    async def scrub(self) -> None:
        """Deletions that come together share one rewrite, since the first to be served clears the mark."""
        async with self._one_at_a_time:
            try:
                if not (mark := await self._in_turn(self._rewrite_if_marked)):
                    return
                if await self._emptied(mark):
                    return
            except Fault as fault:
                with suppress(Fault):  # a rewrite that failed has filled the log, and with it the disk
                    await self._in_turn(self._empty_log)
                problem = f"It is deleted, but traces may stay, since the file could not be rewritten. {fault.problem}"
                raise Fault(fault.code, problem, "Once that is mended, the next deletion clears them.") from fault
        problem = f"It is deleted, but traces stay in {self._path} while another program is reading that."
        raise Fault("database_busy", problem, "Close that program; the next deletion clears them.")

    def _rewrite_if_marked(self, connection: sqlite3.Connection) -> int:
        with connection:
            self._execute(connection, "BEGIN IMMEDIATE")  # which waits for another process's rewrite
            mark = _mark(connection)
        if mark:
            for statement in _REWRITE:
                self._execute(connection, statement)
        return mark

    async def _emptied(self, mark: int) -> bool:
        """Old pages stay for as long as anyone reads them. Writes go on between the tries."""
        with anyio.move_on_after(BUSY_SECONDS):
            while not await self._in_turn(lambda connection: self._finish(connection, mark)):
                await anyio.sleep(0.05)
            return True
        return False

    def _finish(self, connection: sqlite3.Connection, mark: int) -> bool:
        if not self._empty_log(connection):
            return False
        with connection:
            self._execute(connection, "BEGIN IMMEDIATE")
            if _mark(connection) == mark:
                connection.execute("PRAGMA user_version = 0")
        return True

    def _empty_log(self, connection: sqlite3.Connection) -> bool:
        """Truncating keeps writes out while it waits for readers, so it is tried only once none is behind."""
        with connection, self._connect() as other:
            # Before 3.51.3, a commit beside a checkpoint can damage the file.
            self._execute(connection, "BEGIN IMMEDIATE")
            busy, frames, copied = other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not (busy or copied < frames or connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])

    async def _in_turn(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def run() -> T:
            with self._connect() as connection:
                return work(connection)

        return await anyio.to_thread.run_sync(run, limiter=self._writers)


def _mark(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
