"""Tool groups, and the tools of other servers as translations onto the engine."""

import json
import sqlite3
from contextlib import closing

import anyio
import pytest

from tests.support.home import Home, connect

PROMPT = "What is the meaning of life?"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("others"))
    with home.serve("--tools", "ephor,multiagentdebate") as server:
        yield home, server.url


async def call(window, tool, /, **arguments):
    return json.loads(await window.attempt(tool, **arguments))


def debater(window):
    async def act(agent, action, round=1, more=True, **arguments):
        result = await window.attempt(
            "multiagentdebate", agentId=agent, action=action, round=round, needsMoreRounds=more, **arguments
        )
        return result if result.refused else json.loads(result)

    return act


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ("memory", {"memory_recall", "memory_remember"}),
        ("council", {"council_ask", "room_read", "room_manage", "hall"}),
    ],
)
async def test_only_the_chosen_groups_are_listed(home, groups, expected):
    async with home.stdio("--tools", groups) as window:
        assert {tool.name for tool in (await window.client.list_tools()).tools} - {"council_review"} == expected
        assert "room_create" not in window.client.instructions
    assert "rooms, council" in home.run("stdio", "--tools", "room", code=2).stderr


async def test_ephor_participants_meet_by_prompt_and_are_stored_like_any_room(served):
    home, url = served
    registered = {}

    async def register(window, name):
        arguments = {
            "name": name,
            "prompt": PROMPT,
            "initial_response": f"{name} opens.",
            "persona_metadata": {"style": "terse"},
        }
        registered[name] = await call(window, "register-participant", **arguments)

    async with connect(url) as one, connect(url.replace("/mcp", "/sse"), mode="legacy") as two:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(register, one, "Socrates")
            while not (status := await call(two, "get-session-status", prompt=PROMPT))["participantCount"]:
                pass
            tasks.start_soon(register, two, "Plato of Athens")
        assert status == {"status": "success", "registrationEnded": False, "participantCount": 1}
        for result in registered.values():
            assert (result["status"], result["participantCount"]) == ("success", 2)
            assert [each["name"] for each in result["responses"]] == ["Socrates", "Plato of Athens"]

        session = registered["Socrates"]["sessionId"]
        submitted = await call(one, "submit-response", sessionId=session, prompt=PROMPT, response="/agree? No.")
        assert (submitted["currentRound"], submitted["roundsRemaining"]) == (2, 6)
        responses = (await call(two, "get-responses", sessionId=registered["Plato of Athens"]["sessionId"]))[
            "responses"
        ]
        assert [each["response"] for each in responses] == ["Socrates opens.", "Plato of Athens opens.", "/agree? No."]
        assert (await call(two, "get-session-status", prompt=PROMPT))["registrationEnded"]
        assert (await call(one, "get-responses", sessionId="nobody"))["status"] == "error"
    assert (PROMPT, "roundtable") in [(room["topic"], room["format"]) for room in home.json("rooms")]


async def test_a_multiagentdebate_is_paced_by_its_caller_and_printed(home):
    with (home.folder / "stderr").open("w") as errors:
        async with home.stdio("--tools", "multiagentdebate", errors=errors) as window:
            act = debater(window)
            assert (await act("pro", "argue", content="Too soon.")).code == "no_debate"
            for agent in ("pro", "The Sceptic", "judge", "pro"):
                await act(agent, "register")
            for number in range(5):
                await act("pro", "argue", round=1 + number // 4, content=f"Argument {number}.")
            await act("late", "register", round=2)
            await act("The Sceptic", "rebut", round=2, content="No.", targetAgentId="pro")
            assert "pro, The-Sceptic" in await act("pro", "rebut", content="No.", targetAgentId="nobody")
            assert (await act("judge", "judge", content="banana\nWhy not.")).code == "bad_winner"
            interim = await act("judge", "judge", round=2, content="inconclusive\nToo early.")
            final = await act("late", "judge", round=3, more=False, content="The Sceptic\nIt held.")
            fresh = await act("anew", "register")

            await act("other", "register")
            await act("other", "rebut", content="At nobody.")
            motion = await act("anew", "judge", content="**PRO wins.**\nOn the motion.")

    assert motion["verdict"]["for"] == "pro"
    assert interim["verdict"] == {"for": "inconclusive", "rationale": "Too early.", "round": 2}
    assert final == {
        "agents": ["pro", "The Sceptic", "judge", "late"],
        "totalArguments": 8,
        "lastAction": "judge",
        "verdict": {"for": "The Sceptic", "rationale": "It held.", "round": 3},
        "needsMoreRounds": False,
    }
    assert (fresh["agents"], fresh["totalArguments"], fresh["verdict"]) == (["anew"], 0, None)
    assert "Argument 4." in (home.folder / "stderr").read_text()
    assert [room["state"] for room in home.json("rooms")] == ["open", "decided"]


async def test_a_multiagentdebate_does_not_read_its_earlier_arguments(served):
    home, url = served
    async with connect(f"{url}?window=long") as window:
        act = debater(window)
        await act("The Optimist", "register")
        await act("The Optimist", "argue", content="Unreadable.")
        await act("The Optimist", "judge", content="inconclusive\nToo early.")
        with closing(sqlite3.connect(home.database)) as database, database:
            assert database.execute("UPDATE entries SET event = '' WHERE event LIKE '%Unreadable.%'").rowcount == 1

        result = await act("The Optimist", "argue", content="Still.")

    assert (result["agents"], result["totalArguments"]) == (["The Optimist"], 3)
    assert result["verdict"]["rationale"] == "Too early."


async def test_a_multiagentdebate_counts_the_arguments_of_a_seat_that_has_changed_hands(served):
    home, url = served
    async with connect(f"{url}?window=handed") as window:
        act = debater(window)
        for agent in ("The Optimist", "con"):
            await act(agent, "register")
            await act(agent, "judge", content=f"inconclusive\nSays {agent}.")
        home.run("manage", home.json("rooms", "--all")[0]["room"], "seat", "con=person")

        result = await act("The Optimist", "argue", content="Still.")

    assert (result["agents"], result["totalArguments"]) == (["The Optimist", "con"], 3)
    assert result["verdict"]["rationale"] == "Says con."


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_two_windows_never_share_a_debate(served, path):
    url = served[1].replace("/mcp", path)
    async with connect(url, mode="legacy") as one, connect(url, mode="legacy") as two:
        await debater(one)("pro", "register")
        assert (await debater(two)("con", "register"))["agents"] == ["con"]
        assert (await debater(one)("pro", "argue", content="For."))["agents"] == ["pro"]


async def test_a_connection_that_cannot_be_told_from_others_has_to_name_its_window(served):
    async with connect(served[1]) as unnamed, connect(f"{served[1]}?window=mine") as named:
        assert (await debater(unnamed)("pro", "register")).code == "no_window"
        assert (await debater(named)("pro", "register"))["agents"] == ["pro"]
