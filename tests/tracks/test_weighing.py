import json

import anyio
import pytest

from tests.support import postgres
from tests.support.home import Home, connect
from tests.support.team import team_hall
from tests.support.vendors import Say, VendorServer
from tests.tracks.conftest import Panel, seat_members

SPLIT = {"bo": "y", "cy": "y", "ace": "x"}


async def season(panel, times=40):
    """Only ace is right, in councils that nobody called checkable."""
    await panel.mark((await panel.ask(SPLIT)).room, "x")
    return panel.repeat(times)


async def test_marks_let_the_reliable_member_overrule_and_every_surface_says_so(panel, http):
    await season(panel)
    assert "Verdict:\n  y" in await panel.ask(SPLIT)

    result = await panel.ask(SPLIT, checkable=True)
    assert "Verdict:\n  x" in result and "going by 41 marked answers" in result and "Overruled:" in result
    weighed = panel.json("show", result.room)["receipt"]["weighed"]
    assert weighed["overruled"] and weighed["probability"] > 0.8
    page = (await http.get(f"/rooms/{result.room}")).text
    assert "overruled a majority" in page and "going by 41 marked answers" in page

    await panel.mark(result.room, "x")
    (band,) = panel.json("members")[0]["calibration"]
    assert band == {"shown": weighed["probability"], "right": {"count": 1, "of": 1}}
    assert (await http.get("/members")).text.count("<circle") == 1


async def test_a_proven_member_is_asked_alone_when_nobody_is_named(panel):
    await season(panel)
    for _ in range(6):  # one council in 40 or so asks everyone
        if "Not asked: bo, cy" in (result := await panel.ask(SPLIT, members=[], checkable=True)):
            break
    assert "Not asked: bo, cy" in result and "Verdict:\n  x" in result


async def test_old_marks_and_rooms_leave_the_record_when_withdrawn_or_deleted(panel):
    oldest, second, *_, newest = await season(panel)
    await panel.mark(oldest, "")
    assert "going by 40 marked answers" in await panel.ask(SPLIT, checkable=True)
    panel.run("delete", second)
    assert "going by 39 marked answers" in await panel.ask(SPLIT, checkable=True)
    await panel.mark(newest, "")
    await panel.mark(oldest, "x")
    assert "going by 39 marked answers" in await panel.ask(SPLIT, checkable=True)


async def test_another_model_under_the_same_name_starts_afresh(panel):
    with VendorServer() as server:
        server.answer = lambda _seen: Say(json.dumps({"body": "So.", "position": "x"}))
        for model in ("small", "large", "small"):
            panel.home.api_member("m", server, model=model)
            await panel.mark((await panel.window.call("council_ask", question="Which?", members=["m"])).room, "x")
    members = panel.json("members")[0]["members"]
    assert {each["holder"]["model"]: each["right"]["count"] for each in members} == {"small": 2, "large": 1}


async def test_users_own_members_are_apart_and_weights_that_are_sent_are_ignored(home):
    with team_hall(home) as team:
        ada, bo = team.user("ada"), team.user("bo")
        for user in (ada, bo):
            seat_members(user.home)
        adas, bos = (Panel(u.home, u.home.repository("shop", "https://example.com/shop.git")) for u in (ada, bo))
        room = adas.json("ask", "Ship?", "--member", "ace")["room"]
        assert "unknown_room" in bos.run("mark", room, "yes", code=None).stderr
        assert adas.json("mark", room, "yes")["right"] == ["ace"]
        project = adas.json("members")[0]["project"]
        async with ada.http() as as_ada, bo.http() as as_bo:
            caller = {"caller": {"project": project, "process": "one"}}
            (await as_ada.post("/api/projects.share", json=caller | {"email": bo.email})).raise_for_status()
            (await as_bo.post("/api/projects.accept", json=caller | {"project": project})).raise_for_status()
            bos.run("ask", "Ship?", "--member", "ace")

            weights = {"members": [{"member": "ace", "right": 0.999, "marked": 999, "echoes": [0]}], "checked": 999}
            opened = {"topic": "Ship?", "context": "", "settings": {"format": "council"}, "budget": {}, "sealed": True}
            opened |= {"guide": "", "guide_kind": "other", "checkable": True, "weights": weights}
            opened["places"] = [{"name": "ace", "holder": {"member": "ace", "user": bo.email}}]
            reply = await as_bo.post("/api/hall.open", json=caller | {"plan": {"opened": opened}})
            assert reply.json()["room"]["weights"] is None
            reply = await as_bo.post("/api/hall.open", json=caller | {"plan": {"opened": opened | {"options": ["x"]}}})
            assert reply.json()["code"] == "bad_options"
        members = adas.json("members")[0]["members"]
        assert {each["holder"]["user"]: each["right"]["of"] for each in members} == {ada.email: 1, bo.email: 0}


@pytest.mark.servers
async def test_councils_and_marks_side_by_side_on_postgresql_are_each_learned_once(tmp_path):
    home = Home(tmp_path, postgres.shared().database())
    seat_members(home)
    folder = home.repository("shop")
    with home.serve() as server:
        async with connect(f"{server.url}?project={folder}") as window:
            panel = Panel(home, folder, window)
            old = await season(panel)

            async def ask_and_mark(question):
                asked = await window.call("council_ask", question=question, members=["ace"], checkable=True)
                assert not (await panel.mark(asked.room, "x")).refused

            async with anyio.create_task_group() as tasks:
                for room in old[:4]:
                    tasks.start_soon(ask_and_mark, f"Which, after {room}?")
                    tasks.start_soon(ask_and_mark, f"And which before {room}?")
                    tasks.start_soon(panel.mark, room, "")
            assert "going by 45 marked answers" in await panel.ask(SPLIT, checkable=True)
