"""A turn's prompt, fitted to the member's window."""

import json
from abc import ABC, abstractmethod
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from moothall.driver.answers import acts_of
from moothall.driver.offers import Offer
from moothall.hall.values import Brief
from moothall.members.member import Failure, Profile, Reply, Request
from moothall.rules.acts import Act
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import counted, indent, one_line

if TYPE_CHECKING:
    from jinja2 import Environment

BYTES_A_TOKEN = 3  # cautious: English runs near 4, and code and Chinese near 3
LEAST_EXCERPT = 300  # bytes below which part of an entry is not worth showing
REPAIR_ECHO = 1_500  # characters of a refused reply that a member with no conversation sees again


class Sheet(ABC):
    """One thing that a member is asked, and how its reply is read."""

    brief: Brief
    offer: Offer

    @abstractmethod
    def prompt(self, postscript: str) -> str: ...

    @abstractmethod
    def acts(self, reply: Reply) -> tuple[Act, ...]: ...

    def echo(self, reply: Reply) -> str:
        return indent(reply.text[:REPAIR_ECHO] + "…" * (len(reply.text) > REPAIR_ECHO))

    def request(self, folder: Path, postscript: str = "") -> Request:
        return Request(self.prompt(postscript), self.offer.schema, folder, self.brief.conversation)

    def repair(self, folder: Path, reply: Reply, refusal: Refusal) -> Request:
        """A member that keeps a conversation needs only the refusal. Any other needs the whole turn again."""
        words = render(
            "repair.j2", refusal=refusal, offer=self.offer, reply="" if reply.conversation else self.echo(reply)
        )
        if reply.conversation:
            return Request(words, self.offer.schema, folder, reply.conversation)
        return self.request(folder, words)


@frozen
class Script(Sheet):
    """A whole turn in one request."""

    brief: Brief
    seat: str
    offer: Offer
    profile: Profile
    window: int

    def prompt(self, postscript: str) -> str:
        brief = self.brief
        overhead = size(self._render("", "10,000 entries are") + postscript + json.dumps(self.offer.schema))
        kept = _fit(brief, prompt_bytes(self.window) - overhead, self.window)
        missing = brief.left_out + len(brief.passages) - len(kept)
        left_out = "" if not missing else "1 entry is" if missing == 1 else f"{missing:,} entries are"
        return self._render("\n".join(kept[number] for number in sorted(kept)), left_out) + postscript

    def acts(self, reply: Reply) -> tuple[Act, ...]:
        return acts_of(reply.text, reply.citations, self.offer)

    def _render(self, record: str, left_out: str) -> str:
        room = self.brief.room
        return render(
            "turn.j2",
            room=room,
            seat=room.seat(self.seat),
            offer=self.offer,
            name=self.brief.names.get(self.seat, self.seat),
            persona=one_line(self.brief.persona or self.profile.persona, 2_000),
            reads_files=self.profile.reads_files,
            resumed=self.brief.conversation is not None,
            objections=", ".join(f"#{number} ({seat.name})" for seat in room.seats for number in seat.objections[-5:]),
            record=record,
            left_out=left_out,
        )


def prompt_bytes(window: int) -> int:
    """What a window holds, once room is left for the reply."""
    return (window - min(window // 4, 16_000)) * BYTES_A_TOKEN


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(**values)


def _fit(brief: Brief, space: int, window: int) -> dict[int, str]:
    """Older entries give way first. The revision never does: nobody may vote on a text that they have not seen."""
    texts = {passage.number: passage.text for passage in brief.passages}
    revision = brief.room.revision.entry if brief.room.revision else 0
    kept = {revision: texts.pop(revision)} if revision in texts else {}
    space -= sum(map(size, kept.values()))
    if space < LEAST_EXCERPT:
        what = "The current revision does" if kept else "The instructions do"
        fix = "Seat a member with a larger window, or set `window` in the configuration if this one has it."
        raise Failure("too_long", f"{what} not fit a window of {window:,} tokens.", fix)
    if sum(map(size, texts.values())) <= space:
        return kept | texts
    # The topic, open objections and the newest entry share the space fairly; what is left goes to the newest others.
    vital = sorted((n for n in texts if n in brief.essential or n == max(texts)), key=lambda n: size(texts[n]))
    others = sorted(texts.keys() - vital, reverse=True)
    for index, number in enumerate([*vital, *others]):
        text = _excerpt(texts[number], max(min(space, LEAST_EXCERPT), space // max(1, len(vital) - index)))
        if text:
            kept[number] = text
            space -= size(text)
    return kept


def _excerpt(text: str, space: int) -> str:
    if size(text) <= space:
        return text
    if space < LEAST_EXCERPT:
        return ""
    start = text.encode()[: space - 80].decode(errors="ignore")
    return f"{start}\n(Its last {counted(len(text) - len(start), 'character')} are left out, to fit your window.)"


def size(text: str) -> int:
    return len(text.encode()) + 1


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("moothall.driver")
    return Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True, auto_reload=False
    )
