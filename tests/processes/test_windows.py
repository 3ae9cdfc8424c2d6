"""The `hall` tool's notes, reports and maintenance lock."""

import re

import httpx2

from tests.support.home import connect, eventually


async def test_a_report_sums_up_this_window_since_its_last_reset(home):
    async with home.stdio() as one, home.stdio() as two:
        a = await one.create(draft="Retry.", topic="Retry policy")
        await two.create(topic="Another window's")
        b = await two.join(a.room, "b", opening="Checked.")
        await b.agree()

        report = await one.call("hall", action="report")
        assert "Votes: a agree, b agree\nOutcome: version 1 of retry-policy" in report
        assert "Another window's" not in report
        assert (await two.call("hall", action="report")).status.startswith("2 rooms")

        await one.call("hall", action="reset")
        assert (await one.call("hall", action="report")).status.startswith("0 rooms")
        assert a.room in await one.call("hall", action="rooms")


async def test_a_lock_stops_other_windows_members_and_no_read(home):
    member = home.member("m")
    driven = {"topic": "T", "seats": ["a=m", "b=m"], "wait": 30}
    async with home.stdio(name="first") as one, home.stdio() as two:
        a = await two.create(draft="Retry.")
        await one.call("hall", action="lock", text="Rebasing main")

        for tool, arguments in (
            ("hall", {"action": "lock"}),
            ("hall", {"action": "unlock"}),
            ("room_create", driven),
            ("council_ask", {"question": "Q?", "members": ["m"]}),
            ("room_manage", {"room": a.room, "action": "seat", "value": "b=m"}),
        ):
            assert re.match(
                r"locked: first \w+ holds .* 30 minutes more: \"Rebasing main\"", await two.refusal(tool, **arguments)
            )
        assert "locked" in home.run("ask", "Q?", "--member", "m", code=1).stderr
        assert member.requests == []
        assert "Rebasing main" in await two.call("hall", action="rooms")
        assert "Retry." in await a.transcript()
        assert (await one.call("room_create", **driven)).state == "agreed"

        await one.call("hall", action="unlock")
        await two.call("hall", action="lock")
        assert "unlocked" in home.run("unlock").stdout


async def test_a_lock_ends_with_its_window(home):
    async with home.stdio() as other:
        async with home.stdio() as holder:
            await holder.call("hall", action="lock")
        assert "locked for" in await other.call("hall", action="lock")


async def test_over_stateless_http_a_lock_ends_by_its_key_or_its_time(home):
    home.member("m")
    with home.serve() as server:
        async with connect(server.url) as one, connect(server.url) as two:
            key = re.search(r"lock_\w+", await one.call("hall", action="lock"))[0]
            assert (await two.refusal("hall", action="lock")).code == "locked"
            assert "unlocked" in await one.call("hall", action="unlock", text=key)
            await one.call("hall", action="lock", minutes=0.01)
    eventually(lambda: home.run("ask", "Q?", "--member", "m", code=None).returncode == 0)


async def test_a_stdio_window_starts_the_dashboard_that_others_then_find(home):
    async with home.stdio() as one, home.stdio() as two:
        a = await one.create(draft="Retry.")
        await one.call("hall", action="note", text="Reading the retry code")
        address = (await one.call("hall", action="dashboard")).status
        assert (await two.call("hall", action="dashboard")).status == address
        assert "Reading the retry code" in httpx2.get(f"{address.rstrip('/')}/rooms/{a.room}", trust_env=False).text
