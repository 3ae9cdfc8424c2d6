import random
import signal
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from tests.archive.halls import rooms_in
from tests.support.home import connect, eventually

pytestmark = pytest.mark.servers

BULK = random.Random(0).randbytes(30_000).hex()


async def test_a_full_disk_is_named_at_every_door_and_servers_recover(home, disk):
    with home.serve() as server:
        async with home.stdio() as local, connect(server.url) as afar:
            a = await local.create(draft="Retry.")
            b = await afar.join(a.room, "b")
            await a.post("Before.")
            with disk.full():
                assert (await a.refusal("room_post", body=BULK)).code == "disk_full"
                assert (await b.refusal("room_post", body=BULK)).code == "disk_full"
                assert home.run("remember", BULK, code=1).stderr.startswith("disk_full: ")
                assert "Before." in await b.transcript()
                assert httpx2.get(server.url.replace("/mcp", f"/rooms/{a.room}")).status_code == 200
            await b.post("After.")
            await a.post("And after.")
            assert [" a:" in line for line in (await a.transcript()).headers].count(True) == 2
    assert "After." in home.run("show", a.room).stdout
    with disk.full():  # and with no process to keep the log's index there
        assert home.run("rooms", code=1).stderr.startswith("disk_full: ")


def test_a_new_database_on_a_full_disk_is_made_once_there_is_space(home, disk):
    for free in (0, 40_960):
        with disk.full(but=free):
            assert home.run("remember", "Retry.", code=1).stderr.startswith("disk_full: ")
    home.run("remember", "Retry.")


async def test_a_deletion_that_cannot_rewrite_the_file_says_so_and_gives_the_space_back(home, disk):
    async with home.stdio() as window:
        for _ in range(20):
            await window.create(context=BULK)
        gone, other = await window.create(), await window.create()
        home.run("delete", other.room)
        with disk.full(but=2**19):
            assert home.run("delete", gone.room, code=1).stderr.startswith("disk_full: It is deleted, but traces")
            assert disk.free > 2**18
            await window.create()
    assert len(home.json("rooms", "--limit", 50)) == 21


async def test_no_output_on_a_full_disk_harms_the_file_that_it_would_replace(home, disk):
    home.database = home.folder / "elsewhere.db"
    home.env["MOOTHALL_DB"], home.project = str(home.database), disk.path
    async with rooms_in(home) as rooms:
        await rooms.agree("Errors", BULK[:9_000])
    for name in ("old", "AGENTS.md"):
        (disk.outside / name).write_text("Kept.")
    with disk.full():
        for command in (["backup"], ["export", "-o"]):
            assert home.run(*command, disk.path / "old", "--force", code=1).stderr.startswith("disk_full: ")
        assert home.run("guide", "sync", code=1).stderr.startswith("disk_full: ")
        with (disk.outside / "old").open("a") as out, home.start("export", stdout=out, stderr=subprocess.PIPE) as run:
            assert run.communicate(timeout=60)[1].startswith("disk_full: ") and run.returncode == 1
    assert {file.name: file.read_text()[:5] for file in disk.outside.rglob("*") if file.is_file()} == {
        "old": "Kept.",
        "AGENTS.md": "Kept.",
    }
    home.run("guide", "sync")


@contextmanager
def debating(home, **settings):
    """The critic's review is under way, and comes once `go` is touched."""
    go = home.folder / "go"
    pen, critic = home.member("pen"), home.member("critic", {}, {"_wait_for": str(go)}, **settings)
    with home.start("debate", "Errors", "--seat", "a=pen", "--seat", "b=critic", stderr=subprocess.PIPE) as driver:
        driver.room = driver.stdout.readline().strip()
        eventually(lambda: critic.requests[1:])
        yield driver, go, lambda: (len(pen.requests), len(critic.requests))


def test_an_answer_is_held_until_the_disk_has_space_even_past_its_members_timeout(home, disk):
    with debating(home, timeout=3) as (driver, go, requests):
        with disk.full():
            go.touch()
            assert any("is on a full disk. Trying again." in line for line in driver.stderr)
            assert any(line.startswith("disk_full") for line in driver.stderr)  # the lease's renewal, 10 s in
        driver.communicate(timeout=20)
    assert (driver.returncode, requests()) == (0, (2, 2))


def test_ctrl_c_ends_the_wait_for_space(home, disk):
    with debating(home) as (driver, go, requests), disk.full():
        go.touch()
        assert any("Trying again." in line for line in driver.stderr)
        driver.send_signal(signal.SIGINT)
        _, errors = driver.communicate(timeout=20)
    assert driver.returncode == 130 and "Traceback" not in errors
    assert (home.json("resume", driver.room)["state"], requests()) == ("agreed", (2, 3))


def test_a_fault_that_waiting_cannot_mend_pauses_the_room(home):
    with debating(home) as (driver, go, requests):
        moved = home.database.rename(home.folder / "moved.db")
        go.touch()
        out, errors = driver.communicate(timeout=20)  # less than its lease
        moved.rename(home.database)
    assert f"{driver.room} is paused. database_moved: " in errors and "Traceback" not in errors
    assert (driver.returncode, out.splitlines()[-1]) == (1, f"To go on: moothall resume {driver.room}")
    assert (home.json("resume", driver.room)["state"], requests()) == ("agreed", (2, 3))


async def test_a_read_only_folder_is_named_and_a_server_recovers(home, disk):
    with disk.read_only():
        assert "Read-only file system" in home.run("rooms", code=1).stderr
    home.run("remember", "Retry twice.")
    async with home.stdio() as window:
        with disk.read_only():
            assert (await window.refusal("memory_remember", decision="Log once.")).code == "read_only"
            for command in (["remember", "Log once."], ["serve", "--port", 0]):
                assert home.run(*command, code=1).stderr.startswith("read_only: ")
        await window.call("memory_remember", decision="Log once.")
        assert "Retry twice." in await window.call("memory_recall")
