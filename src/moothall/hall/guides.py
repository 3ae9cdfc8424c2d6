"""The hall's calls on guides."""

from dataclasses import replace
from datetime import date

from sqlalchemy import Connection

from moothall.hall import access, adr, remembering, shelf
from moothall.hall.ids import new_id
from moothall.hall.journal import Journal, Transaction
from moothall.hall.seam import Service, call
from moothall.hall.synced import GuideFile, Header, Lapse, Standing, digest
from moothall.hall.values import Caller, Document, GuideQuery
from moothall.rules.entries import Ended, Event
from moothall.rules.reading import is_sealed
from moothall.rules.refusal import Refusal
from moothall.rules.room import Room
from moothall.store import guides, memory, rooms
from moothall.store.guides import Guide


class Guides(Service):
    @call(repeatable=True)
    async def get(self, caller: Caller, query: GuideQuery) -> Document:
        return await self._ledger.read(lambda connection: shelf.document(connection, caller, query))

    @call(repeatable=True)
    async def listing(self, caller: Caller) -> list[Guide]:
        return await self._ledger.read(lambda connection: shelf.listing(connection, caller))

    @call(repeatable=True)
    async def find(self, caller: Caller, name: str) -> Guide:
        return await self._ledger.read(lambda connection: shelf.named_guide(connection, caller, name))

    async def published(self, public_id: str) -> str | None:
        return await self._ledger.read(lambda connection: shelf.published_text(connection, public_id))

    @call(repeatable=True)
    async def standing(self, caller: Caller, unfiled: bool) -> list[Standing]:
        """What belongs in the caller's repository: its project's guides, and with `unfiled` those of no project."""

        def work(connection: Connection) -> list[Standing]:
            found = guides.listing(connection, [caller.home, caller.unfiled] if unfiled else [caller.home])
            found.sort(key=lambda guide: guide.project != caller.unfiled)
            by_slug = {guide.slug: guide for guide in found}
            return [_standing(connection, guide, caller.home) for guide in by_slug.values()]

        return await self._ledger.read(work)

    @call(repeatable=True)
    async def retire(self, caller: Caller, name: str, undo: bool = False) -> Guide:
        def work(transaction: Transaction) -> Guide:
            connection = transaction.connection
            guide = shelf.named_guide(connection, caller, name)
            if undo and guide.in_force and (note := _superseded_by(connection, guide, caller.home)):
                problem = f"{guide.slug} is of no project, and {note} supersedes it in this one."
                raise Refusal("superseded", problem, f"Run `moothall forget {note}`.")
            if undo:
                guides.restore(connection, guide.id)
            elif guide.retired_at is None:
                guides.retire(connection, guide.id, transaction.now)
            guide = shelf.named_guide(connection, caller, name)
            remembering.note_guide(connection, guide)
            return guide

        return await self._ledger.write(caller, work)

    @call(repeatable=True)
    async def publish(self, caller: Caller, name: str, version: int = 0, off: bool = False) -> Guide:
        """Make a version public, by default the latest; or with `off`, none."""

        def work(transaction: Transaction) -> Guide:
            guide = shelf.named_guide(transaction.connection, caller, name)
            return publish(transaction.connection, guide, None if off else version or guide.latest)

        return await self._ledger.write(caller, work)

    @call(repeatable=True)
    async def record(self, caller: Caller, name: str, version: int = 0) -> str:
        """The MADR record of a guide's version, or of an ended room."""
        if name.startswith("room_"):
            return adr.record(await self._ledger.look(caller, name, _of_room))

        def work(connection: Connection) -> adr.Subject:
            guide = shelf.named_guide(connection, caller, name)
            return _of_version(connection, guide, shelf.checked_version(guide, version or guide.latest))

        return adr.record(await self._ledger.read(work))


def publish(connection: Connection, guide: Guide, version: int | None) -> Guide:
    """With no version, it becomes private. It keeps its address, for when it is published again."""
    if version is not None:
        shelf.checked_version(guide, version)
        if guide.retired_at is not None:
            fix = f"Run `moothall guide retire {guide.slug} --undo` first."
            raise Refusal("retired", f"{guide.slug} is retired.", fix)
        guide = replace(guide, public_id=guide.public_id or new_id("pub", 20))
    guides.publish(connection, guide.id, guide.public_id, version)
    return replace(guide, published_version=version)


def public_path(guide: Guide) -> str | None:
    return f"/public/{guide.public_id}.md" if guide.published_version else None


def publicity(guide: Guide) -> str:
    if path := public_path(guide):
        return f"version {guide.published_version} of {guide.slug} is public, at {path} on `moothall serve`"
    return f"{guide.slug} is private"


def _standing(connection: Connection, guide: Guide, project: str) -> Standing:
    latest = guides.version(connection, guide.id, guide.latest)
    header = Header(
        slug=guide.slug,
        version=latest.version,
        date=date.fromisoformat(shelf.day(latest.agreed_at)),
        kind=guide.kind,
        title=guide.title,
        revision=latest.revision,
        digest=digest(latest.text),
    )
    revisions = frozenset(version.revision for version in guides.every_version(connection, guide))
    superseded = _superseded_by(connection, guide, project)
    lapsed: Lapse = "retired" if guide.retired_at is not None else "superseded" if superseded else ""
    return Standing(GuideFile(header, latest.text), revisions, lapsed)


def _superseded_by(connection: Connection, guide: Guide, project: str) -> str:
    """A guide of no project may be superseded in one project alone."""
    notes = memory.superseding(connection, guide.slug, [project]) if guide.project != project else []
    return guide.superseded_by or next((note.source for note in notes if note.at >= guide.agreed_at), "")


def _of_version(connection: Connection, guide: Guide, number: int) -> adr.Subject:
    version = guides.version(connection, guide.id, number)
    loaded = rooms.load(connection, version.room)
    successor = guide.superseded_by if number == guide.latest else f"version {number + 1} of {guide.slug}"
    status = f"superseded by {successor}" if successor else "accepted"
    return adr.Subject(
        title=guide.title,
        status=status if guide.retired_at is None else "deprecated",
        day=shelf.day(version.agreed_at if guide.retired_at is None else guide.retired_at),
        source=f"Version {number} of the guide {guide.slug}, agreed {shelf.day(version.agreed_at)} in {version.room}"
        f"{shelf.retirement(guide)}.",
        events=_events(connection, loaded[0]) if loaded else (),
        text=version.text,
    )


def _of_room(journal: Journal) -> adr.Subject:
    room, connection = journal.room, journal.connection
    if room.state == "open":
        raise Refusal("not_ended", f"{room.id} is still open, so it has no decision.", "Export it once it has ended.")
    last = journal.entry(room.ended_entry)
    subject = adr.Subject(
        title=journal.record.title,
        status="accepted" if room.state in ("agreed", "decided", "closed") else "proposed",
        day=shelf.day(last.at),
        source=f"The transcript is {room.id}.",
        events=_events(connection, room),
    )
    assert isinstance(last.event, Ended) and last.event.receipt
    guide = guides.find(connection, journal.record.project, last.event.receipt.guide)
    if guide and access.belongs(connection, journal.transaction.caller, guide.project):
        number = min(last.event.receipt.version, guide.latest)
        return replace(subject, status=_of_version(connection, guide, number).status, text=journal.table_text())
    return replace(subject, text=journal.table_text() if room.state == "agreed" else "")


def _events(connection: Connection, room: Room) -> list[Event]:
    return [entry.event for entry in rooms.after(connection, room.id, 0, room.head) if not is_sealed(room, entry)]
