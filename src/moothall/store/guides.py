"""Guides and their agreed versions."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby
from operator import itemgetter

from sqlalchemy import ColumnElement, Connection, case, delete, func, insert, select, update

from moothall.rules.frozen import frozen
from moothall.rules.words import GuideKind
from moothall.store.columns import check_fits
from moothall.store.locking import beside_others, lock_guide, lock_hall
from moothall.store.projects import Projects, within
from moothall.store.schema import guides, memories, versions

_BATCH = 500
# Adding "" keeps SQLite from the index by project, which would take it through all of that for each guide.
_SUPERSEDES = (memories.c.supersedes == guides.c.slug, memories.c.project + "" == guides.c.project)


@frozen
class Guide:
    id: int
    slug: str
    project: str
    title: str
    kind: GuideKind
    public_id: str | None
    published_version: int | None
    retired_at: float | None
    latest: int
    agreed_at: float  # of the latest version
    superseded_by: str = ""  # a note that is no older than that

    @property
    def in_force(self) -> bool:
        return self.retired_at is None and not self.superseded_by


@frozen
class Version:
    version: int
    revision: str
    room: str
    agreed_at: float
    text: str


def with_slug(connection: Connection, slug: str, projects: Projects) -> list[Guide]:
    """The guides of that slug, one a project."""
    return _locked(connection, guides.c.slug == slug, within(guides, projects))


def find(connection: Connection, project: str, slug: str) -> Guide | None:
    return next(iter(_guides(connection, guides.c.slug == slug, guides.c.project == project)), None)


def listing(connection: Connection, projects: Projects, most: int | None = None, skip: int = 0) -> list[Guide]:
    return _guides(connection, within(guides, projects), most=most, skip=skip)


def published(connection: Connection, public_id: str) -> Guide | None:
    public = (guides.c.public_id == public_id, guides.c.published_version > 0, guides.c.retired_at.is_(None))
    return next(iter(_guides(connection, *public)), None)


def slugs_from(connection: Connection, project: str, slug: str) -> set[str]:
    """The slug, if it is taken, and those that add a suffix to it."""
    lock_guide(connection, project, slug)
    query = select(guides.c.slug).where(guides.c.slug.between(slug, f"{slug}-:"), guides.c.project == project)
    return set(connection.scalars(query))


def create(connection: Connection, project: str, slug: str, title: str, kind: GuideKind) -> int:
    check_fits(project)
    lock_guide(connection, project, slug)
    if beside_others(connection) and find(connection, project, slug):  # it was free when the write chose it
        lock_hall(connection)
    row = {"project": project, "slug": slug, "title": title, "kind": kind}
    return int(connection.execute(insert(guides).returning(guides.c.id), row).scalar_one())


def add_version(connection: Connection, guide: int, *added: Version) -> None:
    """A new version brings a retired guide back."""
    connection.execute(insert(versions), [{"guide": guide, **vars(version)} for version in added])
    connection.execute(update(guides).where(guides.c.id == guide).values(retired_at=None))


def retire(connection: Connection, guide: int, now: float) -> None:
    """It becomes private, and stays so if it comes back."""
    connection.execute(update(guides).where(guides.c.id == guide).values(retired_at=now, published_version=None))


def restore(connection: Connection, guide: int) -> None:
    """Put it in force as it stands. A note that superseded it stays, and no longer does."""
    for each in _guides(connection, guides.c.id == guide):
        notes = update(memories).filter_by(supersedes=each.slug, project=each.project)
        connection.execute(notes.where(memories.c.at >= each.agreed_at).values(supersedes=""))
    connection.execute(update(guides).where(guides.c.id == guide).values(retired_at=None))


def erase(connection: Connection, guide: int) -> None:
    lock_hall(connection)
    connection.execute(delete(guides).where(guides.c.id == guide))


def version(connection: Connection, guide: int, number: int) -> Version:
    row = connection.execute(select(versions).where(versions.c.guide == guide, versions.c.version == number)).one()
    return Version(row.version, row.revision, row.room, row.agreed_at, row.text)


def texts(connection: Connection, project: str, wanted: Sequence[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """By slug and version, of those that exist."""
    query = select(guides.c.slug, versions.c.text).join(versions).where(guides.c.project == project)
    found: dict[tuple[str, int], str] = {}
    for number, named in groupby(sorted(wanted, key=itemgetter(1)), itemgetter(1)):
        slugs = [slug for slug, _ in named]
        for start in range(0, len(slugs), _BATCH):
            among = versions.c.version == number, guides.c.slug.in_(slugs[start : start + _BATCH])
            found |= {(slug, number): text for slug, text in connection.execute(query.where(*among))}
    return found


def every_version(connection: Connection, guide: Guide) -> Iterator[Version]:
    query = select(*(versions.c[field.name] for field in fields(Version))).where(versions.c.guide == guide.id)
    return (Version(*row) for row in connection.execute(query.order_by(versions.c.version)))


def latest_versions(connection: Connection, project: str) -> dict[str, int]:
    """By slug."""
    latest = select(func.max(versions.c.version)).where(versions.c.guide == guides.c.id).scalar_subquery()
    return dict(connection.execute(select(guides.c.slug, latest).where(guides.c.project == project)).all())


def agreed_as(connection: Connection, revision: str) -> tuple[Guide, int] | None:
    """The guide and version that a revision became."""
    row = connection.execute(
        select(versions.c.guide, versions.c.version).where(versions.c.revision == revision)
    ).first()
    return (_locked(connection, guides.c.id == row.guide)[0], row.version) if row else None


def publish(connection: Connection, guide: int, public_id: str | None, number: int | None) -> None:
    connection.execute(update(guides).where(guides.c.id == guide).values(public_id=public_id, published_version=number))


def _locked(connection: Connection, *conditions: ColumnElement[bool]) -> list[Guide]:
    """For a write that names a guide, and may go on to change it."""
    found = _guides(connection, *conditions)
    if not (found and beside_others(connection)):
        return found
    for project, slug in sorted((guide.project, guide.slug) for guide in found):
        lock_guide(connection, project, slug)
    return _guides(connection, guides.c.id.in_([guide.id for guide in found]))


def _guides(
    connection: Connection, *conditions: ColumnElement[bool], most: int | None = None, skip: int = 0
) -> list[Guide]:
    agreed_at = func.max(versions.c.agreed_at)
    note = select(memories.c.source).where(*_SUPERSEDES).order_by(memories.c.at.desc()).limit(1).scalar_subquery()
    noted_at = select(func.max(memories.c.at)).where(*_SUPERSEDES).scalar_subquery()
    successor = case((noted_at >= agreed_at, note), else_="")
    query = select(guides, func.max(versions.c.version), agreed_at, successor).join(versions).where(*conditions)
    query = query.group_by(guides.c.id).order_by(agreed_at.desc(), guides.c.id)
    return [Guide(*row) for row in connection.execute(query.limit(most).offset(skip or None))]
