"""The members that an operator shares, and all that stays out of reach."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.home import Home, eventually
from tests.support.member import usual
from tests.support.team import team_hall
from tests.support.vendors import Error, Say, VendorServer


def answer(seen):
    fields = seen.body["response_format"]["json_schema"]["schema"]["properties"]
    return Say(
        json.dumps(dict.fromkeys(fields) | {key: value for key, value in usual(fields).items() if key in fields})
    )


@pytest.fixture(scope="module")
def shared_hall(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("shared"))
    (home.project / "plans.txt").write_text("xylophone\n")
    with VendorServer() as vendor:
        home.api_member("fast", vendor, shared=True)
        home.api_member("private", vendor)
        mine = home.member("mine")
        with (home.folder / "log").open("w") as log, team_hall(home, shared_calls_a_day=3, stderr=log) as team:
            team.vendor, team.mine = vendor, mine
            yield team


@pytest.fixture
def team(shared_hall):
    shared_hall.vendor.answer = answer
    shared_hall.vendor.requests.clear()
    return shared_hall


async def test_someone_with_no_cli_debates_a_shared_member(team):
    async with team.user("ada").window() as window:
        assert (await window.call("hall", action="members")).splitlines()[1:-1] == [
            "fast (some-model): shared by this hall."
        ]
        opened = await window.call("room_create", topic="Retries", seat="a", draft="Retry twice.", wait=50)
    assert opened.state == "agreed" and "fast, shared" in opened and len(team.vendor.requests) == 1


def test_the_command_line_uses_shared_members_where_it_has_none_of_that_name(team):
    home = team.user("ada").home
    assert home.json("ask", "Is it safe?")["verdict"] == "yes"
    assert "Name one of: fast" in home.run("ask", "Is it safe?", "--member", "slow", code=1).stderr


async def test_each_user_has_a_budget_of_their_own(team):
    async with team.user("ada").window() as adas, team.user("bo").window() as bos:
        stalled = await adas.call("council_ask", question="Is it safe?", members=["fast"] * 5, wait=50)
        assert stalled.state == "stalled" and "quota of 3 calls a day" in stalled and "00:00 UTC" in stalled
        assert (await adas.refusal("room_manage", room=stalled.room, action="resume")).code == "over_quota"
        assert (await adas.refusal("council_ask", question="Again?")).code == "over_quota"
        assert len(team.vendor.requests) == 3
        assert (await bos.call("council_ask", question="Is it safe?", wait=50)).state == "decided"


async def test_nothing_else_of_the_operators_is_reachable(team):
    async with team.user("ada").window(project=str(team.home.project)) as window:
        for member in ("private", "mine", "claude", "fast:bigger-model", "openai:some-model"):
            assert (await window.refusal("council_ask", question="Q", members=[member])).code == "unknown_member"
        assert (await window.refusal("council_ask", question="Q", files=["plans.txt"])).code == "no_folder"
        for subject in ({"path": "plans.txt"}, {"git_range": "HEAD"}, {}):
            assert (await window.refusal("council_review", **subject)).code == "no_folder"
        a = await window.create(draft="Retry.")
        await a.post("See.", evidence=["plans.txt:1: xylophone"])
        assert "unchecked" in await a.transcript()
    assert team.vendor.requests == team.mine.requests == []


async def test_a_shared_members_failure_tells_its_cause_and_not_the_operators_account(team):
    team.vendor.answer = lambda _: Error(402, "Account acme-1234 has no credit.")
    async with team.user("ada").window() as window:
        failed = await window.call("council_ask", question="Is it safe?", wait=50)
    assert failed.state == "failed" and "no credit" in failed
    assert "acme" not in failed and "127.0.0.1" not in failed


@pytest.mark.parametrize(
    "echo", ['"a xylophone"', "'Ada's xylophone'", "`xylophone`", "“xylophone”", '"body": "' + "xylophone " * 99 + '"']
)
async def test_the_log_gets_why_a_shared_member_failed_and_not_what_its_vendor_quotes(team, echo):
    team.vendor.answer = lambda _: Error(400, f"It can't take {echo}")
    async with team.user("ada").window() as window:
        room = (await window.call("council_ask", question="Is it safe?", wait=50)).room
    [line] = (line for line in (team.home.folder / "log").read_text().splitlines() if room in line)
    assert "400: It can't take" in line and "xylo" not in line


def test_an_imported_room_cannot_call_a_private_member_shared(team, tmp_path):
    laptop, ada = Home(tmp_path), team.user("ada")
    laptop.member("private", {"_exit": 1})
    laptop.run("ask", "Is it safe?", "--member", "private", code=1)
    ada.home.run("import", "-", stdin=laptop.run("export").stdout.replace('"shared":false', '"shared":true'))

    assert ada.home.json("resume", ada.home.json("rooms")[0]["room"], code=1)["state"] == "failed"
    assert team.vendor.requests == []


def test_only_an_api_member_can_be_shared(home):
    home.member("mine", shared=True)
    assert "shared does not apply to the kind command" in home.run("ask", "Q", code=1).stderr


async def test_a_room_that_was_handed_on_never_runs_a_private_member(team):
    """Its seats came to name one of the operator's while its lease was waiting to be taken over."""
    ada = team.user("ada")
    places = [{"name": "a", "holder": {"member": "mine", "user": ada.email}}, {"name": "b"}]
    opened = {"topic": "T", "context": "", "settings": {}, "budget": {}, "places": places, "sealed": True}
    async with ada.http() as http:
        reply = await http.post(
            "/api/hall.open", json={"plan": {"opened": opened | {"guide": "", "guide_kind": "other"}}}
        )
    room = reply.json()["room"]["id"]
    with closing(sqlite3.connect(team.home.database, isolation_level=None)) as database:
        database.execute("UPDATE rooms SET sponsor = ?, driver = NULL, lease_until = 1 WHERE id = ?", (ada.email, room))
        eventually(
            lambda: database.execute("SELECT lease_until IS NOT 1 FROM rooms WHERE id = ?", (room,)).fetchone()[0]
        )

    assert ada.home.json("show", room)["state"] == "paused" and team.mine.requests == []
