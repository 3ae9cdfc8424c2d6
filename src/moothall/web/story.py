"""A room's log as its page tells it: each entry in its setting, and the pictures drawn from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from moothall.hall.views import Line, Sealed
from moothall.rules.entries import (
    Answered,
    Based,
    Collated,
    Entry,
    Event,
    Holder,
    Joined,
    Marked,
    Opened,
    Posted,
    Proposed,
    RoundBegan,
    Seated,
    SeatEvent,
)
from moothall.rules.frozen import frozen
from moothall.rules.lessons import first_answers
from moothall.rules.marks import right_and_wrong
from moothall.rules.positions import position_key

GRID_ROUNDS = 8


@frozen
class Told:
    number: int
    at: float
    event: Event | Sealed
    round: str  # its column in the grid
    holder: Holder | None  # of its seat, at the time
    refers: "Told | None"  # the entry that it rebuts, or the revision that it replaces


@frozen
class Answer:
    """Where a council's member stands, as of its last revealed answer."""

    seat: str
    position: str
    body: str
    moved_from: str
    signs: tuple[str, ...]
    signed_by: tuple[str, ...]  # the other seats that hold or sign this position


@dataclass
class Story:
    entries: list[Told] = field(default_factory=list)
    revisions: dict[str, int] = field(default_factory=dict)  # each id, and its place in the room's order
    _holders: dict[str, Holder | None] = field(default_factory=dict)
    _last_words: dict[str, int] = field(default_factory=dict)

    @property
    def opened(self) -> Opened:
        assert isinstance(self.entries[0].event, Opened)
        return self.entries[0].event

    def entry(self, number: int) -> Told:
        return self.entries[number - 1]

    def latest(self, *kinds: str) -> list[Told]:
        return [told for told in reversed(self.entries) if told.event.kind in kinds]

    def add(self, line: Line) -> None:
        event, seat = line.event, getattr(line.event, "seat", "")
        column = self.entries[-1].round if self.entries else "1"
        match event:
            case Opened(places=places):
                self._holders |= {place.name: place.holder for place in places}
            case Seated(place=place):
                self._holders[place.name] = place.holder
            case Joined(seats=seats, holder=holder):
                self._holders |= dict.fromkeys(seats, holder)
            case RoundBegan(round=number, ballot=ballot):
                column = f"{number}, ballot" if ballot else str(number)
            case Collated(asked=asked) if asked:
                column = "2"
            case Proposed(revision=revision) | Based(revision=revision):
                self.revisions.setdefault(revision, len(self.revisions) + 1)
        self.entries.append(Told(line.number, line.at, event, column, self._holders.get(seat), self._referred(event)))
        if event.kind in ("posted", "proposed", "ruled", "voted", "sealed"):
            self._last_words[seat] = line.number

    def grid(self) -> dict[str, dict[str, list[Told]]]:
        """The latest rounds, each with every seat's moves in it."""
        columns: dict[str, dict[str, list[Told]]] = {}
        for told in reversed(self.entries):
            if told.round not in columns and len(columns) == GRID_ROUNDS:
                break
            column = columns.setdefault(told.round, defaultdict(list))
            if isinstance(told.event, SeatEvent | Sealed):
                column[told.event.seat].insert(0, told)
        return dict(reversed(columns.items()))

    def key(self, position: str) -> str:
        return position_key(position, self.opened.options)

    @property
    def mark(self) -> str:
        """The right answer, as last marked."""
        return next((told.event.answer for told in reversed(self.entries) if isinstance(told.event, Marked)), "")

    def marking(self, answer: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The seats that were right at first, and those that were wrong."""
        log = (Entry(told.number, told.at, told.event) for told in self.entries if not isinstance(told.event, Sealed))
        return right_and_wrong(first_answers(log), answer, self.opened.options)

    def answers(self) -> dict[str, Answer]:
        key = self.key
        given: dict[str, list[Answered]] = defaultdict(list)
        for told in self.entries:
            if isinstance(told.event, Answered):
                given[told.event.seat].append(told.event)
        behind = {seat: {*map(key, (each[-1].position, *each[-1].sign))} for seat, each in given.items()}

        def standing(seat: str, each: list[Answered]) -> Answer:
            own = key(each[-1].position)
            body = next((one.body for one in reversed(each) if one.body.strip() and key(one.position) == own), "")
            moved_from = next((one.position for one in reversed(each) if key(one.position) != own), "")
            signed_by = tuple(other for other in given if other != seat and own in behind[other])
            return Answer(seat, each[-1].position, body, moved_from, each[-1].sign, signed_by)

        return {seat: standing(seat, each) for seat, each in given.items()}

    def _referred(self, event: Event | Sealed) -> Told | None:
        number = 0
        if isinstance(event, Proposed | Based):
            number = event.replaces
        elif isinstance(event, Posted) and event.reply_to:
            number = int(event.reply_to[1:]) if event.reply_to[0] == "#" else self._last_words.get(event.reply_to, 0)
        return self.entry(number) if 0 < number <= len(self.entries) else None


def tell(lines: Sequence[Line]) -> Story:
    story = Story()
    for line in lines:
        story.add(line)
    return story
