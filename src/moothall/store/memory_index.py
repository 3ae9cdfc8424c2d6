"""The search index, whichever engine holds it.

BM25 discounts a long text, so a decision's topic and the start of its outcome are in one index, and the rest in
another: a long transcript does not bury the topic of its room.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from sqlalchemy import Connection

from moothall.rules.terms import terms
from moothall.store import sqlite_index
from moothall.store.index_words import Row, scope
from moothall.store.index_words import stems as stems
from moothall.store.schema import DETAILS, GISTS

DETAIL_WEIGHT = 0.4


class _Index(Protocol):
    def add(self, connection: Connection, index: str, rows: list[Row]) -> None: ...

    def remove(self, connection: Connection, number: int) -> None: ...

    def frequencies(self, connection: Connection, words: Collection[str], index: str) -> dict[str, int]: ...

    def best(
        self, connection: Connection, counts: dict[str, int], projects: Collection[str] | None, most: int, index: str
    ) -> dict[int, float]: ...

    def size(self, connection: Connection) -> int: ...


def add(connection: Connection, number: int, project: str, topic: str, gist: str, rest: str) -> None:
    for index, heading, body in ((GISTS, topic, gist), (DETAILS, "", rest)):
        add_rows(connection, index, [(number, " ".join(terms(heading)), " ".join(terms(body)), scope(project))])


def add_rows(connection: Connection, index: str, rows: list[Row]) -> None:
    _of(connection).add(connection, index, rows)


def remove(connection: Connection, number: int) -> None:
    _of(connection).remove(connection, number)


def search(
    connection: Connection, words: Sequence[str], projects: Collection[str] | None, most: int
) -> dict[int, float]:
    """BM25 scores, by the decision's number."""
    scores: dict[int, float] = {}
    for index, weight in ((GISTS, 1), (DETAILS, DETAIL_WEIGHT)):
        found = best(connection, frequencies(connection, words, index), projects, most, index)
        for number, score in found.items():
            scores[number] = scores.get(number, 0) + weight * score
    return scores


def frequencies(connection: Connection, words: Collection[str], index: str = GISTS) -> dict[str, int]:
    """How many decisions, out of `size`, have each word."""
    return _of(connection).frequencies(connection, words, index)


def best(
    connection: Connection, counts: dict[str, int], projects: Collection[str] | None, most: int, index: str = GISTS
) -> dict[int, float]:
    """The best matches for words of known frequency, best first."""
    if projects is not None and not projects:
        return {}
    return _of(connection).best(connection, counts, projects, most, index)


def size(connection: Connection) -> int:
    return _of(connection).size(connection)


def _of(connection: Connection) -> _Index:
    if connection.dialect.name == "postgresql":
        from moothall.store import postgres_index

        return postgres_index
    return sqlite_index
