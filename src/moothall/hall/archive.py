"""The hall's calls that export, import, back up and delete."""

from collections import Counter
from collections.abc import Callable, Iterator
from io import BytesIO, StringIO
from pathlib import Path
from typing import IO, Literal

import anyio
from sqlalchemy import Connection

from moothall.hall import access, remembering, shelf
from moothall.hall.journal import Transaction
from moothall.hall.seam import Service, call
from moothall.hall.values import THE_HALL, Caller, Imported
from moothall.rules import limits
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.store import archive, backup, expiry, guides, rooms, scrubbing, usage
from moothall.store.guides import Guide
from moothall.store.locking import lock_hall, run_once

Form = Literal["jsonl", "markdown"]
EXPIRED_AT_ONCE = 50  # rooms; other writes wait for each batch


@frozen
class TakenIn(Imported):
    whole: bool = False  # the file was a whole hall's
    restored: Counter[str] | None = None  # rows by table, if more than its content was taken


class Archive(Service):
    async def export(self, caller: Caller, form: Form, write: Callable[[str], object]) -> None:
        """Hand `write` the caller's project, piece by piece, from one consistent view."""
        from moothall.hall import exporting

        pieces = exporting.json_lines if form == "jsonl" else exporting.markdown
        if self.remote:
            write(await self.download(caller, form))
        else:
            await self._stream(lambda connection: pieces(connection, caller), write)

    async def export_whole(self, caller: Caller, write: Callable[[str], object]) -> None:
        """All that it takes to move the hall, secrets included."""
        from moothall.hall import exporting

        _check_local(caller)
        await self._stream(exporting.whole_hall, write)

    async def copy_file(self, caller: Caller, target: Path) -> None:
        """One consistent view of a SQLite database. No write waits for it."""
        _check_local(caller)
        await self._ledger.read(lambda connection: backup.copy_to(connection, target))
        await anyio.to_thread.run_sync(scrubbing.scrub_copy, target)

    async def _stream(self, pieces: Callable[[Connection], Iterator[str]], write: Callable[[str], object]) -> None:
        def work(connection: Connection) -> None:
            run_once(connection)
            for piece in pieces(connection):
                write(piece)

        await self._ledger.read(work)

    @call(repeatable=True)
    async def download(self, caller: Caller, form: Form) -> str:
        text = StringIO()
        await self.export(caller, form, text.write)
        return text.getvalue()

    async def take_in(self, caller: Caller, source: IO[bytes], content_only: bool = False) -> TakenIn:
        from moothall.hall import archive_reading, staging

        if not self.remote:
            return await staging.take_in(self._ledger, caller, source, content_only)
        content = archive_reading.without_state(source, content_only)
        source.seek(0)
        return TakenIn(**vars(await self.upload(caller, content or source.read())), whole=content is not None)

    @call(repeatable=True, most_bytes=limits.UPLOAD_BYTES)
    async def upload(self, caller: Caller, export: bytes) -> Imported:
        return await self.take_in(caller, BytesIO(export))

    @call()
    async def delete_room(self, caller: Caller, room_id: str) -> Guide | None:
        """Returns the guide that the room agreed a version of, which stays."""

        def work(transaction: Transaction) -> Guide | None:
            try:
                room = transaction.room(room_id).room
            except rooms.Damaged as damaged:
                if not access.belongs(transaction.connection, caller, damaged.project):
                    raise access.unknown_room(room_id) from None
                _erase_rooms(transaction.connection, [room_id.strip()])
                return None
            _erase_rooms(transaction.connection, [room.id])
            revision = room.revision.id if room.revision and room.state == "agreed" else ""
            agreed = guides.agreed_as(transaction.connection, revision)
            return agreed[0] if agreed else None

        guide = await self._ledger.write(caller, work)
        await self._ledger.traces.clear(caller)
        return guide

    @call(repeatable=True)
    async def holding(self, caller: Caller, name: str) -> list[str]:
        """The rooms whose logs hold a guide's text: those that agreed it, and those that set out to revise it."""
        return await self._ledger.read(lambda c: _holding(c, shelf.named_guide(c, caller, name)))

    @call()
    async def delete_guide(self, caller: Caller, name: str) -> list[str]:
        """Returns the rooms that held its text, which go with it."""

        def work(transaction: Transaction) -> list[str]:
            connection = transaction.connection
            guide = shelf.named_guide(connection, caller, name)
            room_ids = _holding(connection, guide)
            _erase_rooms(connection, room_ids)
            remembering.forget_guide(connection, guide)
            guides.erase(connection, guide.id)
            usage.give_back(connection, f"guide {guide.id}")
            return room_ids

        room_ids = await self._ledger.write(caller, work)
        await self._ledger.traces.clear(caller)
        return room_ids

    @call(repeatable=True, counted=False)
    async def traces_stay(self, caller: Caller) -> int:
        """For how many more seconds the database file holds traces of what has been deleted."""
        return 0 if caller.local else self._ledger.traces.seconds_left

    async def keep_clear(self) -> None:
        await self._ledger.traces.keep_clear()

    async def last_active(self) -> float | None:
        return await self._ledger.read(expiry.last_active)

    async def expire(self, seconds: float, now: float) -> int:
        """Delete the rooms that are idle that long by `now`, and say how many. Any number of processes may do it."""

        def idle(connection: Connection) -> list[str]:
            return expiry.idle_rooms(connection, now - seconds, now, EXPIRED_AT_ONCE)

        def batch(transaction: Transaction) -> int:
            lock_hall(transaction.connection)
            _erase_rooms(transaction.connection, room_ids := idle(transaction.connection))
            return len(room_ids)

        def leftovers(transaction: Transaction) -> int:
            if count := expiry.delete_leftovers(transaction.connection, now - seconds, now):
                scrubbing.note_deletion(transaction.connection)
            return count

        deleted = 0
        while await self._ledger.read(idle):
            deleted += await self._ledger.write(THE_HALL, batch)
        if await self._ledger.write(THE_HALL, leftovers) or deleted:
            await self._ledger.database.scrub()
        return deleted


def _check_local(caller: Caller) -> None:
    if not caller.local:
        raise Refusal("not_local", "A whole hall is copied only on its own machine.", "Run the command there.")


def _erase_rooms(connection: Connection, room_ids: list[str]) -> None:
    lock_hall(connection)
    for room_id in room_ids:
        remembering.forget_room(connection, room_id)
        archive.delete_room(connection, room_id)
        usage.give_back(connection, room_id)


def _holding(connection: Connection, guide: Guide) -> list[str]:
    agreed = (version.room for version in guides.every_version(connection, guide))
    revising = rooms.ids_on_guide(connection, guide.project, guide.slug)
    return sorted(rooms.heads(connection, {*agreed, *revising}))
