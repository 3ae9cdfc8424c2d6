"""What a council's log says of its members: their blind first answers, and what a track record keeps of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from moothall.rules.entries import (
    Answered,
    Ended,
    Entry,
    Holder,
    Joined,
    Marked,
    Opened,
    Revealed,
    Seated,
    Skipped,
    Spend,
)
from moothall.rules.frozen import frozen
from moothall.rules.positions import position_key
from moothall.rules.text import fold
from moothall.rules.track import Case


@frozen
class FirstAnswer:
    seat: str
    holder: Holder
    state: Literal["answered", "failed", "not_asked", "sealed"]  # sealed: the council ended before its reveal
    position: str = ""
    later: str = ""  # its last revealed position, if it answered again after hearing the others


@frozen
class Part:
    """One member's part in one council. Positions are kept as their keys."""

    holder: Holder
    answer: str | None  # None if it failed
    later: str | None
    spend: Spend | None


@frozen
class Lesson:
    """All that track records keep of a council. It holds nothing of the question, and no answer's words."""

    parts: tuple[Part, ...]
    options: int
    checkable: bool
    truth: str | None
    verdict: str | None
    shown: tuple[str, float] | None  # the position that a receipt gave a probability for, and that probability
    unasked: tuple[str, ...] = ()

    @property
    def case(self) -> Case | None:
        """A mark shows that the question was checkable."""
        if not self.checkable and self.truth is None:
            return None
        answers = tuple((part.holder.tracked, part.answer) for part in self.parts)
        return Case(answers, self.options, self.truth, self.unasked)


def first_answers(log: Iterable[Entry]) -> tuple[FirstAnswer, ...]:
    """One for each member of the panel, blind even if it came late. A seat that its owner skipped was not asked."""
    events = (entry.event for entry in log)
    opened = next(events)
    assert isinstance(opened, Opened)
    holders = {fold(place.name): place.holder or Holder() for place in opened.places}
    found: dict[tuple[str, Holder], FirstAnswer] = {}
    sealed: dict[tuple[str, Holder], Answered] = {}
    heard: set[str] = set()  # the seats that have been shown the others' answers, since their own was revealed
    for event in events:
        if isinstance(event, Seated):
            holders[fold(event.place.name)] = event.place.holder or Holder()
        elif isinstance(event, Joined):
            holders |= dict.fromkeys(map(fold, event.seats), event.holder)
        elif isinstance(event, Revealed):
            for at, answer in sealed.items():
                if at[0] not in heard:
                    found[at] = FirstAnswer(answer.seat, at[1], "answered", answer.position)
                elif at in found and found[at].position:
                    found[at] = replace(found[at], later=answer.position)
            heard |= {name for name, _ in sealed}
            sealed = {}
        elif isinstance(event, Answered | Skipped):
            at = fold(event.seat), holders[fold(event.seat)]
            if isinstance(event, Answered):
                sealed[at] = event
            elif event.why != "owner" and at[0] not in heard:
                found.setdefault(at, FirstAnswer(event.seat, at[1], "failed"))
    found |= {at: FirstAnswer(each.seat, at[1], "sealed") for at, each in sealed.items() if at[0] not in heard}
    panel = {(fold(p.name), p.holder): FirstAnswer(p.name, p.holder, "not_asked") for p in opened.places if p.holder}
    return tuple(each for each in (panel | found).values() if each.holder.member)


def lesson_of(log: Sequence[Entry]) -> Lesson | None:
    """None unless this is a council that has ended at least once, with its blind answers revealed."""
    opened, events = log[0].event, [entry.event for entry in log]
    assert isinstance(opened, Opened)
    receipts = [event.receipt for event in events if isinstance(event, Ended) and event.receipt]
    if opened.settings.format != "council" or not receipts or Revealed() not in events:
        return None

    def key(position: str) -> str | None:
        return position_key(position, opened.options) if position else None

    answers = first_answers(log)
    unasked = tuple(each.holder.tracked for each in answers if each.state == "not_asked")
    spending = {spend.member: spend for spend in receipts[-1].spending}
    parts = tuple(
        Part(each.holder, key(each.position), key(each.later), spending.pop(each.holder.member, None))
        for each in answers
        if each.state != "not_asked"
    )
    truth = next((event.answer for event in reversed(events) if isinstance(event, Marked)), "")
    shown = (
        (position_key(weighed.position, opened.options), weighed.probability)
        for receipt in reversed(receipts)
        if (weighed := receipt.weighed) and weighed.probability is not None and 0 <= weighed.probability <= 1
    )
    return Lesson(
        parts, len(opened.options), opened.checkable, key(truth), key(receipts[-1].verdict), next(shown, None), unasked
    )
