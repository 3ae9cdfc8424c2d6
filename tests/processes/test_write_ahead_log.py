"""What SQLite's documentation says of its write-ahead log."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from moothall.store import scrubbing
from moothall.store.database import Database

# The checkpointer's lock is this byte of the -shm file.
CHECKPOINTER = (
    "import fcntl, sys; f = open(sys.argv[1], 'r+b'); fcntl.lockf(f, fcntl.LOCK_EX, 1, 121); print(); input()"
)


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "hall.db")) as database:
        yield database


async def pragma(database, name):
    return await database.read(lambda connection: connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())


async def test_a_commit_is_synced_past_the_drives_cache(database):
    assert (await pragma(database, "synchronous"), await pragma(database, "fullfsync")) == (2, 1)


async def test_a_copy_that_lost_its_journal_mode_gets_it_back(database, tmp_path):
    assert await pragma(database, "journal_mode") == "wal"
    with closing(sqlite3.connect(database.path)) as original:
        original.execute("VACUUM INTO ?", [str(tmp_path / "copy.db")])

    with closing(Database(tmp_path / "copy.db")) as copy:
        assert await pragma(copy, "journal_mode") == "wal"


async def test_clearing_traces_waits_for_another_processes_checkpoint(database):
    await database.write(scrubbing.note_deletion)
    command = [sys.executable, "-uc", CHECKPOINTER, f"{database.path}-shm"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        clearing = asyncio.ensure_future(database.scrub())
        await asyncio.wait([clearing], timeout=0.3)
        other.communicate(b"\n", timeout=30)
    await clearing

    assert Path(f"{database.path}-wal").stat().st_size < 2 * await pragma(database, "page_size")


async def test_writes_go_on_while_clearing_traces_waits_for_a_reader_and_a_later_deletion_stays_owed(database):
    await database.write(scrubbing.note_deletion)
    rewrites = await pragma(database, "schema_version")
    with closing(sqlite3.connect(database.path, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM rooms")
        clearing = asyncio.ensure_future(database.scrub())
        while await pragma(database, "schema_version") == rewrites:
            assert not clearing.done()
        await database.write(scrubbing.note_deletion)
        assert not clearing.done()
    await clearing

    assert await database.read(scrubbing.is_owed)
    await database.scrub()
    assert not await database.read(scrubbing.is_owed)


async def test_deletions_that_come_together_share_one_rewrite(database):
    async def delete():
        await database.write(scrubbing.note_deletion)
        await database.scrub()

    before = await pragma(database, "schema_version")  # which each rewrite raises by one
    await asyncio.gather(*(delete() for _ in range(10)))

    assert await pragma(database, "schema_version") == before + 1
