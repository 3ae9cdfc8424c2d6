"""The HTTP server as a process."""

import re
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import httpx2
import pytest

from tests.support.clients import Seat
from tests.support.home import Home, connect

HEADERS = {"accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("http"))
    with home.serve() as server:
        yield home, server.url


def post(url, tool, headers=None, timeout=30, **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return httpx2.post(url, json=message, headers=HEADERS | (headers or {}), timeout=timeout, trust_env=False)


async def agree_on(window, text, **arguments):
    a = await window.create(seat="*", draft=text, min_turns_before_agree=0, **arguments)
    await Seat(window, a.joined, "b").agree()
    return a


def test_a_5_mb_request_is_refused_and_the_server_lives(served):
    refused = post(served[1], "room_create", topic="x" * 5_000_000)
    assert (refused.status_code, refused.text[:9]) == (413, "too_large")
    reply = post(served[1], "room_create", topic="T", seats=["a", "b"], seat="a", draft="重试" * 128_000)
    assert reply.headers["content-type"] == "application/json"
    assert "proposed" in reply.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"origin": "https://example.com"}, 403), ({"origin": "http://localhost:1"}, 403), ({"host": "example.com"}, 421)],
)
def test_another_sites_page_is_refused(served, headers, status):
    assert post(served[1], "hall", headers, action="rooms").status_code == status


def test_a_caller_behind_a_proxy_runs_no_member(served):
    home, url = served
    member = home.member("mine")
    assert "no_key" in post(url, "room_create", {"x-forwarded-for": "192.0.2.1"}, topic="T", seats=["a", "b=mine"]).text
    assert member.requests == []


def test_a_proxy_that_is_known_only_by_its_old_protocol_does_not_pass_for_this_machine(served):
    address = urlsplit(served[1])

    def status_line(version):
        with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
            connection.sendall(f"GET / HTTP/{version}\r\nHost: {address.netloc}\r\n\r\n".encode())
            return connection.recv(12)

    assert (status_line("1.0"), status_line("1.1")) == (b"HTTP/1.1 421", b"HTTP/1.1 200")


async def test_a_waiter_whose_connection_drops_swallows_nothing(served):
    async with connect(served[1]) as ada, connect(served[1]) as bo:
        a = await ada.create(draft="Retry.")
        with pytest.raises(httpx2.ReadTimeout):
            post(served[1], "room_read", timeout=0.3, token=a.token, wait=30)
        await bo.join(a.room, "b", opening="Do not lose me.")
        await bo.call("hall", action="rooms")
        assert "Do not lose me." in await a.read()


async def test_a_guide_is_private_until_it_is_published(served):
    _, url = served
    async with connect(url) as window:
        a = await agree_on(window, "<b>Retry</b> twice.", topic="Publishing")
        address = url.replace("/mcp", re.search(r"/public/\S+\.md", await a.manage("publish"))[0])
        page = httpx2.get(address, trust_env=False)
        assert (page.text, page.headers["content-type"]) == ("<b>Retry</b> twice.", "text/markdown; charset=utf-8")
        await a.manage("publish", "off")
        assert httpx2.get(address, trust_env=False).status_code == 404


async def test_projects_keep_their_guides_apart(served):
    home, url = served
    shop = home.repository("shop", "https://user:secret@example.com/team/shop.git")
    clone = home.repository("clone", "git@example.com:team/shop.git")
    async with connect(f"{url}?project={shop}") as one, connect(f"{url}?project=other") as other, connect(url) as none:
        await agree_on(one, "The shop's.", topic="Logging")
        assert (await other.refusal("guide_get", slug="logging")).code == "unknown_guide"
        assert "project team/shop" in await none.call("guide_get")
        await agree_on(other, "The other's.", topic="Logging")
        assert (await none.refusal("guide_get", slug="logging")).code == "ambiguous_guide"
    assert home.run("guide", "show", "logging", cwd=clone).stdout == "The shop's.\n"


async def test_stopping_the_server_releases_waiters_and_loses_nothing(home):
    with home.serve() as server:
        assert "claude mcp add" in server.stdout.readline() + server.stdout.readline()
        async with connect(server.url) as window, anyio.create_task_group() as tasks:
            a = await window.create(draft="Retry.")
            tasks.start_soon(a.read, 50)
            with anyio.move_on_after(0.3):  # time for the wait to reach the server
                await anyio.sleep_forever()
            server.send_signal(signal.SIGTERM)
        assert server.wait(timeout=10) == 0
    with home.serve() as server:
        async with connect(server.url) as a.window:
            assert "posted" in await a.post("Still here.")


def test_serve_refuses_a_busy_port(served):
    home, url = served
    assert "cannot_listen" in home.run("serve", "--port", httpx2.URL(url).port, code=1).stderr


def test_an_sse_stream_that_reopens_by_itself_needs_no_new_handshake(served):
    base = served[1].removesuffix("/mcp")
    with httpx2.stream("GET", f"{base}/sse", trust_env=False, timeout=30) as stream:
        data = (line.removeprefix("data: ") for line in stream.iter_lines() if line.startswith("data: "))
        assert post(base + next(data), "hall", action="rooms").status_code == 202
        assert "newest first" in next(data)


async def test_a_server_started_in_moothalls_own_clone_shows_members_none_of_it(home):
    member = home.member("m")
    home.project = Path(__file__).parents[2]
    with home.serve() as server:
        async with connect(server.url) as window:
            assert (await window.refusal("council_review", members=["m"], path="README.md")).code == "no_folder"
            await window.call("council_ask", question="Q?", members=["m"])
    assert not Path(member.requests[0]["cwd"]).is_relative_to(home.project)
