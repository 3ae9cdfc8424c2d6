"""What windows have done, and the maintenance locks that they hold."""

from typing import Literal

from sqlalchemy import Connection, delete, func, insert, select

from moothall.rules.frozen import frozen
from moothall.rules.users import WindowNote
from moothall.store.columns import check_fits
from moothall.store.locking import lock_hall
from moothall.store.projects import Projects, within
from moothall.store.schema import activity, locks

Kind = Literal["note", "room", "reset", "lock"]
KEPT = 2_000  # rows for each user


@frozen
class Source:
    owner: str
    project: str
    window: str


@frozen
class Lock:
    holder: str
    reason: str
    until: float
    window: str  # empty where the transport cannot tell windows apart
    process: str  # set if the window lives and dies with one
    key_hash: str


def add(connection: Connection, source: Source, kind: Kind, text: str, now: float) -> None:
    connection.execute(insert(activity), {**vars(source), "kind": kind, "text": text, "at": now})


def prune(connection: Connection, owner: str) -> None:
    own = activity.c.owner == owner
    last_to_go = select(activity.c.id).where(own).order_by(activity.c.id.desc()).offset(KEPT).limit(1)
    connection.execute(delete(activity).where(own, activity.c.id <= last_to_go.scalar_subquery()))


def since_reset(
    connection: Connection, window: str, kind: Kind, most: int, projects: Projects = None
) -> list[WindowNote]:
    """The window's latest activity of one kind since its last reset, oldest first."""
    mine = activity.c.window == window
    began = select(func.coalesce(func.max(activity.c.id), 0)).where(mine, activity.c.kind == "reset").scalar_subquery()
    wanted = (mine, activity.c.kind == kind, activity.c.id > began, within(activity, projects))
    query = select(activity.c.at, activity.c.text).where(*wanted).order_by(activity.c.id.desc()).limit(most)
    return [WindowNote(*row) for row in reversed(connection.execute(query).all())]


def latest_id(connection: Connection) -> int:
    """It changes with every new row. Ids are not always committed in order, so it is the sum of the latest."""
    latest = select(activity.c.id).order_by(activity.c.id.desc()).limit(100).subquery()
    return connection.scalar(select(func.sum(latest.c.id))) or 0


def lock_on(connection: Connection, project: str) -> Lock | None:
    row = connection.execute(select(locks).where(locks.c.project == project)).first()
    return Lock(*row[1:]) if row else None


def set_lock(connection: Connection, project: str, lock: Lock | None) -> None:
    check_fits(project)
    lock_hall(connection)  # it is rare, and spares every write that checks for it a lock
    connection.execute(delete(locks).where(locks.c.project == project))
    if lock:
        connection.execute(insert(locks), {"project": project, **vars(lock)})
