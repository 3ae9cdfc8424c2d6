"""Seat tokens, which are stored only as hashes, and what each has been sent."""

from collections.abc import Sequence
from hashlib import sha256

from pydantic import ValidationError
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from moothall.rules.frozen import frozen
from moothall.rules.pages import START, Cursor
from moothall.rules.reading import Reading
from moothall.rules.room import Room
from moothall.store import rooms as room_store
from moothall.store.adapters import adapter
from moothall.store.locking import beside_others, with_room_locks
from moothall.store.prepared import Prepared
from moothall.store.schema import rooms, seats, writes


@frozen
class LastWrite:
    key: str = ""
    entry: int = 0
    start: Cursor = START  # where the news in its reply began


@frozen
class Conversation:
    """A member's own record of the room, which it can go on from."""

    id: str
    head: int  # the last entry that it has heard


@frozen
class Sitting:
    seat: str
    reading: Reading
    last_write: LastWrite = LastWrite()
    conversation: Conversation | None = None


_ONE = (seats.c.room == bindparam("room_id")) & (seats.c.seat == bindparam("name"))
_BY_TOKEN = Prepared(select(seats, rooms).join(rooms).where(seats.c.token_hash == bindparam("token_hash")))
_ROOM_OF = select(seats.c.room).where(seats.c.token_hash == bindparam("token_hash")).scalar_subquery()
_LOCK_ROOM = with_room_locks(select(rooms.c.id).where(rooms.c.id == _ROOM_OF))
_SEAT_OF = select(seats.c.seat).where(seats.c.token_hash == bindparam("token_hash"))
_UPDATE = update(seats).where(_ONE)
_SAVE = Prepared(_UPDATE, "reading", "last_write", "conversation", "conversation_head")
_FIND_WRITE = Prepared(select(writes.c.entry).filter_by(room=bindparam("room"), key=bindparam("key")))
_NOTE_WRITE = Prepared(insert(writes), "room", "key", "entry")


def by_token(connection: Connection, token: str) -> tuple[Sitting, Room, room_store.Record] | None:
    wanted = {"token_hash": hashed(token)}
    if beside_others(connection):  # the seat is read afterwards, since it may change during the wait
        connection.execute(_LOCK_ROOM, wanted)
    row = next(iter(_BY_TOKEN.run(connection, wanted)), None)
    if row is None:
        return None
    conversation = Conversation(row.conversation, row.conversation_head) if row.conversation else None
    try:
        reading, last_write = (
            adapter(Reading).validate_json(row.reading),
            adapter(LastWrite).validate_json(row.last_write),
        )
    except ValidationError:  # the seat reads its room again from the start
        reading, last_write = Reading(), LastWrite()
    return Sitting(row.seat, reading, last_write, conversation), *room_store.from_row(connection, row)


def is_live(connection: Connection, token: str) -> bool:
    return connection.scalar(_SEAT_OF, {"token_hash": hashed(token)}) is not None


def issue(connection: Connection, room_id: str, sitting: Sitting, token: str) -> None:
    """Give the seat a new token and a new start. Its old token dies."""
    revoke(connection, room_id, sitting.seat)
    connection.execute(
        insert(seats), {"token_hash": hashed(token), "room": room_id, "seat": sitting.seat, **_values(sitting)}
    )


def reissue(connection: Connection, room_id: str, seat: str, token: str) -> None:
    """Give the seat a new token, and keep its place."""
    if not connection.execute(_UPDATE, {"room_id": room_id, "name": seat, "token_hash": hashed(token)}).rowcount:
        issue(connection, room_id, Sitting(seat, Reading()), token)


def revoke(connection: Connection, room_id: str, seat: str) -> None:
    connection.execute(delete(seats).where(_ONE), {"room_id": room_id, "name": seat})


def cursor(connection: Connection, room_id: str, seat: str) -> Cursor:
    stored = connection.scalar(select(seats.c.reading).where(_ONE), {"room_id": room_id, "name": seat})
    return adapter(Reading).validate_json(stored).cursor if stored else START


def save(connection: Connection, room_id: str, sitting: Sitting, mates: Sequence[str]) -> None:
    """Seats that one agent took together share one reading."""
    values = _values(sitting)
    _SAVE.run(connection, {"room_id": room_id, "name": sitting.seat, **values})
    for mate in mates:
        if mate != sitting.seat:
            connection.execute(_UPDATE, {"room_id": room_id, "name": mate, "reading": values["reading"]})


def find_write(connection: Connection, room_id: str, key: str) -> int | None:
    return next((row.entry for row in _FIND_WRITE.run(connection, {"room": room_id, "key": key})), None)


def note_write(connection: Connection, room_id: str, key: str, entry: int) -> None:
    _NOTE_WRITE.run(connection, {"room": room_id, "key": key, "entry": entry})


def _values(sitting: Sitting) -> dict[str, str | int | None]:
    return {
        "reading": adapter(Reading).dump_json(sitting.reading).decode(),
        "last_write": adapter(LastWrite).dump_json(sitting.last_write).decode(),
        "conversation": sitting.conversation.id if sitting.conversation else None,
        "conversation_head": sitting.conversation.head if sitting.conversation else None,
    }


def hashed(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
