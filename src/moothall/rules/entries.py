"""What a room's log can hold. These are stored, so a field is never renamed or dropped."""

from typing import Literal

from moothall.rules.frozen import frozen
from moothall.rules.review.evidence import Evidence
from moothall.rules.review.findings import Checked, GuideText
from moothall.rules.review.material import Material
from moothall.rules.review.merging import Group
from moothall.rules.review.reconciling import Report, Stance
from moothall.rules.text import digest
from moothall.rules.weighing import Weights
from moothall.rules.words import Choice, Ending, Format, GuideKind, Rule


@frozen
class Settings:
    format: Format = "consensus"
    rule: Rule = "unanimous"
    max_rounds: int = 8
    min_turns_before_agree: int = 1
    turn_timeout: float = 0  # seconds; 0 waits for ever
    join_window: float = 3  # seconds without a new joiner, after which a roundtable reveals its openings
    open_floor: bool = False  # in a debate: anyone may join or rule, and the caller numbers the rounds


@frozen
class Budget:
    """What a room's members may spend before it stalls."""

    max_calls: int = 30
    max_cost: float | None = None  # US dollars
    timeout: float | None = None  # seconds with a member running

    def changed(self, max_calls: int | None, max_cost: float | None, timeout: float | None) -> "Budget":
        """This budget, but for the limits that are given."""
        return Budget(
            self.max_calls if max_calls is None else max_calls,
            self.max_cost if max_cost is None else max_cost,
            self.timeout if timeout is None else timeout,
        )


@frozen
class Holder:
    """Who sits in a seat: a member, a person or else an outside agent. An empty string means unknown."""

    member: str = ""
    person: bool = False
    client: str = ""  # as it names itself
    window: str = ""  # the client's connection, where the transport has one
    family: str = ""
    scripted: bool = False
    user: str = ""  # who had signed in, where the hall has sign-in
    shared: bool = False  # a member that the hall runs for its users
    model: str = ""  # as configured; of a shared member, only a digest of that

    @property
    def tracked(self) -> str:
        """What a track record knows a member by. Another model, or another user's member of that name, is another."""
        traits = (self.model, self.family, self.user, self.scripted, self.shared)
        return f"{self.member[:40]} {digest(ascii((self.member, *traits)))}" if any(traits) else self.member


@frozen
class Place:
    """A seat as the owner sets it out. With no holder, it waits for an agent to join."""

    name: str
    judge: bool = False
    holder: Holder | None = None
    persona: str = ""
    reserve: bool = False  # a council asks it only if the others differ


@frozen
class Voice:
    seat: str
    words: str


@frozen
class Spend:
    """One member's calls in a room. Tokens and cost are sums over the calls that reported them."""

    member: str
    calls: int
    seconds: float
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    uncounted_calls: int
    unpriced_calls: int
    unfinished_calls: int


@frozen
class Weighed:
    """What a track record made of a council's blind answers."""

    position: str  # the verdict; in a stalled council, the answer that the record favours
    behind: int  # how many gave it
    answers: int
    marked: int  # the marked answers behind its weight
    probability: float | None = None  # that it is right, if those are enough
    overruled: bool = False  # most of the answers were for one other position


@frozen
class Receipt:
    revision: str
    guide: str  # with `version`, set once the revision is agreed
    version: int
    changes: str
    agreed: tuple[Voice, ...]
    dissent: tuple[Voice, ...]
    abstained: tuple[Voice, ...]
    failed: tuple[Voice, ...]
    silent: tuple[str, ...]
    holders: str
    spending: tuple[Spend, ...]
    seconds: float
    verdict: str = ""  # a council's winning position, or a debate's winner
    answer: str = ""  # the words that went with it, verbatim
    not_asked: tuple[str, ...] = ()
    report: Report | None = None  # a review's
    problems: tuple[str, ...] = ()  # each way in which that report is incomplete
    weighed: Weighed | None = None


@frozen
class Opened:
    topic: str
    context: str
    settings: Settings
    budget: Budget
    places: tuple[Place, ...]
    sealed: bool
    guide: str  # the slug that the room writes to; empty to take one from the topic
    guide_kind: GuideKind
    options: tuple[str, ...] = ()  # what a council chooses from
    checkable: bool = False  # a council's question has one short right answer, so a track record may learn from it
    weights: Weights | None = None  # that record as it stood; with none, the vote is equal
    kind: Literal["opened"] = "opened"


@frozen
class Recollection:
    """A past decision, as a new room is reminded of it."""

    source: str  # the id of the room or note that it comes from, or a guide's slug
    day: str
    standing: str  # the server's words, such as "agreed" or "not agreed: stalled"
    words: str


@frozen
class Recalled:
    recollections: tuple[Recollection, ...]
    kind: Literal["recalled"] = "recalled"


@frozen
class Seated:
    """The owner added a seat, or replaced its holder."""

    place: Place
    replaced: bool
    kind: Literal["seated"] = "seated"


@frozen
class Joined:
    seats: tuple[str, ...]
    holder: Holder
    persona: str = ""
    retake: bool = False
    full_name: str = ""  # as given, where that could not name a seat
    kind: Literal["joined"] = "joined"


@frozen
class Posted:
    seat: str
    body: str
    reply_to: str = ""
    evidence: tuple[Evidence, ...] = ()
    kind: Literal["posted"] = "posted"


@frozen
class Passed:
    seat: str
    kind: Literal["passed"] = "passed"


@frozen
class Proposed:
    seat: str  # empty for a draft from an owner who holds no seat
    revision: str
    text: str
    summary: str = ""
    replaces: int = 0  # the entry of the revision that was on the table
    kind: Literal["proposed"] = "proposed"


@frozen
class Based:
    """The guide's latest version goes on the table: when the room opens, or when another room agrees first."""

    version: int
    revision: str
    text: str
    replaces: int = 0
    set_aside: str = ""  # this room's own changes, as a diff
    retired: bool = False
    kind: Literal["based"] = "based"


@frozen
class Voted:
    seat: str
    revision: str
    vote: Choice
    reason: str
    evidence: tuple[Evidence, ...] = ()
    kind: Literal["voted"] = "voted"


@frozen
class Ruled:
    """A verdict in a debate. One that is not final, given once the judges are due, asks for another round."""

    seat: str
    winner: str  # a side; empty for inconclusive
    reason: str
    final: bool
    round: int
    kind: Literal["ruled"] = "ruled"


@frozen
class Answered:
    """A council member's answer. It stands behind its own position, and behind each that it signs."""

    seat: str
    body: str
    position: str
    sign: tuple[str, ...] = ()
    kind: Literal["answered"] = "answered"


@frozen
class Asked:
    """A council turns to seats that it held in reserve."""

    seats: tuple[str, ...]
    kind: Literal["asked"] = "asked"


@frozen
class Submitted:
    """What a review is about."""

    material: Material
    guides: tuple[GuideText, ...]  # with no text for those that the hall holds
    kind: Literal["submitted"] = "submitted"


@frozen
class Reported:
    """A reviewer's reply to one part of the code, or of the contested findings."""

    seat: str
    part: str = ""  # a digest of what it was shown
    findings: tuple[Checked, ...] = ()
    stances: tuple[Stance, ...] = ()
    left_out: tuple[str, ...] = ()  # guides that did not fit its window
    last: bool = True  # of its turn
    kind: Literal["reported"] = "reported"


@frozen
class Collated:
    """A review's findings, merged as this entry is stored, and which of them each seat is now asked about."""

    groups: tuple[Group, ...] = ()
    asked: tuple[tuple[str, tuple[int, ...]], ...] = ()
    kind: Literal["collated"] = "collated"


@frozen
class Skipped:
    seat: str
    why: Literal["timeout", "owner", "failed"]
    cause: str = ""
    kind: Literal["skipped"] = "skipped"


@frozen
class Revealed:
    kind: Literal["revealed"] = "revealed"


@frozen
class RoundBegan:
    round: int
    ballot: bool = False
    kind: Literal["round"] = "round"


@frozen
class JudgesCalled:
    last_word: bool  # the sides have stalled, rather than agreed
    kind: Literal["judges_called"] = "judges_called"


@frozen
class Extended:
    max_rounds: int
    budget: Budget | None = None  # a fresh one, for a room that had stopped
    kind: Literal["extended"] = "extended"


@frozen
class Ended:
    state: Ending
    reason: str  # the server's words
    decision: str = ""  # the owner's words
    receipt: Receipt | None = None  # added as the entry is stored
    kind: Literal["ended"] = "ended"


@frozen
class Marked:
    """The right answer to an ended council's question, in place of any given before. An empty one withdraws that."""

    answer: str
    by: str = ""  # who had signed in
    kind: Literal["marked"] = "marked"


SeatEvent = Posted | Passed | Proposed | Voted | Ruled | Answered | Reported | Skipped
RoomEvent = (
    Opened | Recalled | Seated | Joined | Based | Asked | Revealed | RoundBegan | JudgesCalled | Extended | Ended
)
Event = SeatEvent | RoomEvent | Submitted | Collated | Marked


@frozen
class Entry:
    number: int
    at: float
    event: Event
