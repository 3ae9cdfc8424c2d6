"""A batch's councils. Each goes by a key made from what was asked, so that a later run finds it and goes on."""

from dataclasses import replace

from moothall.hall import access, owning
from moothall.hall.journal import Journal, Transaction
from moothall.hall.seam import Service, call
from moothall.hall.values import Caller, News, Plan
from moothall.rules import limits, marks, owner
from moothall.rules.entries import Spend
from moothall.rules.frozen import frozen
from moothall.rules.lessons import FirstAnswer, first_answers
from moothall.store import calls, rooms

KEY_PREFIX = rooms.BATCH_KEY
KEYS_A_CALL = 100


@frozen
class Result:
    """How one council stands."""

    room: str
    state: str  # the room's, or `paused`; or `cut_short` if it stalled with members still to answer
    spending: tuple[Spend, ...]
    reason: str = ""
    verdict: str = ""
    answer: str = ""
    mark: str = ""
    answers: tuple[FirstAnswer, ...] = ()
    failures: tuple[tuple[str, str], ...] = ()  # member and cause

    @property
    def finished(self) -> bool:
        return self.state in ("decided", "stalled", "closed")

    @property
    def calls(self) -> int:
        return sum(spend.calls for spend in self.spending)

    @property
    def cost(self) -> float:
        """As far as it is known."""
        return sum(spend.cost or 0 for spend in self.spending)


class Batches(Service):
    @call(repeatable=True)
    async def results(self, caller: Caller, keys: list[str]) -> dict[str, Result]:
        """For each key that has a room."""
        limits.check_count("keys", len(keys), KEYS_A_CALL)
        return await self._ledger.glance(
            caller, lambda t: {key: _result(journal) for key in keys if (journal := _find(t, key))}
        )


def rejoin(transaction: Transaction, plan: Plan) -> News | None:
    """The room that a batch has already opened for this plan, set going again if it stopped before its end."""
    journal = _find(transaction, plan.meeting or "")
    if journal is None:
        return None
    if _state(journal) in ("paused", "failed", "cut_short"):
        owner.check_budget(plan.opened.budget)
        owning.resume(journal, plan.opened.budget)
        owning.check_may_start(journal)
    return owning.report(journal, "rejoined")


def _find(transaction: Transaction, key: str) -> Journal | None:
    connection, caller = transaction.connection, transaction.caller
    found = rooms.meeting(connection, caller.user, caller.home, key) if key.startswith(KEY_PREFIX) else None
    if found is None or found[0].state == "cancelled" or not access.belongs(connection, caller, found[1].project):
        return None
    return transaction.journal(*found)


def _state(journal: Journal) -> str:
    room = journal.room
    return "paused" if journal.paused else "cut_short" if room.state == "stalled" and room.waiting else room.state


def _result(journal: Journal) -> Result:
    room, ended = journal.room, owning.summary(journal).ended
    result = Result(room.id, _state(journal), tuple(calls.spending(journal.connection, room.id)))
    if ended is None or ended.receipt is None:
        return result
    return replace(
        result,
        reason=ended.reason,
        verdict=ended.receipt.verdict,
        answer=ended.receipt.answer,
        mark=marks.answer_in(journal.entry(room.marked_entry)) if room.marked_entry else "",
        answers=first_answers(journal.after(0)),
        failures=tuple((room.seat(voice.seat).member, voice.words) for voice in ended.receipt.failed),
    )
