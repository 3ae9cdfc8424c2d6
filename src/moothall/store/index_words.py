"""The words of a search index, and their weights. They are the same on both engines, so both find the same."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from hashlib import blake2b

TOPIC_WEIGHT = 2  # against a word of the outcome
CANDIDATES = 2_500  # that are scored in one index, however many match

Row = tuple[int, str, str, str]  # a decision's number; the terms of its topic and its body, spaced; and its scope


def stems(words: Collection[str]) -> dict[str, str]:
    """Each term as the index stems it. Only a table can call SQLite's stemmer."""
    listed = list(words)
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute("CREATE VIRTUAL TABLE words USING fts5(text, tokenize='porter ascii')")
        scratch.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        scratch.execute("INSERT INTO words VALUES (?)", (" ".join(listed),))
        return {listed[place]: stem for place, stem in scratch.execute("SELECT offset, term FROM stems")}


def scope(project: str) -> str:
    """A project as a word that no text yields."""
    return f"§{blake2b(project.encode(errors='replace'), digest_size=12).hexdigest()}§"
