"""Reading and writing the database in bulk, and erasing from it."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

from sqlalchemy import Connection, bindparam, delete, insert, select

from moothall.rules.frozen import frozen
from moothall.rules.room import Room
from moothall.store import rooms as room_store
from moothall.store.locking import lock_hall
from moothall.store.projects import Projects, within
from moothall.store.schema import activity, calls, revisions, rooms, seats


@frozen
class Call:
    entry: int
    member: str
    seat: str
    started_at: float | None
    seconds: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


_CALLS = (
    select(*(calls.c[field.name] for field in fields(Call)))
    .where(calls.c.room == bindparam("room"))
    .order_by(calls.c.id)
)
_PROPOSED = select(revisions.c.id).where(revisions.c.id == bindparam("id"))


def every_room(connection: Connection, projects: Projects) -> Iterator[tuple[Room, room_store.Record]]:
    """Oldest first, and one at a time."""
    query = select(rooms).where(within(rooms, projects)).order_by(rooms.c.created_at, rooms.c.id)
    for row in connection.execute(query):
        yield room_store.from_row(connection, row)


def revising(connection: Connection, project: str) -> list[tuple[str, str]]:
    """The slug and id of each room that set out to revise a guide."""
    query = select(rooms.c.guide, rooms.c.id).where(rooms.c.project == project, rooms.c.guide > "")
    return sorted((slug, room_id) for slug, room_id in connection.execute(query))


def any_proposed(connection: Connection, revision_ids: Sequence[str]) -> bool:
    return any(connection.scalar(_PROPOSED, {"id": each}) for each in revision_ids)


def calls_of(connection: Connection, room_id: str) -> list[Call]:
    return [Call(*row) for row in connection.execute(_CALLS, {"room": room_id})]


def add_calls(connection: Connection, room_id: str, made: Sequence[Call]) -> None:
    if made:
        connection.execute(insert(calls), [{"room": room_id, **vars(call)} for call in made])


def revoke_tokens(connection: Connection, room_id: str) -> None:
    connection.execute(delete(seats).where(seats.c.room == room_id))


def delete_room(connection: Connection, room_id: str) -> None:
    """Everything else that belongs to the room goes with it, by its foreign key."""
    lock_hall(connection)
    connection.execute(delete(activity).where(activity.c.kind == "room", activity.c.text == room_id))
    connection.execute(delete(rooms).where(rooms.c.id == room_id))
