"""What goes into the hall and what comes out. All plain frozen values, so that a call can cross a network."""

from collections import Counter
from dataclasses import field
from typing import Literal

from moothall.rules.acts import Act
from moothall.rules.entries import Budget, Ended, Holder, Opened, Settings, Submitted
from moothall.rules.frozen import frozen
from moothall.rules.pages import Page, Passage
from moothall.rules.projects import owned
from moothall.rules.refusal import Refusal
from moothall.rules.review.findings import GuideText
from moothall.rules.review.merging import Group
from moothall.rules.room import Room
from moothall.rules.words import Choice, GuideKind

Action = Literal["extend", "resume", "cancel", "close", "skip", "seat", "invite", "publish", "mark"]
OUTCOME = "outcome"  # as an observer's `after`
View = Literal["text", "diff", "history"]


@frozen
class Caller:
    user: str  # the OS user, or the address of one who has signed in
    project: str = ""
    folder: str = ""  # what members may read; empty for nothing
    holder: Holder = field(default_factory=Holder)
    local: bool = True  # on this process's machine, so it may run this machine's members
    own_process: bool = False  # its window ends when this process does
    signed_in: bool = False  # and so kept to its own projects, and to quotas
    operator: bool = False
    driver: str = ""  # its process, if that is on another machine and runs members there
    address: str = ""  # where it reaches the hall, over HTTP

    @property
    def unfiled(self) -> str:
        """Where its work of no project is kept."""
        return owned(self.user, "") if self.signed_in else ""

    @property
    def home(self) -> str:
        """Where its new work is kept."""
        return self.project or self.unfiled

    @property
    def window(self) -> str:
        """What its window is known by. Where the transport cannot tell windows apart, a client's are all one."""
        return " ".join(filter(None, (self.holder.user, self.holder.client, self.holder.window[:8])))


THE_HALL = Caller("")  # for what a process does of its own accord


@frozen
class Opening:
    topic: str
    seats: tuple[str, ...] = ()  # `name`, `name=member`, `name=auto` or `name=person`
    seat: str = ""  # the one that the caller takes, or `*`
    judges: tuple[str, ...] = ()
    draft: str = ""
    context: str = ""
    guide: str = ""
    kind: GuideKind | None = None
    settings: Settings = field(default_factory=Settings)
    budget: Budget | None = None  # None takes the configuration's
    personas: tuple[str, ...] = ()  # `seat=who it plays`
    recall: bool = True  # whether to open with past decisions


@frozen
class Question:
    """What a council is asked."""

    question: str
    members: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    rounds: int = 3
    files: tuple[str, ...] = ()
    context: str = ""
    budget: Budget | None = None
    recall: bool = True
    checkable: bool = False  # it has one short right answer, as a question with options is taken to


@frozen
class Marking:
    """A council's mark, and the seats whose blind first answers it bears out or not."""

    room: str
    answer: str  # empty once withdrawn
    right: tuple[str, ...] = ()
    wrong: tuple[str, ...] = ()
    verdict_right: bool | None = None  # None if there was no verdict


@frozen
class Review:
    """What a council is to review. With no code, path or range, it is the work in progress."""

    code: str = ""
    paths: tuple[str, ...] = ()
    git_range: str = ""
    context: str = ""
    members: tuple[str, ...] = ()
    guides: tuple[GuideText, ...] = ()  # besides the project's own
    budget: Budget | None = None
    recall: bool = True


@frozen
class Plan:
    """A room that is ready to be written: its members resolved and its files read."""

    opened: Opened
    seat: str = ""
    draft: str = ""
    recall: str = ""  # what to look for past decisions on
    meeting: str | None = None
    submitted: Submitted | None = None
    named: bool = False  # its caller chose the council's members, so all are asked


@frozen
class Joining:
    room: str
    seat: str
    persona: str = ""
    opening: str = ""
    retake: bool = False
    full_name: str = ""
    invite: str = ""


@frozen
class Ballot:
    """A person's turn: words, with or without a vote or a verdict; or a pass."""

    seat: str
    post: str
    vote: Choice | None
    reason: str
    revision: str
    winner: str = ""
    reply_to: str = ""  # the seat or entry that the post answers
    passes: bool = False
    after: int = 0  # the last entry on the page that it was sent from, if it was


@frozen
class News:
    """A room as one reader gets it."""

    room: Room
    page: Page
    paused: bool = False
    seat: str = ""  # empty for an observer
    tokens: tuple[tuple[str, str], ...] = ()  # seat and token, on joining
    note: str = ""  # what the call did
    held: bool = False  # nothing was delivered, since the caller means to wait first
    brief: bool = False  # the observer wants only the outcome
    leased: bool = False  # the caller's own process, on another machine, is now to run the members


class Behind(Refusal):
    """A refusal that carries the revision which the seat had missed."""

    def __init__(self, refusal: Refusal, news: News) -> None:
        super().__init__(refusal.code, refusal.problem, refusal.next_step)
        self.news = news


@frozen
class Summary:
    room: Room
    title: str
    project: str
    created_at: float
    paused: bool
    ended: Ended | None = None


@frozen
class Transcript:
    summary: Summary
    passages: tuple[Passage, ...]
    after: int  # the entry to go on from


@frozen
class Lease:
    """A room whose members this process is to run, and in whose name."""

    room: str
    caller: Caller


@frozen
class Claim:
    """The right to run a room's members."""

    room: Room
    project: str
    folder: str
    tokens: dict[str, str]  # by seat
    sponsored: bool  # for a user of the hall, so that only shared members may run


@frozen
class Brief:
    """What a member is told for one turn."""

    room: Room
    passages: tuple[Passage, ...]
    essential: frozenset[int]  # entries that the turn cannot do without
    left_out: int  # older entries that are not among the passages
    conversation: str | None  # if set, the passages are only the news
    heard: int  # the last entry that the passages cover
    names: dict[str, str] = field(default_factory=dict)  # what the passages call seats whose names are hidden
    persona: str = ""
    positions: tuple[str, ...] = ()  # in a council: its own, then the others' in the order shown
    submitted: Submitted | None = None  # in a review
    questions: tuple[Group, ...] = ()  # the contested findings that it is asked about
    answered_parts: frozenset[str] = frozenset()


@frozen
class Spent:
    """How one model request went."""

    call: int
    seconds: float
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


@frozen
class Turn:
    """A member's reply, stored in one transaction with what it cost."""

    acts: tuple[Act, ...]
    spent: Spent | None = None
    conversation: str | None = None
    heard: int = 0  # the last entry in its brief


@frozen
class GuideQuery:
    slug: str = ""
    version: int = 0  # 0 for the latest
    revision: str = ""
    view: View = "text"
    against: int | None = None  # the version that a diff starts from; by default the one before


@frozen
class Document:
    """A guide's text, diff or history. The server wrote the heading."""

    heading: str
    body: str
    quoted: bool  # the body is seats' own text, and not yet marked as such
    slug: str = ""
    version: int = 0
    revision: str = ""
    agreed_at: float | None = None


@frozen
class Imported:
    """Each count is by outcome: `added`, `updated` (the file went further), `kept` (the hall did) or `unchanged`."""

    rooms: Counter[str] = field(default_factory=Counter)
    guides: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    projects: set[str] = field(default_factory=set)
    paused: list[str] = field(default_factory=list)
