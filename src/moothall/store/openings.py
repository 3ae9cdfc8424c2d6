"""Finding a room by the call that opened it, which is noted among the room's writes."""

from sqlalchemy import Connection, select

from moothall.store.locking import lock_name
from moothall.store.schema import rooms, writes


def latest(connection: Connection, project: str, key: str, since: float) -> tuple[str, int] | None:
    """The newest such room that has been active since then, and the last entry that the call wrote."""
    lock_name(connection, "opening", project, key)
    entry = select(writes.c.entry).where(writes.c.room == rooms.c.id, writes.c.key == key).scalar_subquery()
    query = select(rooms.c.id, entry).where(rooms.c.project == project, rooms.c.active_at > since, entry.is_not(None))
    row = connection.execute(query.order_by(rooms.c.active_at.desc()).limit(1)).first()
    return (row[0], row[1]) if row else None
