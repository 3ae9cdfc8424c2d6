"""The search index on PostgreSQL: tsvectors under GIN, ranked by BM25, since `ts_rank` knows no rare words.

A tsvector is written out here and not parsed by the server. It has each stem once, with the stem's count as its one
position, and two marks: the project, and the batch that the decision's number falls in. GIN cannot return the newest
matches first, so the batch is what keeps a search among them.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable

from sqlalchemy import BigInteger, Column, Connection, ForeignKey, Index, Integer, MetaData, Table
from sqlalchemy.dialects.postgresql import TSVECTOR

from moothall.store.index_words import CANDIDATES, TOPIC_WEIGHT, Row, scope, stems
from moothall.store.schema import DETAILS, GISTS, memories

BATCH = 2_048  # decisions
RECENT = 3  # batches, in which words are counted, and which are searched first
K1, B = 1.2, 0.75  # BM25's usual constants, and SQLite's
_PART = 2_000  # stems in one row, which keeps a tsvector under its limit of 1 MB
_LAST_POSITION = 16_383

metadata = MetaData()
for _name in (GISTS, DETAILS):
    Table(
        _name,
        metadata,
        Column("memory", BigInteger, ForeignKey(memories.c.number, ondelete="CASCADE"), primary_key=True),
        Column("part", Integer, primary_key=True),
        Column("length", Integer, nullable=False),  # of the whole text, in words
        Column("words", TSVECTOR, nullable=False),
        Index(f"{_name}_by_word", "words", postgresql_using="gin"),
    )


def add(connection: Connection, index: str, rows: list[Row]) -> None:
    stem = stems({word for _, topic, body, _ in rows for word in (*topic.split(), *body.split())})
    parts = [part for row in rows for part in _parts(row, stem)]
    connection.exec_driver_sql(f"INSERT INTO {index} VALUES (%s, %s, %s, %s::tsvector)", parts)


def _parts(row: Row, stem: dict[str, str]) -> list[tuple[int, int, int, str]]:
    number, in_topic, in_body = row[0], row[1].split(), row[2].split()
    counts = Counter(stem[word] for word in in_topic * TOPIC_WEIGHT + in_body)
    words = [f"{_quoted(word)}:{min(count, _LAST_POSITION)}" for word, count in counts.items()]
    marks = [_quoted(row[3]), _quoted(_batch(number // BATCH))]
    return [
        (number, start // _PART, len(in_topic) + len(in_body) + 1, " ".join(words[start : start + _PART] + marks))
        for start in range(0, len(words) or 1, _PART)
    ]


def remove(connection: Connection, number: int) -> None:
    """The rows went with their decision, by their foreign key."""


def frequencies(connection: Connection, words: Collection[str], index: str) -> dict[str, int]:
    stem, recent = stems(words), _recent(connection)
    query = f"""
        SELECT (SELECT count(*) FROM {index} WHERE words @@ wanted)
        FROM unnest(%s::tsquery[]) WITH ORDINALITY AS asked (wanted, place) ORDER BY place
    """
    wanted = [f"{_quoted(each)} & {_any(map(_batch, recent))}" for each in stem.values()]
    return dict(zip(stem, connection.exec_driver_sql(query, (wanted,)).scalars(), strict=True))


def best(
    connection: Connection, counts: dict[str, int], projects: Collection[str] | None, most: int, index: str
) -> dict[int, float]:
    if not counts:
        return {}
    recent = _recent(connection)
    total, usual_length = _sample(connection, index, recent)
    stem = stems(sorted(counts, key=counts.__getitem__))
    weights: dict[str, float] = {}
    for word in sorted(stem, key=counts.__getitem__):
        rarity = max(1e-6, math.log((total - counts[word] + 0.5) / (counts[word] + 0.5)))
        weights[stem[word]] = weights.get(stem[word], 0) + rarity
    query = f"""
        WITH candidates AS (
            SELECT DISTINCT memory, part FROM (
                SELECT memory, part FROM unnest(%(searches)s::tsquery[]) AS wanted,
                LATERAL (SELECT memory, part FROM {index} WHERE words @@ wanted LIMIT {CANDIDATES}) AS matches
                LIMIT {CANDIDATES}
            ) AS found
        )
        SELECT memory, sum(
            (%(weights)s::float8[])[array_position(%(stems)s::text[], lexeme)] * positions[1] * {K1 + 1}::float8
            / (positions[1] + {K1}::float8 * ({1 - B}::float8 + {B}::float8 * length / %(usual)s::float8))
        ) AS score
        FROM candidates, LATERAL (
            SELECT length, ts_filter(setweight(words, 'A', %(stems)s::text[]), '{{a}}') AS shared FROM {index} AS stored
            WHERE (stored.memory, stored.part) = (candidates.memory, candidates.part) LIMIT 1
        ) AS text, unnest(shared)
        GROUP BY memory ORDER BY score DESC, memory DESC LIMIT %(most)s
    """  # the inner LIMITs keep the searches in their order, and the rows fetched by key
    values = {"stems": list(weights), "weights": list(weights.values()), "usual": usual_length, "most": most}
    return dict(connection.exec_driver_sql(query, values | {"searches": _searches(weights, projects, recent)}).all())


def size(connection: Connection) -> int:
    return _sample(connection, GISTS, _recent(connection))[0]


def _searches(rarest_first: Iterable[str], projects: Collection[str] | None, recent: range) -> list[str]:
    """For those with every word, and then for those with each word: the recent ones, and then the others."""
    words = [_quoted(word) for word in rarest_first]
    within = "" if projects is None else f" & {_any(map(scope, projects))}"
    ages = [*(f" & {_quoted(_batch(batch))}" for batch in reversed(recent))]
    if recent.start:
        ages.append(f" & !{_any(map(_batch, recent))}")
    return [wanted + within + age for wanted in dict.fromkeys((" & ".join(words), *words)) for age in ages]


def _recent(connection: Connection) -> range:
    newest = connection.exec_driver_sql("SELECT coalesce(max(number), 0) FROM memories").scalar_one() // BATCH
    return range(max(0, newest + 1 - RECENT), newest + 1)


def _sample(connection: Connection, index: str, recent: range) -> tuple[int, float]:
    """How many decisions the recent batches hold, and their mean length."""
    query = f"SELECT count(*), coalesce(avg(length), 1) FROM {index} WHERE memory >= %s AND part = 0"
    count, length = connection.exec_driver_sql(query, (recent.start * BATCH,)).one()
    return count, length


def _batch(number: int) -> str:
    return f"§{number}"


def _any(words: Iterable[str]) -> str:
    return f"({' | '.join(map(_quoted, words))})"


def _quoted(word: str) -> str:
    return "'" + word.replace("\\", "\\\\").replace("'", "''") + "'"
