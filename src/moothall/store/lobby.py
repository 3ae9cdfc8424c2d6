"""Queries that only the dashboard's pages need."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, func, select

from moothall.rules.frozen import frozen
from moothall.rules.room import Room
from moothall.store.projects import Projects, within
from moothall.store.rooms import Record, readable
from moothall.store.schema import calls, locks, rooms, versions


@frozen
class Call:
    """A model request that has not come back."""

    seat: str
    entry: int  # the room's head when it began
    started_at: float


@frozen
class Edition:
    """A guide's version, without its text."""

    version: int
    agreed_at: float
    room: str | None  # None once that room is deleted


def active_since(connection: Connection, projects: Projects, moment: float, most: int) -> list[tuple[Room, Record]]:
    return _latest(connection, most, within(rooms, projects), rooms.c.active_at > moment)


def idle_since(
    connection: Connection, projects: Projects, moment: float, most: int, skip: int = 0
) -> list[tuple[Room, Record]]:
    return _latest(connection, most, within(rooms, projects), rooms.c.active_at <= moment, skip=skip)


def with_lease(
    connection: Connection, room_ids: Collection[str], or_since: float | None, now: float
) -> list[tuple[Room, Record]]:
    """Of the rooms named, and those active since a moment, the ones that a process has a lease on."""
    wanted = rooms.c.id.in_(room_ids)
    among = wanted if or_since is None else wanted | (rooms.c.active_at > or_since)
    query = select(rooms).where(among, rooms.c.lease_until >= now)
    return readable(connection, connection.execute(query).all())


def activity(connection: Connection, since: float) -> tuple[int, ...]:
    """Changes whenever a room is opened, written to or deleted, or falls idle."""
    recent = select(func.count(), func.coalesce(func.sum(rooms.c.head), 0)).where(rooms.c.active_at > since)
    every = select(func.count()).select_from(rooms)  # in this form SQLite counts by the page, not by the row
    return (*connection.execute(recent).one(), connection.execute(every).scalar_one())


def unfinished_calls(connection: Connection, room_id: str) -> list[Call]:
    """Each seat's latest request, if that is unfinished. An older one was cut off with its process."""
    latest = select(func.max(calls.c.id)).where(calls.c.room == room_id).group_by(calls.c.seat)
    query = select(calls.c.seat, calls.c.entry, calls.c.started_at).where(
        calls.c.id.in_(latest), calls.c.seconds.is_(None), calls.c.started_at.is_not(None)
    )
    return [Call(*row) for row in connection.execute(query.order_by(calls.c.id))]


def locked_projects(connection: Connection, projects: Projects) -> list[str]:
    """Those with a lock on record, which may have run out."""
    return list(connection.scalars(select(locks.c.project).where(within(locks, projects)).order_by(locks.c.project)))


def editions(connection: Connection, guide: int) -> list[Edition]:
    query = (
        select(versions.c.version, versions.c.agreed_at, rooms.c.id)
        .outerjoin(rooms, rooms.c.id == versions.c.room)
        .where(versions.c.guide == guide)
    )
    return [Edition(*row) for row in connection.execute(query.order_by(versions.c.version))]


def _latest(
    connection: Connection, most: int, *conditions: ColumnElement[bool], skip: int = 0
) -> list[tuple[Room, Record]]:
    """The ids are chosen from an index alone, so no room that is passed over is read."""
    order = (rooms.c.active_at.desc(), rooms.c.id.desc())
    chosen = select(rooms.c.id).where(*conditions).order_by(*order).limit(most).offset(skip)
    query = select(rooms).where(rooms.c.id.in_(chosen)).order_by(*order)
    return readable(connection, connection.execute(query).all())
