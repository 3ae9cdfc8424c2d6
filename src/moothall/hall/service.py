"""The hall, through which surfaces and the driver reach everything. See `seam` for where each method runs."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Container
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import anyio
from sqlalchemy import Connection

from moothall.hall import access, audit, batches, casting, choosing, invites, owning, planning, turns, waiting
from moothall.hall.accounts import Accounts
from moothall.hall.archive import Archive
from moothall.hall.driving import Driving
from moothall.hall.evidence import checked
from moothall.hall.floor import Floor
from moothall.hall.guides import Guides
from moothall.hall.journal import Journal, Transaction
from moothall.hall.leases import is_paused
from moothall.hall.ledger import Ledger
from moothall.hall.members import Members, OwnMembers, SharedMembers, configured_budget
from moothall.hall.memory import Memory
from moothall.hall.projects import Projects
from moothall.hall.quotas import Quotas
from moothall.hall.reviews import Reviews
from moothall.hall.seam import Service, call
from moothall.hall.tracks import Tracks
from moothall.hall.values import (
    OUTCOME,
    Action,
    Ballot,
    Behind,
    Caller,
    Joining,
    News,
    Opening,
    Plan,
    Question,
    Review,
    Summary,
    Transcript,
)
from moothall.hall.views import Views
from moothall.hall.windows import Windows
from moothall.rules import limits, owner, reading
from moothall.rules.acts import AgentsAct, Post, Unseen, Vote, evidence_of
from moothall.rules.entries import Budget, Holder, Recollection, Settings
from moothall.rules.pages import PAGE_BYTES, START, Cursor, Page, parse_cursor
from moothall.rules.room import Room
from moothall.rules.seating import parse_seat
from moothall.settings import Link
from moothall.store import rooms
from moothall.store.database import Database, for_outsider
from moothall.tasks import task_group

if TYPE_CHECKING:
    from moothall.hall.remote import Remote


T = TypeVar("T")


@asynccontextmanager
async def open_hall(location: Link | Path | str, quotas: Quotas | None = None) -> AsyncIterator["Hall"]:
    if isinstance(location, Link):
        from moothall.hall.remote import open_remote

        async with open_remote(location) as remote:
            yield Hall(remote)
        return
    ledger = Ledger(Database(location), quotas or Quotas())
    hall = Hall(ledger)
    try:
        async with task_group() as tasks:
            tasks.start_soon(ledger.waiters.poll, partial(waiting.newer_rooms, ledger), ledger.database.stamp)
            yield hall
            tasks.cancel_scope.cancel()
    finally:
        ledger.close()


class Hall(Service):
    """Each call is one transaction. `hold` says that the caller will wait, and read again, if its seat is not due."""

    def __init__(self, seam: "Ledger | Remote") -> None:
        super().__init__(seam)
        self.leases, self.listeners = seam.leases, seam.listeners
        self.dashboard: Callable[[], Awaitable[str]] | None = None  # set by an entry point that can start one
        self.under_way: Container[str] = ()  # the rooms that this process drives, whatever their leases say
        self.accounts = Accounts(seam)
        self.projects = Projects(seam)
        self.guides = Guides(seam)
        self.memory = Memory(seam)
        self.archive = Archive(seam)
        self.reviews = Reviews(seam)
        self.tracks = Tracks(seam)
        self.batches = batches.Batches(seam)
        self.windows = Windows(seam)
        self.floor = Floor(seam)
        self.views = Views(seam)
        self.driving = Driving(seam)

    # Seats

    @call()
    async def join(self, caller: Caller, joining: Joining, hold: bool = False, by_topic: bool = False) -> News:
        """`joining.room` is an id, or else the topic of a roundtable, which is opened if there is none."""
        if joining.room.strip().lower().startswith("room_") and not by_topic:
            return await self._ledger.write(
                caller, lambda t: turns.join(invites.admit(t, joining.room, joining.invite), joining, hold)
            )
        opening = Opening(joining.room, settings=Settings("roundtable"))
        plan = await planning.plan_room(replace(caller, holder=Holder()), SharedMembers(()), opening)
        recalled = await self._recalled(caller, plan)

        def work(transaction: Transaction) -> News:
            found = owning.meeting(transaction, planning.topic_key(joining.room))
            return turns.join(found or owning.write_plan(transaction, plan, recalled), joining, hold)

        return await self._ledger.write(caller, work)

    @call()
    async def vote_in_person(self, caller: Caller, room_id: str, ballot: Ballot) -> Summary:
        def work(transaction: Transaction) -> Summary:
            journal = transaction.room(room_id, guests=True)
            journal.skip_overdue()
            turns.vote_in_person(journal, ballot)
            return owning.summary(journal)

        return await self._ledger.write(caller, work)

    @call()
    async def act(self, caller: Caller, token: str, act: AgentsAct, after: str = "", hold: bool = False) -> News:
        """Evidence is checked only for a local caller, since the answer says what the operator's files hold."""
        if isinstance(act, Post | Vote) and (act.checked or evidence_of(act)):
            folder = await self._ledger.glance(caller, lambda t: t.seat(token)[0].record.folder) if caller.local else ""
            act = await checked(act, folder)
        try:
            return await self._ledger.write(caller, lambda t: turns.act(t, token, act, after, hold))
        except Unseen as refusal:
            missed = await self._ledger.write(caller, lambda t: turns.show_missed(t, token, after))
            raise Behind(refusal, missed) from None

    @call()
    async def read(
        self, caller: Caller, token: str, after: str = "", hold: bool = False, space: int = PAGE_BYTES
    ) -> News:
        limits.check_range("space", space, PAGE_BYTES // 2, PAGE_BYTES)
        return await self._ledger.write(caller, lambda t: turns.read(t, token, after, hold, space))

    # Owners

    async def create(self, caller: Caller, opening: Opening, hold: bool = False) -> News:
        plan = await self._cast(caller, lambda members: planning.plan_room(caller, members, opening))
        return await self.open(caller, plan, hold)

    async def ask(self, caller: Caller, question: Question) -> News:
        return await self.open(caller, await self.plan(caller, question))

    async def plan(self, caller: Caller, question: Question) -> Plan:
        return await self._cast(caller, lambda members: planning.plan_council(caller, members, question))

    async def review(self, caller: Caller, review: Review) -> News:
        plan = await self._cast(caller, lambda members: planning.plan_review(caller, members, review, self.reviews))
        return await self.open(caller, plan)

    async def manage(
        self, caller: Caller, room_id: str, action: Action, value: str, budget: Budget | None = None
    ) -> News:
        name, member = parse_seat(value) if action == "seat" else (value, "")
        holder = (
            await self._cast(caller, lambda members: casting.holder_for(caller, members, member)) if member else None
        )
        budget = await configured_budget() if holder and holder.member else budget
        return await self.steer(caller, room_id, action, name, holder, budget)

    async def members(self, caller: Caller) -> list[str]:
        """A line on each that the caller may seat."""
        own = await OwnMembers("").survey() if caller.local else []
        return own + (await SharedMembers(await self.shared(caller)).survey() if self.remote or not own else [])

    @call(repeatable=True)
    async def shared(self, caller: Caller) -> list[Holder]:
        return await choosing.shared_holders()

    @call(most_bytes=limits.UPLOAD_BYTES)
    async def open(self, caller: Caller, plan: Plan, hold: bool = False) -> News:
        if caller.driver:
            from moothall.hall.vetting import check_plan

            check_plan(plan)
        await choosing.check_holders(caller, self.shared, *(place.holder for place in plan.opened.places))
        plan = await self.tracks.weigh(caller, plan)
        recalled = await self._recalled(caller, plan)
        return await self._ledger.write(
            caller, lambda t: batches.rejoin(t, plan) or owning.open_room(t, plan, recalled, hold)
        )

    @call()
    async def steer(
        self,
        caller: Caller,
        room_id: str,
        action: Action,
        value: str = "",
        holder: Holder | None = None,
        budget: Budget | None = None,
    ) -> News:
        owner.check_budget(budget or Budget())
        await choosing.check_holders(caller, self.shared, holder)

        def work(transaction: Transaction) -> News:
            journal = transaction.room(room_id)
            journal.skip_overdue()
            if action == "seat":
                note = owning.seat(journal, parse_seat(value)[0], holder, budget)
            else:
                note = owning.manage(journal, action, value, budget)
            owning.check_may_start(journal)
            return owning.report(journal, note)

        return await self._ledger.write(caller, work)

    async def _cast(self, caller: Caller, cast: Callable[[Members], Awaitable[T]]) -> T:
        return await choosing.with_members(caller, self.shared, cast, remote=bool(self.remote))

    async def _recalled(self, caller: Caller, plan: Plan) -> tuple[Recollection, ...]:
        found = await self.memory.bearing_on(caller, plan.recall, plan.opened.guide) if plan.recall else ()
        enforced = [slug for slug, _, _ in plan.submitted.guides] if plan.submitted else []
        return tuple(each for each in found if each.source not in enforced)

    # Observers

    @call(repeatable=True)
    async def observe(self, caller: Caller, room_id: str, after: str = "") -> News:
        """A page of the transcript, or with `after="outcome"` of the receipt alone. It moves no cursor."""

        def work(journal: Journal) -> News:
            room = journal.room
            if after.strip() != OUTCOME:
                start = parse_cursor(after, room.head) if after.strip() else START
                return News(room, reading.observe(room, journal.log, start), journal.paused)
            page = reading.observe(room, journal.log, Cursor(room.ended_entry - 1)) if room.ended_entry else None
            return News(room, page or Page("", START, more=False), journal.paused, brief=True)

        return await self._ledger.look(caller, room_id, work)

    @call(repeatable=True)
    async def transcript(self, caller: Caller, room_id: str, after: int = 0) -> Transcript:
        """Everything that an observer may see past an entry."""
        return await self._ledger.look(caller, room_id, lambda journal: owning.transcript(journal, max(0, after)))

    @call(repeatable=True)
    async def recap(self, caller: Caller, room_id: str) -> Transcript:
        """The topic, the whole current text and the open objections."""
        return await self._ledger.look(caller, room_id, owning.recap)

    @call(repeatable=True)
    async def summary(self, caller: Caller, room_id: str) -> Summary:
        return await self._ledger.look(caller, room_id, owning.summary)

    @call(repeatable=True)
    async def rooms(self, caller: Caller, most: int = 20) -> list[Summary]:
        limits.check_range("The number of rooms", most, 1, limits.LISTED)

        def work(connection: Connection) -> list[Summary]:
            found, now = rooms.latest(connection, access.scope(connection, caller), most), time.time()
            return [Summary(room, r.title, r.project, r.created_at, is_paused(room, r, now)) for room, r in found]

        return await self._ledger.read(work)

    async def wait(self, caller: Caller, room: Room, until: Callable[[Room], bool], seconds: float) -> Room:
        """The room once `until` holds, or after `seconds`. Seats that run out of time meanwhile are skipped."""
        if self.remote:
            give_up = anyio.current_time() + seconds
            while not until(room) and (left := give_up - anyio.current_time()) > 0:
                room = await self.newer(caller, room.id, room.head, min(left, limits.WAIT))
            return room
        return await waiting.wait(self._ledger, room, until, seconds)

    async def next_change(self, caller: Caller, seen: Room, seconds: float) -> Room:
        return await self.wait(caller, seen, lambda room: room.head > seen.head, seconds)

    @call(repeatable=True)
    async def newer(self, caller: Caller, room_id: str, head: int, seconds: float = limits.WAIT) -> Room:
        """The room once it has an entry past `head`, or after `seconds`."""
        room = await self._ledger.look(caller, room_id, lambda journal: journal.room)
        return await self.wait(caller, room, lambda now: now.head > head, min(seconds, limits.WAIT))

    def keep_faults_private(self, private: bool) -> None:
        """For the calling task, and those that it starts."""
        for_outsider.set(private)

    async def audit(self, most: int | None = None) -> tuple[int, list[str]]:
        return await self._ledger.read(lambda connection: audit.audit(connection, most))
