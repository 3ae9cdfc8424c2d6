"""Run the sections, and print each target with its verdict."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from bench.speed import commands, data, halls, pages, targets, tools, waiting

TABLES = {"tools": tools.measure, "pages": pages.measure, "commands": commands.measure, "data": data.measure}
TARGETS = {
    "posts": targets.posts,
    "start": targets.start,
    "memory": targets.memory,
    "waking": waiting.waking,
    "idle": waiting.idle,
    "listing": targets.listing,
}
SECTIONS = [*TABLES, *TARGETS]
IN_THE_LARGE_HALL = {*TABLES, "posts"}


async def run(sections: list[str], folder: Path, keep: Path) -> None:
    began, rows, spent = time.monotonic(), [], []
    wanted = IN_THE_LARGE_HALL & set(sections)
    large = await anyio.to_thread.run_sync(halls.large_home, folder / "large", keep) if wanted else None
    for name in sections:
        new, since = halls.new_home(folder / name), time.monotonic()
        if name in TABLES:
            await TABLES[name](new, large)
        else:
            rows += [row async for row in TARGETS[name](new, large)]
        spent.append(f"{name} {time.monotonic() - since:.0f}")
    print("", *rows, f"\nIt took {time.monotonic() - began:.0f} s: {', '.join(spent)}.", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.speed")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the sections to run")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to keep the large database between runs")
    asked = parser.parse_args()
    with TemporaryDirectory() as folder:
        anyio.run(run, list(dict.fromkeys(asked.only)), Path(folder), asked.keep or Path(folder))


if __name__ == "__main__":
    main()
