"""What is remembered, and where rooms have been reminded of it."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select, true, update

from moothall.rules.entries import Recalled, Recollection
from moothall.rules.frozen import frozen
from moothall.store import memory_index
from moothall.store.adapters import adapter
from moothall.store.columns import check_fits
from moothall.store.locking import lock_hall, lock_name
from moothall.store.projects import Projects, within
from moothall.store.schema import entries, memories, recollections, rooms

Kind = Literal["room", "guide", "note"]
Standing = Literal["agreed", "decided", "closed", "stalled", "cancelled", "reviewed", "noted"]

HEADING = 200  # characters of a first line that stand in for a topic
GIST = 2_000  # characters of an outcome that count as much as a short one does


@frozen
class Decision:
    """An ended room, a guide's latest version or a note."""

    source: str  # the id of the room or note, or the guide's slug
    kind: Kind
    project: str
    at: float
    standing: Standing
    topic: str
    outcome: str
    who: str = ""  # who agreed or decided
    dissent: str = ""
    guide: str = ""  # with `version`, what was agreed
    version: int = 0
    room: str = ""  # where the transcript is
    supersedes: str = ""

    @property
    def heading(self) -> str:
        return self.topic or self.outcome.strip().partition("\n")[0][:HEADING]


_COLUMNS = [memories.c[field.name] for field in fields(Decision)]
_NEWEST_FIRST = (memories.c.at.desc(), memories.c.number.desc())


def put(connection: Connection, decision: Decision, transcript: str = "") -> None:
    check_fits(decision.project)
    drop(connection, decision.project, decision.source)
    row = {**vars(decision), "embedded": False}
    number = connection.execute(insert(memories).returning(memories.c.number), row).scalar_one()
    gist = f"{decision.outcome[:GIST]}\n{decision.guide if decision.kind == 'guide' else ''}"
    rest = "\n".join((decision.outcome[GIST - 64 :], decision.who, decision.dissent, transcript))
    memory_index.add(connection, number, decision.project, decision.heading, gist, rest)


def drop(connection: Connection, project: str, source: str) -> None:
    """Take a decision out of recall. Its words stay in the index's segments until the file is scrubbed."""
    query = delete(memories).where(memories.c.source == source, memories.c.project == project)
    for number in connection.scalars(query.returning(memories.c.number)).all():
        memory_index.remove(connection, number)


def named(connection: Connection, source: str, projects: Projects = None) -> list[Decision]:
    """Only a slug can name several, one a project."""
    return _within(_decisions(connection, memories.c.source == source), projects)


def numbered(connection: Connection, numbers: Collection[int]) -> dict[int, Decision]:
    rows = connection.execute(select(memories.c.number, *_COLUMNS).where(memories.c.number.in_(numbers)))
    return {row[0]: Decision(*row[1:]) for row in rows}


def superseding(connection: Connection, source: str, projects: Projects) -> list[Decision]:
    return _within(_decisions(connection, memories.c.supersedes == source), projects)


def on_guide(connection: Connection, project: str, slug: str) -> list[Decision]:
    """A guide, and the rooms that agreed its versions."""
    return _within(_decisions(connection, memories.c.guide == slug), [project])


def latest(connection: Connection, projects: Projects, most: int) -> list[Decision]:
    for project in sorted(projects or ()):  # a write looks here for a note that it would repeat
        lock_name(connection, "notes", project)
    scopes = [true()] if projects is None else [memories.c.project == project for project in projects]
    found = [decision for scope in scopes for decision in _decisions(connection, scope, most)]
    return sorted(found, key=lambda decision: -decision.at)[:most]


def of_project(connection: Connection, project: str) -> list[Decision]:
    return _decisions(connection, memories.c.project == project)


def notes(connection: Connection, projects: Projects) -> list[Decision]:
    return _decisions(connection, within(memories, projects) & (memories.c.kind == "note"))[::-1]


def pass_over(connection: Connection, gone: Decision) -> None:
    """What superseded a forgotten decision now supersedes what that one did."""
    lock_hall(connection)
    scope = memories.c.project == gone.project if gone.kind == "guide" else true()  # only an id is unique
    connection.execute(
        update(memories).where(memories.c.supersedes == gone.source, scope).values(supersedes=gone.supersedes)
    )


def note_copy(connection: Connection, source: str, room_id: str, entry: int) -> None:
    place = {"source": source, "room": room_id, "entry": entry}
    if connection.execute(select(recollections).filter_by(**place)).first() is None:
        connection.execute(insert(recollections), place)


def erase_copies(connection: Connection, source: str, project: str | None = None) -> None:
    """Leave a marker in each log that holds a copy. A `project` says which guide of that slug is meant."""
    lock_hall(connection)  # a room that is opening may be making another
    query = select(recollections.c.room, recollections.c.entry).join(rooms).where(recollections.c.source == source)
    query = query if project is None else query.where(rooms.c.project == project)
    for room_id, number in connection.execute(query).all():
        place = (entries.c.room == room_id) & (entries.c.number == number)
        recalled = adapter(Recalled).validate_json(
            connection.execute(select(entries.c.event).where(place)).scalar_one()
        )
        kept = tuple(
            Recollection("a past decision", each.day, "since forgotten", "") if each.source == source else each
            for each in recalled.recollections
        )
        event = adapter(Recalled).dump_json(replace(recalled, recollections=kept)).decode()
        connection.execute(update(entries).where(place).values(event=event))
        connection.execute(delete(recollections).filter_by(source=source, room=room_id, entry=number))


def _decisions(connection: Connection, condition: ColumnElement[bool], most: int | None = None) -> list[Decision]:
    query = select(*_COLUMNS).where(condition).order_by(*_NEWEST_FIRST).limit(most)
    return [Decision(*row) for row in connection.execute(query)]


def _within(decisions: list[Decision], projects: Projects) -> list[Decision]:
    return [decision for decision in decisions if projects is None or decision.project in projects]
