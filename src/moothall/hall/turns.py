"""A seat's calls: join, act and read."""

from dataclasses import replace
from hashlib import blake2b

from moothall.hall import invites
from moothall.hall.activity import note_activity
from moothall.hall.ids import new_id, new_token
from moothall.hall.journal import Journal, Transaction
from moothall.hall.values import Ballot, Joining, News
from moothall.rules import reading, seating
from moothall.rules.acts import Act, Post, Propose, Verdict, Vote, check_open, decide
from moothall.rules.delivery import needs_no_wait, space_beside
from moothall.rules.entries import Extended, Joined, Passed, Proposed, Ruled, Voted
from moothall.rules.names import free_name, plain_name
from moothall.rules.pages import PAGE_BYTES, START, Cursor, Page, parse_cursor
from moothall.rules.reading import Reading
from moothall.rules.refusal import Refusal
from moothall.rules.room import Room, Seat
from moothall.store import seats
from moothall.store.seats import LastWrite, Sitting


def join(journal: Journal, joining: Joining, hold: bool, draft: str = "") -> News:
    if not journal.room.extendable:
        check_open(journal.room)
    journal.skip_overdue()
    name = joining.seat
    if joining.full_name:  # the caller's own word for itself, which need be neither plain nor unique
        name = free_name(plain_name(joining.full_name) or "agent", (seat.name for seat in journal.room.seats))
    invites.check_seat(journal, name)
    joined = seating.join(journal.room, name, journal.transaction.caller.holder, joining.persona, joining.retake)
    joined = replace(joined, full_name=joining.full_name)
    tokens = tuple((name, new_token()) for name in joined.seats)
    recap_until = min(seats.cursor(journal.connection, journal.room.id, name).whole for name in joined.seats)
    journal.append(joined)
    note_activity(journal.transaction, "room", journal.room.id)
    for name, token in tokens:
        seats.issue(journal.connection, journal.room.id, Sitting(name, Reading(recap_until=recap_until)), token)
    first = min(map(journal.room.seat, joined.seats), key=lambda seat: (seat.judge, seat not in journal.room.due))
    sitting, note = Sitting(first.name, Reading(recap_until=recap_until)), ""
    if draft or joining.opening.strip():
        base = journal.room.revision
        sitting = replace(sitting, reading=sitting.reading.having(base.entry)) if draft and base else sitting
        sitting, entry = submit(journal, sitting, Propose(draft) if draft else Post(joining.opening), None)
        note = _note(journal, entry)
        if draft and base and entry:
            note += f', in place of version {base.version}, unread: guide_get(revision="{base.id}")'
        journal.settle()
    return replace(_deliver(journal, sitting, START, hold, space_beside(tokens)), tokens=tokens, note=note)


def vote_in_person(journal: Journal, ballot: Ballot) -> None:
    """A person keeps no token: the surface has shown them the revision that their ballot names."""
    room, caller, acts = journal.room, journal.transaction.caller, _acts(ballot)
    if not any(seat.person for seat in room.seats) and not room.awaits_a_ruling:
        check_open(room)
    name = ballot.seat or invites.own_seat(journal) or seating.persons_seat(room).name
    invites.check_seat(journal, name)
    if held := room.find(name):
        seating.check_is_own(held, caller.holder)
    if held and held.person and _is_repeat(journal, held, ballot):
        return
    if not (room.awaits_a_ruling and isinstance(acts[0], Verdict)):
        check_open(room)
    if not (held and held.person):
        journal.append(seating.join(room, name, caller.holder, "", retake=False))
    elif held.holder and held.holder.user != caller.holder.user:  # it was kept for whichever person came first
        journal.append(Joined((held.name,), caller.holder, ""))
    shown = (room.revision.entry,) if room.revision and room.revision.id == ballot.revision else ()
    for each in acts:
        submit(journal, Sitting(name, Reading(shown=shown)), each, None)
    seat = journal.room.seat(name)
    seats.note_write(journal.connection, room.id, _ballot_key(seat, ballot), seat.last)
    journal.settle()


def _acts(ballot: Ballot) -> list[Act]:
    acts: list[Act] = [Post(ballot.post, ballot.reply_to, plain=True)] if ballot.post.strip() else []
    if ballot.reply_to and not acts:
        raise Refusal("no_body", "A reply has no words.", "Say what you have to post, or reply to nobody.")
    if ballot.vote:
        acts.append(Vote(ballot.revision, ballot.vote, ballot.reason))
    if ballot.winner:
        acts.append(Verdict(ballot.winner, ballot.reason))
    if ballot.passes and acts:
        raise Refusal("bad_pass", "A pass comes with no words, vote or verdict.", "Leave them out, or do not pass.")
    if not (ballot.passes or acts):
        raise Refusal("no_body", "There is nothing to post.", "Write something, or pass.")
    return acts or [Post()]


def _is_repeat(journal: Journal, seat: Seat, ballot: Ballot) -> bool:
    """Of any ballot from the same page; or with no page, of the seat's last, unless it is due again."""
    if not ballot.after and seat in journal.room.due:
        return False
    return seats.find_write(journal.connection, journal.room.id, _ballot_key(seat, ballot)) is not None


def _ballot_key(seat: Seat, ballot: Ballot) -> str:
    return _key(seat, _acts(ballot), ballot.after or f"last {seat.last}")


def _key(seat: Seat, written: object, place: object) -> str:
    return blake2b(ascii((seat.name, seat.since, written, place)).encode(), digest_size=16).hexdigest()


def act(transaction: Transaction, token: str, act: Act, after: str, hold: bool) -> News:
    journal, sitting = transaction.seat(token)
    journal.skip_overdue()
    room, seat = journal.room, journal.room.seat(sitting.seat)
    cursor = _cursor(after, room)
    key = _key(seat, act, cursor)
    start = cursor or sitting.reading.cursor
    if cursor:
        entry = seats.find_write(journal.connection, room.id, key) or 0
    elif key == sitting.last_write.key and seat not in room.due:
        entry, start = sitting.last_write.entry, sitting.last_write.start
    else:
        entry = 0
    if not entry:
        sitting, entry = submit(journal, sitting, act, cursor)
        journal.settle()
        if entry:
            sitting = replace(sitting, last_write=LastWrite(key, entry, start))
        if entry and cursor:
            seats.note_write(journal.connection, room.id, key, entry)
    return _deliver(journal, sitting, start, hold, note=_note(journal, entry))


def read(transaction: Transaction, token: str, after: str, hold: bool, space: int = PAGE_BYTES) -> News:
    journal, sitting = transaction.seat(token)
    journal.skip_overdue()
    start = _cursor(after, journal.room) or sitting.reading.cursor
    return _deliver(journal, sitting, start, hold, space, stored=sitting)


def show_missed(transaction: Transaction, token: str, after: str) -> News:
    """The news that goes with a stale act's refusal. The cursor stays, so the same act is refused again."""
    journal, sitting = transaction.seat(token)
    room = journal.room
    start = _cursor(after, room) or sitting.reading.cursor
    if room.revision:
        start = min(start, Cursor(room.revision.entry - 1))
    page, shown = reading.read(room, journal.log, room.seat(sitting.seat), sitting.reading, start)
    save(journal, replace(sitting, reading=replace(shown, cursor=sitting.reading.cursor)))
    return News(room, page, journal.paused, sitting.seat)


def submit(journal: Journal, sitting: Sitting, act: Act, after: Cursor | None) -> tuple[Sitting, int]:
    """Append one act, and return its entry's number, or 0 if it changed nothing."""
    if isinstance(act, Verdict) and journal.room.awaits_a_ruling:
        journal.append(Extended(journal.room.settings.max_rounds))
    room = journal.room
    proposing = isinstance(act, Propose)
    sight = reading.sight(room, sitting.reading, after)
    text, revision = (journal.table_text(), new_id("rev")) if proposing else ("", "")
    event = decide(room, room.seat(sitting.seat), act, sight, text, revision)
    if event is None:
        return sitting, 0
    journal.append(event)
    if proposing:
        sitting = replace(sitting, reading=sitting.reading.having(journal.room.head))
    return sitting, journal.room.head


def save(journal: Journal, sitting: Sitting) -> None:
    mates = journal.room.mates(journal.room.seat(sitting.seat))
    seats.save(journal.connection, journal.room.id, sitting, [mate.name for mate in mates])


def _deliver(
    journal: Journal,
    sitting: Sitting,
    start: Cursor,
    hold: bool,
    space: int = PAGE_BYTES,
    stored: Sitting | None = None,
    note: str = "",
) -> News:
    """The seat's news; or nothing yet, if the caller would hold the reply, which may then never be sent."""
    room, seat, paused = journal.room, journal.room.seat(sitting.seat), journal.paused
    page, advanced = reading.read(room, journal.log, seat, sitting.reading, start, space)
    held = hold and not (page.more or paused or needs_no_wait(room, seat))
    if not held:
        sitting = replace(sitting, reading=advanced)
    if sitting != stored:
        save(journal, sitting)
    return News(room, Page("", start, more=False) if held else page, paused, seat.name, note=note, held=held)


def _cursor(after: str, room: Room) -> Cursor | None:
    return parse_cursor(after, room.head) if after.strip() else None


def _note(journal: Journal, entry: int) -> str:
    if not entry:
        return "unchanged: that text is already on the table, and its votes stand"
    match journal.entry(entry).event:
        case Proposed(revision=revision):
            return f"proposed {revision} as #{entry}"
        case Voted(vote=vote):
            return f"voted {vote} as #{entry}"
        case Ruled():
            return f"ruled as #{entry}"
        case Passed():
            return f"passed as #{entry}"
        case _:
            return f"posted #{entry}"
