"""A private database in which an import is put together, and the copying of its rows into the hall's."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Column, Connection, StaticPool, Table, create_engine, insert, select
from sqlalchemy.exc import DBAPIError

from moothall.rules.refusal import Fault
from moothall.store import memory_index, schema
from moothall.store.locking import lock_guide
from moothall.store.schema import DETAILS, GISTS, guides, holdings, lessons, memories, versions
from moothall.store.usage import Quota
from moothall.store.whole_hall import copied_columns

_BATCH = 500
_NO_SPACE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_CANTOPEN)


class Stage:
    """It has the hall's tables. SQLite keeps it in a file with no name, which goes when it is closed."""

    def __init__(self) -> None:
        self._driver = sqlite3.connect("", check_same_thread=False)
        self.connection = create_engine("sqlite://", creator=lambda: self._driver, poolclass=StaticPool).connect()
        schema.metadata.create_all(self.connection, checkfirst=False)
        for index in (GISTS, DETAILS):  # nothing is searched for here
            self.connection.exec_driver_sql(f"CREATE TABLE {index} (topic, body, scope)")

    def close(self) -> None:
        self.connection.close()
        self._driver.close()

    @contextmanager
    def filling(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            if getattr(getattr(error, "orig", error), "sqlite_errorcode", 0) not in _NO_SPACE:
                raise
            problem = "There is no space for the import's temporary file. Nothing was imported."
            raise Fault("disk_full", problem, "Free some, or set SQLITE_TMPDIR to a folder that has some.") from None

    def copy_rooms(self, hall: Connection) -> None:
        for table in (schema.rooms, schema.entries, schema.revisions, schema.recollections, schema.calls):
            self._copy(hall, table)

    def copy_memory(self, hall: Connection) -> None:
        numbers = self._renumbered(hall, memories, memories.c.source)
        for index in (GISTS, DETAILS):
            found = self._driver.execute(f"SELECT rowid, topic, body, scope FROM {index} ORDER BY rowid")
            while batch := found.fetchmany(_BATCH):
                memory_index.add_rows(hall, index, [(numbers[old], topic, body, at) for old, topic, body, at in batch])

    def copy_guides(self, hall: Connection) -> None:
        """And the holdings, which name a guide by its id."""
        for project, slug in self._driver.execute("SELECT project, slug FROM guides ORDER BY 1, 2"):
            lock_guide(hall, project, slug)
        ids = self._renumbered(hall, guides, guides.c.slug)
        for batch in self._batches(versions):
            hall.execute(insert(versions), [row | {"guide": ids[row["guide"]]} for row in batch])
        sources = {f"guide {old}": f"guide {new}" for old, new in ids.items()}
        for batch in self._batches(holdings):
            hall.execute(insert(holdings), [r | {"source": sources.get(r["source"], r["source"])} for r in batch])

    def taught(self) -> Sequence[str]:
        """The projects that have lessons."""
        return self.connection.scalars(select(lessons.c.project).distinct().order_by(lessons.c.project)).all()

    def copy_lessons(self, hall: Connection) -> None:
        self._copy(hall, lessons)

    def taken(self) -> dict[Quota, float]:
        return dict(self._driver.execute("SELECT quota, amount FROM usage ORDER BY quota"))

    def _copy(self, hall: Connection, table: Table) -> None:
        """Serial ids are given afresh, in the same order."""
        columns = copied_columns(table.name)
        if not isinstance(driver := hall.connection.dbapi_connection, sqlite3.Connection):
            for batch in self._batches(table, *columns):
                hall.execute(insert(table), batch)
            return
        names, places = ", ".join(f'"{column.name}"' for column in columns), ", ".join("?" * len(columns))
        rows = self._driver.execute(f"SELECT {names} FROM {table.name} ORDER BY rowid")
        driver.executemany(f"INSERT INTO {table.name} ({names}) VALUES ({places})", rows)

    def _renumbered(self, hall: Connection, table: Table, name: Column[str]) -> dict[int, int]:
        """Copy a table whose rows are known by a project and a name. Returns their new serial ids by their old."""
        [serial], ids = table.primary_key, dict[int, int]()
        for batch in self._batches(table):
            old = {(row["project"], row[name.name]): row.pop(serial.name) for row in batch}
            added = hall.execute(insert(table).returning(table.c.project, name, serial), batch)
            ids |= {old[project, known_as]: new for project, known_as, new in added}
        return ids

    def _batches(self, table: Table, *columns: Column[Any]) -> Iterator[list[dict[str, Any]]]:
        found = self.connection.execute(select(*columns or table.c).order_by(*table.primary_key))
        names = list(found.keys())
        for batch in found.partitions(_BATCH):
            yield [dict(zip(names, row, strict=True)) for row in batch]
