"""The measures that have targets, but for those of waiting."""

import json
import statistics
import subprocess
import time
from collections.abc import AsyncIterator

import psutil

from bench.speed.halls import PROJECT, agreed, poster
from bench.speed.measuring import BODY, ECHO, HEADERS, Bare, Row, cpu_a_call, echo_server, ratio, serve, time_to_tools
from tests.support.home import MOOTHALL, Home, connect

DEBATES = 1_000
FLAT = 1.02  # what half as many debates again may add, as the allocator settles


async def posts(new: Home, large: Home) -> AsyncIterator[Row]:
    with echo_server() as echo, serve(new) as server, serve(large) as other:
        for version, mode in (("2026-07-28", "auto"), ("2025-11-25", "legacy")):
            async with connect(server.url, mode=mode) as ours, connect(echo.url, mode=mode) as theirs:
                both = (server.pid, await poster(ours)), (echo.pid, lambda w=theirs: w.attempt("echo", body=BODY))
                name = f"Server CPU for a durable room_post over HTTP, protocol {version}, to the echo's"
                yield ratio(name, *await cpu_a_call(*both), 2)
        with Bare.to(f"{server.url}?project={PROJECT}") as ours, Bare.to(f"{other.url}?project={PROJECT}") as in_large:
            long = await poster(ours)
            while int((await long()).after) < 5_000:
                pass
            three = (server.pid, await poster(ours)), (server.pid, long), (other.pid, await poster(in_large))
            early, late, among_many = await cpu_a_call(*three)
            yield ratio("The same past entry 5,000, to a new room's", late, early, 1.2)
            yield ratio("The same in the large database, to a new one's", among_many, early, 1.2)


async def start(new: Home, _large: Home) -> AsyncIterator[Row]:
    def timed(*arguments: str) -> float:
        began = time.perf_counter()
        subprocess.run([*MOOTHALL, *arguments], env=new.env, cwd=new.project, capture_output=True, check=True)
        return time.perf_counter() - began

    new.run("ask", "Retry?")  # so that there is a room to list
    runs = [
        (time_to_tools(new, ECHO), time_to_tools(new, [*MOOTHALL, "stdio"]), timed("--help"), timed("rooms"))
        for _ in range(15)
    ]
    baseline, stdio, helping, rooms = map(statistics.median, zip(*runs, strict=True))
    yield ratio("From starting stdio to the tools/list reply, to the echo server's", stdio, baseline, 1.25)
    yield ratio("moothall --help, to the echo server's start", helping, baseline, 0.25)
    yield ratio("moothall rooms, to the echo server's start", rooms, baseline, 0.6)


async def memory(new: Home, _large: Home) -> AsyncIterator[Row]:
    def resident(server) -> float:
        return psutil.Process(server.pid).memory_info().rss / 1e6

    def row(name: str, ours: float, baseline: float, target: float) -> Row:
        return Row(name, ours / baseline, target, detail=f"{ours:.1f} MB against {baseline:.1f}")

    with echo_server() as echo, Bare.to(echo.url) as window:
        for _ in range(DEBATES):
            await window.attempt("echo", body=BODY)
        baseline, sizes = resident(echo), []
    new.run("rooms")  # so that the server is not the process that makes the database
    with serve(new) as server, Bare.to(server.url) as window:
        for numbers in (range(DEBATES), range(DEBATES, DEBATES * 3 // 2)):
            for number in numbers:
                await agreed(window, f"Policy {number}", f"Retry {number} times. {BODY}", recall=True)
            sizes.append(resident(server))
    yield row(f"Memory after {DEBATES:,} debates, to the echo server's", sizes[0], baseline, 1.5)
    yield row(f"The same after {DEBATES // 2} more, to that", sizes[1], sizes[0], FLAT)


async def listing(new: Home, _large: Home) -> AsyncIterator[Row]:
    with serve(new) as server, Bare.to(server.url) as window:
        _, reply = window.request("/mcp", '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}', **HEADERS)
    yield Row(f"tools/list, all {len(json.loads(reply)['result']['tools'])} tools", len(reply), 8_300, "bytes")
