"""The dashboard in Chromium."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from tests.dashboard.browsing import chromium, dashboard
from tests.dashboard.showcase import showcase
from tests.support.clients import Seat

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
AXE = Path(__file__).parents[2] / ".agents" / "node_modules" / "axe-core" / "axe.min.js"


@pytest.fixture(scope="module")
async def browser():
    async with chromium(bare=True) as browser:
        yield browser


@pytest.fixture
async def page(browser):
    """A script's error, or anything that the content security policy blocks, fails the test."""
    async with await browser.new_context(viewport={"width": 1300, "height": 800}) as context:
        page, errors = await context.new_page(), []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on(
            "console", lambda said: "violates" in said.text and "ancestor" not in said.text and errors.append(said)
        )
        yield page
        assert errors == []


@pytest.fixture
def elsewhere():
    """Another site, on another port. It serves `html`, and notes each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(server.html.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.html, server.url = [], "", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


async def connected(page, address):
    await page.goto(address)
    await expect(page.locator("#connection")).to_have_text("Connected")


async def numbers(page):
    return await page.locator("#log > li").evaluate_all("all => all.map(each => Number(each.id.slice(1)))")


async def test_a_debate_in_another_process_appears_live_and_sealed_words_do_not(site, page):
    gate = site.home.folder / "gate"
    site.home.member("ada", {"body": "Hush-hush opening."})
    site.home.member("bo", {"_wait_for": str(gate)})
    await connected(page, site.url)
    with site.home.start("debate", "Error policy", "--seat", "a=ada", "--seat", "b=bo"):
        await page.get_by_role("link", name="Error policy").click()
        await expect(page.locator("#log")).to_contain_text("Sealed until the reveal")
        await expect(page.locator("#thinking")).to_have_text(re.compile(r"^\s*B\s+b is thinking\s+\d+ s\s*$"))
        assert "Hush" not in await page.content()
        gate.touch()
        await expect(page.locator("#status")).to_contain_text("Agreed as version 1")
    await expect(page.locator("#log")).to_contain_text("Hush-hush opening.")
    await expect(page.locator(".seal, .thinking")).to_have_count(0)
    live = await page.locator("main").inner_text()
    await page.reload()
    assert await page.locator("main").inner_text() == live


async def test_a_person_vetoes_and_then_approves(site, page):
    a = await site.window.create(seats=["a", "b", "judge=person"], draft="Retry forever.", min_turns_before_agree=0)
    b = await site.window.join(a.room, "b")
    await connected(page, f"{site.url}/rooms/{a.room}")
    await page.get_by_label("Your words").press_sequentially("No.")
    await b.agree()
    await expect(page.locator("#status")).to_contain_text("It is your turn")
    await expect(page.get_by_label("Your words")).to_be_focused()
    await page.get_by_label("I have read revision 1").check()
    await page.get_by_role("button", name="Veto").click()
    await expect(page.get_by_role("alert")).to_contain_text("names no problem")
    await expect(page.locator("#connection")).to_have_text("Connected")
    await expect(page.get_by_label("Your words")).to_have_value("No.")
    await expect(page.get_by_label("Your words")).to_be_in_viewport()

    await page.get_by_label("Your words").fill("A dead service would stall us.")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.locator(".objections")).to_contain_text("A dead service would stall us.")
    await page.get_by_label("Your words").fill("It is bounded now.")
    await page.get_by_label("I have read revision 1").check()
    await a.read()
    await a.propose("Retry three times.")
    await b.agree()
    await expect(page.locator("#status")).to_contain_text("It is your turn")
    await expect(page.get_by_label("I have read revision 2")).not_to_be_checked()
    await page.get_by_label("I have read revision 2").check()
    await page.get_by_role("button", name="Approve").click()

    await expect(page.locator(".receipt")).to_contain_text("It is bounded now.")
    assert (await a.read()).state == "agreed"


async def test_no_vote_comes_of_the_enter_key_or_of_a_tick_that_the_browser_remembers(site, page):
    a = await site.window.create(seats=["a", "b", "judge=person"], draft="Retry twice.")
    await connected(page, f"{site.url}/rooms/{a.room}")
    await page.get_by_label("Your words").fill("Twice is too few.")
    await page.get_by_label("I have read revision 1").check()
    await page.keyboard.press("Enter")
    await page.goto(f"{site.url}/guides")
    await a.propose("Retry forever.")
    await page.go_back()

    await expect(page.get_by_label("Your words")).to_have_value("Twice is too few.")
    assert not await page.get_by_label("I have read revision 2").is_checked()
    assert "judge voted" not in await a.transcript()


async def test_the_server_restarts_and_no_entry_is_missed_or_doubled(site, page):
    a = await site.window.create()
    with dashboard(site.home) as first:
        await connected(page, f"{first.url}/rooms/{a.room}")
        await a.post("Before.")
        await expect(page.locator("#log .seal")).to_have_count(1)
    await expect(page.locator("#connection")).to_contain_text("Reconnecting")
    await site.window.join(a.room, "b", opening="Meanwhile.")
    with dashboard(site.home, urlsplit(first.url).port):
        await expect(page.locator("#connection")).to_have_text("Connected")
        head = int((await a.post("After.")).after)
        await expect(page.locator(".said")).to_have_text(["Before.", "Meanwhile.", "After."])
    assert await numbers(page) == list(range(1, head + 1))


async def test_ten_tabs_are_all_live(site, page):
    rooms = [await site.window.create(draft="Retry.") for _ in range(9)]
    rooms.append(rooms[0])
    tabs = [page] + [await page.context.new_page() for _ in rooms[1:]]
    for tab, a in zip(tabs, rooms, strict=True):
        await connected(tab, f"{site.url}/rooms/{a.room}")
    for a in rooms[:9]:
        await a.post(f"Only in {a.room}.")
    for tab, a in zip(tabs, rooms, strict=True):
        await expect(tab.locator(".posted .said")).to_have_text([f"Only in {a.room}."])


async def test_a_browser_without_shared_workers_is_live_too(site, page):
    await page.add_init_script("delete window.SharedWorker")
    a = await site.window.create(draft="Retry.")
    await connected(page, f"{site.url}/rooms/{a.room}")
    await a.post("Still live.")
    await expect(page.locator("#log")).to_contain_text("Still live.")


async def test_a_link_reaches_an_entry_from_before_those_shown(site, page):
    a = await site.window.create("*", draft="Retry.", max_rounds=100)
    seats = (Seat(site.window, a.joined, "b"), a)
    for number in range(140):
        await seats[number % 2].post(f"Point {number}.", reply_to="#3" * (number == 139))
    await page.goto(f"{site.url}/rooms/{a.room}")
    assert len(await numbers(page)) == 200
    await page.locator(".reply").click()
    await expect(page.locator("#e3")).to_be_in_viewport()


async def test_markup_in_any_field_is_inert(site, page, elsewhere):
    bad = f"<img src=x onerror=\"document.title='run'\"> ![x]({elsewhere.url}/a.png) <script src=/x></script>"
    requests = []
    page.context.on("request", lambda request: requests.append(urlsplit(request.url).path))
    a = await site.window.create("*", topic=bad, context=bad, draft=bad, min_turns_before_agree=0, guide="inert")
    await connected(page, f"{site.url}/rooms/{a.room}")
    await site.window.call("hall", action="note", text=bad)
    await a.post(f"{bad}\n```{bad}\n{bad}\n```", evidence=[bad])
    b = Seat(site.window, a.joined, "b")
    await b.object(bad)
    await a.propose(f"{bad}!", summary=bad)
    await b.agree(bad)
    await expect(page.locator(".receipt")).to_contain_text("onerror")
    public = re.search(r"/public/\w+", await a.manage("publish"))[0]

    for path in ("", f"/rooms/{a.room}", "/", "/search", "/guides", "/guides/inert", "/guides/inert?view=diff", public):
        if path:
            await page.goto(site.url + path)
        await expect(page.locator("main")).to_contain_text("<img src=x")
        assert await page.locator("main :is(img, script)").count() == 0
    assert (elsewhere.requests, "/x" in requests, "/rooms/x" in requests) == ([], False, False)


async def test_another_site_can_neither_send_a_form_nor_read_nor_frame_a_page(site, page, elsewhere):
    a = await site.window.create(topic="Not for others")
    room = f"{site.url}/rooms/{a.room}"
    elsewhere.html = f'<iframe src="{room}"></iframe><form method=post action="{room}"><button name=do value=cancel>'
    await page.goto(elsewhere.url)
    assert "Not for others" not in await page.frames[1].content()
    assert await page.evaluate("room => fetch(room).then(() => 'read', () => 'refused')", room) == "refused"
    await page.get_by_role("button").click()
    await expect(page.locator("body")).to_contain_text("bad_origin")
    assert (await a.read()).state == "open"


async def test_no_page_has_a_serious_accessibility_fault_or_overflows_a_phone(home, page):
    assert AXE.exists(), "install it as .ci/run does"
    audit = """async () => (await axe.run({resultTypes: ["violations"]})).violations
        .filter(each => ["serious", "critical"].includes(each.impact))
        .map(each => [each.id, each.nodes.map(node => node.html.slice(0, 120))])"""
    await page.add_init_script(path=AXE)
    faults = {}
    async with showcase(home) as paths:
        with dashboard(home) as server:
            for name, path in paths.items():
                await page.goto(server.url + path)
                for width, scheme in ((1300, "light"), (360, "dark")):
                    await page.set_viewport_size({"width": width, "height": 800})
                    await page.emulate_media(color_scheme=scheme)
                    faults[f"{name}, {scheme}"] = await page.evaluate(audit)
                    assert await page.evaluate("document.documentElement.scrollWidth") <= width, name
    assert not any(faults.values()), json.dumps({name: each for name, each in faults.items() if each}, indent=1)
