"""A SQLite file. One write runs at a time, under its lock."""

import errno
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import anyio
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from moothall.rules.refusal import Fault
from moothall.store import engine, schema, sqlite_file
from moothall.store.engine import BUSY_SECONDS, T
from moothall.store.scrubbing import Scrubber

_BYTES_A_WAIT = 200_000_000  # that a slow disk rewrites in `BUSY_SECONDS`
_FAULTS = {
    sqlite3.SQLITE_BUSY: ("database_busy", "is locked by another process", "Try again, or close what holds it."),
    sqlite3.SQLITE_FULL: ("disk_full", "is on a full disk", "Free some space, then try again."),
    sqlite3.SQLITE_IOERR: ("disk_error", "could not be read or written", "Check the disk and its free space."),
    sqlite3.SQLITE_READONLY: ("read_only", "is read-only", "Make it and its folder writable, or set MOOTHALL_DB."),
    sqlite3.SQLITE_CANTOPEN: ("no_database", "cannot be opened", "Check its folder's rights, or set MOOTHALL_DB."),
    sqlite3.SQLITE_CORRUPT: ("database_damaged", "is damaged", "Restore a backup, or set MOOTHALL_DB to a new file."),
    sqlite3.SQLITE_NOTADB: ("database_damaged", "is not a database", "Set MOOTHALL_DB to another file."),
}
_LOG_BYTES = 4 * 2**20  # past which the write-ahead log is copied into the file, and cut back
_CRAMPED = 64 * 1024  # free bytes below which a failure to make or grow a file is put down to the disk being full


class SQLite:
    def __init__(self, path: Path) -> None:
        self.path, self.label = path, str(path)
        url = URL.create("sqlite", database=str(path))
        self._engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, pool_size=8, pool_use_lifo=True)
        event.listen(self._engine, "connect", _configure)
        self._ready = False
        self._lookout: sqlite3.Connection | None = None
        self._writer: Connection | None = None  # kept open, since the pool takes longer than a small write
        self._inode, self._log = 0, Path(f"{path.resolve()}-wal")
        # This process's writers queue here, rather than sleeping in SQLite's busy handler.
        self._writers = anyio.CapacityLimiter(1)
        self._readers = anyio.CapacityLimiter(4)
        self._scrubber = Scrubber(path, self._bare, self._in_turn, self._writers)

    async def write(self, work: Callable[[Connection], T]) -> T:
        return await anyio.to_thread.run_sync(self._write, work, limiter=self._writers)

    async def read(self, work: Callable[[Connection], T]) -> T:
        limiter = self._readers if self._ready else self._writers
        return await anyio.to_thread.run_sync(self._read, work, limiter=limiter)

    async def scrub(self) -> None:
        await self._scrubber.scrub()

    def stamp(self) -> int | None:
        """Each connection counts for itself, so one is kept for this. It never waits, and so needs no thread."""
        try:
            if self._lookout is None:
                self._lookout = sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=rw", timeout=0, uri=True)
            return int(self._lookout.execute("PRAGMA data_version").fetchall()[0][0])
        except sqlite3.Error:
            return None

    def close(self) -> None:
        if self._lookout:
            self._lookout.close()
            self._lookout = None
        self._drop_writer()
        self._engine.dispose()

    def _read(self, work: Callable[[Connection], T]) -> T:
        with self._faults_named():
            if not self._ready:
                self._open()
            with self._transaction("BEGIN") as connection:
                self._check_version(_driver(connection))
                return work(connection)

    def _write(self, work: Callable[[Connection], T]) -> T:
        with self._faults_named():
            if not self._ready:
                self._open()
            sqlite_file.check_in_place(self.path, self._inode)
            self._checkpoint_if_due()
            self._writer = self._writer or self._engine.connect()
            try:
                with _driver(self._writer) as driver:  # which commits, or rolls back
                    self._in_turn(driver, "BEGIN IMMEDIATE")
                    self._check_version(driver)
                    return work(self._writer)
            except (DBAPIError, sqlite3.Error):
                self._drop_writer()
                raise

    def _drop_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _check_version(self, driver: sqlite3.Connection) -> None:
        if (version := driver.execute("SELECT version_num FROM alembic_version").fetchone()[0]) != schema.VERSION:
            raise engine.newer(self.label, version)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            self._in_turn(_driver(connection), begin)
            yield connection

    @contextmanager
    def _bare(self) -> Iterator[sqlite3.Connection]:
        with self._faults_named(), self._engine.connect() as connection:
            yield _driver(connection)

    def _in_turn(self, driver: sqlite3.Connection, statement: str) -> None:
        """Another process's rewrite or import holds the lock for longer as the data grows, and so does the wait."""
        for waits in count(1):
            try:
                driver.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or waits * _BYTES_A_WAIT > self._size():
                    raise

    def _size(self) -> int:
        return max(file.stat().st_size for file in (self.path, self._log) if file.exists())

    def _open(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            sqlite_file.make_or_check(self.path)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise self._fault(sqlite3.SQLITE_FULL) from None
            fix = "Set MOOTHALL_DB to a file in a folder that you can write."
            raise Fault("no_database", f"{self.path} cannot be made: {error.strerror}.", fix) from None
        with self._transaction("BEGIN") as connection:
            current = engine.is_current(connection, self.label)
        self._use_wal()  # a copy made by `VACUUM INTO` or from a dump has lost it
        if not current:
            with self._transaction("BEGIN IMMEDIATE") as connection:
                engine.migrate(connection, self.label)
        sqlite_file.mark_as_used(self.path)
        self._inode, self._ready = self.path.stat().st_ino, True

    def _checkpoint_if_due(self) -> None:
        """Under the write lock, unlike SQLite's own: before 3.51.3, a commit beside one can damage the file."""
        with suppress(FileNotFoundError):
            if self._log.stat().st_size > _LOG_BYTES:
                with self._transaction("BEGIN IMMEDIATE"), self._engine.connect() as other:
                    _driver(other).execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def _use_wal(self) -> None:
        """Changing the journal mode does not wait for other connections, so two first starts can collide."""
        give_up = time.monotonic() + BUSY_SECONDS
        with self._engine.connect() as connection:
            while True:
                try:
                    _driver(connection).execute("PRAGMA journal_mode=WAL")
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                        raise
                    time.sleep(0.01)

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if (code := self._diagnose(cause)) not in _FAULTS:
                raise
            if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._engine.dispose()  # a connection keeps the rights and the pages that it first found
            raise self._fault(code) from error

    def _diagnose(self, error: BaseException | None) -> int:
        """SQLite's code, or the one for what lies behind a vague one."""
        code: int = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if str(error).startswith(
            ("Could not decode to UTF-8", "unsupported file format", "no such table: alembic_version")
        ):
            return sqlite3.SQLITE_CORRUPT
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and self.path.is_file():
            if not os.access(self.path.parent, os.W_OK):
                return sqlite3.SQLITE_READONLY
            if shutil.disk_usage(self.path.parent).free < _CRAMPED:
                return sqlite3.SQLITE_FULL
        return code

    def _fault(self, sqlite_code: int) -> Fault:
        code, problem, fix = _FAULTS[sqlite_code]
        return Fault(code, f"The database {self.path} {problem}.", fix)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # transactions are begun by hand, to choose their lock
    connection.executescript("PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;")
    connection.execute("PRAGMA fullfsync=ON")  # on macOS a plain sync stops at the drive's cache
    connection.executescript(f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={_LOG_BYTES};")


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = connection.connection.dbapi_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver
