"""Quotas, counted by two servers on one database."""

import re
import time
from contextlib import contextmanager

import anyio
import pytest

from tests.support import postgres
from tests.support.home import Home
from tests.support.team import team_hall


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def replicas(request, tmp_path):
    @contextmanager
    def start(**quotas):
        home = Home(tmp_path, postgres.shared().database() if request.param == "postgres" else None)
        with team_hall(home, **quotas) as one, team_hall(home) as other:
            yield one, other.address

    return start


async def at_once(times, *attempts):
    results = []

    async def attempt(number):
        results.append(await attempts[number % len(attempts)](number))

    async with anyio.create_task_group() as tasks:
        for number in range(times):
            tasks.start_soon(attempt, number)
    return results


async def test_rooms(replicas):
    with replicas(rooms_a_day=7) as (team, other):
        ada = team.user("ada")
        async with ada.window() as here, ada.window(address=other) as there, team.user("bo").window() as bos:
            opening = [lambda _, w=w: w.attempt("room_create", topic="T", seats=["a", "b"]) for w in (here, there)]
            refused = [result for result in await at_once(20, *opening) if result.refused]
            await bos.create()
        assert len(refused) == 13 and len(ada.home.json("rooms")) == 7
        assert re.match(r"over_quota: .* 7 rooms a day .* resets in .* at \S+ 00:00 UTC", refused[0])
        assert "7 of 7 rooms a day" in ada.home.run("quotas").stdout


async def test_stored_bytes_are_given_back_and_a_full_user_can_still_read_and_end_a_room(replicas):
    with replicas(stored_bytes=55_000) as (team, other):
        ada = team.user("ada")
        async with ada.window() as here, ada.window(address=other) as there:
            a = await here.create()
            noting = [
                lambda n, w=w: w.attempt("memory_remember", decision=f"{n} {'x' * 10_000}") for w in (here, there)
            ]
            kept = [result.split()[0] for result in await at_once(12, *noting) if not result.refused]
            assert len(kept) == 5
            assert "55,000 stored bytes" in await a.refusal("room_post", body="y" * 10_000)

            ada.home.run("forget", kept.pop())
            await a.post("y" * 13_000)
            assert (await a.manage("close", "z" * 5_000)).state == "closed" and await a.transcript()
            assert (await here.refusal("room_create", topic="T", seats=["a", "b"])).code == "over_quota"
        for command in (("delete", a.room, "--yes"), *(("forget", note) for note in kept)):
            ada.home.run(*command)
        assert ada.home.json("quotas")[0]["taken"] == 0


async def test_requests_of_every_kind_count_against_one_rate(replicas):
    with replicas(requests_a_minute=10) as (team, other):
        while True:  # until all of it falls within one minute
            ada, minute = team.user("ada"), time.time() // 60
            async with ada.window() as window, ada.http(other) as http:
                asking = lambda _, h=http: h.get("/guides"), lambda _, h=http: h.post("/api/hall.rooms")
                replies = await at_once(24, *asking)
                told = await window.attempt("hall", action="rooms")
            if time.time() // 60 == minute:
                break
    refused = [reply for reply in replies if reply.status_code != 200]
    assert len(refused) == 14 and {reply.status_code for reply in refused} == {429}
    assert all(0 < int(reply.headers["retry-after"]) <= 60 for reply in refused)
    assert re.match(r"over_rate: .* 10 requests a minute .* resets in \d+ s", told)


def test_a_key_that_is_spending_the_rate_can_still_be_revoked(home):
    with team_hall(home, requests_a_minute=0) as team:
        ada = team.user("ada")
        ada.home.project = ada.home.repository("shop", "git@example.com:team/shop.git")
        assert "over_rate" in ada.home.run("rooms", code=1).stderr
        assert "is revoked" in ada.home.run("keys", "revoke", ada.key).stdout
