"""Each council's lesson, and each project's track record as it stood some lessons ago."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Select, delete, select, update

from moothall.rules.frozen import frozen
from moothall.rules.lessons import Lesson
from moothall.rules.track import Track
from moothall.store.adapters import adapter
from moothall.store.locking import lock_name, upsert
from moothall.store.projects import Projects, within
from moothall.store.schema import lessons, rooms, tracks


@frozen
class Filed:
    number: int
    project: str
    lesson: Lesson


@frozen
class Settled:
    track: Track
    until: int  # the last lesson that it has taken in


_TEACHING = ("checkable", "marked")


def lock(connection: Connection, project: str) -> None:
    """Taken before any change, so that a project's lessons are numbered in the order in which they are stored."""
    lock_name(connection, "track", project)


def of_room(connection: Connection, room_id: str) -> Filed | None:
    return next(iter(_filed(connection, select(lessons).where(lessons.c.room == room_id))), None)


def put(connection: Connection, room_id: str, project: str, lesson: Lesson) -> None:
    """A room's lesson keeps its number when it changes."""
    standing = "open" if lesson.case is None else "checkable" if lesson.truth is None else "marked"
    values = {"project": project, "standing": standing, "lesson": adapter(Lesson).dump_json(lesson).decode()}
    statement = upsert(connection, lessons).values(room=room_id, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["room"], set_=values))


def drop(connection: Connection, room_id: str) -> None:
    connection.execute(delete(lessons).where(lessons.c.room == room_id))


def teaching(connection: Connection, project: str, after: int, most: int) -> list[Filed]:
    """Past a number, the latest `most` marked lessons and as many unmarked checkable ones. Oldest first."""
    query = _newest(project, most).where(lessons.c.number > after)
    found = (each for kind in _TEACHING for each in _filed(connection, query.where(lessons.c.standing == kind)))
    return sorted(found, key=lambda each: each.number)


def latest(connection: Connection, project: str, most: int) -> Sequence[str]:
    """As they are stored, since `decoded` takes far longer than fetching them."""
    return connection.scalars(_newest(project, most).with_only_columns(lessons.c.lesson)).all()


def decoded(stored: Sequence[str]) -> list[Lesson]:
    return [adapter(Lesson).validate_json(each) for each in stored]


def projects_among(connection: Connection, projects: Projects) -> Collection[str]:
    query = select(lessons.c.project).where(within(lessons, projects)).distinct().order_by(lessons.c.project)
    return connection.scalars(query).all()


def follow_rooms(connection: Connection, old: str, new: str) -> None:
    """Move the lessons whose rooms have moved."""
    moved = select(rooms.c.id).where(rooms.c.project == new)
    connection.execute(update(lessons).where(lessons.c.project == old, lessons.c.room.in_(moved)).values(project=new))


def settled(connection: Connection, project: str) -> Settled:
    row = connection.execute(select(tracks).where(tracks.c.project == project)).first()
    return Settled(adapter(Track).validate_json(row.track), row.until) if row else Settled(Track(), 0)


def settle(connection: Connection, project: str, track: Track, until: int) -> None:
    values = {"track": adapter(Track).dump_json(track).decode(), "until": until}
    statement = upsert(connection, tracks).values(project=project, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["project"], set_=values))


def unsettle(connection: Connection, project: str) -> None:
    connection.execute(delete(tracks).where(tracks.c.project == project))


def _newest(project: str, most: int) -> Select[*tuple[object, ...]]:
    return select(lessons).where(lessons.c.project == project).order_by(lessons.c.number.desc()).limit(most)


def _filed(connection: Connection, query: Select[*tuple[object, ...]]) -> list[Filed]:
    return [
        Filed(row.number, row.project, adapter(Lesson).validate_json(row.lesson)) for row in connection.execute(query)
    ]
