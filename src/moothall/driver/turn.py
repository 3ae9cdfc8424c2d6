"""One member's turn: ask, retry what can pass, repair once, and submit."""

import math
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import anyio

from moothall.driver.offers import offer_for
from moothall.driver.prompts import BYTES_A_TOKEN, Script, Sheet, render
from moothall.driver.reviewing import review_sheets
from moothall.hall.driving import Driving
from moothall.hall.evidence import checked
from moothall.hall.values import Brief, Caller, Spent, Turn
from moothall.members.member import Failure, Member, Profile, Reply, Request, Usage
from moothall.rules.acts import Act, Post, Vote
from moothall.rules.entries import Reported
from moothall.rules.refusal import Fault, Refusal
from moothall.tasks import task_group

ATTEMPTS = 3
PARTS_AT_ONCE = 3  # of one member's review
LAST_SECONDS = 3  # to record a request that was cut off
STORING_SECONDS = 5  # to store an answer, once the turn has been told to stop
FIRST_PAUSE = 1.0  # seconds before the first retry, where the service names none

# The room changed while the member was thinking. That is not the member's fault, and no repair would help.
MOVED_ON = frozenset(
    {
        "stale_revision",
        "unseen_revision",
        "room_ended",
        "closing_ballot",
        "round_limit",
        "not_due",
        "judges_due",
        "unknown_room",
        "bad_token",
        "fenced",
    }
)


class Bench(NamedTuple):
    """Where a member sits, and in whose name it is run."""

    hall: Driving
    caller: Caller
    room: str
    token: str
    seat: str


class MemberTurn:
    def __init__(self, bench: Bench, member: Member, profile: Profile, folder: Path) -> None:
        self.hall, self.caller, self.room, self.token, self.seat = bench
        self.member, self.profile, self.folder = member, profile, folder

    async def take(self) -> None:
        """Raises `Failure` if the member could not answer, and `Refusal` if the budget or the room stopped it."""
        brief = await self.hall.brief(self.caller, self.token)
        if brief.submitted:
            return await self._review(brief)
        offer = offer_for(brief, brief.room.seat(self.seat))
        offer = offer if self.profile.in_folder else offer.without("evidence")
        return await self._answer(Script(brief, self.seat, offer, self.profile, self.profile.window))

    async def _review(self, brief: Brief) -> None:
        """Each part is stored as it lands. After a failure no new one is begun, but those under way are kept."""
        sheets = await anyio.to_thread.run_sync(review_sheets, brief, self.seat, self.profile)
        waiting, stopped = deque(sheets), list[Failure | Refusal]()

        async def work() -> None:
            while waiting and not stopped:
                try:
                    await self._answer(waiting.popleft())
                except (Failure, Refusal) as error:
                    stopped.append(error)

        async with task_group() as tasks:
            for _ in range(PARTS_AT_ONCE):
                tasks.start_soon(work)
        if stopped:
            raise stopped[0]
        if len(sheets) != 1:
            await self.hall.take_turn(self.caller, self.token, Turn((Reported(self.seat),)))

    async def _answer(self, sheet: Sheet) -> None:
        timeout = self.profile.timeout
        with anyio.move_on_after(timeout) as clock:
            return await self._play(sheet, clock)
        fix = "Try again, or raise this member's `timeout` in the configuration."
        raise Failure("timed_out", f"It gave no answer in {timeout:g} s.", fix)

    async def _play(self, sheet: Sheet, clock: anyio.CancelScope) -> None:
        request = sheet.request(self.folder)
        try:
            reply, spent = await self._ask(request, clock)
        except Failure as failure:
            if failure.cause == "too_long" and failure.usage.output_tokens:
                request = sheet.request(self.folder, render("cut_off.j2"))
            elif isinstance(sheet, Script):
                sheet = await self._start_afresh(sheet, request, failure)
                request = sheet.request(self.folder)
            else:
                raise
            reply, spent = await self._ask(request, clock)
        if refusal := await self._submit(sheet, reply, spent, clock):
            reply, spent = await self._ask(sheet.repair(self.folder, reply, refusal), clock)
            if refusal := await self._submit(sheet, reply, spent, clock):
                problem = f"Its reply was refused twice. {refusal.problem}"
                raise Failure("failed", problem, "Try again, or seat a more capable member.")

    async def _start_afresh(self, script: Script, request: Request, failure: Failure) -> Script:
        """Replace a conversation that is lost or full, or shrink a prompt that the model's real window refused."""
        if request.conversation and failure.cause in ("lost_conversation", "too_long"):
            return replace(script, brief=await self.hall.brief(self.caller, self.token, fresh=True))
        if failure.cause == "too_long":
            smaller = replace(script, window=len(request.prompt.encode()) // BYTES_A_TOKEN * 2 // 3)
            with suppress(Failure):
                smaller.request(self.folder)
                return smaller
        raise failure

    async def _ask(self, request: Request, clock: anyio.CancelScope) -> tuple[Reply, Spent]:
        for attempt in range(ATTEMPTS):
            with _stopped(clock):
                call, began = await self.hall.begin_call(self.caller, self.token), time.monotonic()
            try:
                reply = await self.member.ask(request)
            except Failure as failure:
                with _stopped(clock):
                    await self.hall.end_call(self.caller, self.room, _spent(call, began, failure.usage))
                pause = FIRST_PAUSE * 2**attempt if failure.retry_after is None else failure.retry_after
                in_time = anyio.current_time() + pause < anyio.current_effective_deadline()
                if not (failure.passing and in_time and attempt + 1 < ATTEMPTS):
                    raise
                await anyio.sleep(pause)
            except anyio.get_cancelled_exc_class():
                with anyio.move_on_after(LAST_SECONDS, shield=True):
                    await self.hall.end_call(self.caller, self.room, _spent(call, began, Usage()))
                raise
            else:
                return reply, _spent(call, began, reply.usage)
        raise AssertionError("the last attempt returns or raises")

    async def _submit(self, sheet: Sheet, reply: Reply, spent: Spent, clock: anyio.CancelScope) -> Refusal | None:
        """Store a reply that has been paid for, even while stopping. Returns a refusal that a repair could mend."""
        with _stopped(clock):
            async with _stopping_late(STORING_SECONDS):
                return await self._store(sheet, reply, spent)
        return None

    async def _store(self, sheet: Sheet, reply: Reply, spent: Spent) -> Refusal | None:
        try:
            acts = tuple([await self._checked(act) for act in sheet.acts(reply)])
            await self.hall.take_turn(self.caller, self.token, Turn(acts, spent, reply.conversation, sheet.brief.heard))
        except Refusal as refusal:
            if refusal.code != "disk_full":  # which has been waited for long enough
                await self.hall.end_call(self.caller, self.room, spent)
            if isinstance(refusal, Fault) or refusal.code in MOVED_ON:
                raise
            return refusal
        return None

    async def _checked(self, act: Act) -> Act:
        folder = str(self.folder) if self.profile.in_folder else ""
        return await checked(act, folder) if isinstance(act, Post | Vote) else act


@contextmanager
def _stopped(clock: anyio.CancelScope) -> Iterator[None]:
    """Time spent waiting for the hall is not the member's."""
    left, clock.deadline = clock.deadline - anyio.current_time(), math.inf
    try:
        yield
    finally:
        clock.deadline = anyio.current_time() + left


@asynccontextmanager
async def _stopping_late(seconds: float) -> AsyncIterator[None]:
    """A cancellation reaches the block only after that long."""
    shield = anyio.CancelScope(shield=True)

    async def pass_on() -> None:
        try:
            await anyio.sleep_forever()
        finally:
            shield.deadline = anyio.current_time() + seconds

    async with task_group() as tasks:
        tasks.start_soon(pass_on)
        with shield:
            yield
        tasks.cancel_scope.cancel()


def _spent(call: int, began: float, usage: Usage) -> Spent:
    return Spent(call, time.monotonic() - began, usage.input_tokens, usage.output_tokens, usage.cost)
