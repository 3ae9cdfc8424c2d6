"""Keeping track records in step with councils, inside the transaction that changes them.

A project's record is its settled track plus its latest few lessons. Changing one of those few costs nothing more.
Changing an older one settles the track afresh, from a bounded number of lessons.
"""

from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from moothall.rules.lessons import lesson_of
from moothall.rules.track import MEMORY, Track, learn
from moothall.store import tracks
from moothall.store.tracks import Filed

if TYPE_CHECKING:
    from moothall.hall.journal import Journal

RECENT = 32


def track_of(connection: Connection, project: str) -> Track:
    settled = tracks.settled(connection, project)
    return _learned(settled.track, tracks.teaching(connection, project, settled.until, MEMORY))


def note_room(journal: "Journal") -> None:
    """File what a council teaches, or bring that up to date."""
    connection, room, project = journal.connection, journal.room, journal.record.project
    if room.settings.format != "council" or (lesson := lesson_of(list(journal.after(0)))) is None:
        return
    tracks.lock(connection, project)
    before, settled = tracks.of_room(connection, room.id), tracks.settled(connection, project)
    tracks.put(connection, room.id, project, lesson)
    if before and before.lesson.case == lesson.case:
        return
    if before and before.number <= settled.until:
        _settle_afresh(connection, project)
    else:
        _settle(connection, project, settled)


def forget_room(connection: Connection, room_id: str) -> None:
    if filed := tracks.of_room(connection, room_id):
        tracks.lock(connection, filed.project)
        tracks.drop(connection, room_id)
        if filed.lesson.case and filed.number <= tracks.settled(connection, filed.project).until:
            _settle_afresh(connection, filed.project)


def catch_up(connection: Connection, project: str) -> None:
    """Called once lessons have been stored in bulk."""
    _settle(connection, project, tracks.settled(connection, project))


def move(connection: Connection, old: str, new: str) -> None:
    """Called with the hall locked, once the rooms have moved."""
    tracks.follow_rooms(connection, old, new)
    for project in (old, new):
        _settle_afresh(connection, project)


def _settle_afresh(connection: Connection, project: str) -> None:
    tracks.unsettle(connection, project)
    _settle(connection, project, tracks.Settled(Track(), 0))


def _settle(connection: Connection, project: str, settled: tracks.Settled) -> None:
    if older := tracks.teaching(connection, project, settled.until, MEMORY)[:-RECENT]:
        tracks.settle(connection, project, _learned(settled.track, older), older[-1].number)


def _learned(track: Track, filed: Iterable[Filed]) -> Track:
    return reduce(learn, (case for each in filed if (case := each.lesson.case)), track)
