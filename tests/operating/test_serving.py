"""Retention, readiness, and the settings of `serve`."""

import subprocess
import time
from contextlib import closing
from dataclasses import replace

import anyio
import httpx2
import pytest
from sqlalchemy import insert, select, update

from moothall.hall.archive import EXPIRED_AT_ONCE
from moothall.hall.service import open_hall
from moothall.hall.values import Opening
from moothall.store import schema
from moothall.store.database import Database
from tests.archive.halls import Rooms, rooms_in, stored_bytes
from tests.support.home import Home

DAY = 86_400


async def execute(home, *statements):
    with closing(Database(home.database)) as database:
        return await database.write(lambda c: [r.all() if (r := c.execute(s)).returns_rows else 0 for s in statements])


async def as_ada(rooms):
    await rooms.hall.accounts.create_key(rooms.caller, "ada@example.com")
    return Rooms(rooms.hall, replace(rooms.caller, user="ada@example.com", project="", local=False, signed_in=True))


def get(server, path):
    return httpx2.get(server.url.replace("/mcp", path), trust_env=False, timeout=30)


async def test_retention_takes_idle_rooms_and_leftovers_and_gives_their_bytes_back(tmp_path):
    home, now = Home(tmp_path, tmp_path / "data" / "moothall.db"), time.time()
    async with rooms_in(home) as rooms:
        ada = await as_ada(rooms)
        old = await ada.agree("Retries", "Retry three times.", reason="The xylophone says so.")
        note = (await ada.hall.memory.remember(ada.caller, "Deploy on Mondays.")).decision.source
        await ada.hall.windows.note(ada.caller, "A xylophone again.")
        (recent, *_), (driven, *_) = await ada.open("Queues"), await ada.open("Logs")
        abandoned, *_ = await ada.open("Tabs")  # its member has answered, and its agent never came back
        heads = {driven: (await ada.hall.summary(ada.caller, driven)).room.head, abandoned: 1}
    session = {"email": "ada@example.com", "label": "", "created_at": 0}
    await execute(
        home,
        update(schema.rooms).values(active_at=now - 31 * DAY),
        update(schema.rooms).filter_by(id=recent).values(active_at=now - 29 * DAY),
        update(schema.rooms).where(schema.rooms.c.id.in_((driven, abandoned))).values(lease_until=now + DAY),
        *(insert(schema.calls).values(room=id, entry=head, member="m") for id, head in heads.items()),
        update(schema.activity).values(at=now - 31 * DAY),
        *(
            insert(schema.keys).values(hash=id, id=id, expires_at=at, **session)
            for id, at in (("x", 1), ("y", now * 2))
        ),
        *(
            insert(schema.invites).values(hash=id, room=recent, seat=id, expires_at=at, guest=guest)
            for id, at, guest in (("expired", 1, None), ("used", 1, "bo@example.com"), ("fresh", now * 2, None))
        ),
    )

    home.env |= {"MOOTHALL_RETENTION_DAYS": "30", "MOOTHALL_LOG": "text"}
    with home.serve(stderr=subprocess.PIPE) as server:
        assert "Deleted 2 rooms, idle for over 30 days." in server.stderr.readline()
        get(server, "/healthz")
        assert 'info request method="GET" route="/healthz" status=200' in server.stderr.readline()

    columns = schema.rooms.c.id, schema.memories.c.source, schema.keys.c.id, schema.invites.c.hash
    columns += schema.holdings.c.source, schema.holdings.c.amount, schema.usage.c.amount
    found = [[value for (value,) in rows] for rows in await execute(home, *map(select, columns))]
    kept, remembered, keys, invites, sources, held, used = found
    assert (set(kept), set(remembered), set(invites)) == ({recent, driven}, {"retries", note}, {"used", "fresh"})
    assert len(keys) == 2 and "x" not in keys
    assert old not in sources and used == [sum(held)]
    assert b"xylophon" not in stored_bytes(home)


@pytest.mark.parametrize("engine", ["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
async def test_two_replicas_expire_each_room_once(tmp_path, engine, monkeypatch):
    from tests.support import postgres

    monkeypatch.setenv("HOME", str(tmp_path))
    home, counts = Home(tmp_path, postgres.shared().database() if engine == "postgres" else None), []

    async def expire(hall):
        counts.append(await hall.archive.expire(DAY, time.time()))

    async with rooms_in(home) as rooms, open_hall(home.database) as other:
        ada = await as_ada(rooms)
        for _ in range(EXPIRED_AT_ONCE + 1):
            await ada.hall.create(ada.caller, Opening("Queues", ("a", "b"), recall=False))
        await execute(home, update(schema.rooms).values(active_at=0))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(expire, rooms.hall)
            tasks.start_soon(expire, other)

    assert sum(counts) == EXPIRED_AT_ONCE + 1
    assert await execute(home, select(schema.rooms.c.id), select(schema.usage.c.amount)) == [[], [(0,)]]


def test_a_plain_server_logs_no_request_and_a_dead_collector_does_not_hold_up_its_stop(home):
    from tests.operating.collector import Collector

    with Collector() as collector:
        collector.shutdown()  # it still takes connections, and answers none
        home.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_EXPORTER_OTLP_TIMEOUT": "100"}
        with home.serve(stderr=subprocess.PIPE) as server:
            assert get(server, "/readyz").text == "ok"
            server.terminate()
            assert (server.wait(30), server.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"MOOTHALL_RETENTION_DAYS": "0"}, "bad_setting: MOOTHALL_RETENTION_DAYS"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "collector"}, "not an http or https address"),
    ],
)
def test_a_bad_setting_is_refused(home, settings, said):
    home.env |= settings
    assert said in home.run("serve", "--port", 0, code=1).stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_EXPORTER_OTLP_HEADERS", "team=shop,Authorization: Bearer xylophone"),
        ("OTEL_EXPORTER_OTLP_METRICS_HEADERS", "xylophone"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "0"),
    ],
)
def test_a_setting_that_opentelemetry_cannot_use_is_refused_and_a_header_is_not_shown(home, name, value):
    from tests.operating.collector import Collector

    with Collector() as collector:
        home.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, name: value}
        told = home.run("serve", "--port", 0, code=1).stderr
    assert "bad_setting" in told and "xylophone" not in told and (name in told or "interval" in told)


def test_an_endpoint_without_the_extra_is_refused(home):
    from tests.operating.collector import Collector

    (home.folder / "sitecustomize.py").write_text("import sys; sys.modules['opentelemetry.exporter'] = None")
    with Collector() as collector:
        home.env |= {"PYTHONPATH": str(home.folder), "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        assert "Install moothall[telemetry]" in home.run("serve", "--port", 0, code=1).stderr


@pytest.mark.servers
def test_without_its_database_a_server_is_alive_and_not_ready(tmp_path):
    from tests.support.postgres import PASSWORD, Postgres

    with Postgres() as postgres, Home(tmp_path, postgres.database()).serve("--auth", stderr=subprocess.PIPE) as server:
        with postgres.stopped():
            assert [get(server, path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        assert get(server, "/readyz").status_code == 200
        postgres.stop()
        server.terminate()
        log = server.communicate(timeout=30)[1]
    assert server.returncode == 0 and '"refusal": "no_database"' in log and PASSWORD not in log
