"""What the driver knows of any member: one request in, one reply or failure out."""

from dataclasses import field
from pathlib import Path
from typing import Literal, Protocol

from pydantic import JsonValue

from moothall.rules.frozen import frozen

# Far more than one request can spend.
MOST_TOKENS = 1_000_000_000
MOST_DOLLARS = 100_000


@frozen
class Usage:
    """What one request spent. `None` means unknown, never zero, and replaces any figure that cannot be true."""

    input_tokens: int | None = None  # cached ones included
    output_tokens: int | None = None
    cost: float | None = None  # US dollars

    def __post_init__(self) -> None:
        counts = [count for count in (self.input_tokens, self.output_tokens) if count is not None]
        if not all(type(count) is int and 0 <= count <= MOST_TOKENS for count in counts):
            object.__setattr__(self, "input_tokens", None)  # both, or half a count would pass for a whole one
            object.__setattr__(self, "output_tokens", None)
        if self.cost is not None and not 0 <= self.cost <= MOST_DOLLARS:
            object.__setattr__(self, "cost", None)


@frozen
class Request:
    prompt: str
    schema: dict[str, JsonValue]  # of the reply; one object, in OpenAI's strict mode
    folder: Path  # the project, which the member may read and never write
    conversation: str | None = None  # from the previous reply, to go on from it


@frozen
class Reply:
    text: str  # meant to be JSON that fits the schema; the driver validates it
    usage: Usage = field(default_factory=Usage)
    conversation: str | None = None  # opaque, and good in another process; None if the member keeps none
    citations: tuple[str, ...] = ()


Cause = Literal[
    "not_installed",
    "signed_out",
    "no_credit",
    "unknown_model",
    "too_long",
    "rate_limited",
    "unavailable",
    "lost_conversation",
    "timed_out",
    "empty_reply",
    "failed",
]


class Failure(Exception):
    """A request that gave no reply. `problem` and `fix` are sentences, and hold no key."""

    def __init__(
        self, cause: Cause, problem: str, fix: str, *, retry_after: float | None = None, usage: Usage | None = None
    ) -> None:
        super().__init__(cause, problem, fix)
        self.cause, self.problem, self.fix = cause, problem, fix
        self.retry_after, self.usage = retry_after, usage or Usage()

    @property
    def passing(self) -> bool:
        """Whether the same request may work a little later."""
        return self.cause in ("rate_limited", "unavailable")

    def __str__(self) -> str:
        return f"{self.cause}: {self.problem} {self.fix}"


@frozen
class Profile:
    name: str  # as written in a seat: `claude`, `claude:opus`, `local`
    family: str  # who trained the model: `anthropic`, `openai`, `google`, `meta`, or the model's own name
    window: int  # tokens
    timeout: float  # seconds for one turn
    persona: str = ""
    reads_files: bool = False
    in_folder: bool = False  # it runs in the project's folder, as every program does, and so may cite its files
    scripted: bool = False  # plays back fixed replies, and is labelled so
    model: str = ""  # empty where the program chooses


@frozen
class Check:
    """What a free look at a member showed. `ready` is said only of what was really checked."""

    state: Literal["ready", "unchecked", "fault"]
    detail: str
    fix: str = ""
    stray_key: bool = False  # a CLI that would run on a key which it was never set up to use


class Member(Protocol):
    @property
    def profile(self) -> Profile: ...

    async def ask(self, request: Request) -> Reply:
        """Make one attempt, or raise `Failure`. Cancelling it leaves no process behind.

        Deadlines and retries are the driver's.
        """

    def check_installed(self) -> None:
        """Raise `Failure` if its program is missing, so that no call is counted for a request that cannot be sent."""

    async def check(self) -> Check:
        """Look for faults without spending a token."""
