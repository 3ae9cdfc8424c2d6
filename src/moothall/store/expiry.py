"""Finding and deleting what has outlived a retention period."""

from sqlalchemy import Connection, delete, exists, func, or_, select

from moothall.store.schema import activity, calls, invites, keys, rooms


def last_active(connection: Connection) -> float | None:
    last: float | None = connection.scalar(select(func.max(rooms.c.active_at)))
    return last


def idle_rooms(connection: Connection, since: float, now: float, most: int) -> list[str]:
    """Those with no entry since a moment, and no member at work. A driver also holds its lease while it waits."""
    undriven = or_(rooms.c.lease_until.is_(None), rooms.c.lease_until < now)
    asked = exists().where(calls.c.room == rooms.c.id, calls.c.entry >= rooms.c.head)
    query = select(rooms.c.id).where(rooms.c.active_at < since, undriven | ~asked)
    return list(connection.scalars(query.order_by(rooms.c.active_at).limit(most)))


def delete_leftovers(connection: Connection, since: float, now: float) -> int:
    """Old activity, and expired sessions and invites. An invite that was used is what lets its guest in, and stays."""
    deletions = (
        delete(activity).where(activity.c.at < since),
        delete(keys).where(keys.c.expires_at < now),
        delete(invites).where(invites.c.expires_at < now, invites.c.guest.is_(None)),
    )
    return sum(connection.execute(each).rowcount for each in deletions)
