"""Keeping memory and track records in step with rooms and guides, inside the transaction that changes them.

After a transaction that calls a `forget` function, await `Traces.clear`.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from moothall.hall import access, learning
from moothall.rules import marks, minutes
from moothall.rules.entries import Ended, Entry, Extended, Marked, Opened, Recalled
from moothall.rules.frozen import frozen
from moothall.store import guides, memory, scrubbing, usage
from moothall.store.guides import Guide
from moothall.store.memory import Decision
from moothall.store.projects import Projects

if TYPE_CHECKING:
    from moothall.hall.journal import Journal, Transaction


@frozen
class Note:
    """A decision that was recorded without a room."""

    id: str
    project: str
    author: str
    at: float
    topic: str  # may be empty
    decision: str
    supersedes: str = ""  # the id of a note or room, or a guide's slug


def note_changes(journal: "Journal") -> None:
    """Called once a transaction's entries for a room, `journal.appended`, have been stored."""
    connection, project = journal.connection, journal.record.project
    for source in _note_copies(journal, journal.appended):
        if not memory.named(connection, source, {project, ""}):  # forgotten while the room was opening
            memory.erase_copies(connection, source, project)
    if any(isinstance(entry.event, Ended | Extended | Marked) for entry in journal.appended):
        learning.note_room(journal)
        _index(journal)


def index_room(transaction: "Transaction", room_id: str) -> None:
    """Take in a stored room, such as an imported one, whatever its state."""
    journal = transaction.room(room_id)
    _note_copies(journal, journal.after(0))
    learning.note_room(journal)
    _index(journal)


def note_guide(connection: Connection, guide: Guide) -> None:
    """Index a guide's latest version. A retired guide leaves recall, and with it the rooms that agreed it."""
    if guide.retired_at is not None:
        memory.drop(connection, guide.project, guide.slug)
        return
    latest = guides.version(connection, guide.id, guide.latest)
    decision = Decision(
        source=guide.slug,
        kind="guide",
        project=guide.project,
        at=latest.agreed_at,
        standing="agreed",
        topic=guide.title,
        outcome=latest.text,
        guide=guide.slug,
        version=latest.version,
        room=latest.room,
    )
    memory.put(connection, decision)


def forget_room(connection: Connection, room_id: str) -> None:
    """Erase a room from memory, and from the logs of the rooms that recalled it. A guide that it agreed stays."""
    learning.forget_room(connection, room_id)
    memory.erase_copies(connection, room_id)
    forget(connection, memory.named(connection, room_id))


def forget_guide(connection: Connection, guide: Guide) -> None:
    """Erase a guide from memory, with the rooms that agreed it, and from the logs of the rooms that recalled it."""
    memory.erase_copies(connection, guide.slug, guide.project)
    forget(connection, memory.on_guide(connection, guide.project, guide.slug))


def forget(connection: Connection, decisions: Iterable[Decision]) -> None:
    for decision in decisions:
        memory.erase_copies(connection, decision.source, decision.project if decision.kind == "guide" else None)
        memory.pass_over(connection, decision)
        memory.drop(connection, decision.project, decision.source)
        if decision.kind == "note":
            usage.give_back(connection, decision.source)
    scrubbing.note_deletion(connection)


def all_notes(connection: Connection, projects: Projects) -> list[Note]:
    """Oldest first."""
    found = memory.notes(connection, projects)
    return [
        Note(each.source, each.project, each.who, each.at, each.topic, each.outcome, each.supersedes) for each in found
    ]


def add_note(transaction: "Transaction", note: Note) -> None:
    access.enter(transaction.connection, transaction.caller, note.project)
    memory.put(transaction.connection, as_decision(note))
    transaction.charge(note.id, len(repr(note).encode()))


def as_decision(note: Note) -> Decision:
    return Decision(
        note.id,
        "note",
        note.project,
        note.at,
        "noted",
        note.topic,
        note.decision,
        note.author,
        supersedes=note.supersedes,
    )


def _note_copies(journal: "Journal", entries: Iterable[Entry]) -> list[str]:
    copies = list(_copies(entries))
    for source, number in copies:
        memory.note_copy(journal.connection, source, journal.room.id, number)
    return [source for source, _ in copies]


def _copies(entries: Iterable[Entry]) -> Iterator[tuple[str, int]]:
    for entry in entries:
        if isinstance(entry.event, Recalled):
            yield from ((each.source, entry.number) for each in entry.event.recollections)


def _index(journal: "Journal") -> None:
    room, connection, project = journal.room, journal.connection, journal.record.project
    if room.state in ("open", "failed") or journal.record.in_batch:
        memory.drop(connection, project, room.id)
        return
    opened, last = journal.entry(1).event, journal.entry(room.ended_entry)
    assert isinstance(opened, Opened) and isinstance(last.event, Ended) and last.event.receipt
    ended, receipt = last.event, last.event.receipt
    truth = marks.answer_in(journal.entry(room.marked_entry)) if room.marked_entry else ""
    decision = Decision(
        source=room.id,
        kind="room",
        project=project,
        at=last.at,
        standing="reviewed" if room.submitted_entry and not ended.decision else room.state,
        topic=opened.topic,
        outcome=minutes.correction(receipt, truth, room.options) + minutes.outcome(ended, journal.table_text()),
        who=journal.record.owner if room.state in ("closed", "cancelled") else minutes.who_agreed(receipt),
        dissent=minutes.dissent(receipt),
        guide=receipt.guide,
        version=receipt.version,
        room=room.id,
    )
    memory.put(connection, decision, minutes.transcript(room, journal.log))
    if receipt.guide and (guide := guides.find(connection, project, receipt.guide)):
        note_guide(connection, guide)
