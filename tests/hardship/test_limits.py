import json
import subprocess
import sys

import httpx2
import psutil
import pytest

from bench.kills import Server
from moothall.rules.refusal import Refusal
from moothall.rules.text import listed
from moothall.web.markup import prose
from moothall.workspace.size import Allowance
from tests.support.home import connect

WIDE = "\N{GRINNING FACE}"  # four bytes a character
NAMES = [f"{'名' * 20}{number}" for number in range(33)]


def edits(count):
    return [{"find": f"<{number}>", "replace": f"[{number}]"} for number in range(count)]


async def test_each_limit_takes_its_edge_in_pages_and_refuses_one_more(home):
    """Every result is checked against the page size as it arrives."""
    home.member("one")
    draft = "".join(f"<{number}>".ljust(1_279, "é") + "\n" for number in range(200))

    async def holds(call, most, arguments):
        refusal = await window.refusal(call, **arguments(most + 1))
        assert f"{most:,}" in refusal, refusal
        return await window.call(call, **arguments(most))

    async def opens(most, arguments):
        room = {"topic": "Limits", "seats": ["a", "b"], "seat": "*", "recall": False}
        return await holds("room_create", most, lambda n: room | arguments(n))

    async def asks(most, arguments):
        await holds("council_ask", most, lambda n: {"question": "Yes?", "members": ["one"], "wait": 0} | arguments(n))

    async with home.stdio() as window:
        await opens(4_000, lambda n: {"topic": WIDE * n})
        await opens(64_000, lambda n: {"context": WIDE * n})
        await opens(256_000, lambda n: {"draft": "\x01" * n})
        await opens(10_000, lambda n: {"max_rounds": n})
        await opens(64, lambda n: {"seats": ["a", "b" * n]})
        crowd = await opens(32, lambda n: {"seats": NAMES[:n], "draft": "Retry."})
        one, two, three, *_ = ({"token": token} for token in crowd.tokens.values())
        await holds("room_post", 64_000, lambda n: one | {"body": WIDE * n})
        await holds("room_post", 20, lambda n: two | {"body": "See.", "evidence": [WIDE * 2_000] * n})
        await holds("room_post", 2_000, lambda n: two | {"body": "And.", "evidence": [WIDE * n]})
        objection = three | {"revision": crowd.revision, "vote": "object"}
        await holds("guide_vote", 64_000, lambda n: objection | {"reason": "It charges twice. ".ljust(n, WIDE)})
        await holds("room_manage", 64_000, lambda n: {"room": crowd.room, "action": "close", "value": WIDE * n})
        await window.transcript(crowd.room)

        a = await window.create(draft=draft)
        await holds("room_join", 2_000, lambda n: {"room": a.room, "seat": "b", "persona": WIDE * n})
        revision = {"token": a.token, "base": a.joined.revision, "summary": WIDE * 2_000}
        revised = await holds("guide_propose", 200, lambda n: revision | {"edits": edits(n)})
        diff = "".join(await window.pages("guide_get", revision=revised.revision, view="diff"))
        assert all(f"+[{number}]" in diff for number in range(200))
        await holds("guide_propose", 2_000, lambda n: {"token": a.token, "text": "Short.", "summary": WIDE * n})

        await holds("memory_remember", 64_000, lambda n: {"decision": WIDE * n, "topic": WIDE * 4_000})
        await holds("memory_recall", 4_000, lambda n: {"query": "".join(chr(0x4E00 + each) for each in range(n))})
        await holds("hall", 2_000, lambda n: {"action": "note", "text": WIDE * n})
        await asks(64_000, lambda n: {"question": "?" * n})
        await asks(32, lambda n: {"options": [f"{each}".ljust(300, WIDE) for each in range(n)]})
        await asks(300, lambda n: {"options": ["yes", WIDE * n]})
        await holds("hall", 240, lambda n: {"action": "lock", "minutes": n})
        await window.call("hall", action="rooms")
        await window.call("memory_recall")


@pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limits")
def test_requests_far_past_the_limits_are_refused_within_capped_memory_and_time(home):
    def sent(*pieces):
        for piece in pieces:
            process.stdin.write(piece)
        print(flush=True, file=process.stdin)
        return json.loads(process.stdout.readline())

    with home.start("stdio", fresh=True, stdin=subprocess.PIPE) as process:
        for resource, most in ((psutil.RLIMIT_DATA, 360 * 2**20), (psutil.RLIMIT_CPU, 20)):
            psutil.Process(process.pid).rlimit(resource, (most, most))
        server = Server(process)
        opened = server.call("room_create", topic="Limits", seats=["a", "b"], seat="a", draft="Retry.")
        token, many = opened.tokens["a"], ["x"] * 700_000
        for tool, arguments, code in (
            ("room_post", {"token": token, "body": "x" * 4_000_000}, "too_long"),
            ("room_post", {"token": token, "body": "See.", "evidence": many}, "too_many"),
            ("room_post", {"token": token, "body": "See.", "evidence": "[" * 4_000_000}, "too_long"),
            ("guide_propose", {"token": token, "edits": edits(80_000)}, "too_many"),
            ("guide_propose", {"token": token, "edits": [{}] * 700_000}, "too_many"),
            ("room_read", dict.fromkeys(map(str, range(300_000)), 1), "too_many"),
            ("room_create", {"topic": "Limits", "seats": many}, "too_many"),
            ("room_create", {"topic": "Limits", "seats": ["a", "b"], "judges": many}, "too_many"),
            ("room_create", {"topic": "Limits", "seats": ["a", "b"], "max_rounds": 10**100}, "out_of_range"),
        ):
            assert server.call(tool, **arguments).startswith(f"{code}: "), (tool, list(arguments))
        huge = sent('{"id":7,"params":"', *["x" * 2**20] * 380, '"}')
        assert (huge["id"], huge["error"]["message"][:10]) == (7, "too_large:")
        print("[" * 4_000_000, '{"a":' * 800_000, sep="\n", file=process.stdin)
        process.stdin.write('{"jsonrpc":"2.0","id":8,"method":"ping"}\n')
        process.stdin.flush()
        assert any(json.loads(line)["id"] == 8 for line in process.stdout)


async def test_deep_and_oversized_bodies_are_refused_over_http_and_from_files(home):
    deep = b"[" * 4_000_000
    with home.serve() as server:
        headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        for url in (server.url, server.url.replace("/mcp", "/api/hall.rooms")):
            assert httpx2.post(url, content=deep, headers=headers).status_code in (400, 422)
            assert httpx2.post(url, content=b" " * (8 * 2**20 + 1), headers=headers).status_code == 413
        async with connect(server.url) as window:
            await window.create()
    (file := home.folder / "deep.jsonl").write_bytes(deep)
    assert "nested too deeply" in home.run("ask", "--batch", file, code=1).stderr
    home.run("import", file, code=1)
    assert "too_large" in home.run("debate", "Limits", "--draft", "/dev/zero", code=1).stderr


@pytest.mark.parametrize(
    "text",
    ["|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250, ">" * 90 + " a\n" + "b\n" * 1_000, "- a\n" * 64_000],
    ids=["a table of short rows", "a deep quote", "a long list"],
)
def test_markdown_that_would_cost_far_more_than_its_size_is_shown_as_text(text):
    assert prose(text).startswith("<pre")
    assert "<table" in prose("|a" * 10 + "\n" + "|-" * 10 + "\n" + ("|b" * 10 + "\n") * 1_000)


def test_a_long_list_of_names_is_cut():
    assert listed(["ab"] * 1_000_000).endswith("ab and 999910 more")


@pytest.mark.parametrize(("piece", "most"), [("\n", 500_000), ("x", 50_000_000)])
def test_a_review_takes_its_edge_and_no_more(piece, most):
    allowance = Allowance()
    allowance.take(piece * most)
    with pytest.raises(Refusal, match=f"{most:,}"):
        allowance.take(piece)
