"""A decision as a MADR 4 record. It holds only what the log holds, so sections that no room records are left out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from moothall.hall.markdown import inline, verbatim
from moothall.rules.entries import Answered, Based, Ended, Event, Opened, Posted, Proposed, Receipt, Ruled, Voice, Voted
from moothall.rules.frozen import frozen
from moothall.rules.text import fold, one_line
from moothall.rules.words import Choice

_WEIGHTS: dict[Choice, str] = {"agree": "Good", "object": "Bad", "abstain": "Neutral"}


@frozen
class Subject:
    title: str
    status: str
    day: str
    source: str  # the server's words on where it is recorded
    events: Sequence[Event]  # none if the room has been deleted
    text: str = ""  # of the guide's version, if it is one


@dataclass
class Option:
    title: str
    arguments: dict[str, None] = field(default_factory=dict)  # in order, and each once

    def argue(self, weight: str, seat: str, verb: str, words: str) -> None:
        if words.strip():
            self.arguments[f'* {weight}, because {inline(seat)} {verb}: "{inline(words)}"'] = None


def record(subject: Subject) -> str:
    ended = next((event for event in reversed(subject.events) if isinstance(event, Ended)), None)
    parts = _with_log(subject, ended) if ended else _without_log(subject)
    makers = [voice.seat for voice in _voices(ended.receipt)] if ended and ended.receipt else []
    front = {"status": json.dumps(subject.status), "date": subject.day}
    if makers and ended and ended.state in ("agreed", "decided"):
        front["decision-makers"] = json.dumps(list(dict.fromkeys(makers)), ensure_ascii=False)
    matter = "\n".join(("---", *(f"{key}: {value}" for key, value in front.items()), "---"))
    return "\n\n".join((matter, f"# {inline(subject.title)}", *parts)) + "\n"


def _without_log(subject: Subject) -> Iterator[str]:
    yield from ("## Context and Problem Statement", f'"{inline(subject.title)}"')
    yield from ("## Considered Options", "Unknown: the room that held the options, reasons and dissent is gone.")
    yield from ("## Decision Outcome", "The agreed text:", verbatim(subject.text))
    yield from ("## More Information", subject.source)


def _with_log(subject: Subject, ended: Ended) -> Iterator[str]:
    opened, receipt = subject.events[0], ended.receipt
    assert isinstance(opened, Opened) and receipt is not None
    options = _options(opened, subject.events)
    yield from ("## Context and Problem Statement", f'"{inline(opened.topic)}"')
    if opened.context.strip():
        yield verbatim(opened.context)
    yield "## Considered Options"
    yield "\n".join(f'* "{option.title}"' for option in options.values()) or "None was put forward."
    yield "## Decision Outcome"
    yield from _outcome(ended, receipt, options, subject.text)
    if argued := [option for option in options.values() if option.arguments]:
        yield "## Pros and Cons of the Options"
        yield from (f"### {option.title}\n\n" + "\n".join(option.arguments) for option in argued)
    yield from ("## More Information", subject.source, f"Seats: {inline(receipt.holders)}")
    yield from _quotes("Dissent that stood at the end:", receipt.dissent) or ["No dissent stood at the end."]
    yield from _quotes("Abstained:", receipt.abstained)
    yield from _quotes("Could not answer:", receipt.failed)
    for label, seats in (("Silent", receipt.silent), ("Not asked", receipt.not_asked)):
        if seats:
            yield f"{label}: {inline(', '.join(seats))}."


def _options(opened: Opened, events: Sequence[Event]) -> dict[str, Option]:
    """Each revision, position or side that was put forward, with what was said of it."""
    sides = [place.name for place in opened.places if not place.judge and opened.settings.format == "debate"]
    options = {fold(name): Option(inline(name)) for name in (*sides, *opened.options)}

    def option(name: str) -> Option:
        return options.setdefault(fold(name), Option(inline(name)))

    for event in events:
        match event:
            case Proposed(seat=seat, revision=revision, summary=summary, text=text):
                what = summary.strip() or f"{'a revision' if event.replaces else 'the draft'}, “{one_line(text, 80)}”"
                option(revision).title = inline(f"{revision} by {seat or 'the owner'}: {what}")
            case Based(version=version, revision=revision):
                option(revision).title = f"{revision}: keep version {version}"
            case Voted(seat=seat, revision=revision, vote=vote, reason=reason):
                option(revision).argue(_WEIGHTS[vote], seat, f"voted {vote}", reason)
            case Answered(seat=seat, position=position, body=body):
                option(position).argue("Good", seat, "answered", body)
            case Posted(seat=seat, body=body) if seat in sides:
                option(seat).argue("Good", seat, "argued", body)
            case Ruled(seat=seat, winner=winner, reason=reason, final=final) if winner:
                option(winner).argue("Good", seat, "ruled for it" if final else "leaned to it", reason)
    return options


def _outcome(ended: Ended, receipt: Receipt, options: dict[str, Option], text: str) -> Iterator[str]:
    name = {"agreed": receipt.revision, "decided": receipt.verdict}.get(ended.state, "")
    if fold(name) in options:
        why = inline(ended.reason) or f"the room {ended.state} on it"
        yield f'Chosen option: "{options[fold(name)].title}", because {why}.'
        yield from _quotes("For it:", receipt.agreed)
    elif ended.decision and ended.state == "closed":
        yield f'The room\'s owner decided, and the seats did not vote on it: "{inline(ended.decision)}"'
    else:
        yield f"No option was chosen. The room ended {ended.state}: {inline(ended.reason)}."
    if text:
        yield from ("The agreed text:", verbatim(text))
    elif receipt.answer:
        yield from (f'The words that went with the verdict "{inline(receipt.verdict)}":', verbatim(receipt.answer))


def _voices(receipt: Receipt) -> tuple[Voice, ...]:
    return (*receipt.agreed, *receipt.dissent, *receipt.abstained)


def _quotes(label: str, voices: Sequence[Voice]) -> list[str]:
    items = (f"* {inline(v.seat)}" + (f": {inline(v.words)}" if v.words.strip() else "") for v in voices)
    return [label, "\n".join(items)] if voices else []
