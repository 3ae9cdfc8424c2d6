"""Rooms that vote on a text: consensus rooms and roundtables."""

from moothall.rules.entries import Ended, Event, JudgesCalled, Revealed, RoundBegan
from moothall.rules.room import Room, names


def next_step(room: Room) -> Event | None:
    if room.phase == "sealed" and not room.waiting:
        return Revealed()
    agree = sides_agree(room)
    if agree and all(judge.vote == "agree" for judge in room.judges):
        return Ended("agreed", "")
    if outage := _outage(room):
        return outage
    if room.judging:
        return None if room.waiting else _after_judging(room)
    if agree and (not room.waiting or any(judge.vote is None for judge in room.judges)):
        return JudgesCalled(last_word=False)
    return None if room.waiting else _after_round(room)


def sides_agree(room: Room) -> bool:
    """The rule is met, and every side has acted since the proposal."""
    if room.revision is None or any(seat.last < room.revision.entry for seat in room.sides):
        return False
    return room.enough(agreeing := sum(seat.vote == "agree" for seat in room.sides)) and agreeing + len(room.judges) > 1


def _outage(room: Room) -> Ended | None:
    """Stop as soon as failures put agreement out of reach, so that the other seats spend nothing on it."""
    failed = tuple(seat for seat in room.seats if seat.acted == "failed")
    if failed and (any(seat.judge for seat in failed) or not room.enough(len(room.sides) - len(failed))):
        return Ended("failed", f"{names(failed)} could not answer")
    return None


def _after_round(room: Room) -> Event:
    if not any(seat.acted == "answered" for seat in room.sides):
        return Ended("failed", f"{names(tuple(seat for seat in room.sides if seat.acted))} did not answer")
    if room.phase != "ballot":
        if room.progress and room.round < room.settings.max_rounds:
            return RoundBegan(room.round + 1)
        if room.revision:
            return RoundBegan(room.round, ballot=True)
    if any(judge.vote != "agree" for judge in room.judges):
        return JudgesCalled(last_word=True)
    return _stall(room)


def _after_judging(room: Room) -> Event:
    objected = any(judge.acted == "answered" and judge.vote == "object" for judge in room.judges)
    sides_split = room.phase == "approval" and not sides_agree(room)
    if (objected or sides_split) and room.progress and room.round < room.settings.max_rounds:
        return RoundBegan(room.round + 1)
    if sides_agree(room):
        return Ended("stalled", f"{names(tuple(j for j in room.judges if j.vote != 'agree'))} did not approve")
    return _stall(room)


def _stall(room: Room) -> Ended:
    """A roundtable need not agree on anything, so one that has run its course is closed."""
    if room.traits.open_seating and not (room.spoken and room.round < room.settings.max_rounds):
        return Ended("closed", f"{room.why_stalled if room.spoken else 'every seat passed'}, with no agreement")
    return Ended("stalled", room.why_stalled)
