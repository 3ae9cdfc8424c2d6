"""Rooms and their logs. Statements on the path of every call are built once."""

import logging
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from sqlalchemy import Connection, Row, Select, bindparam, func, insert, select, update

from moothall.rules.clock import SKEW
from moothall.rules.entries import Entry, Event, Proposed
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Fault
from moothall.rules.replay import replay
from moothall.rules.room import Room
from moothall.store.adapters import adapter
from moothall.store.columns import check_fits
from moothall.store.locking import beside_others, lock_guide, lock_name, with_room_locks
from moothall.store.prepared import Prepared
from moothall.store.projects import Projects
from moothall.store.schema import entries, revisions, rooms

logger = logging.getLogger(__name__)

SNAPSHOT_VERSION = 2  # raise it when `Room` changes: older snapshots are then rebuilt from their logs
BATCH_KEY = "batch "  # how the meeting key of a batch's room begins
_BATCH = 64

_EVENT: TypeAdapter[Event] = TypeAdapter(
    Annotated[Event, Field(discriminator="kind")], config=ConfigDict(defer_build=True)
)

_ONE = select(rooms).where(rooms.c.id == bindparam("room"))
_LOAD, _LOCK = Prepared(_ONE), Prepared(with_room_locks(_ONE))
_UPDATE = update(rooms).where(rooms.c.id == bindparam("room"))
_SAVE = Prepared(_UPDATE, "head", "active_at", "snapshot_version", "snapshot")
_APPEND = Prepared(insert(entries), "room", "number", "at", "event")
_AFTER = Prepared(
    select(entries.c.number, entries.c.at, entries.c.event)
    .where(entries.c.room == bindparam("room"), entries.c.number.between(bindparam("first"), bindparam("last")))
    .order_by(entries.c.number)
)
_HEADS = select(rooms.c.id, rooms.c.head).where(rooms.c.id.in_(bindparam("ids", expanding=True)))


@frozen
class Record:
    """What is kept about a room outside its log."""

    owner: str
    project: str
    folder: str
    title: str
    created_at: float
    meeting: str | None = None
    driver: str | None = None
    lease_until: float | None = None
    window: str = ""
    sponsor: str = ""  # who pays, if its members are the hall's shared ones

    @property
    def in_batch(self) -> bool:
        return (self.meeting or "").startswith(BATCH_KEY)


class Damaged(Fault):
    """One room's log cannot be read. Other rooms go on."""

    def __init__(self, connection: Connection, room_id: str, number: int) -> None:
        problem = f"Entry {number} of {room_id} is missing from the database, or cannot be read."
        super().__init__("room_damaged", problem, f"Restore a backup, or run `moothall delete {room_id}`.")
        self.project: str = connection.scalar(select(rooms.c.project).where(rooms.c.id == room_id)) or ""


def create(connection: Connection, room: Room, record: Record, opening: Entry) -> int:
    """Like `save`, it returns the bytes that the log grew by."""
    check_fits(record.project, record.meeting)
    if room.guide:
        lock_guide(connection, record.project, room.guide)
    connection.execute(insert(rooms), {"id": room.id, "guide": room.guide, **vars(record), **_snapshot(room)})
    return _append(connection, room.id, [opening])


def load(connection: Connection, room_id: str) -> tuple[Room, Record] | None:
    """A write has the room to itself from here on."""
    rows = (_LOCK if beside_others(connection) else _LOAD).run(connection, {"room": room_id})
    return from_row(connection, rows[0]) if rows else None


def from_row(connection: Connection, row: Row[*tuple[object, ...]]) -> tuple[Room, Record]:
    record = Record(
        row.owner,
        row.project,
        row.folder,
        row.title,
        row.created_at,
        row.meeting,
        row.driver,
        row.lease_until,
        row.window,
        row.sponsor,
    )
    if row.snapshot_version == SNAPSHOT_VERSION:
        with suppress(ValidationError):  # the log has all that a damaged snapshot had
            return adapter(Room).validate_json(row.snapshot), record
    return replay(row.id, after(connection, row.id, 0, row.head)), record


def readable(connection: Connection, rows: Iterable[Row[*tuple[object, ...]]]) -> list[tuple[Room, Record]]:
    """For a listing, which leaves out a room that has neither a snapshot nor a log to go by."""
    found = []
    for row in rows:
        try:
            found.append(from_row(connection, row))
        except Damaged as fault:
            logger.warning("%s", fault)
    return found


def readable_ones(connection: Connection, room_ids: Iterable[str]) -> list[Room]:
    """Those that are there and not damaged."""
    found = []
    for room_id in room_ids:
        with suppress(Damaged):
            if loaded := load(connection, room_id):
                found.append(loaded[0])
    return found


def save(connection: Connection, room: Room, appended: Sequence[Entry]) -> int:
    _SAVE.run(connection, {"room": room.id, **_snapshot(room)})
    return _append(connection, room.id, appended)


def after(connection: Connection, room_id: str, number: int, until: int) -> Iterator[Entry]:
    for first in range(max(number, 0) + 1, until + 1, _BATCH):
        last = min(until, first + _BATCH - 1)
        found = {row.number: row for row in _AFTER.run(connection, {"room": room_id, "first": first, "last": last})}
        for each in range(first, last + 1):
            try:
                read = Entry(each, found[each].at, _EVENT.validate_json(found[each].event))
            except (KeyError, ValidationError):
                raise Damaged(connection, room_id, each) from None
            yield read


def entry(connection: Connection, room_id: str, number: int) -> Entry:
    return next(after(connection, room_id, number - 1, number))


def heads(connection: Connection, room_ids: Collection[str]) -> dict[str, int]:
    return dict(connection.execute(_HEADS, {"ids": list(room_ids)}).all())


def latest(connection: Connection, projects: Projects, most: int) -> list[tuple[Room, Record]]:
    query = select(rooms).order_by(rooms.c.created_at.desc()).limit(most)
    queries = [query] if projects is None else [query.where(rooms.c.project == name) for name in projects]
    found = [each for part in queries for each in _loaded(connection, part)]
    return sorted(found, key=lambda each: -each[1].created_at)[:most]


def on_guide(connection: Connection, project: str, slug: str) -> list[tuple[Room, Record]]:
    lock_guide(connection, project, slug)
    return _loaded(connection, select(rooms).where(rooms.c.project == project, rooms.c.guide == slug))


def ids_on_guide(connection: Connection, project: str, slug: str) -> list[str]:
    lock_guide(connection, project, slug)
    return list(connection.scalars(select(rooms.c.id).where(rooms.c.project == project, rooms.c.guide == slug)))


def newest_time(connection: Connection, project: str, key: str | None, now: float) -> float:
    """When a room must be created to be the newest that goes by its key, even if the clock has gone back."""
    if key is None:
        return now
    last = connection.scalar(select(func.max(rooms.c.created_at)).filter_by(project=project, meeting=key))
    return now if last is None else max(now, math.nextafter(last, math.inf))


def meeting(connection: Connection, owner: str, project: str, key: str) -> tuple[Room, Record] | None:
    """The newest room that goes by that key."""
    lock_name(connection, "meeting", project, key)
    query = select(rooms).where(rooms.c.project == project, rooms.c.meeting == key, rooms.c.owner == owner)
    return next(iter(_loaded(connection, query.order_by(rooms.c.created_at.desc()).limit(1))), None)


def latest_ids(connection: Connection, most: int | None) -> list[str]:
    """The last to be written to first."""
    return list(connection.scalars(select(rooms.c.id).order_by(rooms.c.active_at.desc()).limit(most)))


def find_revision(connection: Connection, revision: str) -> tuple[str, Entry] | None:
    """The room and entry that proposed a revision."""
    row = connection.execute(select(revisions).where(revisions.c.id == revision)).first()
    return (row.room, entry(connection, row.room, row.entry)) if row else None


def lease(connection: Connection, room_id: str, driver: str | None, until: float | None) -> None:
    connection.execute(_UPDATE, {"room": room_id, "driver": driver, "lease_until": until})


def sponsor(connection: Connection, room_id: str, user: str) -> None:
    connection.execute(_UPDATE, {"room": room_id, "sponsor": user})


def lapsed(connection: Connection, now: float, longest: float) -> list[str]:
    """The sponsored rooms whose driver has stopped, or has not renewed its lease since the clock went back."""
    over = (rooms.c.lease_until < now) | (rooms.c.lease_until > now + longest + SKEW)
    return list(connection.scalars(select(rooms.c.id).where(over, rooms.c.sponsor != "")))


def renew_leases(connection: Connection, room_ids: Collection[str], driver: str, until: float) -> None:
    if beside_others(connection):
        own = select(rooms.c.id).where(rooms.c.id.in_(room_ids), rooms.c.driver == driver)
        connection.execute(with_room_locks(own.order_by(rooms.c.project, rooms.c.guide, rooms.c.id)))
    connection.execute(
        update(rooms).where(rooms.c.id.in_(room_ids), rooms.c.driver == driver).values(lease_until=until)
    )


def _loaded(connection: Connection, query: Select[*tuple[object, ...]]) -> list[tuple[Room, Record]]:
    query = with_room_locks(query) if beside_others(connection) else query
    return readable(connection, connection.execute(query).all())


def _append(connection: Connection, room_id: str, appended: Sequence[Entry]) -> int:
    events = [_EVENT.dump_json(each.event) for each in appended]
    rows = [
        {"room": room_id, "number": each.number, "at": each.at, "event": event.decode()}
        for each, event in zip(appended, events, strict=True)
    ]
    _APPEND.run(connection, *rows)
    for each in appended:
        if isinstance(each.event, Proposed):
            connection.execute(insert(revisions), {"id": each.event.revision, "room": room_id, "entry": each.number})
    return sum(map(len, events))


def _snapshot(room: Room) -> dict[str, float | str]:
    return {
        "head": room.head,
        "active_at": room.active_at,
        "snapshot_version": SNAPSHOT_VERSION,
        "snapshot": adapter(Room).dump_json(room).decode(),
    }
