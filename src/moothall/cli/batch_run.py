"""Asking a batch's questions a few at a time, within the run's cap, and stopping when that is pointless."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace

import anyio

from moothall.cli.following import PAUSE_CHECK_SECONDS
from moothall.driver.drive import LASTING
from moothall.hall.batches import Result
from moothall.hall.service import Hall
from moothall.hall.values import Caller, Plan
from moothall.rules.entries import Budget
from moothall.rules.frozen import frozen
from moothall.rules.in_person import for_a_person
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted
from moothall.tasks import task_group

FAILURES_IN_A_ROW = 10  # after which a member is taken to be down
TAKE_UPS = 3  # of a room that keeps being left paused


@dataclass
class Job:
    """One council, for all the rows that ask its question."""

    key: str
    plan: Callable[[], Awaitable[Plan]]
    truth: str = ""
    result: Result | None = None
    done: anyio.Event = field(default_factory=anyio.Event)


@frozen
class Cap:
    """What all of a run's councils may spend, over all its starts."""

    calls: int | None = None
    cost: float | None = None


def allowance(budget: Budget, result: Result | None) -> Budget | None:
    """What a question may yet spend, if it is to go on. Only a council that failed starts its budget anew."""
    if result is None or result.state == "failed":
        return budget
    calls = budget.max_calls - result.calls
    cost = None if budget.max_cost is None else max(0, budget.max_cost - result.cost)
    if result.finished or (result.state == "cut_short" and (calls < 1 or cost == 0)):
        return None
    return Budget(max(1, calls), cost, budget.timeout)


class Run:
    def __init__(self, hall: Hall, caller: Caller, jobs: list[Job], budget: Budget, cap: Cap) -> None:
        self.hall, self.caller, self.jobs, self.budget, self.cap = hall, caller, jobs, budget, cap
        self.calls = sum(job.result.calls for job in jobs if job.result)
        self.cost = sum(job.result.cost for job in jobs if job.result)
        self.promised = 0  # calls that running councils may yet make
        self._running = 0
        self._dearest: float | None = None  # of the councils that have ended since this start
        self.outage = self.capped = ""  # why no more are begun
        self._failing = Counter[str]()
        self._one_ended, self._queue = anyio.Event(), anyio.Lock()

    async def work(self, at_once: int, advance: Callable[[], None]) -> None:
        async def take(waiting: Iterator[Job]) -> None:
            for job in waiting:
                try:
                    await self._settle(job)
                except Refusal as refusal:
                    self.outage = self.outage or str(for_a_person(refusal))
                job.done.set()
                advance()

        waiting = iter(self.jobs)
        async with task_group() as tasks:
            for _ in range(at_once):
                tasks.start_soon(take, waiting)

    async def _settle(self, job: Job) -> None:
        if budget := await self._admit(job):
            try:
                await self._ask(job, budget)
            finally:
                self.promised, self._running = self.promised - budget.max_calls, self._running - 1
                self._dearest = max(self._dearest or 0, job.result.cost if job.result else 0)
                self._one_ended.set()
        if job.truth and job.result and job.result.finished and job.result.mark != job.truth:
            await self.hall.tracks.mark(self.caller, job.result.room, job.truth)

    async def _admit(self, job: Job) -> Budget | None:
        """Questions begin in the file's order."""
        if self.outage or self.capped or not allowance(self.budget, job.result):
            return None
        async with self._queue:
            wanted = allowance(self.budget, await self._look(job))  # another run may have got there first
            return wanted and await self._promise(wanted)

    async def _promise(self, wanted: Budget) -> Budget | None:
        """A share of the cap. Near its end councils go one at a time, so that at most one is cut short."""
        most = math.inf if self.cap.calls is None else self.cap.calls
        while self._running and (self.calls + self.promised + wanted.max_calls > most or self._is_near_cost_cap()):
            self._one_ended = anyio.Event()
            await self._one_ended.wait()
        if self.cap.calls is not None and self.calls >= self.cap.calls:
            self.capped = f"The run's cap of {counted(self.cap.calls, 'call')} is spent. Raise --total-calls."
        if self.cap.cost is not None and self.cost >= self.cap.cost:
            self.capped = f"The run's cap of ${self.cap.cost:g} is spent. Raise --total-cost."
        if self.outage or self.capped:
            return None
        costs = [wanted.max_cost, None if self.cap.cost is None else self.cap.cost - self.cost]
        cost = min((each for each in costs if each is not None), default=None)
        budget = Budget(int(min(wanted.max_calls, most - self.calls)), cost, wanted.timeout)
        self.promised, self._running = self.promised + budget.max_calls, self._running + 1
        return budget

    def _is_near_cost_cap(self) -> bool:
        """Whether one more council might pass it. Until one has ended, nothing says what they cost."""
        if self.cap.cost is None:
            return False
        return self._dearest is None or self.cost + (self._running + 1) * self._dearest > self.cap.cost

    async def _ask(self, job: Job, budget: Budget) -> None:
        plan, retry = await job.plan(), bool(job.result and job.result.state == "failed")
        plan = replace(plan, opened=replace(plan.opened, budget=budget), meeting=job.key)
        for _ in range(TAKE_UPS):
            room = (await self.hall.open(self.caller, plan)).room
            while True:
                room = await self.hall.wait(self.caller, room, lambda now: now.state != "open", PAUSE_CHECK_SECONDS)
                result = await self._look(job)
                if result is None or result.state != "open":
                    break
            if result is None or result.state != "paused":
                return self._note_failures(result, retry) if result else None
        raise Refusal("paused", f"{room.id} was left paused {TAKE_UPS} times.", "Mend what the errors above name.")

    async def _look(self, job: Job) -> Result | None:
        before, job.result = job.result, (await self.hall.batches.results(self.caller, [job.key])).get(job.key)
        for sign, result in ((-1, before), (1, job.result)):
            if result:
                self.calls, self.cost = self.calls + sign * result.calls, self.cost + sign * result.cost
        return job.result

    def _note_failures(self, result: Result, retry: bool) -> None:
        """Questions that fail again are no sign of an outage, and must not keep a run from those after them."""
        failures = dict(result.failures)
        for member in {spend.member for spend in result.spending} - set(failures):
            self._failing[member] = 0
        for member, words in failures.items():
            self._failing[member] += not retry
            if words.removeprefix(f"{member}: ").replace(" ", "_").startswith(LASTING):
                self.outage = self.outage or words
            elif self._failing[member] >= FAILURES_IN_A_ROW:
                self.outage = self.outage or f"{member} failed {FAILURES_IN_A_ROW} questions in a row. {words}"
