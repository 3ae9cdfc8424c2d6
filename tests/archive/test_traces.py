"""Users elsewhere cannot keep a hall rewriting its file."""

import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest

from moothall.hall.traces import BURST, SHARE, Traces
from moothall.hall.values import Caller
from moothall.store import scrubbing
from moothall.store.database import Database
from tests.archive.halls import stored_bytes
from tests.support.home import eventually
from tests.support.team import team_hall

AFAR = Caller("ada@example.com", local=False, signed_in=True)


async def test_rewrites_for_users_elsewhere_keep_to_their_share_and_the_operators_are_not_put_off(tmp_path):
    with closing(Database(tmp_path / "hall.db")) as database:
        traces = Traces(database, count(step=10).__next__)  # each rewrite takes 10 s

        async def is_cleared(caller):
            await database.write(scrubbing.note_deletion)
            await traces.clear(caller)
            return not await database.read(scrubbing.is_owed)

        assert await is_cleared(AFAR) and not traces.seconds_left
        assert not await is_cleared(AFAR)
        assert 0 < traces.seconds_left < 10 / SHARE
        assert await is_cleared(replace(AFAR, local=True))
        assert 1 <= sum([await is_cleared(AFAR) for _ in range(100)]) <= 3


def test_a_user_is_told_of_a_rewrite_that_is_put_off_and_the_next_server_makes_it(home):
    with team_hall(home) as team:
        ada = team.user("ada").home
        first, second = (ada.run("remember", f"Hide the {it}.").stdout.strip() for it in ("marimba", "xylophone"))
        with closing(sqlite3.connect(home.database, isolation_level=None)) as reader:
            reader.executescript("BEGIN; SELECT * FROM rooms")  # which draws the first rewrite out
            with ada.start("forget", first, stderr=subprocess.PIPE) as forgetting:
                eventually(lambda: first not in ada.run("recall").stdout)
                with pytest.raises(subprocess.TimeoutExpired):
                    forgetting.wait(BURST + 1)
                reader.close()
                assert forgetting.communicate(timeout=30)[1] == ""
        assert b"marimba" not in stored_bytes(home)

        assert "Traces stay in the hall's database file for about " in ada.run("forget", second).stderr
        assert b"xylophon" in stored_bytes(home) and "xylophone" not in ada.run("recall").stdout

    with home.serve():
        eventually(lambda: b"xylophon" not in stored_bytes(home))
