import anyio
import httpx2
import pytest

from moothall.rules.refusal import Fault
from tests.archive.halls import rooms_in
from tests.hardship.conftest import execute
from tests.support.home import connect


def overwrite(data, at, with_bytes):
    return data[:at] + with_bytes + data[at + len(with_bytes) :]


async def test_a_damaged_file_is_named_and_a_server_recovers_once_it_is_whole(home):
    async with rooms_in(home) as rooms:
        room = await rooms.agree("Retries", "Retry three times.")
    home.run("backup", backup := home.folder / "backup.db")
    ((page,),) = execute(home, "SELECT rootpage FROM sqlite_schema WHERE name = 'entries'")
    whole, backed_up = home.database.read_bytes(), backup.read_bytes()
    damaged = {
        "header": overwrite(whole, 0, b"\xff" * 16),
        "format": overwrite(whole, 44, b"\x00\x00\x00\x63"),
        "truncated": whole[: len(whole) // 2],
        "text": whole.replace(b"Retry three", b"Retry \xff\xff\xff\xff\xff"),
        "page": overwrite(whole, (page - 1) * 4096, b"\xff" * 4096),
        "emptied": b"",
    }
    async with home.stdio() as window:
        for name, data in damaged.items():
            home.database.write_bytes(data)
            assert (await window.refusal("room_read", room=room)).code == "database_damaged", name
            assert home.run("show", room, code=1).stderr.startswith("database_damaged: "), name
            assert home.database.read_bytes() == data, name
        assert home.run("backup", backup, "--force", code=1).stderr.startswith("database_damaged: ")
        assert backup.read_bytes() == backed_up
        home.database.write_bytes(whole)
        assert "Retry three times." in await window.transcript(room)


def test_an_emptied_file_is_not_taken_for_a_new_one(home):
    home.database.parent.mkdir()
    home.database.touch()  # as mktemp leaves it
    home.run("remember", "Retry.")
    home.run("backup", backup := home.folder / "backup.db")
    backed_up = backup.read_bytes()

    home.database.write_bytes(b"")
    for command in (["recall"], ["backup", backup, "--force"], ["doctor"]):
        done = home.run(*command, code=1)
        assert "cut to zero bytes" in done.stderr + done.stdout
    assert backup.read_bytes() == backed_up

    home.database.unlink()
    home.run("remember", "Afresh.")


async def test_one_damaged_room_takes_no_other_down_and_can_be_deleted(home):
    with home.serve() as server:
        site = server.url.removesuffix("/mcp")
        async with connect(server.url) as window:
            sound, rebuilt, gapped, ruined = [await window.create(draft="Retry.") for _ in range(4)]
            execute(home, "UPDATE rooms SET snapshot = '{' WHERE id IN (?, ?)", rebuilt.room, ruined.room)
            execute(home, "UPDATE seats SET reading = '{' WHERE room = ?", rebuilt.room)
            execute(home, "UPDATE entries SET event = '{' WHERE room = ? AND number = 2", ruined.room)
            execute(home, "DELETE FROM entries WHERE room = ? AND number = 2", gapped.room)

            assert "posted" in await rebuilt.post("Still here.")
            for listing in (await window.call("hall", action="rooms"), httpx2.get(site).text):
                assert sound.room in listing and rebuilt.room in listing and gapped.room in listing
            listed = home.run("rooms")
            assert sound.room in listed.stdout and f"room_damaged: Entry 2 of {ruined.room}" in listed.stderr
            assert home.run("export", code=1).stderr.startswith("room_damaged: ")
            async with rooms_in(home) as rooms:
                assert len((await rooms.hall.audit())[1]) == 2

            for seat in (gapped, ruined):
                assert (await window.refusal("room_read", room=seat.room)).code == "room_damaged"
                page = httpx2.get(f"{site}/rooms/{seat.room}")
                assert page.status_code == 503 and "Entry 2 of" in page.text
                home.run("delete", seat.room)
    async with rooms_in(home) as rooms:
        assert await rooms.hall.audit() == (2, [])


async def test_waiters_are_woken_while_another_watched_room_is_damaged(home):
    async with rooms_in(home) as here, rooms_in(home) as there, anyio.create_task_group() as tasks:
        (bad, *_), (good, token, _) = await here.open("Bad"), await here.open("Good")
        bad, good = [(await here.hall.summary(here.caller, each)).room for each in (bad, good)]
        execute(home, "UPDATE rooms SET snapshot = '{', head = head + 1 WHERE id = ?", bad.id)
        await there.post(token, "News.")
        tasks.start_soon(here.hall.next_change, here.caller, bad, 20)
        assert (await here.hall.next_change(here.caller, good, 20)).head > good.head
        tasks.cancel_scope.cancel()


async def test_no_write_is_acknowledged_into_a_file_that_has_lost_its_name(home):
    async with rooms_in(home) as rooms:
        _, token, _ = await rooms.open("Retries")
        moved = home.database.rename(home.folder / "moved.db")
        with pytest.raises(Fault, match=r"^database_moved: "):
            await rooms.post(token, "Lost.")
        moved.rename(home.database)
        await rooms.post(token, "Kept.")


async def test_no_write_is_acknowledged_into_a_file_that_has_been_emptied(home):
    async with rooms_in(home) as rooms:
        _, token, _ = await rooms.open("Retries")
        home.database.write_bytes(b"")
        with pytest.raises(Fault, match="cut to zero bytes"):
            await rooms.post(token, "Lost.")
