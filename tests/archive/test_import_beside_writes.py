"""An import reads its file without the write lock, so the hall can change meanwhile."""

import json
from dataclasses import replace
from io import BytesIO

import pytest
from anyio import from_thread
from sqlalchemy import delete

from moothall.hall.staging import A_READ, MOST_UPDATED
from moothall.rules.refusal import Refusal
from moothall.store import schema
from moothall.store.database import Database
from tests.archive.halls import rooms_in
from tests.support.home import Home


class Interrupted(BytesIO):
    """Something happens just before its last line is first read."""

    def __init__(self, export, happen):
        super().__init__(export)
        self.happenings = [happen]

    def __next__(self):
        line = super().__next__()
        if self.tell() == len(self.getbuffer()) and self.happenings:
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
