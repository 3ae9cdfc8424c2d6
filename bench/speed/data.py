"""Exporting, importing and deleting in bulk, and how long each keeps another process's writes waiting."""

import subprocess
import time

import anyio

from bench.speed.halls import PROJECT, poster
from bench.speed.measuring import Bare, serve
from tests.support.home import MOOTHALL, Home


async def _beside_posts(home: Home, name: str, *arguments: object) -> None:
    with serve(home) as server, Bare.to(f"{server.url}?project=elsewhere") as window:
        post, longest, began = await poster(window), 0.0, time.perf_counter()
        line = [*MOOTHALL, *map(str, arguments)]
        with subprocess.Popen(line, env=home.env, cwd=home.project, stdout=subprocess.DEVNULL) as command:
            while command.poll() is None:
                since = time.perf_counter()
                await post()
                longest = max(longest, time.perf_counter() - since)
                await anyio.sleep(0.05)
        assert command.returncode == 0, name
        print(f"{name:<42}{time.perf_counter() - began:>8.1f} s{longest:>14.2f} s", flush=True)


async def measure(new: Home, large: Home) -> None:
    file = new.folder / "project.jsonl"
    print(f"\n{'In bulk':<42}{'It took':>10}{'Slowest post':>16}")
    await _beside_posts(large, f"export of {PROJECT}", "export", "--output", file)
    with file.open() as lines:
        rooms = sum(line.startswith('{"type":"room"') for line in lines)
    print(f"  which has {rooms:,} rooms, in {file.stat().st_size / 1e6:.0f} MB")
    await _beside_posts(new, "import of that into the new database", "import", file)
    await _beside_posts(new, "the same again, which adds nothing", "import", file)
    await _beside_posts(large, "backup of the large database", "backup", new.folder / "backup.db")
    for name, home in (("what was imported into", new), ("the large database", large)):
        room = home.json("rooms", "--limit", 1)[0]["room"]
        await _beside_posts(home, f"delete of a room in {name}", "delete", room, "--yes")
