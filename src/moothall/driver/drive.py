"""Running one room's members, for as long as this process holds its lease."""

import logging
import math
from dataclasses import replace
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from moothall.driver.turn import MOVED_ON, Bench, MemberTurn
from moothall.hall.members import load_member
from moothall.hall.service import Hall
from moothall.hall.values import Claim, Lease, Turn
from moothall.members.member import Failure, Member
from moothall.rules.entries import Holder
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.room import Seat
from moothall.rules.text import listed, one_line
from moothall.tasks import task_group

logger = logging.getLogger(__name__)

LASTING = ("not_installed", "signed_out", "no_credit", "unknown_model")  # asking again in this run is pointless


@frozen
class Running:
    seat: Seat  # as it was when its turn began
    round: int
    scope: anyio.CancelScope


class Drive:
    """Failures and a spent budget are reported once no turn is running, so that no paid turn is cut short."""

    def __init__(self, hall: Hall, lease: Lease, empty_folder: Path) -> None:
        self.hall, self.caller, self.room_id, self.empty_folder = hall, lease.caller, lease.room, empty_folder
        self.members: dict[Holder, Member] = {}
        self.broken: dict[Holder, Failure] = {}
        self.running: dict[str, Running] = {}
        self.answered: set[str] = set()
        self.failures: dict[str, tuple[str, str]] = {}  # by seat: the token that failed, and why
        self.halt = ""
        self.seconds = 0.0  # with a member running
        self.turn_ended = anyio.CancelScope()

    async def run(self) -> None:
        tokens: dict[str, str] = {}
        async with task_group() as tasks:
            while True:
                self.turn_ended = anyio.CancelScope()
                claim = await self.hall.driving.claim(self.caller, self.room_id, tokens)
                if claim is None or not (tokens := claim.tokens):
                    break
                if not self.turn_ended.cancel_called:  # or else the claim may not show that turn
                    await self._step(claim, tasks)
            tasks.cancel_scope.cancel()
        if claim:
            await self.hall.driving.release(self.caller, self.room_id)

    async def _step(self, claim: Claim, tasks: TaskGroup) -> None:
        room = claim.room
        left = math.inf if room.budget.timeout is None else room.budget.timeout - self.seconds
        for name, turn in self.running.items():
            seat = room.seat(name)
            if seat.since != turn.seat.since or room.round != turn.round or seat not in room.waiting:
                turn.scope.cancel()  # it was skipped or replaced
        if left <= 0 and not self.halt and (self.running or room.ready):
            self._out_of_time(claim)
        for seat in () if self.halt else room.ready:
            if seat.name not in self.running and seat.name not in self.failures:
                self.running[seat.name] = Running(seat, room.round, anyio.CancelScope())
                tasks.start_soon(self._turn, claim, self.running[seat.name])
        if (self.failures or self.halt) and not self.running:
            await self.hall.driving.report(self.caller, room.id, self.failures, self.halt)
            self.failures, self.halt = {}, ""
            return
        began, busy = anyio.current_time(), bool(self.running)
        with self.turn_ended:
            await self.hall.next_change(self.caller, room, left if busy and left > 0 else math.inf)
        self.seconds += (anyio.current_time() - began) * busy

    async def _turn(self, claim: Claim, turn: Running) -> None:
        seat = turn.seat
        try:
            with turn.scope:
                await self._play(claim, seat)
        except Failure as failure:
            self._fail(claim, seat, failure)
        except Refusal as refusal:
            if refusal.code == "over_budget":
                self.halt = refusal.problem
            elif refusal.code == "over_quota":
                self.halt = f"{refusal.problem[0].lower()}{refusal.problem[1:]} {refusal.next_step[:-1]}"
            elif refusal.code not in MOVED_ON:
                raise
        del self.running[seat.name]
        self.turn_ended.cancel()

    async def _play(self, claim: Claim, seat: Seat) -> None:
        token = claim.tokens[seat.name]
        if seat.vote == "agree" and seat != claim.room.pen:  # it has nothing to add, so it passes for free
            return await self.hall.driving.take_turn(self.caller, token, Turn((), heard=claim.room.head))
        member = await self._member(seat, claim.sponsored)
        member.check_installed()
        # A hall on another machine knows no folder of this one's, and could not be trusted with the choice.
        own = self.caller.folder if claim.project == self.caller.home else ""
        folder = own if self.hall.remote else claim.folder
        in_project = bool(folder) and Path(folder).is_dir()
        profile = member.profile if in_project else replace(member.profile, reads_files=False, in_folder=False)
        bench = Bench(self.hall.driving, self.caller, self.room_id, token, seat.name)
        await MemberTurn(bench, member, profile, Path(folder) if in_project else self.empty_folder).take()
        return self.answered.add(seat.name)

    async def _member(self, seat: Seat, sponsored: bool) -> Member:
        assert seat.holder is not None
        if seat.holder in self.broken:
            raise self.broken[seat.holder]
        if seat.holder not in self.members:
            try:
                self.members[seat.holder] = await load_member(seat.member, sponsored or seat.holder.shared)
            except Refusal as refusal:
                raise Failure("failed", refusal.problem, refusal.next_step) from None
        return self.members[seat.holder]

    def _fail(self, claim: Claim, seat: Seat, failure: Failure) -> None:
        assert seat.holder is not None
        why = one_line(f"{seat.member}: {str(failure).removeprefix('failed: ')}", 2_000)
        if seat.holder.shared:  # the words may name the operator's addresses, accounts and files
            logger.warning("%s: %s", self.room_id, why)
            why = f"{seat.member}: {failure.cause.replace('_', ' ')}. The hall's log tells its operator more."
        self.failures[seat.name] = claim.tokens[seat.name], why
        if failure.cause in LASTING:
            self.broken[seat.holder] = failure

    def _out_of_time(self, claim: Claim) -> None:
        """A member that never answered in all that time is an outage. Otherwise the budget was too small."""
        limit = f"the time limit of {claim.room.budget.timeout:g} s"
        self.halt = f"{limit} was reached" + (f", which cut off {listed(self.running)}" if self.running else "")
        for name, turn in self.running.items():
            turn.scope.cancel()
            if name not in self.answered:
                self._fail(
                    claim, turn.seat, Failure("timed_out", f"It gave no answer within {limit}.", "Raise the timeout.")
                )
