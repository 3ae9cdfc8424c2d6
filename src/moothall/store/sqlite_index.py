"""The search index on SQLite: FTS5, with its own BM25."""

import json
from collections.abc import Collection

from sqlalchemy import Connection

from moothall.store.index_words import CANDIDATES, TOPIC_WEIGHT, Row, scope
from moothall.store.schema import DETAILS, GISTS


def add(connection: Connection, index: str, rows: list[Row]) -> None:
    connection.exec_driver_sql(f"INSERT INTO {index} (rowid, topic, body, scope) VALUES (?, ?, ?, ?)", rows)


def remove(connection: Connection, number: int) -> None:
    for index in (GISTS, DETAILS):
        connection.exec_driver_sql(f"DELETE FROM {index} WHERE rowid = ?", (number,))


def frequencies(connection: Connection, words: Collection[str], index: str) -> dict[str, int]:
    query = f"SELECT value, (SELECT count(*) FROM {index} WHERE {index} MATCH '\"' || value || '\"') FROM json_each(?)"
    return dict(connection.exec_driver_sql(query, (json.dumps(list(words)),)).all())


def best(
    connection: Connection, counts: dict[str, int], projects: Collection[str] | None, most: int, index: str
) -> dict[int, float]:
    phrases = [f'"{word}"' for word in sorted(counts, key=counts.__getitem__) if counts[word]]
    candidates = _candidates(connection, index, phrases, projects) if phrases else set()
    if not candidates:
        return {}
    query = f"""
        SELECT rowid, -bm25({index}, {TOPIC_WEIGHT}) AS score FROM {index}
        WHERE {index} MATCH ? AND +rowid IN (SELECT value FROM json_each(?))
        ORDER BY score DESC, rowid DESC LIMIT ?
    """  # the + keeps it one search, rather than one a candidate
    rows = connection.exec_driver_sql(query, (" OR ".join(phrases), json.dumps(list(candidates)), most))
    return dict(rows.all())


def size(connection: Connection) -> int:
    return int(connection.exec_driver_sql(f"SELECT count(*) FROM {GISTS}_docsize").scalar_one())


def _candidates(connection: Connection, index: str, phrases: list[str], projects: Collection[str] | None) -> set[int]:
    """Those with every word, and then those with each word, from the rarest on and newest first."""
    within = "" if projects is None else f" AND ({' OR '.join(map(scope, projects))})"
    query = f"""
        SELECT json_group_array(rowid)
        FROM (SELECT rowid FROM {index} WHERE {index} MATCH ? ORDER BY rowid DESC LIMIT ?)
    """
    found: set[int] = set()
    for wanted in dict.fromkeys((" AND ".join(phrases), *phrases)):
        numbers = json.loads(connection.exec_driver_sql(query, (wanted + within, CANDIDATES)).scalar_one())
        found.update([number for number in numbers if number not in found][: CANDIDATES - len(found)])
        if len(found) == CANDIDATES:
            break
    return found
