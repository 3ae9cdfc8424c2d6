"""An agent that got no reply sends its call again. If that call set members going, they must not be paid twice."""

from dataclasses import replace
from hashlib import blake2b

from moothall.hall import access, shelf, turns
from moothall.hall.journal import Journal, Transaction
from moothall.hall.values import Caller, Joining, News, Plan
from moothall.rules.pages import START, Page
from moothall.rules.room import Seat
from moothall.rules.seating import ALL_SEATS
from moothall.rules.text import fold
from moothall.store import openings, rooms

NOTE = "the same call has opened this room already, so no other is opened"


def key_of(caller: Caller, plan: Plan) -> str:
    """What a call is known by if it comes again. Empty where a second one is another's, or costs nothing.

    With no window to tell callers apart, only a room of members alone is safe to share: it has no token to lose.
    """
    driven = [bool(place.holder and place.holder.member) for place in plan.opened.places]
    if caller.holder.person or not any(driven) or not (caller.holder.window or (all(driven) and not plan.seat)):
        return ""
    places = tuple(replace(place, reserve=False) for place in plan.opened.places)  # the hall draws those by lot
    asked = replace(plan, opened=replace(plan.opened, places=places, weights=None))
    return blake2b(repr((caller.user, caller.folder, caller.holder, asked)).encode(), digest_size=16).hexdigest()


def first_room(transaction: Transaction, plan: Plan, key: str, since: float) -> Journal | None:
    """The room that the call opened before, while it is open and only its members have gone on."""
    connection, caller = transaction.connection, transaction.caller
    guide = shelf.visible_guide(connection, caller, plan.opened.guide) if plan.opened.guide else None
    found = openings.latest(connection, guide.project if guide else caller.home, key, since)
    loaded = found and rooms.load(connection, found[0])
    if not (found and loaded and access.belongs(connection, caller, loaded[1].project)):
        return None
    journal = transaction.journal(*loaded)
    journal.skip_overdue()
    room = journal.room
    own = [seat for seat in room.seats if fold(seat.name) == fold(plan.seat) or _among_all(seat, plan)]
    moved_on = any(seat.last > found[1] for seat in room.seats if not seat.member)
    handed_over = any(seat.holder != caller.holder for seat in own)
    return journal if room.state == "open" and not (moved_on or handed_over) else None


def _among_all(seat: Seat, plan: Plan) -> bool:
    return plan.seat == ALL_SEATS and not (seat.member or seat.person)


def answer(journal: Journal, plan: Plan, hold: bool) -> News:
    """Only a token's hash is kept, so a seat is retaken."""
    if plan.seat:
        return replace(turns.join(journal, Joining(journal.room.id, plan.seat, retake=True), hold), note=NOTE)
    return News(journal.room, Page("", START, more=False), journal.paused, note=NOTE)
