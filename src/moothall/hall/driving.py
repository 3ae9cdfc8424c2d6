"""The driver's calls. A driver whose tokens were reissued, or whose lease was taken, can change nothing."""

import time
from contextlib import suppress
from dataclasses import replace

from moothall.hall import access, briefing, quotas, turns
from moothall.hall.ids import new_token
from moothall.hall.journal import Journal, Transaction
from moothall.hall.leases import LEASE_SECONDS
from moothall.hall.patience import waits_for_space
from moothall.hall.seam import Service, call
from moothall.hall.values import THE_HALL, Brief, Caller, Claim, Spent, Turn
from moothall.rules import limits
from moothall.rules.acts import Post, Vote, check_open
from moothall.rules.entries import Ended, Skipped
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted, one_line
from moothall.store import accounts, calls, rooms, seats
from moothall.store.seats import Conversation, Sitting

CALL_BYTES = 100  # that the record of one request counts for
Failures = dict[str, tuple[str, str]]  # by seat: the token whose turn failed, and why


class Driving(Service):
    @waits_for_space
    @call(repeatable=True, patient=True)
    async def claim(self, caller: Caller, room_id: str, held: dict[str, str]) -> Claim | None:
        """If the caller holds the lease: the room, and a live token for each member. Any that it lacks is reissued."""
        return await self._ledger.write(caller, lambda t: _claim(t, room_id, held))

    @call(repeatable=True, counted=False)
    async def renew(self, caller: Caller, room_ids: list[str]) -> None:
        limits.check_count("rooms", len(room_ids), 10_000)
        await self._ledger.write(
            caller, lambda t: rooms.renew_leases(t.connection, room_ids, t.driver, t.now + LEASE_SECONDS)
        )

    @call(repeatable=True, counted=False)
    async def release(self, caller: Caller, room_id: str, hand_on: bool = False) -> None:
        """It pauses the room; or with `hand_on`, leaves one of shared members for another replica to take over."""
        try:
            await self._ledger.write(caller, lambda t: _release(t, room_id, hand_on))
        except BaseException:
            if not caller.driver:
                self._ledger.dropped.add(room_id)
            raise

    async def take_over(self) -> None:
        """Lease the rooms of shared members that another replica has stopped running."""

        def work(transaction: Transaction) -> None:
            for room_id in sorted(rooms.lapsed(transaction.connection, transaction.now, LEASE_SECONDS)):
                journal = None
                with suppress(rooms.Damaged):
                    journal = transaction.room(room_id)
                if journal and journal.room.state == "open" and journal.room.shared:
                    journal.lease()
                else:
                    rooms.lease(transaction.connection, room_id, None, None)

        if await self._ledger.read(lambda connection: rooms.lapsed(connection, time.time(), LEASE_SECONDS)):
            await self._ledger.write(THE_HALL, work)

    @waits_for_space
    @call(repeatable=True, patient=True)
    async def brief(self, caller: Caller, token: str, fresh: bool = False) -> Brief:
        return await self._ledger.write(caller, lambda t: briefing.brief(*_members_seat(t, token), fresh))

    @waits_for_space
    @call(repeatable=True, patient=True)  # at worst, a request is counted that was not made
    async def begin_call(self, caller: Caller, token: str) -> int:
        """Count a model request before it is made, or refuse it if the budget is spent."""
        return await self._ledger.write(caller, lambda t: _begin_call(*_members_seat(t, token)))

    @waits_for_space
    @call(repeatable=True, patient=True)
    async def end_call(self, caller: Caller, room_id: str, spent: Spent) -> None:
        def work(transaction: Transaction) -> None:
            loaded = rooms.load(transaction.connection, room_id)
            if loaded and (caller.local or (loaded[1].owner == caller.user and not loaded[1].sponsor)):
                _end_call(transaction.journal(*loaded), spent)

        await self._ledger.write(caller, work)

    @waits_for_space
    @call(repeatable=True, patient=True)
    async def take_turn(self, caller: Caller, token: str, turn: Turn) -> None:
        """All of a member's acts or none, in one round."""
        await self._ledger.write(caller, lambda t: _take_turn(*_members_seat(t, token), turn))

    @waits_for_space
    @call(repeatable=True, patient=True)
    async def report(self, caller: Caller, room_id: str, failures: Failures, halt: str) -> None:
        """Skip the seats whose turns failed. With `halt`, stall for that reason."""
        await self._ledger.write(caller, lambda t: _report(t.room(room_id), failures, halt))


def _members_seat(transaction: Transaction, token: str) -> tuple[Journal, Sitting]:
    journal, sitting = transaction.seat(token)
    if not journal.room.seat(sitting.seat).member:
        raise Refusal("bad_token", "That is no member's token.", "Use room_read and room_post.")
    transaction.payer = transaction.payer or journal.record.sponsor
    return journal, sitting


def _held(transaction: Transaction, room_id: str) -> Journal | None:
    loaded = rooms.load(transaction.connection, room_id)
    return transaction.room(room_id) if loaded and loaded[1].driver == transaction.driver else None


def _claim(transaction: Transaction, room_id: str, held: dict[str, str]) -> Claim | None:
    if (journal := _held(transaction, room_id)) is None:
        return None
    tokens, record = {}, journal.record
    for name in (seat.name for seat in journal.room.seats if seat.member):
        tokens[name] = held.get(name, "")
        if not seats.is_live(transaction.connection, tokens[name]):
            tokens[name] = new_token()
            seats.reissue(transaction.connection, room_id, name, tokens[name])
    folder = record.folder if transaction.caller.local and not record.sponsor else ""
    return Claim(journal.room, record.project, folder, tokens, sponsored=bool(record.sponsor))


def _release(transaction: Transaction, room_id: str, hand_on: bool) -> None:
    if journal := _held(transaction, room_id):
        rooms.lease(transaction.connection, room_id, None, transaction.now if hand_on and journal.room.shared else None)


def _begin_call(journal: Journal, sitting: Sitting) -> int:
    transaction, room, budget = journal.transaction, journal.room, journal.room.budget
    check_open(room)
    if journal.record.driver != transaction.driver:
        raise Refusal("fenced", f"Another process now drives {room.id}.", "Leave it to that one.")
    spending = calls.spending(journal.connection, room.id, room.budget_entry)
    if sum(spend.calls for spend in spending) >= budget.max_calls:
        raise _over_budget(counted(budget.max_calls, "call"))
    if budget.max_cost is not None and sum(spend.cost or 0 for spend in spending) >= budget.max_cost:
        raise _over_budget(f"${budget.max_cost:g}")
    if transaction.payer:
        transaction.quotas.check_left(journal.connection, transaction.payer, "bytes", journal.now)
        transaction.charge(room.id, CALL_BYTES, needed=True)
    if sponsor := journal.record.sponsor:
        if not _may_still_pay(journal, sponsor):
            raise Refusal("over_budget", "the user who paid for its members has left", "Extend it as another.")
        transaction.quotas.check_left(journal.connection, sponsor, "cost", journal.now)
        transaction.quotas.take(journal.connection, sponsor, "calls", journal.now)
    seat = room.seat(sitting.seat)
    return calls.begin(journal.connection, room.id, room.head, seat.name, seat.member, journal.now)


def _may_still_pay(journal: Journal, sponsor: str) -> bool:
    """With no sign-in, a sponsor has no account."""
    user, caller = accounts.user(journal.connection, sponsor), Caller(sponsor, signed_in=True)
    return not user or (
        user.standing == "admitted" and access.belongs(journal.connection, caller, journal.record.project)
    )


def _end_call(journal: Journal, spent: Spent) -> bool:
    """False for a call that has been ended before."""
    for name, figure in vars(spent).items():
        limits.check_range(name, figure or 0, 0, 2**31 - 1)
    figures = spent.seconds, spent.input_tokens, spent.output_tokens, spent.cost
    ended = calls.finish(journal.connection, journal.room.id, spent.call, *figures)
    if ended and spent.cost and journal.record.sponsor:
        quotas.count(journal.connection, journal.record.sponsor, "cost", journal.now, spent.cost)
    return ended


def _take_turn(journal: Journal, sitting: Sitting, turn: Turn) -> None:
    limits.check_text("The conversation's id", turn.conversation or "", limits.NOTE)
    limits.check_range("heard", turn.heard, 0, journal.room.head)
    if turn.spent:
        if not _end_call(journal, turn.spent):
            return  # a repeat
        journal.transaction.allow_overdraft()
        sitting = replace(
            sitting, conversation=Conversation(turn.conversation, turn.heard) if turn.conversation else None
        )
    elif 0 < turn.heard < journal.room.seat(sitting.seat).last:
        return  # likewise
    head = journal.room.head
    revision = journal.room.revision
    for act in turn.acts:
        if not isinstance(act, Vote) or journal.room.revision == revision:  # its own new text has its vote already
            sitting, _ = turns.submit(journal, sitting, act, None)
    if journal.room.head == head:
        sitting, _ = turns.submit(journal, sitting, Post(), None)
    journal.settle()
    turns.save(journal, sitting)


def _report(journal: Journal, failures: Failures, halt: str) -> None:
    if journal.record.driver != journal.transaction.driver:
        return
    failed = ((seat, *failures[seat.name]) for seat in journal.room.waiting if seat.member and seat.name in failures)
    journal.settle(
        *(
            Skipped(seat.name, "failed", one_line(why, limits.NOTE))
            for seat, token, why in failed
            if seats.is_live(journal.connection, token)
        )
    )
    if halt and journal.room.state == "open":
        journal.append(Ended("stalled", one_line(halt, limits.NOTE)))


def _over_budget(amount: str) -> Refusal:
    return Refusal("over_budget", f"the budget of {amount} is spent", "Extend the room to go on with a fresh one.")
