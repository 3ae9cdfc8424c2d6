"""The database, whichever engine holds it. Each transaction runs whole, in a worker thread."""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path

from sqlalchemy import Connection

from moothall.rules.refusal import Fault
from moothall.store.engine import Engine, T
from moothall.store.sqlite import SQLite

logger = logging.getLogger(__name__)

# Whether the work is for an outsider, who is told a fault's kind. Where the database is then stays in the log.
for_outsider = ContextVar("for_outsider", default=False)


class Database:
    """Shared with any number of other processes. It is opened, and migrated, on first use.

    On PostgreSQL `work` may be run again from the start, so it must leave nothing behind outside the database, or else
    call `locking.run_once`.
    """

    def __init__(self, location: Path | str) -> None:
        self._engine = _engine(location)
        self.path = self._engine.path  # this machine's other files of the hall lie beside it
        self.label = self._engine.label  # safe to print
        self._quiet_until = 0.0

    async def write(self, work: Callable[[Connection], T]) -> T:
        """When this returns, the changes are on disk. See `locking` for what keeps writes apart."""
        return await self._told(self._engine.write(work))

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on one consistent view."""
        return await self._told(self._engine.read(work))

    async def scrub(self) -> None:
        """Clear the traces of deleted rows, as far as the engine can. Await it after a write that deletes."""
        await self._told(self._engine.scrub())

    def stamp(self) -> int | None:
        """It changes with any process's write, and costs next to nothing. None if the engine cannot tell."""
        return self._engine.stamp()

    def close(self) -> None:
        self._engine.close()

    async def _told(self, result: Awaitable[T]) -> T:
        try:
            return await result
        except Fault as fault:
            if not for_outsider.get():
                raise
            if fault.code == "commit_unknown":
                raise Fault(fault.code, fault.problem.replace(self.label, "the database"), fault.next_step) from None
            if time.monotonic() > self._quiet_until:  # waiters look many times a second
                self._quiet_until = time.monotonic() + 5
                logger.error("%s", fault)
            raise Fault(fault.code, "The hall's database is at fault.", "Try again, or tell its operator.") from None


def _engine(location: Path | str) -> Engine:
    if isinstance(location, Path) or "://" not in location:
        return SQLite(Path(location))
    if not location.startswith(("postgresql://", "postgres://")):
        scheme = re.match(r"[\w+.-]+://", location)
        problem = f"MOOTHALL_DB is a URL that starts with {scheme[0] if scheme else 'no scheme'}."
        raise Fault("bad_database_url", problem, "Give a file's path, or a URL that starts with postgresql://.")
    try:
        from moothall.store.postgres import Postgres
    except ImportError as error:
        problem = f"PostgreSQL needs the extra `postgres`, and {error.name or 'psycopg'} cannot be imported."
        raise Fault("no_extra", problem, "Install moothall[postgres] from the same clone, wheel or git URL.") from None
    return Postgres(location)
