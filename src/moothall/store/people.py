"""Who belongs to which project, and who has been invited into which room."""

from sqlalchemy import Connection, bindparam, delete, exists, insert, or_, select, update

from moothall.rules.frozen import frozen
from moothall.rules.text import fold
from moothall.store.columns import check_fits
from moothall.store.locking import lock_hall, upsert
from moothall.store.schema import guides, invites, memories, people, rooms


@frozen
class Person:
    email: str
    project: str
    joined: bool  # or else only offered a place


_JOINED = select(people.c.project).where(people.c.email == bindparam("email"), people.c.joined)


def projects_of(connection: Connection, email: str) -> list[str]:
    return list(connection.scalars(_JOINED.order_by(people.c.project), {"email": email}))


def belongs(connection: Connection, email: str, project: str) -> bool:
    return connection.scalar(_JOINED.where(people.c.project == project), {"email": email}) is not None


def places_of(connection: Connection, email: str) -> list[Person]:
    query = select(people).where(people.c.email == email).order_by(people.c.project)
    return [Person(*row) for row in connection.execute(query)]


def of_project(connection: Connection, project: str) -> list[Person]:
    query = select(people).where(people.c.project == project).order_by(people.c.email)
    return [Person(*row) for row in connection.execute(query)]


def add(connection: Connection, person: Person) -> None:
    """One who is there already stays as they are."""
    check_fits(person.project)
    connection.execute(upsert(connection, people).on_conflict_do_nothing(), vars(person))


def accept(connection: Connection, email: str, project: str) -> None:
    connection.execute(update(people).filter_by(email=email, project=project).values(joined=True))


def remove(connection: Connection, email: str, project: str) -> bool:
    """Their invites into its rooms go too, with all that are unused, any of which they may have made."""
    joined = connection.scalar(delete(people).filter_by(email=email, project=project).returning(people.c.joined))
    if joined:
        in_project = invites.c.room.in_(select(rooms.c.id).where(rooms.c.project == project))
        connection.execute(delete(invites).where(in_project, or_(invites.c.guest == email, invites.c.guest.is_(None))))
    return joined is not None


def drop_unused(connection: Connection, email: str, projects: list[str]) -> int:
    """Take someone out of those of these projects that hold nothing and nobody else, and say how many they were."""
    other = people.alias()
    shared = exists().where(other.c.project == people.c.project, other.c.email != email)
    empty = (~exists().where(table.c.project == people.c.project) for table in (rooms, guides, memories))
    unused = people.c.email == email, people.c.project.in_(projects), ~shared, *empty
    if connection.scalar(select(people.c.project).where(*unused).limit(1)) is None:
        return 0
    lock_hall(connection)  # another write may be storing the first thing in one
    return connection.execute(delete(people).where(*unused)).rowcount


def invite(connection: Connection, invite_hash: str, room_id: str, seat: str, expires_at: float) -> None:
    """It takes the place of the seat's earlier one."""
    withdraw(connection, room_id, seat)
    connection.execute(
        insert(invites), {"hash": invite_hash, "room": room_id, "seat": fold(seat), "expires_at": expires_at}
    )


def withdraw(connection: Connection, room_id: str, seat: str) -> bool:
    return bool(connection.execute(delete(invites).filter_by(room=room_id, seat=fold(seat))).rowcount)


def redeem(connection: Connection, invite_hash: str, room_id: str, email: str, now: float) -> bool:
    usable = or_(invites.c.guest == email, invites.c.guest.is_(None) & (invites.c.expires_at > now))
    query = update(invites).filter_by(hash=invite_hash, room=room_id).where(usable).values(guest=email)
    return bool(connection.execute(query).rowcount)


def seats_of_guest(connection: Connection, room_id: str, email: str) -> list[str]:
    return list(connection.scalars(select(invites.c.seat).filter_by(room=room_id, guest=email)))
