"""Taking an export in. It adds to what the hall holds and replaces nothing; one bad line refuses the whole file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, TypeVar

from moothall.hall import access, remembering, vetting
from moothall.hall import archive_lines as lines
from moothall.hall.archive import TakenIn
from moothall.hall.archive_lines import Numbered
from moothall.hall.archive_reading import ID_TAKEN, Group, at_line, bad_line, groups, opened
from moothall.hall.exporting import open_record
from moothall.hall.journal import Transaction
from moothall.hall.leases import is_leased
from moothall.hall.restoring import Restorer, with_sealed
from moothall.rules.entries import Entry, Proposed, Recalled
from moothall.rules.refusal import Refusal
from moothall.rules.room import Room
from moothall.store import archive, guides, memory, rooms, whole_hall
from moothall.store.archive import Call
from moothall.store.locking import lock_hall

L = TypeVar("L", bound=lines.Line)


@dataclass
class Progress:
    """What has been taken, and what is left to do about guides. Those go by project, and then by slug."""

    imported: TakenIn = field(default_factory=TakenIn)
    revised: dict[str, set[str]] = field(default_factory=dict)  # those that open rooms may be behind on
    bases: dict[str, list[tuple[str, int, str, int]]] = field(default_factory=dict)  # slug, version, room and line
    ended: set[str] = field(default_factory=set)  # rooms on a guide, that need not follow it


def restore(transaction: Transaction, source: IO[bytes]) -> TakenIn | None:
    """None unless the database is empty. Since nobody is using it, all is done in the one write."""
    lock_hall(transaction.connection)
    if not whole_hall.is_empty(transaction.connection):
        return None
    importer = Importer(transaction, restorer := Restorer(transaction))
    for group in groups(opened(source)[1]):
        importer.take(group)
    imported = importer.finish()
    restorer.finish()
    return replace(imported, whole=True, restored=restorer.rows)


class Importer:
    def __init__(
        self, transaction: Transaction, restorer: Restorer | None = None, progress: Progress | None = None
    ) -> None:
        self.transaction, self.connection, self.caller = transaction, transaction.connection, transaction.caller
        self.restorer, self.progress = restorer, progress or Progress()

    def compare(self, group: Group) -> str:
        """What taking it would come to. This writes nothing."""
        number, head, parts = group
        with at_line(number):
            if not self.restorer and any(isinstance(part, lines.StateLine) for _, part in parts):
                raise ValueError("it has a line that only a whole hall's export may have")
            match head:
                case lines.GuideLine():
                    return self._compare_guide(head, _versions(head, parts))
                case lines.RoomLine():
                    return self._compare_room(head, with_sealed(parts))
                case lines.NoteLine():
                    return self._compare_note(head)
            raise ValueError(f"a line of type {head.type} cannot stand here")

    def take(self, group: Group) -> None:
        number, head, parts = group
        with at_line(number):
            if isinstance(head, lines.RowsLine) and self.restorer:
                return self.restorer.copy(head)
            if (outcome := self.compare(group)) in ("added", "updated"):
                match head:
                    case lines.GuideLine():
                        self._guide(head, parts)
                    case lines.RoomLine():
                        self._room(number, head, parts)
                    case lines.NoteLine():
                        note = remembering.Note(**head.model_dump(exclude={"type"}))
                        remembering.add_note(self.transaction, note)
        return self.count(head, outcome)

    def count(self, head: lines.AnyLine, outcome: str) -> None:
        assert isinstance(head, lines.GuideLine | lines.RoomLine | lines.NoteLine)
        imported = self.progress.imported
        {"guide": imported.guides, "room": imported.rooms, "note": imported.notes}[head.type][outcome] += 1
        imported.projects.add(head.project)

    def finish(self) -> TakenIn:
        progress = self.progress
        for project in sorted(progress.imported.projects):
            access.enter(self.connection, self.caller, project)
        for project, bases in progress.bases.items():
            latest = guides.latest_versions(self.connection, project)
            for slug, version, room_id, number in bases:
                if version > latest.get(slug, 0):
                    raise bad_line(number, f"{room_id} revises version {version} of {slug}, which is missing")
        for project, slugs in sorted(progress.revised.items()):
            for slug, room_id in archive.revising(self.connection, project):
                if slug in slugs and room_id not in progress.ended:
                    self._follow_guide(room_id)
        return progress.imported

    def _follow_guide(self, room_id: str) -> None:
        with suppress(rooms.Damaged):
            if (own := rooms.load(self.connection, room_id)) and own[0].state == "open":
                self.transaction.journal(*own).follow_guide()

    def _compare_guide(self, line: lines.GuideLine, versions: list[guides.Version]) -> str:
        if not (own := guides.find(self.connection, line.project, line.slug)):
            return "added"
        held = guides.every_version(self.connection, own)
        if any(ours != theirs for ours, theirs in zip(list(held), versions, strict=False)):
            raise _conflict(f"the guide {line.slug}", f"moothall guide delete {line.slug}")
        if own.latest < len(versions):
            return "updated"
        return "unchanged" if (own.latest, own.retired_at) == (len(versions), line.retired_at) else "kept"

    def _compare_room(self, line: lines.RoomLine, parts: Sequence[Numbered]) -> str:
        if not (loaded := rooms.load(self.connection, line.id)):
            events = (part.event for part in _only(lines.EntryLine, parts))
            if archive.any_proposed(self.connection, [each.revision for each in events if isinstance(each, Proposed)]):
                raise ValueError(ID_TAKEN)
            return "added"
        own, record = loaded
        held, _ = open_record(self.connection, own)
        ours, theirs = _history(held), _history(_replayed(line.id, parts)[1])
        if ours == theirs:
            return "unchanged"
        later = iter(ours)  # not just a prefix: an export made in mid-seal lacks entries that were revealed since
        if all(entry in later for entry in theirs):
            return "kept"
        # In a shared project, a longer log could hold words in anyone's name.
        busy = len(held) < own.head or is_leased(record, self.transaction.now) or self.caller.signed_in
        if busy or ours != theirs[: len(ours)]:
            raise _conflict(own.id, f"moothall delete {own.id}")
        return "updated"

    def _compare_note(self, line: lines.NoteLine) -> str:
        if not (own := next(iter(memory.named(self.connection, line.id)), None)):
            return "added"
        if (own.project, own.topic, own.outcome) != (line.project, line.topic, line.decision):
            raise _conflict(line.id, f"moothall forget {line.id}")
        return "unchanged" if own.supersedes == line.supersedes else "kept"

    def _guide(self, line: lines.GuideLine, parts: Sequence[Numbered]) -> None:
        own = guides.find(self.connection, line.project, line.slug)
        added = _versions(line, parts)[own.latest if own else 0 :]
        guide_id = own.id if own else guides.create(self.connection, line.project, line.slug, line.title, line.kind)
        guides.add_version(self.connection, guide_id, *added)
        self.transaction.charge(f"guide {guide_id}", sum(len(version.text.encode()) for version in added))
        if line.retired_at is not None:
            guides.retire(self.connection, guide_id, line.retired_at)
        guide = guides.find(self.connection, line.project, line.slug)
        assert guide is not None
        remembering.note_guide(self.connection, guide)
        if self.restorer:
            self.restorer.guide(guide, _one(lines.GuideStateLine, parts))
        self.progress.revised.setdefault(line.project, set()).add(line.slug)

    def _room(self, number: int, line: lines.RoomLine, parts: Sequence[Numbered]) -> None:
        whole = with_sealed(parts)
        room, log = _replayed(line.id, whole)
        calls = [Call(**part.model_dump(exclude={"type"})) for part in _only(lines.CallLine, whole)]
        if loaded := rooms.load(self.connection, line.id):
            own, record = loaded
            held_calls = open_record(self.connection, own)[1]
            self.transaction.charge(room.id, rooms.save(self.connection, room, log[own.head :]))
            archive.add_calls(self.connection, room.id, calls[len(held_calls) :])
            archive.revoke_tokens(self.connection, room.id)  # its seats may have changed hands meanwhile
        else:
            record = self._record(line, room, parts)
            if self.caller.signed_in and room.state == "open":
                self.transaction.quotas.take(self.connection, self.caller.user, "rooms", self.transaction.now)
            size = rooms.create(self.connection, room, record, log[0])
            size += rooms.save(self.connection, room, log[1:]) if log[1:] else 0
            self.transaction.charge(room.id, size + len(repr(calls)))
            archive.add_calls(self.connection, room.id, calls)
        if room.guide:
            self._note_base(number, room, record.project)
        remembering.index_room(self.transaction.afresh(), room.id)
        if room.state == "open" and room.driven and not (record.sponsor and record.lease_until):
            self.progress.imported.paused.append(room.id)

    def _record(self, line: lines.RoomLine, room: Room, parts: Sequence[Numbered]) -> rooms.Record:
        """Members may read only the folder that the user imports from, and only if it is the room's project."""
        folder = self.caller.folder if line.project and line.project == self.caller.project else ""
        record = rooms.Record(self.caller.user, line.project, folder, line.title, line.created_at, line.meeting)
        return self.restorer.record(room, record, _one(lines.RoomStateLine, parts)) if self.restorer else record

    def _note_base(self, number: int, room: Room, project: str) -> None:
        if room.extendable:
            self.progress.bases.setdefault(project, []).append((room.guide, room.base_version, room.id, number))
        if room.state == "open":
            self.progress.revised.setdefault(project, set()).add(room.guide)
            self.progress.ended.discard(room.id)
        else:
            self.progress.ended.add(room.id)


def _versions(line: lines.GuideLine, parts: Sequence[Numbered]) -> list[guides.Version]:
    versions = [guides.Version(**part.model_dump(exclude={"type"})) for part in _only(lines.VersionLine, parts)]
    if not versions or [version.version for version in versions] != list(range(1, len(versions) + 1)):
        raise ValueError(f"the versions of {line.slug} must follow it, numbered from 1")
    return versions


def _only(kind: type[L], parts: Sequence[Numbered]) -> list[L]:
    return [part for _, part in parts if isinstance(part, kind)]


def _one(kind: type[L], parts: Sequence[Numbered]) -> L:
    if len(found := _only(kind, parts)) != 1:
        raise ValueError(f"one line of type {kind.model_fields['type'].default} must follow it")
    return found[0]


def _replayed(room_id: str, parts: Sequence[Numbered]) -> tuple[Room, list[Entry]]:
    room, log = None, []
    for number, part in parts:
        if isinstance(part, lines.EntryLine):
            log.append(Entry(part.number, part.at, part.event))
            with at_line(number):
                room = vetting.advance(room_id, room, log[-1])
    if room is None:
        raise ValueError(f"{room_id} has no entries")
    vetting.check_can_go_on(room)
    return room, log


def _history(log: Sequence[Entry]) -> list[object]:
    """What two copies of a room have in common. A reminder loses its words when their source is deleted."""
    return [(entry.at, None if isinstance(entry.event, Recalled) else entry.event) for entry in log]


def _conflict(what: str, command: str) -> Refusal:
    return Refusal(
        "import_conflict",
        f"This hall and the file hold different records of {what}. Nothing was imported.",
        f"Import into another MOOTHALL_DB, or give up this hall's with: {command}",
    )
