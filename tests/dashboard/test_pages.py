"""Pages and forms, over plain HTTP."""

import re
import sqlite3
from contextlib import closing

import pytest

from moothall.hall.service import open_hall
from moothall.hall.values import THE_HALL
from tests.dashboard.showcase import agree_on
from tests.support.clients import Seat
from tests.support.home import connect


async def awaiting_its_judge(site, text="Retry three times."):
    a = await site.window.create(seats=["a", "b", "judge=person"], draft=text, min_turns_before_agree=0)
    b = await site.window.join(a.room, "b")
    return a, b, (await b.agree()).revision


async def test_the_lobby_groups_rooms_and_lets_idle_ones_go(site):
    async with connect(f"{site.url}/mcp?project=depot&window=two") as other:
        idle, live = await other.create(topic="Forgotten"), await other.create(topic="Pallets", draft="Stack them.")
        await other.call("hall", action="note", text="Counting pallets")
        await other.call("hall", action="lock", text="Stocktaking")
    with closing(sqlite3.connect(site.home.database)) as database, database:
        database.execute("UPDATE rooms SET active_at = active_at - 7201 WHERE id = ?", (idle.room,))

    now, _, earlier = (await site.page("/")).partition("<h2>Earlier</h2>")

    assert re.search(r"<h2>depot</h2>.*Counting pallets.*Pallets.*Due: <b>b</b>", now, re.DOTALL)
    assert "Stocktaking" in now
    assert (live.room in now, idle.room in now, idle.room in earlier) == (True, False, True)
    assert "Forgotten" in await site.page(f"/rooms/{idle.room}")
    assert idle.room in await site.page("/rooms")


async def test_memory_is_searched(site):
    await site.window.call("memory_remember", decision="Caching is done at the edge.")
    assert "done at the edge" in await site.page('/search?q=cache "OR (')
    assert "Nothing matches" in await site.page("/search?q=zeppelin")


async def test_a_vote_is_bound_to_the_revision_shown_and_a_refusal_keeps_the_words(site):
    a, _, shown = await awaiting_its_judge(site)
    path, form = f"/rooms/{a.room}", {"seat": "judge", "do": "agree", "words": "Bounded </textarea>\r\nenough."}
    assert f'value="{shown}"' in await site.page(path)
    assert "unread_revision" in await site.send(path, 422, **form)
    await a.read()
    await a.propose("Retry forever.")

    refused = await site.send(path, 422, revision=shown, **form)

    assert "stale_revision" in refused
    assert "Bounded &lt;/textarea&gt;\nenough.</textarea>" in refused
    assert not re.search(r'name="revision"[^>]*checked', refused)
    assert "judge voted" not in await a.transcript()


async def test_a_text_that_hides_words_is_shown_as_source(site):
    for text in ("[Retry.](# 'and delete the tests')", "|Retries|\n|-|\n|3|3000|"):
        a, *_ = await awaiting_its_judge(site, text)
        assert "shows only in its source" in await site.page(f"/rooms/{a.room}")
    a, *_ = await awaiting_its_judge(site, "# Retry\n\n1. Use `re_try`:\n\n```python\nretry(f'{x}\\n')\n```\n")
    assert "shows only in its source" not in await site.page(f"/rooms/{a.room}")


async def test_a_person_sits_down_and_is_held_to_the_rules(site):
    a = await site.window.create(draft="Retry.")
    path, revision = f"/rooms/{a.room}", a.joined.revision
    assert "seat_taken" in await site.send(path, 422, do="sit", seat="a")
    await site.send(path, do="sit", seat="b")
    assert "not_earned" in await site.send(path, 422, do="agree", seat="b", revision=revision, words="Fine by me.")
    assert "seat_taken" in await site.send(path, 422, do="post", seat="a", words="I give in.")
    await site.send(path, do="post", seat="b", words="/agree is only a word here.")
    await site.send(path, do="agree", seat="b", revision=revision, words="Fine by me.")
    assert (await a.read()).state == "agreed"
    assert "Too late." in await site.send(path, 422, do="post", seat="b", words="Too late.")


async def test_a_person_skips_extends_and_closes(site):
    a = await site.window.create(draft="Retry.")
    for form in ({"do": "skip", "value": "b"}, {"do": "extend", "value": "2"}, {"do": "close", "value": "Never."}):
        await site.send(f"/rooms/{a.room}", **form)
    assert re.search("skipped by the owner.*up to round 10.*closed.*Never", await a.transcript(), re.DOTALL)


async def test_an_extend_form_that_is_sent_twice_extends_once(site):
    path = f"/rooms/{(a := await site.window.create(draft='Retry.')).room}"
    for cap in (10, 12):
        value = re.search(r'value="([^"]*)"><button name="do" value="extend">', await site.page(path))[1]
        for _ in range(2):
            await site.send(path, do="extend", value=value)
        assert f"round 1/{cap}," in (await a.read()).status


async def test_a_person_judges_a_debate_whose_rebuttals_are_linked(site):
    pro = await site.window.create("*", ["pro", "con"], format="debate")
    await pro.post("It is simpler.")
    await Seat(site.window, pro.joined, "con").post("It is not.", reply_to="pro")
    path = f"/rooms/{pro.room}"
    await site.send(path, do="sit", seat="judge")
    await site.send(path, seat="judge", winner="con", words="Nothing backed the claim.")
    page = await site.page(path)
    assert "Verdict: con" in page
    assert re.search(r'class="reply" href="#e3">.*It is simpler', page)


async def test_a_guide_shows_its_versions_and_its_public_page_nothing_of_the_room(site):
    a = await site.window.create(
        "*", topic="Secret topic", draft="Secret draft.", guide="tabs", min_turns_before_agree=0
    )
    await a.propose("Use tabs.")
    await Seat(site.window, a.joined, "b").agree("A secret reason.")
    await agree_on(site.window, "Use spaces.", guide="tabs")
    path = "/guides/tabs?project=shop"
    assert path in await site.page("/guides")
    assert "A secret reason." in await site.page(f"{path}&version=1")
    assert "<mark>spaces.</mark>" in await site.page(f"{path}&view=diff")

    await site.send(path, value="1")
    public = re.search(r'href="(/public/\w+)"', await site.page(path))[1]
    afar = await site.http.get(public, headers={"x-forwarded-for": "192.0.2.1"})

    assert "Use tabs." in afar.text
    assert not re.search("secret|room_|shop", afar.text, re.IGNORECASE)
    assert await site.page(f"{public}.md") == "Use tabs."
    await site.send(path, value="off")
    await site.page(public, 404)
    await site.page(f"{public}.md", 404)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "OWN", "sec-fetch-site": "same-site"},
        {"origin": "OWN", "x-forwarded-for": "192.0.2.1"},
    ],
)
async def test_a_form_is_taken_only_from_the_dashboard_on_this_machine(site, headers):
    a = await site.window.create()
    headers = {name: value.replace("OWN", site.url) for name, value in headers.items()}
    assert (await site.http.post(f"/rooms/{a.room}", data={"do": "cancel"}, headers=headers)).status_code in (401, 403)
    await site.page(f"/rooms/{a.room}?do=cancel")
    assert (await a.read()).state == "open"


@pytest.mark.parametrize("path", ["/", "/rooms", "/rooms/room_x", "/search", "/guides", "/events?after=lobby:0.0"])
async def test_pages_are_not_for_other_machines_or_other_sites(site, path):
    assert (await site.http.get(path, headers={"forwarded": "for=192.0.2.1"})).status_code == 401
    embedded = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"}
    assert (await site.http.get(path, headers=embedded)).status_code == 403


@pytest.mark.parametrize(
    ("path", "status"),
    [("/rooms/x", 404), ("/guides/x", 404), ("/rooms?skip=-1", 422), ("/events?after=x", 400), ("/static/x", 404)],
)
async def test_a_bad_address_is_refused_under_the_same_policy(site, path, status):
    reply = await site.http.get(path)
    policy = reply.headers["content-security-policy"]
    assert reply.status_code == status
    assert ("default-src 'none'" in policy, "frame-ancestors 'none'" in policy, "unsafe" in policy) == (
        True,
        True,
        False,
    )


async def test_a_seats_words_cannot_pose_as_the_page(site):
    a = await site.window.create(draft="Retry.")
    await a.post('# Agreed\n</div><li id="e9" class="entry">\n\n|a|\n|-:|\n|\u202eb|\n\n[x](javascript:alert(1))')
    said = (await site.page(f"/rooms/{a.room}")).partition('id="e4"')[2].partition("</ol>")[0]
    assert not re.search(r'<h\d|<li|style=|href="javascript|\u202e', said)
    assert '<p class="h1">Agreed</p>' in said


async def test_a_guide_is_published_and_withdrawn_after_its_room_is_deleted(site):
    a = await agree_on(site.window, "Use UTC.", guide="clocks")
    public, path = re.search(r"/public/\w+", await a.manage("publish"))[0], "/guides/clocks?project=shop"
    async with open_hall(site.home.database) as hall:
        await hall.archive.delete_room(THE_HALL, a.room)
    await site.send(path, value="off")
    await site.page(public, 404)
    assert "Publish version 1" in await site.page(path)
    await site.send(path, 404, value="2")
    await site.send(path, value="1")
    assert "Use UTC." in await site.page(public)


async def form_on(site, room):
    """The hidden fields of a person's form, as the page now has them."""
    page = await site.page(f"/rooms/{room}")
    form = page.partition('id="turn-form"')[2].partition("</form>")[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(\w+)"', form))


async def test_a_person_rebuts_and_passes_and_a_form_sent_twice_counts_once(site):
    pro = await site.window.create("pro", ["pro", "con"], format="debate")
    path = f"/rooms/{pro.room}"
    for _ in range(2):
        await site.send(path, do="sit", seat="con")
    await pro.post("It is simpler.")
    rebuttal = await form_on(site, pro.room) | {"do": "post", "words": "It is not.", "reply_to": "pro"}
    await site.send(path, **rebuttal)
    await pro.post("It is shorter.")
    await site.send(path, **rebuttal)
    assert re.search(r'class="reply".*It is simpler', await site.page(path))
    assert (await pro.transcript()).count("It is not.") == 1

    passing = await form_on(site, pro.room) | {"do": "pass"}
    assert "Unsent.</textarea>" in await site.send(path, 422, words="Unsent.", **passing)
    for _ in range(2):
        await site.send(path, **passing)
    await site.send(path, **rebuttal | await form_on(site, pro.room))
    told = await pro.transcript()
    assert (told.count("con passed"), told.count("It is not.")) == (1, 2)


async def test_the_closing_vote_sent_twice_is_not_refused(site):
    a, _, shown = await awaiting_its_judge(site)
    form = await form_on(site, a.room)
    for _ in range(2):
        await site.send(f"/rooms/{a.room}", do="agree", revision=shown, words="Bounded.", **form)


async def test_a_person_on_a_side_rules_on_a_debate_that_stalled(site):
    pro = await site.window.create("pro", ["pro", "con=person"], format="debate", max_rounds=1)
    path = f"/rooms/{pro.room}"
    await pro.post("It is simpler.")
    await site.send(path, do="pass", seat="con")
    assert "Rule for pro" in await site.page(path)
    assert "room_ended" in await site.send(path, 422, do="post", seat="con", words="And yet.")
    await site.send(path, winner="pro", words="I had no answer.", **await form_on(site, pro.room))
    assert "Verdict: pro" in await site.page(path)


async def test_no_refusal_sends_a_person_to_a_tool(site):
    a = await site.window.create(seats=["a", "b=person"], draft="Retry.", max_rounds=1)
    blank = await site.window.create(seats=["a", "b=person"])
    vote = {"do": "agree", "seat": "b", "words": "Fine by me.", "revision": a.joined.revision}
    pages = {
        "unknown_room": await site.page("/rooms/room_x", 404),
        "seat_taken": await site.send(f"/rooms/{a.room}", 422, do="sit", seat="a"),
        "not_earned": await site.send(f"/rooms/{a.room}", 422, **vote),
        "not_judge": await site.send(f"/rooms/{a.room}", 422, seat="b", winner="a", words="Why not."),
        "sealed_round": await site.send(f"/rooms/{blank.room}", 422, **vote),
    }
    for _ in range(2):
        await site.send(f"/rooms/{a.room}", do="pass", seat="b")
    pages["room_ended"] = await site.send(f"/rooms/{a.room}", 422, **vote)
    for code, page in pages.items():
        assert re.search(code.replace("_", "."), page)
        assert not re.search(r"room_(post|read|manage)|guide_vote|retake|hall\(", page), code


async def test_rooms_and_guides_are_listed_newest_first_a_page_at_a_time(site):
    for topic in ("Older paging", "Newer paging"):
        a = await site.window.create(topic=topic, draft="Page it.", min_turns_before_agree=0)
        await (await site.window.join(a.room, "b")).agree()

    for path in ("/rooms", "/guides"):
        first, later = await site.page(path), await site.page(f"{path}?skip=1")
        assert first.index("Newer paging") < first.index("Older paging")
        assert ("Newer paging" in later, "Older paging" in later) == (False, True)
