"""What the dashboard's pages read. No `Room` leaves here, since parts of one are derived from sealed entries."""

import math
import time
from collections.abc import Collection, Hashable
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection

from moothall.hall import access, locks, shelf
from moothall.hall.journal import Transaction
from moothall.hall.leases import is_leased, is_paused
from moothall.hall.owning import IDLE_SECONDS
from moothall.hall.seam import Service
from moothall.hall.values import Caller
from moothall.rules.entries import Budget, Ended, Entry, Event, Holder, Receipt, SeatEvent, Settings, Spend
from moothall.rules.formats import Traits
from moothall.rules.frozen import frozen
from moothall.rules.reading import barrier, is_sealed
from moothall.rules.room import Phase, Revision, Room
from moothall.rules.words import Choice
from moothall.store import calls, guides, lobby, rooms
from moothall.store.guides import Guide
from moothall.store.lobby import Call, Edition
from moothall.store.projects import Projects
from moothall.store.rooms import Record

LOBBY = "lobby"  # in place of a room's id
MOST_LIVE, MOST_IDLE = 200, 10


@frozen
class Sealed:
    """All that is told of a sealed entry: not even whether it is a pass."""

    seat: str
    kind: Literal["sealed"] = "sealed"


@frozen
class Line:
    number: int
    at: float
    event: Event | Sealed


@frozen
class Chair:
    """A seat, as anyone may see it."""

    name: str
    judge: bool
    holder: Holder | None
    due: bool
    failed: bool
    reserve: bool
    vote: Choice | None
    objections: tuple[int, ...]


@frozen
class Card:
    """A room, as anyone may see it."""

    id: str
    title: str
    project: str
    window: str
    state: str  # a room's own, or "paused"
    phase: Phase
    round: int
    settings: Settings
    traits: Traits
    budget: Budget
    seats: tuple[Chair, ...]
    revision: Revision | None
    extendable: bool
    awaits_a_ruling: bool
    ended_entry: int
    active_at: float


@frozen
class Scene:
    card: Card
    lines: tuple[Line, ...]  # those past the entry asked for
    settled: int  # no entry up to this one is sealed
    thinking: tuple[Call, ...]
    spending: tuple[Spend, ...]


@frozen
class Closure:
    """A maintenance lock."""

    project: str
    holder: str
    reason: str
    until: float


@frozen
class Lobby:
    live: tuple[Card, ...]
    idle: tuple[Card, ...]
    locks: tuple[Closure, ...]


@frozen
class Volume:
    """One version of a guide, among the others."""

    guide: Guide
    editions: tuple[Edition, ...]
    edition: Edition
    text: str
    text_before: str
    receipt: Receipt | None  # None once its room is deleted


@frozen
class Publication:
    version: int
    agreed_at: float
    text: str


class Views(Service):
    """None of these writes, takes the write lock or runs a member."""

    @property
    def database_path(self) -> Path:
        return self._ledger.database.path

    @property
    def database_label(self) -> str:
        return self._ledger.database.label

    async def scene(self, caller: Caller, room_id: str, after: int = 0) -> Scene:
        def work(transaction: Transaction) -> Scene:
            journal = transaction.room(room_id, guests=True)
            connection, room, record = journal.connection, journal.room, journal.record
            return Scene(
                _card(room, record),
                tuple(_line(room, entry) for entry in journal.after(after)),
                barrier(room, None).entry,
                _thinking(connection, room, record),
                tuple(calls.spending(connection, room.id)),
            )

        return await self._ledger.glance(caller, work)

    async def lobby(self, caller: Caller) -> Lobby:
        def work(connection: Connection) -> Lobby:
            since, projects = time.time() - IDLE_SECONDS, access.scope(connection, caller)
            live = tuple(_card(*each) for each in lobby.active_since(connection, projects, since, MOST_LIVE))
            idle = tuple(_card(*each) for each in lobby.idle_since(connection, projects, since, MOST_IDLE))
            return Lobby(live, idle, _locks(connection, projects))

        return await self._ledger.read(work)

    async def records(self, caller: Caller, skip: int, most: int) -> list[Card]:
        """Every room of the caller's, the last to be written to first."""
        found = await self._ledger.read(lambda c: lobby.idle_since(c, access.scope(c, caller), math.inf, most, skip))
        return [_card(*each) for each in found]

    async def guides(self, caller: Caller, skip: int, most: int) -> list[Guide]:
        """Every guide of the caller's, the last to be agreed first."""
        return await self._ledger.read(lambda c: guides.listing(c, access.scope(c, caller), most, skip))

    async def marks(self, watched: Collection[str]) -> dict[str, Hashable]:
        """For rooms, and for `LOBBY`, a value that changes with whatever moves no head: calls, pauses, new rooms."""

        def work(connection: Connection) -> dict[str, Hashable]:
            now = time.time()
            since = now - IDLE_SECONDS if LOBBY in watched else None
            running = [each for each in lobby.with_lease(connection, watched, since, now) if is_leased(each[1], now)]
            marks: dict[str, Hashable] = {
                room.id: _thinking(connection, room, record) for room, record in running if room.id in watched
            }
            if since is not None:
                driven = frozenset(room.id for room, _ in running)
                marks[LOBBY] = (lobby.activity(connection, since), driven, _locks(connection, None))
            return marks

        return await self._ledger.read(work)

    async def volume(self, caller: Caller, name: str, version: int = 0) -> Volume:
        def work(connection: Connection) -> Volume:
            guide = shelf.named_guide(connection, caller, name)
            number = shelf.checked_version(guide, version or guide.latest)
            editions = tuple(lobby.editions(connection, guide.id))
            before = guides.version(connection, guide.id, number - 1).text if number > 1 else ""
            edition, text = editions[number - 1], guides.version(connection, guide.id, number).text
            return Volume(guide, editions, edition, text, before, _receipt(connection, edition))

        return await self._ledger.read(work)

    async def publication(self, public_id: str) -> Publication | None:
        """Without the guide's title or slug, which come from its room's topic."""

        def work(connection: Connection) -> Publication | None:
            guide = guides.published(connection, public_id)
            if guide is None or not guide.published_version:
                return None
            version = guides.version(connection, guide.id, guide.published_version)
            return Publication(version.version, version.agreed_at, version.text)

        return await self._ledger.read(work)


def _line(room: Room, entry: Entry) -> Line:
    event = entry.event
    if isinstance(event, SeatEvent) and is_sealed(room, entry):
        return Line(entry.number, entry.at, Sealed(event.seat))
    return Line(entry.number, entry.at, event)


def _card(room: Room, record: Record) -> Card:
    seats = tuple(
        Chair(s.name, s.judge, s.holder, s in room.due, s.acted == "failed", s.reserve, s.vote, s.objections)
        for s in room.seats
    )
    return Card(
        id=room.id,
        title=record.title,
        project=record.project,
        window=record.window,
        state="paused" if is_paused(room, record, time.time()) else room.state,
        phase=room.phase,
        round=room.round,
        settings=room.settings,
        traits=room.traits,
        budget=room.budget,
        seats=seats,
        revision=room.revision,
        extendable=room.extendable,
        awaits_a_ruling=room.awaits_a_ruling,
        ended_entry=room.ended_entry,
        active_at=room.active_at,
    )


def _thinking(connection: Connection, room: Room, record: Record) -> tuple[Call, ...]:
    if room.state != "open" or not is_leased(record, time.time()):
        return ()
    since = {seat.name: max(seat.last, seat.since) for seat in room.waiting if seat.member}
    return tuple(
        call for call in lobby.unfinished_calls(connection, room.id) if call.entry >= since.get(call.seat, math.inf)
    )


def _locks(connection: Connection, projects: Projects) -> tuple[Closure, ...]:
    held = (
        (name, locks.lock_on(connection, name, time.time())) for name in lobby.locked_projects(connection, projects)
    )
    return tuple(Closure(project, lock.holder, lock.reason, lock.until) for project, lock in held if lock)


def _receipt(connection: Connection, edition: Edition) -> Receipt | None:
    loaded = rooms.load(connection, edition.room) if edition.room else None
    if loaded is None or not loaded[0].ended_entry:
        return None
    ended = rooms.entry(connection, loaded[0].id, loaded[0].ended_entry).event
    return ended.receipt if isinstance(ended, Ended) else None
