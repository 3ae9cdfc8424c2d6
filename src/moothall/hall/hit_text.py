"""Decisions as text. The server writes every unindented line."""

from collections.abc import Sequence

from moothall.hall.recalling import Hit
from moothall.hall.shelf import day
from moothall.rules.entries import Recollection
from moothall.rules.projects import name_of
from moothall.rules.text import indent, one_line
from moothall.store.memory import Decision

TOPIC, OUTCOME, DISSENT, WHO = 240, 320, 160, 80  # bytes of each in a list of hits
RECOLLECTION = 380  # bytes of words


def listing(hits: Sequence[Hit], own_project: str) -> str:
    return "\n".join(_brief(hit, own_project) for hit in hits)


def whole(hit: Hit, own_project: str) -> str:
    decision = hit.decision
    lines = [_header(hit, own_project), indent(decision.topic) if decision.topic else ""]
    lines += ["Decision:" if decision.kind == "note" else "Outcome:", indent(decision.outcome)]
    lines += ["Dissent:", indent(decision.dissent)] if decision.dissent else []
    return "\n".join(filter(None, lines))


def recollection(decision: Decision) -> Recollection:
    standing = {
        "stalled": "not agreed: stalled",
        "closed": "not agreed: its owner's own decision",
        "noted": "noted, not debated",
    }.get(decision.standing, decision.standing)
    if decision.dissent and decision.standing != "stalled":
        standing += ", with dissent"
    topic = _clipped(decision.topic, RECOLLECTION // 3)
    words = "\n".join(filter(None, (topic, _clipped(decision.outcome, RECOLLECTION - len(topic.encode())))))
    return Recollection(decision.source, day(decision.at), standing, words)


def _brief(hit: Hit, own_project: str) -> str:
    decision = hit.decision
    words = (_clipped(decision.topic, TOPIC), _clipped(decision.outcome, OUTCOME))
    dissent = f"\nDissent:\n{indent(_clipped(decision.dissent, DISSENT))}" if decision.dissent else ""
    return "\n".join((_header(hit, own_project), *map(indent, filter(None, words)))) + dissent


def _header(hit: Hit, own_project: str) -> str:
    decision = hit.decision
    elsewhere = decision.project != own_project and name_of(decision.project)
    name = f"guide {decision.source} v{decision.version}" if decision.kind == "guide" else decision.source
    parts = [f"{name}: {day(decision.at)}, {decision.standing}"]
    parts += [f" by {_clipped(decision.who, WHO)}"] if decision.who else []
    parts += [f" in {decision.room}"] if decision.kind == "guide" and decision.who else []
    parts += [f"; superseded by {hit.superseded_by}"] if hit.superseded_by else []
    parts += [f"; supersedes {decision.supersedes}"] if decision.supersedes else []
    parts += [f"; project {_clipped(decision.project, TOPIC)}"] if elsewhere else []
    return one_line("".join(parts), 600)


def _clipped(text: str, most_bytes: int) -> str:
    line = one_line(text, most_bytes).encode()
    return line.decode() if len(line) <= most_bytes else line[: most_bytes - 3].decode(errors="ignore") + "…"


def sync_reminder(note: Decision) -> str:
    if not note.supersedes or note.supersedes.startswith(("note_", "room_")):
        return ""
    return " That guide is no longer in force; `moothall guide sync` takes it out of the repository."
