import json

from tests.archive.halls import rooms_in
from tests.support.home import Home


async def test_a_mark_says_who_was_right_and_can_be_corrected_and_withdrawn(panel):
    room = (await panel.ask({"ace": "1,000", "bo": "Seven", "cy": "seven"})).room
    assert panel.shares("right")["ace"] == (0, 0)

    said = panel.run("mark", room, "1000.0").stdout
    assert "The verdict was wrong. Right at first: ace. Wrong at first: bo, cy." in said
    assert panel.shares("right") == {"ace": (1, 1), "bo": (0, 1), "cy": (0, 1)}
    assert "as marked later: 1000.0" in await panel.window.call("memory_recall", query=room)

    assert "The verdict was right. Right at first: bo, cy." in await panel.mark(room, "SEVEN")
    assert panel.shares("right") == {"ace": (0, 1), "bo": (1, 1), "cy": (1, 1)}
    assert "as marked later" not in await panel.window.call("memory_recall", query=room)

    assert "withdrawn" in panel.run("mark", room, "--withdraw").stdout
    assert "1 council, none marked" in panel.run("members").stdout
    assert "no mark to withdraw" in await panel.mark(room, "")


async def test_only_an_ended_council_is_marked_and_only_with_an_option(panel):
    room = (await panel.ask({"ace": "Yes"}, options=["Yes", "No"])).room
    assert "is not an option" in await panel.mark(room, "maybe")
    assert "either an answer or --withdraw" in panel.run("mark", room, code=None).stderr
    assert panel.json("mark", room, "yes")["answer"] == "Yes"
    assert "only a council" in await panel.mark((await panel.window.create()).room, "yes")

    (panel.home.folder / "members/bo/plan.json").write_text(json.dumps([{"_wait_for": "/never"}] * 30))
    going = (await panel.window.call("council_ask", question="Slow?", members=["bo"], wait=0)).room
    assert "has not ended" in await panel.mark(going, "yes")
    await panel.window.call("room_manage", room=going, action="cancel")
    assert "Right at first: nobody. Wrong at first: nobody." in await panel.mark(going, "yes")


async def test_members_are_judged_on_first_answers_and_a_council_counts_once(panel):
    room = (await panel.ask({"ace": "x", "bo": ["y", "x"], "cy": None})).room
    await panel.mark(room, "x")
    await panel.window.call("room_manage", room=room, action="extend")
    await panel.window.call("room_read", room=room, after="outcome", wait=30)
    await panel.window.call("room_manage", room=room, action="close", value="It is x.")

    assert panel.shares("right") == {"ace": (1, 1), "bo": (0, 1), "cy": (0, 0)}
    assert panel.shares("failed") == {"ace": (0, 1), "bo": (0, 1), "cy": (1, 1)}


async def test_a_change_of_mind_is_counted(panel):
    await panel.ask({"ace": "x", "bo": ["y", "x"]}, rounds=2)
    assert panel.shares("changed") == {"ace": (0, 1), "bo": (1, 1)}
    assert "bo (scripted)" in panel.run("members").stdout


async def test_marks_go_with_an_export_and_a_renamed_project_and_a_deleted_room(panel, tmp_path):
    room = (await panel.ask({"ace": "x", "bo": "y"})).room
    await panel.mark(room, "x")
    export, other = panel.run("export").stdout, Home(tmp_path)
    (tmp_path / "bad.jsonl").write_text(export.replace('"answer":"x","by"', '"answer":"x\\n#9 y","by"'))
    assert "a mark is one line" in other.run("import", tmp_path / "bad.jsonl", code=None).stderr
    (tmp_path / "all.jsonl").write_text(export)
    other.run("import", tmp_path / "all.jsonl")
    assert other.json("members", "--all") == panel.json("members")

    with (panel.folder / ".git/config").open("a") as config:
        config.write('[remote "origin"]\nurl = https://example.com/acme/renamed.git\n')
    (moved,) = panel.json("members")
    assert moved["project"].endswith("acme/renamed") and moved["verdicts_right"]["of"] == 1

    panel.run("delete", room)
    assert panel.json("members") == []


async def test_the_form_marks_corrects_and_withdraws(panel, http):
    page = f"/rooms/{(await panel.ask({'ace': '<b>x</b>', 'bo': 'y'})).room}"
    assert 'id="marking"' in (await http.get(page)).text

    marked = await http.post(page, data={"do": "mark", "value": "<b>x</b>"}, follow_redirects=True)
    assert "&lt;b&gt;x&lt;/b&gt;. Right at first: ace. Wrong at first: bo." in marked.text
    assert "<b>x</b>" not in marked.text and "Correct the mark" in marked.text

    withdrawn = await http.post(page, data={"do": "mark"}, follow_redirects=True)
    assert "withdrew the mark" in withdrawn.text and "Right at first" not in withdrawn.text
    assert "Nothing to plot yet" in (await http.get("/members")).text


async def test_standings_are_counted_again_only_when_a_lesson_has_changed(panel):
    room = (await panel.ask({"ace": "x", "bo": "x"})).room
    async with rooms_in(panel.home, panel.folder) as rooms:
        [first], [again] = [await rooms.hall.tracks.standings(rooms.caller) for _ in range(2)]
        await panel.mark(room, "x")
        [marked] = await rooms.hall.tracks.standings(rooms.caller)

    assert again is first
    assert (first.verdicts_right.of, marked.verdicts_right.of) == (0, 1)
