"""Importing beside other writes.

A file is parsed, replayed and compared with the hall in short reads, and what is new is stored in a database of its
own. One write then copies those rows in, and brings up to date what the hall was behind on.
"""

import sqlite3
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import IO

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from moothall.hall import access, archive_reading, importing, learning, quotas
from moothall.hall import archive_lines as lines
from moothall.hall.adoption import Adoption
from moothall.hall.archive import TakenIn
from moothall.hall.archive_reading import Group
from moothall.hall.importing import Importer
from moothall.hall.journal import Transaction
from moothall.hall.ledger import Ledger
from moothall.hall.values import Caller
from moothall.rules.refusal import Refusal
from moothall.store import people, tracks, whole_hall
from moothall.store.locking import run_once
from moothall.store.staging import Stage

A_READ = 50  # guides, rooms and notes; a long read would keep SQLite's log from being emptied
MOST_UPDATED = 200  # by one upload, since other writes wait for each
TRIES = 3


class _Overtaken(Exception):
    """Another write has changed what the file was compared with."""


async def take_in(ledger: Ledger, caller: Caller, source: IO[bytes], content_only: bool) -> TakenIn:
    """Only a caller on the hall's own machine restores a whole hall, and only into an empty database."""

    def may_restore(connection: Connection) -> bool:
        return archive_reading.is_whole(source) and whole_hall.is_empty(connection)

    restoring = caller.local and not content_only and await ledger.read(may_restore)
    if restoring and (restored := await ledger.write(caller, lambda t: importing.restore(t, source))):
        return restored
    for _ in range(TRIES):
        under_way = await ledger.glance(caller, lambda t: _Import(t, source, content_only))
        with closing(under_way), suppress(_Overtaken):
            while await ledger.glance(caller, under_way.read_on):
                pass
            return await ledger.write(caller, under_way.store)
    problem = "Other writes kept changing what the file holds while it was read. Nothing was imported."
    raise Refusal("import_conflict", problem, "Try again.")


class _Import:
    def __init__(self, hall: Transaction, source: IO[bytes], content_only: bool) -> None:
        self._whole, numbered = archive_reading.content(source, content_only)
        self._adoption = adoption = Adoption(hall.connection, hall.caller) if hall.caller.signed_in else None
        adopted = ((number, adoption.line(line) if adoption else line) for number, line in numbered)
        self._groups = archive_reading.groups(adopted)
        self._stage = Stage()
        self._new = Importer(Transaction(self._stage.connection, hall.now, hall.caller, hall.process, hall.quotas))
        self._further: list[Group] = []  # than the hall's copies

    def close(self) -> None:
        self._stage.close()

    def read_on(self, hall: Transaction) -> bool:
        """Says whether there may be more."""
        run_once(hall.connection)
        if self._adoption:
            self._adoption.connection = hall.connection
        held, count = Importer(hall), 0
        with self._stage.filling():
            for group in islice(self._groups, A_READ):
                self._sort(group, held.compare(group))
                count += 1
        if len(self._further) > MOST_UPDATED and not hall.caller.local:
            problem = f"The file brings over {MOST_UPDATED} guides and rooms up to date. Nothing was imported."
            raise Refusal("too_many", problem, "Import it in parts, or on the hall's own machine.")
        return count == A_READ

    def _sort(self, group: Group, outcome: str) -> None:
        head = group.head
        if outcome == "updated":
            self._further.append(group)
        elif outcome != "added":
            self._new.count(head, outcome)
        else:
            if self._adoption and isinstance(head, lines.RoomLine | lines.NoteLine):
                if head.id in self._adoption.unmarked:  # it has been deleted since an earlier read
                    raise _Overtaken
                person = people.Person(self._new.caller.user, head.project, joined=True)
                people.add(self._stage.connection, person)  # `store` checks that it is so
            self._new.take(group)

    def store(self, hall: Transaction) -> TakenIn:
        """On PostgreSQL most of the rows go in before any lock is taken."""
        connection, stage = hall.connection, self._stage
        importer = Importer(hall, progress=deepcopy(self._new.progress))  # a transaction may be run again
        try:
            stage.copy_rooms(connection)
            stage.copy_memory(connection)
            stage.copy_guides(connection)
        except (IntegrityError, sqlite3.IntegrityError):
            raise _Overtaken from None
        for group in self._further:
            importer.take(group)
        imported = importer.finish()
        if not all(access.belongs(connection, hall.caller, project) for project in imported.projects):
            raise _Overtaken
        for project in stage.taught():
            tracks.lock(connection, project)
        stage.copy_lessons(connection)
        for project in stage.taught():
            learning.catch_up(connection, project)
        for quota, amount in stage.taken().items():
            taken, limit = quotas.count(connection, hall.caller.user, quota, hall.now, amount), hall.quotas.limit(quota)
            if limit is not None and taken > limit:
                raise hall.quotas.refusal(quota, hall.now)
        return replace(imported, whole=self._whole)
