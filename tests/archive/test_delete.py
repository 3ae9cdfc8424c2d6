import os
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from moothall.hall import remembering
from moothall.store import memory
from moothall.store.database import Database
from tests.archive.halls import Rooms, rooms_in, stored_bytes


async def test_a_deleted_room_leaves_no_byte_while_a_server_has_the_database_open(home):
    async with home.stdio() as agent:
        async with rooms_in(home) as rooms:
            room, a, b = await rooms.open("Payroll xylophone exports", draft="Encrypt with xylophone.")
            await rooms.post(a, "The xylophone key. " * 2_000)
            await rooms.hall.manage(rooms.caller, room, "close", "Payroll exports use xylophone.")
        other = await agent.create(topic="Payroll exports", draft="Keep them.")
        assert b"xylophon" in stored_bytes(home)

        assert home.run("delete", room).stdout == f"{room} deleted\n"

        assert b"xylophon" not in stored_bytes(home) and room.encode() not in stored_bytes(home)
        assert (await agent.refusal("room_post", token=b, body="Hello?")).code == "bad_token"
        assert "Keep them." in await other.transcript()


async def test_a_guide_outlives_its_room_until_it_is_deleted_with_every_copy(home):
    async with rooms_in(home) as rooms:
        room = await rooms.agree("Keys", "Hide the xylophone.")
        revising, *_ = await rooms.open("Rotate them", guide="keys")
        unrelated = await rooms.agree("Logs", "Log once.")

        assert home.json("delete", room)["guide_kept"] == "keys"
        assert "xylophone" in await rooms.hall.guides.record(rooms.caller, "keys")
        assert home.json("guide", "delete", "keys")["rooms"] == [revising]

        assert [each.room.id for each in await rooms.hall.rooms(rooms.caller)] == [unrelated]
    assert b"xylophon" not in stored_bytes(home)


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
async def test_a_terminal_is_asked_first(home):
    async with rooms_in(home) as rooms:
        room, *_ = await rooms.open("Keys")
        keyboard, terminal = os.openpty()
        os.write(keyboard, b"n\n")
        with home.start("delete", room, stdin=terminal, stderr=subprocess.PIPE) as asking:
            assert "for good?" in asking.communicate(timeout=60)[1]
        os.close(keyboard)
        os.close(terminal)

        assert await rooms.hall.summary(rooms.caller, room)


async def test_a_backup_has_no_trace_of_what_was_deleted_by_a_process_that_died_before_its_rewrite(home):
    note = home.run("remember", "Hide the xylophone.").stdout.strip()
    with closing(Database(home.database)) as database:
        await database.write(lambda connection: remembering.forget(connection, memory.named(connection, note)))
    assert b"xylophon" in stored_bytes(home)

    home.run("backup", "copy.db")

    assert b"xylophon" not in (home.project / "copy.db").read_bytes()


async def test_a_guide_of_no_project_is_not_taken_for_a_users_guide_of_the_same_slug(home):
    async with rooms_in(home) as rooms:
        hall, operator = rooms.hall, rooms.of("")
        await hall.accounts.create_key(rooms.caller, "ada@example.com")
        signed_in = {"user": "ada@example.com", "project": "ada@example.com:shop", "local": False, "signed_in": True}
        ada = Rooms(hall, replace(rooms.caller, **signed_in))
        await operator.agree("Retries policy", "The operator retries twice.")
        await ada.agree("Retries policy", "The retries policy is thrice.")
        recalling, *_ = await ada.open("Retries policy for queues")
        await hall.memory.remember(ada.caller, "No retries at all.", supersedes="retries-policy")

        assert [hit.superseded_by for hit in await hall.memory.recall(operator.caller, "operator")] == [""]
        await hall.archive.delete_guide(operator.caller, "retries-policy")

        assert not (await hall.guides.find(ada.caller, "retries-policy")).in_force
        assert "thrice" in str(await hall.transcript(ada.caller, recalling))
