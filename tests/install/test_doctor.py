import json
import os
import sqlite3
import sys
from contextlib import closing

import pytest

from moothall.hall.service import open_hall
from moothall.hall.values import Caller, Opening
from moothall.install.doctor import examine
from moothall.settings import config_path, database_path

SIGNED_IN = """#!/usr/bin/env node\n"""
NODE = """#!/bin/sh\necho '{"loggedIn": true, "authMethod": "claude.ai"}'\n"""


async def findings(area):
    return {finding.name: finding for finding in await examine() if finding.area == area}


@pytest.fixture
def configure(put):
    return lambda text: put(config_path(), text)


@pytest.fixture
def cursor(put):
    """Give Cursor an entry that differs from a sound one by `changes`."""

    def cursor(**changes):
        entry = {"command": sys.executable, "args": ["-m", "moothall", "stdio"]} | changes
        put(".cursor/mcp.json", json.dumps({"mcpServers": {"moothall": entry}}))

    return cursor


def test_a_sound_set_up_with_one_cli_exits_0_and_makes_no_database(program, install, moothall):
    program("claude", SIGNED_IN)
    program("node", NODE)
    install("claude", "cursor")

    done = moothall("doctor", "--json")

    report = json.loads(done.stdout)
    ready = {(check["area"], check["name"]) for check in report["checks"] if check["state"] == "ready"}
    assert (done.returncode, report["ok"]) == (0, True)
    assert ready == {("member", "claude"), ("client", "claude"), ("client", "cursor")}
    assert not database_path().parent.exists()


def test_with_nothing_to_take_a_seat_it_exits_1_with_the_fix(home, moothall):
    (home / ".cursor").mkdir()

    done = moothall("doctor")

    assert done.returncode == 1
    assert "No member can take a seat" in done.stdout and "1 fault found" in done.stdout
    assert "moothall install cursor" in done.stdout and "ready" not in done.stdout


async def test_a_cli_under_nvm_that_the_entrys_path_lacks_is_named_and_install_mends_it(
    home, program, cursor, install, monkeypatch
):
    old_path, nvm = os.environ["PATH"], home / ".nvm/versions/node/v22/bin"
    program("claude", SIGNED_IN, nvm)
    program("node", NODE, nvm)
    monkeypatch.setenv("PATH", os.pathsep.join([str(nvm), old_path]))
    cursor(env={"PATH": old_path})

    before = (await findings("client"))["cursor"]
    install("cursor")
    after = (await findings("client"))["cursor"]

    assert before.state == "fault" and f"PATH ({old_path}) does not find claude, node" in before.detail
    assert "moothall install cursor" in before.fix
    assert after.state == "ready"


@pytest.mark.parametrize(
    ("changes", "state", "said"),
    [
        ({"command": "/gone/python"}, "fault", "/gone/python, does not exist"),
        ({"env": {"MOOTHALL_DB": "/other.db"}}, "fault", "uses the database /other.db"),
        ({"env": {"MOOTHALL_CONFIG": "/gone.toml"}}, "fault", "/gone.toml, which does not exist"),
        ({"args": ["-m", "no_such_module"]}, "fault", "No module named no_such_module"),
        ({"args": ["-c", "print('hello')"]}, "fault", "did not answer tools/list"),
        ({"args": ["-m", "moothall", "stdio", "--tools", "memory"]}, "ready", "starts and lists"),
        ({"args": "stdio"}, "fault", "moothall.args has the wrong type"),
        ({"disabled": True}, "absent", "turned off"),
        ({"url": "http://127.0.0.1:8787/mcp"}, "unchecked", "not tried"),
    ],
)
async def test_an_entry_is_not_ready_unless_it_works(cursor, changes, state, said):
    cursor(**changes)

    finding = (await findings("client"))["cursor"]

    assert finding.state == state and said in finding.detail


async def test_the_advice_on_an_entry_with_another_database_works(home, cursor, install, monkeypatch):
    cursor(env={"MOOTHALL_DB": str(home / "team.db")})
    install("cursor")
    before = (await findings("client"))["cursor"]

    with monkeypatch.context() as shell:
        shell.setenv("MOOTHALL_DB", str(database_path()))
        install("cursor")

    assert before.state == "fault" and "Set MOOTHALL_DB" in before.fix and "moothall install cursor" in before.fix
    assert (await findings("client"))["cursor"].state == "ready"


async def test_a_mistake_in_the_users_own_arguments_is_pointed_to(cursor):
    cursor(args=["-m", "moothall", "stdio", "--tols"])

    assert "arguments after `stdio`" in (await findings("client"))["cursor"].fix


async def test_a_council_member_with_no_key_is_a_fault(configure):
    configure('council = ["openai:some-model"]')

    finding = (await findings("member"))["openai:some-model"]

    assert finding.state == "fault" and "OPENAI_API_KEY" in finding.fix


async def test_an_entry_is_run_without_this_shells_variables_and_keys_are_hidden(cursor, monkeypatch):
    monkeypatch.setenv("ONLY_HERE", "1")
    script = "import os, sys; sys.exit(f\"{os.getenv('ONLY_HERE')} {os.getenv('MY_KEY')}\")"
    cursor(args=["-c", script], env={"MY_KEY": "hunter2-hunter2"})

    assert (await findings("client"))["cursor"].detail.endswith("None [hidden]")


async def test_a_key_that_a_client_will_not_pass_on_is_pointed_out(configure, install, monkeypatch):
    configure('[members.paid]\nkind = "openai"\napi_key_env = "MY_KEY"\n')
    monkeypatch.setenv("MY_KEY", "hunter2")
    install("claude", "codex", "cursor")

    found = await findings("client")

    assert [name for name, finding in found.items() if "key for paid" in finding.detail] == ["cursor"]
    assert "api_key" in found["cursor"].fix


async def test_a_missing_cli_is_a_fault_only_if_the_configuration_counts_on_it(configure):
    configure(
        f'council = ["codex", "mine"]\n[members.mine]\nkind = "command"\ncommand = {json.dumps([sys.executable])}'
    )

    states = {name: finding.state for name, finding in (await findings("member")).items()}

    assert states == {"mine": "unchecked", "claude": "absent", "codex": "fault", "gemini": "absent"}


async def test_a_faulty_configuration_is_named_and_the_rest_is_still_checked(configure):
    configure('modle = "x"')

    found = await examine()

    assert [finding.area for finding in found if finding.state == "fault"] == ["configuration"]
    assert "modle" in found[0].detail and found[-1].area == "database"


async def test_a_log_that_lost_an_entry_is_found():
    async with open_hall(database_path()) as hall:
        news = await hall.create(Caller("ada"), Opening("Retries", ("a", "b"), "a", draft="Retry twice."))
    (sound,) = (await findings("database")).values()
    with closing(sqlite3.connect(database_path())) as connection, connection:
        connection.execute("DELETE FROM entries WHERE rowid = (SELECT max(rowid) FROM entries)")

    (damaged,) = (await findings("database")).values()

    assert sound.state == "ready" and "1 log replayed" in sound.detail
    assert damaged.state == "fault" and news.room.id in damaged.detail


@pytest.mark.parametrize("name", ["notes.txt", "notes.txt/moothall.db", "."])
async def test_a_path_that_can_hold_no_database_is_a_fault(home, put, monkeypatch, name):
    notes = put("notes.txt", "Not a database. " * 20)
    monkeypatch.setenv("MOOTHALL_DB", str(home / name))

    (finding,) = (await findings("database")).values()

    assert finding.state == "fault" and "MOOTHALL_DB" in finding.fix
    assert notes.read_text() == "Not a database. " * 20


async def test_with_only_a_key_it_says_that_a_member_must_be_named_and_how(home, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "a-key-of-some-length")

    found = (await findings("member"))["all"]

    assert (found.state, "unless it is named" in found.detail, "SEAT=MEMBER" in found.fix) == ("unchecked", True, True)
