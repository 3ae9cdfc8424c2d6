import re
from contextlib import AsyncExitStack

import pytest
from playwright.async_api import expect

from tests.dashboard.browsing import chromium
from tests.dashboard.test_browser import AXE
from tests.support.team import User

pytestmark = pytest.mark.browser
AUDIT = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(each => ["serious", "critical"].includes(each.impact))
    .map(each => [each.id, each.nodes.map(node => node.html.slice(0, 120))])"""


@pytest.fixture(scope="module")
async def browser():
    async with chromium(bare=True) as browser:
        yield browser


@pytest.fixture
async def arrive(browser, hall):
    """A new browser at the front page. A script's error, or anything that the policy blocks, fails the test."""
    errors = []
    async with AsyncExitStack() as stack:

        async def arrive():
            context = await stack.enter_async_context(await browser.new_context(base_url=hall.address))
            context.on("weberror", lambda error: errors.append(error.error))
            context.on("console", lambda said: "violates" in said.text and errors.append(said.text))
            page = await context.new_page()
            await page.goto("/")
            return page

        yield arrive
    assert errors == []


async def press(page, name):
    await page.get_by_role("button", name=name).click()


async def through_github(page, account):
    await press(page, "Sign in with GitHub")
    await page.get_by_label("Login").fill(account.login)
    await press(page, "Authorize")


async def with_key(page, key):
    await page.get_by_label("API key").fill(key)
    await press(page, "Use the key")
    await expect(page.get_by_role("heading", name="Lobby")).to_be_visible()


async def audit(page, scheme):
    """At a phone's width."""
    await page.set_viewport_size({"width": 360, "height": 800})
    await page.emulate_media(color_scheme=scheme)
    await page.evaluate(AXE.read_text())
    assert await page.evaluate(AUDIT) == []
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360


async def test_someone_with_a_private_address_signs_in_and_makes_one_key_that_works(hall, arrive):
    page, account = await arrive(), hall.github.account("ada", "staff.example")
    await through_github(page, account)
    await expect(page.locator(".heading")).to_contain_text(account.email)

    await page.get_by_label("Label for a new key").fill("<b>laptop</b>")
    await press(page, "Make a key")
    key = await page.locator("#new-key").inner_text()
    await expect(page.locator(".issued")).to_contain_text(f"codex mcp add moothall --url {hall.address}/mcp")
    await audit(page, "dark")
    async with User(hall, account.email, key).window() as window:
        await window.call("room_create", topic="Retries", seats=["a", "b"])

    await page.reload()
    await expect(page.get_by_role("alert")).to_contain_text("No key was made")
    await expect(page.get_by_role("button", name="Revoke <b>laptop</b>")).to_have_count(1)
    assert key not in await page.content()
    assert await page.evaluate("document.cookie") == ""


async def test_a_bad_state_and_a_refusal_sign_nobody_in(hall, arrive):
    page, account = await arrive(), hall.github.account("bo", "staff.example")
    await press(page, "Sign in with GitHub")
    await page.wait_for_url(f"{hall.github.url}/**")
    await page.goto(re.sub("state=[^&]*", "state=another", page.url))
    await page.get_by_label("Login").fill(account.login)
    await press(page, "Authorize")
    await expect(page.get_by_role("alert")).to_contain_text("did not begin in this browser")

    await press(page, "Sign in with GitHub")
    await press(page, "Cancel")
    await expect(page.get_by_role("alert")).to_contain_text("You did not let GitHub")
    await audit(page, "light")
    assert await page.context.cookies() == []


async def test_a_newcomer_is_approved_on_the_admin_page_and_an_open_page_learns_of_a_suspension(hall, arrive):
    page, boss, account = await arrive(), await arrive(), hall.github.account("cy")
    await through_github(page, account)
    await expect(page.get_by_role("heading")).to_have_text("You are waiting to be admitted")

    await with_key(boss, hall.operator.key)
    await boss.get_by_role("link", name="Admin").click()
    await press(boss, f"Approve {account.email}")
    await expect(boss.locator("#admitted")).to_contain_text(account.email)
    await audit(boss, "light")
    await page.goto("/")
    await expect(page.locator("#connection")).to_have_text("Connected")

    await press(boss, f"Suspend {account.email}")
    await expect(page.locator("#connection")).to_contain_text("You are signed out")
    await page.get_by_role("link", name="Sign in").click()
    await expect(page.get_by_role("heading")).to_have_text("Your account is suspended")
    await press(page, "Sign out")
    await expect(page.get_by_role("button", name="Sign in with GitHub")).to_be_visible()


async def test_a_guest_is_offered_no_steering(hall, arrive, staff):
    page, di = await arrive(), await staff("di")
    guest = User(hall, di.email, await di.make_key())
    async with hall.operator.window() as host, guest.window() as window:
        room = (await host.call("room_create", topic="Retries", seats=["a", "b"])).room
        invite = re.search(r"(inv[a-z]*_\w+)", await host.call("room_manage", room=room, action="invite", value="b"))[1]
        await window.call("room_join", room=room, seat="b", invite=invite)

    await with_key(page, guest.key)
    await page.goto(f"/rooms/{room}")

    await expect(page.get_by_role("heading", name="Retries")).to_be_visible()
    await expect(page.get_by_role("button")).to_have_count(0)
