"""From matches to hits: one for a guide and the room that agreed it, and what is superseded behind its successor."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from sqlalchemy import Connection

from moothall.rules import bearing
from moothall.rules.frozen import frozen
from moothall.rules.projects import name_of, owner_of
from moothall.rules.terms import MOST_IN_QUERY, telling_terms
from moothall.store import memory, memory_index
from moothall.store.memory import GIST, Decision
from moothall.store.projects import Projects

CONSIDERED = 12  # best matches that are tested for bearing on a topic
LONGEST_CHAIN = 1_000  # of decisions that supersede one another; only an import could make a loop


@frozen
class Hit:
    decision: Decision
    superseded_by: str = ""


def is_id(query: str) -> bool:
    """Whether a query asks for one note or room, in full."""
    return bool(re.fullmatch(r"(note|room)_[a-z2-9]{10}", query.strip()))


def ranked(connection: Connection, scores: Mapping[int, float]) -> Iterator[Decision]:
    """Best first, and among equals the newest. They are fetched only as far as they are read."""
    numbers = sorted(scores, key=lambda number: (-scores[number], -number))
    for start in range(0, len(numbers), CONSIDERED):
        batch = numbers[start : start + CONSIDERED]
        found = memory.numbered(connection, batch)
        yield from (found[number] for number in batch if number in found)


def hits(connection: Connection, decisions: Iterable[Decision], projects: Projects) -> Iterator[Hit]:
    seen = set()
    for decision in decisions:
        line = lineage(connection, decision, projects)
        for hit in line[-1:] + line[:1]:
            if (key := (hit.decision.source, hit.decision.project)) not in seen:
                seen.add(key)
                yield hit


def lineage(connection: Connection, decision: Decision, projects: Projects) -> list[Hit]:
    """A decision, then each that superseded it in turn. Empty for a room whose guide is retired."""
    line = []
    if decision.guide:
        guide = next(iter(memory.named(connection, decision.guide, [decision.project])), None)
        if guide is None:
            return []
        if decision.version < guide.version:
            line.append(Hit(decision, guide.source))
        decision = _with_voices(connection, guide)
    while len(line) < LONGEST_CHAIN and (successor := _successor(connection, decision, projects)):
        line.append(Hit(decision, successor.source))
        decision = successor
    return [*line, Hit(decision)]


def bearing_on(connection: Connection, topic: str, projects: Projects) -> Iterator[Decision]:
    """The decisions in force that bear on a topic, closest first. A match on a superseded one yields its successor."""
    words = telling_terms(topic)[:MOST_IN_QUERY]
    asked = set(_subject(words).values())
    counts = memory_index.frequencies(connection, _subject(words))
    matches = list(ranked(connection, memory_index.best(connection, counts, projects, CONSIDERED)))
    topics = [telling_terms(match.heading)[:MOST_IN_QUERY] for match in matches]
    outcomes = [telling_terms(match.outcome[:GIST]) for match in matches]
    stem = _subject([*words, *(word for text in topics + outcomes for word in text)])
    counts |= memory_index.frequencies(connection, {word for text in topics for word in text if word in stem})
    total = memory_index.size(connection)
    weights = {stem[word]: bearing.rarity(count, total) for word, count in counts.items()}

    def stems(text: list[str]) -> set[str]:
        return {stem[word] for word in text if word in stem}

    scores = [bearing.bearing(asked, stems(t), stems(o), weights) for t, o in zip(topics, outcomes, strict=True)]
    order = sorted(zip(scores, matches, strict=True), key=lambda pair: -pair[0])
    bear = (match for score, match in order if score and match.standing not in ("cancelled", "reviewed"))
    return (hit.decision for hit in hits(connection, bear, projects) if not hit.superseded_by)


def _subject(words: Iterable[str]) -> dict[str, str]:
    """The stem of each word that says what is being decided."""
    wanted = set(words)
    stem = memory_index.stems(wanted | bearing.FRAMING)
    framing = {stem[word] for word in bearing.FRAMING}
    return {word: stem[word] for word in wanted if stem[word] not in framing}


def _with_voices(connection: Connection, guide: Decision) -> Decision:
    """Who agreed and who did not is kept with the room, so that it goes when the room does."""
    room = next(iter(memory.named(connection, guide.room)), None)
    return replace(guide, who=room.who, dissent=room.dissent) if room else guide


def _successor(connection: Connection, decision: Decision, projects: Projects) -> Decision | None:
    """A note supersedes a room or guide as it was then, and not a later ending or version."""
    found = memory.superseding(connection, decision.source, projects)
    later = (note for note in found if note.at >= decision.at)
    return next((note for note in later if _may_supersede(note.project, decision.project)), None)


def _may_supersede(notes: str, decisions: str) -> bool:
    """By their projects. What has none is superseded from any project of the same owner's."""
    return notes == decisions or (not name_of(decisions) and owner_of(notes) == owner_of(decisions))
