import itertools
import json
import re

import httpx2
import pytest

from tests.support.home import Home, connect

NAMES = ("bo", "cy", "ace")


class Panel:
    """Three scripted members, in a project of a test's own."""

    def __init__(self, home, folder, window=None):
        self.home, self.folder, self.window = home, folder, window

    def script(self, **answers):
        """Each gives these positions in turn, and then keeps to the last. None fails."""
        for name, given in answers.items():
            folder = self.home.folder / "members" / name
            given = given if isinstance(given, list) else [given]
            steps = [{"_exit": 1} if each is None else {"position": each, "body": "So."} for each in given]
            (folder / "plan.json").write_text(json.dumps(steps + steps[-1:] * 20))
            (folder / "log").unlink(missing_ok=True)

    async def ask(self, answers, **arguments):
        self.script(**answers)
        arguments = {"question": "Which one?", "members": list(answers), "rounds": 1, "recall": False} | arguments
        return await self.window.call("council_ask", **arguments)

    async def mark(self, room, value):
        return await self.window.attempt("room_manage", room=room, action="mark", value=value)

    def run(self, *arguments, **options):
        return self.home.run(*arguments, cwd=self.folder, **options)

    def json(self, *arguments):
        return self.home.json(*arguments, cwd=self.folder)

    def shares(self, name):
        (project,) = self.json("members")
        return {each["holder"]["member"]: tuple(each[name].values()) for each in project["members"]}

    def repeat(self, times):
        """Import that many copies of the project's rooms, which is quicker than holding them. Returns their ids."""
        header, *lines, _ = self.run("export").stdout.splitlines()
        text, copies = "\n".join(lines), []
        for number in range(times):
            copies += re.sub(  # no id that the hall makes has an o
                r"room_\w{3}(\w+)", rf"room_o{'abcdefgh'[number // 8]}{'abcdefgh'[number % 8]}\1", text
            ).split("\n")
        file = self.folder / "copies.jsonl"
        file.write_text("\n".join((header, *copies, json.dumps({"type": "end", "lines": len(copies)}), "")))
        self.run("import", file)
        return [line["id"] for line in map(json.loads, copies) if line["type"] == "room"]


def seat_members(home):
    for name in NAMES:
        home.member(name)
    home.configure(council=list(NAMES))


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("tracks"))
    seat_members(home)
    with home.serve() as server:
        yield home, server.url, itertools.count()


@pytest.fixture
async def panel(served):
    home, url, numbers = served
    folder = home.repository(f"shop{next(numbers)}")
    async with connect(f"{url}?project={folder}") as window:
        yield Panel(home, folder, window)


@pytest.fixture(scope="package")
async def http(served):
    url = served[1].removesuffix("/mcp")
    async with httpx2.AsyncClient(base_url=url, headers={"origin": url}, trust_env=False, timeout=30) as client:
        yield client
