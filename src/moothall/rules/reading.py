"""What each reader is shown of a log, and the record of what a seat has been shown."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

from moothall.rules.acts import Sight
from moothall.rules.entries import Based, Entry, Joined, Proposed, Revealed, RoundBegan, SeatEvent
from moothall.rules.frozen import frozen
from moothall.rules.pages import PAGE_BYTES, START, Cursor, Page, Passage, fill_page
from moothall.rules.room import Room, Seat
from moothall.rules.transcript import entry_text, revision_header

REMEMBERED = 4  # revisions that a seat is known to have, to diff against


@frozen
class Log:
    """A room's entries, fetched only as far as they are read."""

    entry: Callable[[int], Entry]
    after: Callable[[int], Iterable[Entry]]


@frozen
class Reading:
    """One token's place in the log."""

    cursor: Cursor = START
    shown: tuple[int, ...] = ()  # the entries of revisions that it has had every page of
    partial: Cursor = START  # how far into the current revision it has had every page
    recap_until: int = 0  # for a retaken seat: up to here it gets only what still matters

    def having(self, revision_entry: int) -> "Reading":
        return replace(self, shown=tuple(sorted({*self.shown, revision_entry}))[-REMEMBERED:], partial=START)


def sight(room: Room, reading: Reading, after: Cursor | None) -> Sight:
    entry = room.revision.entry if room.revision else 0
    shown = entry in reading.shown
    return Sight(shown, shown and entry <= (after or reading.cursor).whole, after is not None)


def essentials(room: Room, seat: Seat | None = None) -> list[int]:
    """The entries without which a seat cannot take its turn."""
    objections = (number for other in room.seats for number in other.objections)
    revision = room.revision.entry if room.revision else 0
    return sorted({1, room.recalled_entry, revision, seat.last if seat else 0, room.ended_entry, *objections} - {0})


def read(
    room: Room, log: Log, seat: Seat, reading: Reading, start: Cursor, space: int = PAGE_BYTES
) -> tuple[Page, Reading]:
    """The seat's next page after `start`, and its reading once it has that page."""
    limit = barrier(room, seat)
    start = _within(room, start, limit)
    entries = log.after(start.whole)
    if reading.cursor.whole < reading.recap_until and start.whole < reading.recap_until:
        kept = (n for n in essentials(room, seat) if start.whole < n <= reading.recap_until)
        entries = chain(map(log.entry, kept), log.after(reading.recap_until))
    reader = SeatReader(room, log, seat, reading.shown)
    page = _stop_at_seal(room, fill_page(reader.passages(entries), start, space), limit)
    if reader.shown != reading.shown:
        reading = replace(reading, shown=reader.shown, partial=START)
    reading = _credit(room, reading, start, page.after)
    reading = replace(reading, cursor=max(reading.cursor, min(page.after, limit)))
    if room.state == "open" and room.revision and not page.more and _skipped(room.revision.entry, reading, page):
        page = Page(page.text, max(Cursor(room.revision.entry - 1), reading.partial), more=True)
    return page, reading


def observe(room: Room, log: Log, start: Cursor) -> Page:
    start = _within(room, start, barrier(room, None))
    return _stop_at_seal(room, fill_page(observed(room, log, start.whole), start), barrier(room, None))


def observed(room: Room, log: Log, after: int) -> Iterator[Passage]:
    """The whole record, with each revision as a change to the one before."""
    for entry in _unsealed(room, log.after(after), barrier(room, None)):
        event = entry.event
        base = log.entry(event.replaces) if isinstance(event, Proposed | Based) and event.replaces else None
        yield Passage(
            entry.number, _placeholder(room, entry) or entry_text(entry, base), event.kind, getattr(event, "seat", "")
        )


class SeatReader:
    """Turns entries into one seat's news: not its own words, and of revisions only what it lacks."""

    def __init__(self, room: Room, log: Log, seat: Seat, shown: tuple[int, ...], own_words: bool = False) -> None:
        self.room, self.log, self.seat, self.shown = room, log, seat, shown
        self.own = set() if own_words else {mate.name for mate in room.mates(seat)}

    def passages(self, entries: Iterable[Entry]) -> Iterator[Passage]:
        for entry in _unsealed(self.room, entries, barrier(self.room, self.seat)):
            yield Passage(entry.number, self._text(entry))

    def _text(self, entry: Entry) -> str:
        event = entry.event
        if isinstance(event, RoundBegan | Revealed) or (isinstance(event, Joined) and entry.number == self.seat.since):
            return ""
        if (
            isinstance(event, SeatEvent)
            and event.kind != "skipped"
            and event.seat in self.own
            and entry.number > self.seat.since
        ):
            return ""
        if not isinstance(event, Proposed | Based):
            return _placeholder(self.room, entry) or entry_text(entry)
        if self.room.revision and entry.number != self.room.revision.entry:
            # If an earlier reply held this text, that reply may be the one that was lost.
            self.shown = tuple(number for number in self.shown if number != entry.number)
            return revision_header(entry.number, event, ", since replaced")
        base = max((number for number in self.shown if number < entry.number), default=0)
        return entry_text(entry, self.log.entry(base) if base else None)


def _credit(room: Room, reading: Reading, start: Cursor, end: Cursor) -> Reading:
    """Count the current revision as shown once its pages have gone out with no gap."""
    if room.revision is None:
        return reading
    entry = room.revision.entry
    had = reading.partial if reading.partial.entry == entry else Cursor(entry - 1)
    if start > had or end <= had:
        return reading
    return reading.having(entry) if end.whole >= entry else replace(reading, partial=end)


def _skipped(revision_entry: int, reading: Reading, page: Page) -> bool:
    return revision_entry <= page.after.whole and revision_entry not in reading.shown


def barrier(room: Room, seat: Seat | None) -> Cursor:
    """The furthest that a reader's cursor may go: to just before the first entry that is sealed from it."""
    if not room.sealed:
        return Cursor(room.head)
    own = [mate.name for mate in room.mates(seat) if mate.sealed > seat.since] if seat else []
    return Cursor(min((s.sealed - 1 for s in room.seats if s.sealed and s.name not in own), default=room.head))


def _within(room: Room, start: Cursor, limit: Cursor) -> Cursor:
    return min(start, limit) if room.state == "open" else start


def _unsealed(room: Room, entries: Iterable[Entry], limit: Cursor) -> Iterator[Entry]:
    """A room that ended before its reveal is read to the end, with placeholders for what stayed sealed."""
    for entry in entries:
        if room.state == "open" and entry.number > limit.entry:
            return
        yield entry


def _stop_at_seal(room: Room, page: Page, limit: Cursor) -> Page:
    return replace(page, after=limit) if limit < page.after and room.extendable and not page.more else page


def _placeholder(room: Room, entry: Entry) -> str:
    return (
        f"#{entry.number} {entry.event.seat}: sealed"
        if isinstance(entry.event, SeatEvent) and is_sealed(room, entry)
        else ""
    )


def is_sealed(room: Room, entry: Entry) -> bool:
    """Whether the entry is still hidden from everyone but its author."""
    event = entry.event
    if not room.sealed or not isinstance(event, SeatEvent) or event.kind == "skipped":
        return False
    return any(seat.name == event.seat and 0 < seat.sealed <= entry.number for seat in room.seats)


def unsealed(room: Room) -> Room:
    """The room as it may be sent to another machine: it tells who has acted in a sealed round, and not how."""
    if not room.sealed:
        return room
    first = min(seat.sealed for seat in room.seats if seat.sealed)
    seats = tuple(
        replace(seat, position="", signs=(), recent=(), turns=0, spoke=False, vote_entry=seat.revealed)
        if seat.sealed
        else seat
        for seat in room.seats
    )
    positions = tuple(each for each in room.positions if each[1] < first)
    return replace(room, seats=seats, positions=positions, progress=False, spoken=False)
