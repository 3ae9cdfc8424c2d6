"""Keys, and who needs one."""

import itertools
import sqlite3
from contextlib import closing

import anyio
import httpx2
import pytest

from tests.archive.halls import stored_bytes
from tests.support.home import connect
from tests.support.team import Team, User, team_hall


async def test_a_key_is_shown_once_and_stored_only_as_a_hash(team):
    made = team.home.json("keys", "create", " Grace@Example.com ", "--label", "ci")
    async with User(team, made["email"], made["key"]).window() as window:
        await window.create()

    (listed,) = team.home.json("keys", "list", "grace@example.com")
    assert made["key"].startswith("mh_") and made == listed | {"key": made["key"]}
    assert listed["label"] == "ci" and made["key"] not in team.home.run("keys", "list").stdout
    assert made["key"].encode() not in stored_bytes(team.home)
    assert "grace@example.com: admitted" in team.home.run("users").stdout


@pytest.mark.parametrize("written", ["ada", "ada@", "a b@example.com", "ada@example.com:shop", "a/b@example.com"])
def test_what_is_no_address_gets_no_key(team, written):
    assert "bad_email" in team.home.run("keys", "create", written, code=1).stderr


@pytest.mark.parametrize("end", ["revoke", "suspend"])
async def test_ending_a_key_ends_its_streams_and_waits_and_nobody_elses(team, end):
    ada, bo, ended = team.user("ada"), team.user("bo"), {}

    async def stream(name, http, path, task_status):
        async with http.stream("GET", path) as reply:
            task_status.started()
            await reply.aread()
        ended[name] = reply.status_code

    async def wait(name, http, path, body):
        reply = await http.post(path, json=body, headers={"accept": "application/json, text/event-stream"})
        ended[name] = reply.status_code

    async with ada.window() as window, ada.http() as adas, bo.http() as bos, anyio.create_task_group() as others:
        a = await window.create(draft="Retry.")
        read = {"name": "room_read", "arguments": {"token": a.token, "wait": 50}}
        await others.start(stream, "bo", bos, "/sse")
        with anyio.fail_after(30):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(
                    wait, "mcp", adas, "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": read}
                )
                tasks.start_soon(wait, "api", adas, "/api/hall.newer", {"room_id": a.room, "head": 99})
                await tasks.start(stream, "sse", adas, "/sse")
                await tasks.start(stream, "events", adas, f"/events?after={a.room}:0.0")
                command = ("keys", "revoke", ada.key) if end == "revoke" else ("users", "suspend", ada.email)
                await anyio.to_thread.run_sync(team.home.run, *command)
        assert ended == {"mcp": 401, "api": 401, "sse": 200, "events": 200}
        assert (await adas.get("/rooms")).status_code == (401 if end == "revoke" else 403)
        others.cancel_scope.cancel()


def test_a_suspended_user_is_not_let_back_in_by_a_new_key(team):
    ada = team.user("ada")
    team.home.run("users", "suspend", ada.email)
    assert "users approve" in team.home.run("keys", "create", ada.email, code=1).stderr
    assert "is suspended" in ada.home.run("rooms", code=1).stderr
    team.home.run("users", "approve", ada.email)
    assert ada.home.json("rooms") == []


async def test_an_operator_manages_users_from_anywhere_and_reads_none_of_their_rooms(team):
    ada, bo = team.user("ada"), team.user("bo")
    assert "not_operator" in ada.home.run("users", code=1).stderr
    assert [key["email"] for key in ada.home.json("keys", "list")] == [ada.email]
    async with bo.window() as window:
        room = (await window.create()).room

    team.home.run("users", "operator", ada.email)

    assert bo.email in ada.home.run("keys", "list").stdout
    assert "unknown_room" in ada.home.run("show", room, code=1).stderr
    assert "lock you out" in ada.home.run("users", "suspend", ada.email, code=1).stderr
    assert ada.home.json("users", "suspend", bo.email)["standing"] == "suspended"


async def test_the_older_transport_works_with_a_key(team):
    async with team.user("ada").window("/sse", project="shop") as window:
        assert (await window.create()).room in await window.call("hall", action="rooms")


@pytest.mark.parametrize(
    ("arguments", "headers", "status"),
    [
        ((), {}, 200),
        ((), {"x-forwarded-proto": "https"}, 401),
        ((), {"via": "1.1 proxy"}, 401),
        (("--auth",), {}, 401),
        (("--host", "0.0.0.0"), {}, 401),
        (("--no-auth",), {"x-real-ip": "192.0.2.1"}, 200),
    ],
)
def test_only_this_machine_is_let_in_with_no_key_unless_the_operator_says_so(home, arguments, headers, status):
    with home.serve(*arguments) as server:
        address = server.url.replace("0.0.0.0", "127.0.0.1").removesuffix("/mcp")
        assert httpx2.post(f"{address}/api/hall.rooms", headers=headers, trust_env=False).status_code == status


def test_a_hall_with_a_public_address_asks_for_keys_though_its_proxy_marks_nothing(home):
    home.env["MOOTHALL_PUBLIC_URL"] = "https://hall.example.com"
    with home.serve() as server:
        assert httpx2.post(server.url.replace("/mcp", "/api/hall.rooms"), trust_env=False).status_code == 401


async def test_with_no_sign_in_a_forwarded_caller_is_still_kept_from_the_operators_members_and_keys(home):
    member = home.member("mine")
    with home.serve("--no-auth", "--host", "0.0.0.0") as server:
        url = server.url.replace("0.0.0.0", "127.0.0.1")
        async with connect(url) as window:
            assert (await window.refusal("room_create", topic="T", seats=["a", "b=mine"])).code == "not_local"
        home.env["MOOTHALL_URL"] = url
        assert "not_operator" in home.run("keys", "create", "ada@example.com", code=1).stderr
    assert member.requests == []


@pytest.mark.parametrize(
    ("name", "value"), [("ADMISSION", "everyone"), ("ROOMS_A_DAY", "-1"), ("ADMIT", "ada"), ("PUBLIC_URL", "hall")]
)
def test_a_bad_setting_is_named(home, name, value):
    home.env[f"MOOTHALL_{name}"] = value
    assert f"MOOTHALL_{name}" in home.run("serve", "--port", 0, code=1).stderr


async def test_a_fault_of_the_database_tells_a_caller_its_kind_and_not_where_it_is(home):
    with team_hall(home) as team, closing(sqlite3.connect(home.database)) as database:
        ada = team.user("ada")
        with database:
            database.execute("UPDATE alembic_version SET version_num = '9999'")
        told = ada.home.run("rooms", code=1).stderr
    assert "newer_database" in told and str(home.database) not in told


async def test_a_hall_for_this_machine_names_its_database_to_nobody_else(home):
    with home.serve() as server, closing(sqlite3.connect(home.database, isolation_level=None)) as database:
        team = Team(home, server)
        ada, local = team.user("ada"), User(team, "", "")
        ada.headers["via"] = "1.1 proxy"
        home.database.rename(away := home.folder / "away.db")  # so that only writes fail, after the key is checked
        for user, path in itertools.product((ada, local), ("/mcp", "/sse")):
            async with user.window(path) as window:
                told = await window.refusal("hall", action="note", text="Reading.")
            assert (told.code, str(home.database) in told) == ("database_moved", user is local)
        async with ada.http() as adas, local.http() as anyones:
            replies = [await adas.post("/api/windows.reset"), await adas.post("/account", data={"do": "create"})]
            replies.append(await adas.post("/waitlist", data={"email": "bo@example.com"}))
            away.rename(home.database)
            database.execute("UPDATE alembic_version SET version_num = '9999'")
            replies += [await adas.post("/mcp"), await anyones.get("/public/pub_1")]
    assert [(reply.status_code, str(home.database) in reply.text) for reply in replies] == [(503, False)] * 5
