"""The few statements that every turn runs. On SQLite, SQLAlchemy would take longer over them than the database does."""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection, Insert, Select, Update
from sqlalchemy.dialects import sqlite


class Prepared:
    """Its values go in and come out as they are, so its columns hold only text and numbers."""

    def __init__(self, statement: Select[*tuple[Any, ...]] | Insert | Update, *columns: str) -> None:
        """`columns` are those that an insert or an update sets."""
        self._statement, self._columns = statement, list(columns)
        self._sql = ""
        self._row: Callable[[Any], Any] = tuple

    def run(self, connection: Connection, *values: Mapping[str, object]) -> list[Any]:
        """Once for each set of values."""
        driver = connection.connection.dbapi_connection
        if not isinstance(driver, sqlite3.Connection):
            result = connection.execute(self._statement, values)
            return list(result) if result.returns_rows else []
        if not self._sql:
            self._compile()
        rows: list[Any] = []
        for each in values:
            rows += map(self._row, driver.execute(self._sql, each))
        return rows

    def _compile(self) -> None:
        named = sqlite.dialect(paramstyle="named")
        if isinstance(self._statement, Select):
            row: Any = namedtuple("row", self._statement.selected_columns.keys())  # type: ignore[misc]
            self._row = row._make
        self._sql = self._statement.compile(dialect=named, column_keys=self._columns or None).string
