"""An import reads its file without the write lock, so the hall can change meanwhile."""

import json
from contextlib import closing
from dataclasses import replace
from functools import partial
from io import BytesIO

import pytest
from anyio import from_thread
from sqlalchemy import delete

from moothall.hall import remembering
from moothall.hall.quotas import Quotas
from moothall.hall.service import open_hall
from moothall.hall.staging import A_READ, MOST_UPDATED
from moothall.hall.values import THE_HALL, Caller
from moothall.rules.refusal import Refusal
from moothall.store import memory, schema
from moothall.store.database import Database
from tests.archive.halls import rooms_in
from tests.support.home import Home

ADA, BO = (Caller(f"{name}@example.com", "bo@example.com:shop", local=False, signed_in=True) for name in ("ada", "bo"))


class Interrupted(BytesIO):
    """Something happens just before one of its lines is first read."""

    def __init__(self, export, happen, line=-1):
        super().__init__(export)
        self.happenings, self._line = [happen], export.splitlines(keepends=True)[line]

    def __next__(self):
        line = super().__next__()
        if line == self._line and self.happenings:
            self.happenings.pop()()
        return line


def export_of(lines):
    framed = [{"type": "moothall-export", "version": 1}, *lines, {"type": "end", "lines": len(lines)}]
    return "".join(json.dumps(line) + "\n" for line in framed).encode()


def guides(count, versions):
    def lines(n):
        yield {"type": "guide", "slug": f"g{n}", "project": "", "title": "G", "kind": "rule", "retired_at": None}
        for v in range(1, versions + 1):
            agreed = {"revision": f"rev_{n}v{v}", "room": "room_gone", "agreed_at": v, "text": f"Text {v}."}
            yield {"type": "version", "version": v, **agreed}

    return export_of([line for n in range(count) for line in lines(n)])


def note(id, **fields):
    said = {"author": BO.user, "at": 1, "topic": "", "decision": "Ship it.", "supersedes": ""}
    return {"type": "note", "id": id, "project": "shop", **said, **fields}


@pytest.fixture
async def shop(home):
    """A hall in which ada has joined bo's project."""
    async with open_hall(home.database, Quotas(stored_bytes=50_000)) as hall:
        for caller in (ADA, BO):
            await hall.accounts.create_key(THE_HALL, caller.user)
        await hall.projects.accept(ADA, await hall.projects.share(BO, ADA.user))
        yield hall


@pytest.fixture
async def export(tmp_path):
    async with rooms_in(Home(tmp_path / "source")) as rooms:
        await rooms.agree("Keys", "Rotate the xylophone.")
        await rooms.open("Rotate them sooner", guide="keys")
        for number in range(A_READ):
            await rooms.hall.memory.remember(rooms.caller, f"Note {number}.")
        return (await rooms.hall.archive.download(rooms.caller, "jsonl")).encode()


async def test_another_process_writes_while_a_file_is_read_and_sees_none_of_it_yet(home, export):
    def meanwhile():
        home.run("remember", "Tune the marimba.")
        assert home.json("rooms", "--all") == []

    async with rooms_in(home) as rooms:
        imported = await rooms.hall.archive.take_in(rooms.caller, source := Interrupted(export, meanwhile))

    assert not source.happenings
    assert (imported.rooms, imported.guides, imported.notes) == ({"added": 2}, {"added": 1}, {"added": A_READ})
    assert [hit["outcome"] for hit in home.json("recall", "xylophone")] == ["Rotate the xylophone."]
    assert [hit["outcome"] for hit in home.json("recall", "marimba")] == ["Tune the marimba."]


async def test_an_import_that_another_overtakes_is_compared_again(home, export):
    source = Interrupted(export, lambda: home.run("import", "-", stdin=export.decode()))
    async with rooms_in(home) as rooms:
        imported = await rooms.hall.archive.take_in(rooms.caller, source)

        assert (imported.rooms, imported.notes) == ({"unchanged": 2}, {"unchanged": A_READ})
        assert (await rooms.hall.archive.download(rooms.caller, "jsonl")).encode() == export


async def test_nothing_is_imported_if_the_guide_that_a_room_revises_is_deleted_meanwhile(home, export):
    lines = [json.loads(line) for line in export.splitlines()[1:-1]]
    home.run("import", "-", stdin=export_of(lines[:2]).decode())
    database = Database(home.database)
    source = Interrupted(export, lambda: from_thread.run(database.write, lambda c: c.execute(delete(schema.guides))))
    async with rooms_in(home) as rooms:
        with pytest.raises(Refusal, match="revises version 1 of keys, which is missing"):
            await rooms.hall.archive.take_in(rooms.caller, source)

    database.close()
    assert home.json("rooms", "--all") == home.json("recall", "note") == []


async def test_an_upload_brings_only_so_much_up_to_date(home):
    async with rooms_in(home) as rooms:
        upload, afar = rooms.hall.archive.upload, replace(rooms.caller, local=False)
        await upload(afar, guides(MOST_UPDATED + 1, 1))

        with pytest.raises(Refusal, match="in parts"):
            await upload(afar, guides(MOST_UPDATED + 1, 2))
        assert (await upload(afar, guides(MOST_UPDATED, 2))).guides == {"updated": MOST_UPDATED}


async def test_what_is_deleted_meanwhile_does_not_come_back_in_anothers_name(home, shop):
    gone = (await shop.memory.remember(BO, "Hold it.")).decision.source
    first = [note(f"note_{number}", supersedes=gone) for number in range(A_READ)]
    with closing(Database(home.database)) as database:
        forget = partial(database.write, lambda c: remembering.forget(c, memory.named(c, gone)))
        source = Interrupted(export_of([*first, note(gone)]), lambda: from_thread.run(forget), line=A_READ)
        await shop.archive.take_in(ADA, source)

    notes = map(json.loads, (await shop.archive.download(BO, "jsonl")).splitlines()[1:-1])
    assert [each["author"] for each in notes] == [f"{BO.user} (as imported by {ADA.user})"] * (A_READ + 1)


async def test_one_who_is_removed_from_a_project_meanwhile_imports_nothing_into_it(shop):
    source = Interrupted(export_of([note("note_1")]), lambda: from_thread.run(shop.projects.remove, BO, ADA.user))

    assert (await shop.archive.take_in(ADA, source)).projects == {"ada@example.com:shop"}


async def test_what_is_stored_meanwhile_counts_against_an_imports_quota(shop):
    export = export_of([note(f"note_{number}", decision="x" * 10_000) for number in range(4)])
    source = Interrupted(export, lambda: from_thread.run(shop.memory.remember, ADA, "y" * 10_000))

    with pytest.raises(Refusal, match=r"^over_quota: "):
        await shop.archive.take_in(ADA, source)
    assert "xxx" not in await shop.archive.download(ADA, "jsonl")
