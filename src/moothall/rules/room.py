"""A room's state: ids and counters, with no bodies, so that it stays small however long the log grows."""

import math
from functools import cached_property
from typing import Literal

from moothall.rules.clock import seconds_left
from moothall.rules.entries import Budget, Holder, Settings
from moothall.rules.formats import TRAITS, Traits
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import fold, listed, quoted
from moothall.rules.weighing import Weights
from moothall.rules.words import Choice, Ending, GuideKind

Phase = Literal["sealed", "debate", "ballot", "approval", "last_word"]

# A judge's position is the side that it ruled for, or one of these, which no seat can be named.
INCONCLUSIVE, ANOTHER_ROUND = "=", "+"


@frozen
class Seat:
    name: str
    judge: bool = False
    holder: Holder | None = None
    since: int = 0  # the entry at which the holder sat down
    former: tuple[Holder, ...] = ()
    turns: int = 0  # posts, proposals and objections, which earn the right to agree
    spoke: bool = False  # whether this holder ever has
    last: int = 0  # the entry of its last act
    acted: Literal["", "answered", "skipped", "failed"] = ""  # this round; for a judge, since it was called
    entries: int = 0  # this round
    vote: Choice | None = None  # on the current revision
    position: str = ""  # the key of its answer in a council; its ruling in a debate
    signs: tuple[str, ...] = ()  # the keys of other positions that it stands behind
    vote_entry: int = 0  # the entry of its vote, answer or ruling
    revealed: int = 0  # `vote_entry` as of the last reveal
    reserve: bool = False  # not asked yet
    objections: tuple[int, ...] = ()
    recent: tuple[str, ...] = ()  # gists of its last few acts
    sealed: int = 0  # its first entry that is still sealed
    due_since: float | None = None

    @property
    def member(self) -> str:
        return self.holder.member if self.holder else ""

    @property
    def tracked(self) -> str:
        return self.holder.tracked if self.holder else ""

    @property
    def person(self) -> bool:
        return bool(self.holder and self.holder.person)


@frozen
class Revision:
    id: str
    entry: int
    author: str = ""
    version: int = 0  # set if this is the guide's standing version, untouched


@frozen
class Room:
    id: str
    settings: Settings
    budget: Budget
    seats: tuple[Seat, ...]
    phase: Phase
    guide: str
    guide_kind: GuideKind
    active_at: float = 0  # the time of its last entry
    options: tuple[str, ...] = ()
    weights: Weights | None = None
    head: int = 1
    round: int = 1
    state: Literal["open"] | Ending = "open"
    ended_entry: int = 0
    progress: bool = False  # whether this round has brought anything new
    spoken: bool = False  # whether it has brought anything but passes
    lengthened: bool = False  # whether the round cap has been raised
    last_joined_at: float = 0
    recalled_entry: int = 0
    submitted_entry: int = 0
    collated_entry: int = 0
    marked_entry: int = 0  # the mark that stands
    positions: tuple[tuple[str, int], ...] = ()  # each position's key, and the entry that first gave it
    last_actor: str = ""
    first_author: str = ""
    revision: Revision | None = None
    first_revision: int = 0  # its entry
    proposals: int = 0
    base_version: int = 0
    base_entry: int = 0
    budget_entry: int = 0  # calls made from this entry on count against the budget

    def seat(self, name: str) -> Seat:
        if found := self.find(name):
            return found
        raise Refusal("unknown_seat", f"{self.id} has no seat {quoted(name)}.", f"Name one of: {names(self.seats)}.")

    def find(self, name: str) -> Seat | None:
        for seat in self.seats:
            if seat.name == name:
                return seat
        return next((seat for seat in self.seats if fold(seat.name) == fold(name)), None)

    @cached_property
    def sides(self) -> tuple[Seat, ...]:
        return tuple(seat for seat in self.seats if not seat.judge)

    @cached_property
    def judges(self) -> tuple[Seat, ...]:
        return tuple(seat for seat in self.seats if seat.judge)

    @property
    def traits(self) -> Traits:
        return TRAITS[self.settings.format]

    @cached_property
    def sealed(self) -> bool:
        return any(seat.sealed for seat in self.seats)

    @property
    def gathering(self) -> bool:
        """A roundtable has every opening so far, and is waiting to see who else comes."""
        return self.state == "open" and self.traits.open_seating and self.phase == "sealed" and not self.waiting

    @property
    def why_stalled(self) -> str:
        return "the round cap was reached" if self.round >= self.settings.max_rounds else "no progress"

    @property
    def judging(self) -> bool:
        return self.phase in ("approval", "last_word")

    @property
    def driven(self) -> bool:
        return any(seat.member for seat in self.seats)

    @property
    def shared(self) -> bool:
        """It has members, and they are all the hall's shared ones."""
        return self.driven and all(seat.holder and seat.holder.shared for seat in self.seats if seat.member)

    @property
    def unfinished(self) -> tuple[Seat, ...]:
        """The seats whose answer to this round nobody has seen."""
        return tuple(seat for seat in self.seats if seat.acted != "answered" or seat.sealed)

    @property
    def awaits_a_ruling(self) -> bool:
        """A debate with no judge has run its course, and a side may still rule on it."""
        return self.settings.format == "debate" and self.state == "stalled" and not (self.judges or self.waiting)

    @property
    def members_due(self) -> bool:
        return any(seat.member for seat in self.due)

    @property
    def ready(self) -> tuple[Seat, ...]:
        """The members to run now, side by side. The pen goes alone, so that nobody reviews a text about to change."""
        writing = self.phase == "debate" and self.traits.revisions and (self.revision or not self.traits.open_seating)
        due = (self.pen,) if writing and self.due and self.pen in self.due else self.due
        return tuple(seat for seat in due if seat.member)

    @property
    def extendable(self) -> bool:
        return self.state in ("open", "stalled", "failed")

    @cached_property
    def waiting(self) -> tuple[Seat, ...]:
        """The seats that this round, ballot or call of the judges still needs."""
        called = self.judges if self.judging else self.sides
        everyone = self.phase in ("sealed", "debate")
        return tuple(seat for seat in called if not (seat.acted or seat.reserve) and (everyone or seat.vote != "agree"))

    @cached_property
    def due(self) -> tuple[Seat, ...]:
        if self.state != "open":
            return ()
        return tuple(seat for seat in self.waiting if seat.name != self.last_actor) or self.waiting

    @property
    def yet_to_vote(self) -> tuple[Seat, ...]:
        return tuple(seat for seat in self.seats if self.revision and seat.vote is None)

    @property
    def pen(self) -> Seat:
        """Who keeps the text: the draft's author, or else the first side, unless it has been skipped this round."""
        return min(self.sides, key=lambda seat: (seat.acted in ("skipped", "failed"), seat.name != self.first_author))

    @property
    def deadline(self) -> float | None:
        """When the next seat runs out of time, or a gathering of two or more is over."""
        if self.gathering:
            return self.last_joined_at + self.settings.join_window if len(self.sides) > 1 else None
        since = [seat.due_since for seat in self.due if seat.due_since is not None]
        return min(since) + self.settings.turn_timeout if since else None

    def seconds_left(self, now: float) -> float:
        """Until its deadline."""
        if (deadline := self.deadline) is None:
            return math.inf
        return seconds_left(deadline, self.settings.join_window if self.gathering else self.settings.turn_timeout, now)

    def mates(self, seat: Seat) -> tuple[Seat, ...]:
        """This seat, and those that its agent took in the same join."""
        if seat.member or seat.person:
            return (seat,)
        return tuple(other for other in self.seats if other.since == seat.since and other.holder == seat.holder)

    def earned(self, seat: Seat, more_turns: int = 0) -> bool:
        """Whether the seat may agree. A judge approves the work of others, and need not argue first."""
        return seat.judge or seat.vote == "agree" or seat.turns + more_turns >= self.settings.min_turns_before_agree

    def enough(self, sides: int) -> bool:
        """Whether that many sides, counted over all of them, meet the room's rule."""
        total = len(self.sides)
        match self.settings.rule:
            case "unanimous":
                return sides == total
            case "two_thirds":
                return 3 * sides >= 2 * total
            case "majority":
                return 2 * sides > total


def names(seats: tuple[Seat, ...]) -> str:
    return listed(seat.name for seat in seats)
