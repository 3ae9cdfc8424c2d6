"""Calls that return a whole debate at once, for tools that keep no cursor."""

from collections.abc import Iterable
from dataclasses import replace

from moothall.hall import owning, planning, turns
from moothall.hall.journal import Journal, Transaction
from moothall.hall.seam import Service, call
from moothall.hall.values import Caller, Plan
from moothall.rules import limits, seating
from moothall.rules.acts import Post, Verdict
from moothall.rules.entries import Budget, Entry, Holder, Joined, Opened, Posted, RoundBegan, Ruled, Settings
from moothall.rules.frozen import frozen
from moothall.rules.names import free_name, plain_name
from moothall.rules.reading import Reading, is_sealed
from moothall.rules.refusal import Refusal
from moothall.rules.room import Room
from moothall.rules.text import fold, listed, one_line, quoted
from moothall.store import rooms
from moothall.store.seats import Sitting


@frozen
class Minutes:
    """Every post and verdict that a reader may see."""

    room: Room
    full_names: dict[str, str]  # by seat
    entries: tuple[Entry, ...]


@frozen
class Score:
    """How an open-floor debate stands."""

    room: Room
    full_names: dict[str, str]  # by seat
    arguments: int  # posts and verdicts
    verdict: Ruled | None  # the latest


class Floor(Service):
    @call(repeatable=True)
    async def minutes(self, caller: Caller, token: str) -> Minutes:
        def work(transaction: Transaction) -> Minutes:
            journal, sitting = transaction.seat(token)
            journal.skip_overdue()
            return _minutes(journal.room, journal.after(0), sitting.seat)

        return await self._ledger.write(caller, work)

    @call(repeatable=True)
    async def roundtable(self, caller: Caller, topic: str) -> Room | None:
        """The latest roundtable on a topic, in any state."""
        key = planning.topic_key(topic)
        found = await self._ledger.read(lambda connection: rooms.meeting(connection, caller.user, caller.home, key))
        return await self._ledger.look(caller, found[0].id, lambda journal: journal.room) if found else None

    @call()
    async def take(self, caller: Caller, name: str, round: int, act: Post | Verdict | None) -> Score:
        """An act in the calling window's open-floor debate. With no act, a seat joins, and opens one if need be."""
        limits.check_range("round", round, 1, limits.ROUNDS)
        limits.check_text("The agent's name", name, limits.NOTE)
        key = f"window {caller.holder.window}"

        def work(transaction: Transaction) -> Score:
            found = rooms.meeting(transaction.connection, caller.user, caller.home, key)
            if found and found[0].state == "open" and found[0].settings.open_floor:
                journal = transaction.journal(*found)
            elif act is None:
                journal = owning.write_plan(transaction, _open_floor(key))
            else:
                raise Refusal("no_debate", "No debate is open in this window.", "Register each agent first.")
            _take(journal, _score(journal).full_names, name.strip(), round, act)
            return _score(journal)

        return await self._ledger.write(caller, work)


def _open_floor(key: str) -> Plan:
    settings = Settings("debate", max_rounds=limits.ROUNDS, open_floor=True)
    return Plan(Opened("An open-floor debate", "", settings, Budget(), (), False, "", "other"), meeting=key)


def _take(journal: Journal, full_names: dict[str, str], name: str, round: int, act: Post | Verdict | None) -> None:
    caller, seats = journal.transaction.caller, {fold(full): seat for seat, full in full_names.items()}
    if act is None:
        if fold(name) not in seats:
            seat = free_name(plain_name(name) or "agent", seats.values())
            journal.append(replace(seating.join(journal.room, seat, caller.holder, "", retake=False), full_name=name))
        return
    if fold(name) not in seats:
        problem = f"{quoted(name)} has not registered."
        raise Refusal("unknown_seat", problem, f"Register it, or name one of: {one_line(listed(seats), 400)}.")
    held = journal.room.seat(seats[fold(name)]).holder or Holder(person=True)
    if held.member or held.person or (held.user, held.window) != (caller.holder.user, caller.holder.window):
        raise Refusal("anothers_seat", f"{quoted(name)} was not registered in this window.", "Register another name.")
    if round != journal.room.round:
        journal.append(RoundBegan(round))
    if isinstance(act, Post):
        act = replace(act, reply_to=seats.get(fold(act.reply_to), act.reply_to))
    else:
        act = replace(act, winner=seats.get(fold(act.winner), act.winner))
    turns.submit(journal, Sitting(seats[fold(name)], Reading()), act, None)
    journal.settle()


def _score(journal: Journal) -> Score:
    """While each seat is with whoever registered it, the room's counters say it all, and the log is not read."""
    room = journal.room
    sat = {seat.name: journal.entry(seat.since).event for seat in room.seats}
    names = {seat: event.full_name for seat, event in sat.items() if isinstance(event, Joined) and event.full_name}
    if len(names) == len(sat) and not room.sealed:
        count, ruled_at = sum(s.turns for s in room.seats), max((s.vote_entry for s in room.seats), default=0)
        latest = [journal.entry(ruled_at)] if ruled_at else []
    else:
        minutes = _minutes(room, journal.after(0))
        names, count, latest = minutes.full_names, len(minutes.entries), list(reversed(minutes.entries))
    return Score(room, names, count, next((entry.event for entry in latest if isinstance(entry.event, Ruled)), None))


def _minutes(room: Room, log: Iterable[Entry], reader: str = "") -> Minutes:
    full_names, entries = {seat.name: seat.name for seat in room.seats}, []
    for entry in log:
        event = entry.event
        if isinstance(event, Joined) and event.full_name:
            full_names[event.seats[0]] = event.full_name
        elif isinstance(event, Posted | Ruled):
            own = event.seat == reader and entry.number > room.seat(reader).since
            entries += [entry] if own or not is_sealed(room, entry) else []
    return Minutes(room, full_names, tuple(entries))
