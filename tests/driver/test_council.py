"""Councils of scripted members, through the tool, the command and the Python API."""

import re

import pytest

import moothall
from tests.support.home import Home


def say(position, body="My reasons.", **more):
    return {"position": position, "body": body, **more}


KEEP = {"sign": []}
FAIL = {"_exit": 1}


@pytest.fixture(scope="module")
async def hall(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("councils"))
    async with home.stdio() as window:
        yield home, window


class Council:
    def __init__(self, home, window, prefix):
        self.home, self.window, self.prefix = home, window, prefix

    def seat(self, *plans, **settings):
        self.names = [f"{self.prefix}{letter}" for letter in "abcde"[: len(plans)]]
        self.members = [self.home.member(name, *plan, **settings) for name, plan in zip(self.names, plans, strict=True)]

    async def ask(self, *plans, named=True, question="Which?", **arguments):
        self.seat(*plans)
        self.home.configure(council=self.names)
        members = {"members": self.names} if named else {}
        result = await self.window.call("council_ask", question=question, recall=False, **members, **arguments)
        return type(result)(result.replace(self.prefix, ""))

    @property
    def calls(self):
        return [len(member.requests) for member in self.members]


@pytest.fixture
def council(hall):
    return Council(*hall, f"m{len(hall[0].config['members'])}_")


async def test_equal_positions_end_the_council_at_once_and_the_reply_leads_with_the_verdict(council):
    result = await council.ask([say("1,000", "ONE")], [say("1000", "TWO")], [say("**1000.0**.", "THREE")])
    assert council.calls == [1, 1, 1]
    assert re.match(r".* decided, round 1/3\n#\d+ decided: 3 of 3 seats stand behind it\nVerdict:\n  \S*1,?000", result)
    assert len(re.findall("ONE|TWO|THREE", result)) == 1
    assert len(re.findall("ONE|TWO|THREE", await council.window.transcript(result.room))) == 4


async def test_members_that_differ_only_in_words_sign_each_other(council):
    result = await council.ask(
        [say("Use Postgres", "VERBATIM\nanswer."), KEEP],
        [say("PostgreSQL"), {"sign": ["Use Postgres"]}],
        [say("Postgres, clearly"), {"sign": ["use postgres", "PostgreSQL"]}],
    )
    assert council.calls == [2, 2, 2]
    assert "Verdict:\n  Use Postgres\nBecause:\n  VERBATIM\n  answer.\nBehind it: a, b, c" in result
    assert "Dissent" not in result


async def test_a_minority_is_heard_and_then_outvoted_with_its_dissent(council):
    result = await council.ask(
        [say("Option A"), KEEP], [say("Option A"), KEEP], [say("Option D", "A loses data."), KEEP]
    )
    assert "2 of 3 seats" in result
    assert "Dissent, c:\n  Option D\n  A loses data." in result


async def test_a_minority_that_is_right_can_win(council):
    result = await council.ask([say("41"), say("42", "I miscounted.")], [say("41"), KEEP], [say("42"), KEEP])
    assert "Verdict:\n  42" in result


async def test_each_member_hears_the_others_in_full_unnamed_and_in_its_own_order(council):
    result = await council.ask(*([say(f"P{n}", f"BODY{n} {'words ' * 2_000}END{n}"), KEEP] for n in range(3)))

    heard = [re.findall(r"Another member's answer:\n  P(\d)", member.prompts[1]) for member in council.members]
    assert [sorted(each) for each in heard] == [["1", "2"], ["0", "2"], ["0", "1"]]
    assert sorted(each[0] for each in heard) == ["0", "1", "2"]
    for member in council.members:
        assert "BODY" not in member.prompts[0]
        assert all(f"END{n}" in member.prompts[1] for n in range(3))
        assert council.prefix not in member.prompts[1]
    assert result.status.endswith("stalled, round 2/3")  # nobody moved, so a third round is not paid for
    split = await council.window.pages("room_read", room=result.room, after="outcome")
    assert "".join(split).count("Position, ") == 3


async def test_one_round_gives_the_answers_side_by_side(council):
    result = await council.ask([say("Red", "Warm.")], [say("Blue", "Cool.")], rounds=1)
    assert "Position, a:\n  Red\n  Warm.\nPosition, b:\n  Blue\n  Cool." in result
    assert council.calls == [1, 1]


async def test_a_council_of_one_says_so(council):
    result = await council.ask([say("Yes")])
    assert "decided: a council of one" in result
    assert not re.search("consensus|agree|unanim", result)


async def test_a_vote_asks_a_bare_majority_first(council):
    result = await council.ask(
        [say("approve", "Safe.")],
        [say("Approve.", "Tested.")],
        [say("reject")],
        named=False,
        options=["approve", "reject"],
    )
    assert council.calls == [1, 1, 0]
    assert all(words in result for words in ("Verdict:\n  approve", "Safe.", "Tested.", "Not asked: c"))
    assert council.members[0].requests[0]["schema"]["properties"]["position"]["enum"] == ["approve", "reject"]


@pytest.mark.parametrize("second", [say("no"), FAIL])
async def test_the_rest_are_asked_blind_if_the_first_do_not_settle_it(council, second):
    result = await council.ask(
        [say("yes", "SECRET")], [second], [say("yes")], named=False, options='["yes", "no"]', rounds=1
    )
    assert council.calls == [1, 1, 1]
    assert council.members[2].prompts == council.members[0].prompts  # so not even that others were asked first
    assert result.state == "decided"


async def test_named_members_are_all_asked_and_a_position_must_be_an_option(council):
    await council.ask([say("yes")], [say("yes")], [say("maybe"), say("yes")], options=["yes", "no"])
    assert council.calls == [1, 1, 2]
    assert '"maybe" is not an option' in council.members[2].prompts[1]


async def test_an_outage_is_neither_consensus_nor_disagreement_and_can_be_resumed(council):
    result = await council.ask([say("yes")], [say("yes")], [FAIL], [FAIL], [FAIL])
    assert result.status.endswith("failed, round 1/3; no answer from c, d, e (failed)")
    assert "Verdict" not in result

    await council.window.call("room_manage", room=result.room, action="resume")
    assert (await council.window.call("room_read", room=result.room, after="outcome")).state == "decided"
    assert council.calls == [1, 1, 2, 2, 2]
    assert "Another member" not in council.members[2].prompts[1]


async def test_one_of_two_hanging_is_an_outage(council):
    council.seat([say("yes")], [{"_sleep": 60}], timeout=1)
    result = await council.window.call("council_ask", question="Which?", members=council.names)
    assert (result.state, f"no answer from {council.names[1]}" in result.status) == ("failed", True)


async def test_a_member_that_failed_is_not_waited_for_again(council):
    result = await council.ask([say("A"), {"sign": ["B"]}], [say("B"), KEEP], [FAIL])
    assert result.status.endswith("decided, round 2/3; no answer from c (failed)")
    assert council.calls == [2, 2, 1]


async def test_work_that_outlasts_the_wait_stays_sealed_and_is_picked_up(council):
    gate = council.home.folder / f"{council.prefix}gate"
    early = await council.ask([say("yes", "SECRET")], [say("yes", _wait_for=str(gate))], wait=0.5)
    assert "SECRET" not in early + await council.window.transcript(early.room)
    gate.touch()
    assert early.after == "outcome"
    assert "Verdict:" in await council.window.call("room_read", room=early.room, after=early.after)


async def test_progress_is_reported_over_stdio(council):
    council.seat([say("yes")], [say("yes")])
    messages = []

    async def progress(_progress, _total, message):
        messages.append(message)

    await council.window.client.call_tool(
        "council_ask", {"question": "Q?", "members": council.names}, progress_callback=progress
    )
    assert f"due: {', '.join(council.names)}" in messages[0]


async def test_the_caller_has_the_last_word(council):
    result = await council.ask([say("A")], [say("A")], [say("B", "A is slow.")], rounds=1)
    closed = await council.window.call("room_manage", room=result.room, action="close", value="We take B.")
    assert closed.state == "closed"
    assert all(words in closed for words in ("Decision:\n  We take B.", "Verdict:\n  A", "A is slow."))


async def test_files_give_context_and_secrets_do_not(council):
    (council.home.project / "plan.md").write_text("THE-PLAN")
    (council.home.project / ".env").write_text("KEY=1")
    await council.ask([say("yes")], files=["plan.md"])
    assert "THE-PLAN" in council.members[0].prompts[0]
    for path in (".env", "../config.toml"):
        await council.window.refusal("council_ask", question="Q?", members=council.names, files=[path])
    assert council.calls == [1]


def test_the_command_takes_context_from_stdin_and_shows_who_is_thinking(home):
    members = [home.member(name, say("ship"), family="llama") for name in "abc"]
    done = home.run(
        "ask",
        "Ship it?",
        "--member",
        "a",
        "--member",
        "b",
        "--member",
        "c",
        "--option",
        "ship",
        "--option",
        "wait",
        stdin="THE-DIFF",
    )
    assert "Verdict:\n  ship" in done.stdout.split("Because")[0]
    assert "one model family (llama) held all 3 seats" in done.stdout
    assert "(a, b, c thinking)" in done.stderr
    assert "THE-DIFF" in members[0].prompts[0]


def test_the_commands_exit_codes_tell_a_split_from_an_outage(home):
    home.member("a", say("A"), FAIL)
    home.member("b", say("B"), FAIL)
    assert home.json("ask", "Which?", "--rounds", 1, code=3)["verdict"] is None
    assert home.json("ask", "Which one?", code=1)["state"] == "failed"
    assert "two or more" in home.run("ask", "Which?", "--option", "only", code=2).stderr


@pytest.fixture
def in_process(home, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(home.project)
    home.member("m")


def test_the_python_api_returns_typed_outcomes(in_process):
    asked = moothall.ask("Ship it?", members=["m", "m"], options=["yes", "no"])
    assert (asked.state, asked.verdict, asked.text, asked.dissent) == ("decided", "yes", "Because it is so.", ())
    debated = moothall.debate("Errors", seats={"a": "m", "b": "m"})
    assert (debated.state, debated.text, debated.receipt.version) == ("agreed", "# Errors\n\nRetry three times.\n", 1)
    with pytest.raises(moothall.Refusal, match="unknown_member"):
        moothall.ask("Ship it?", members=["nobody"])
    with pytest.raises(ValueError, match="member"):
        moothall.ask("Ship it?", member="m")


async def test_the_python_api_runs_in_the_callers_loop(in_process):
    assert (await moothall.ask_async("Ship it?", members=["m"])).verdict == "yes"
    assert (await moothall.debate_async("Errors", max_calls=1)).state == "stalled"


async def test_options_that_tie_are_a_split_even_if_each_signs_the_other(council):
    result = await council.ask(
        [say("yes"), {"sign": ["no"]}], [say("no"), {"sign": ["yes"]}], options=["yes", "no"], rounds=2
    )
    assert (result.state, "Verdict" in result) == ("stalled", False)


@pytest.mark.parametrize("calls", [3, 4])
def test_a_council_stopped_by_its_budget_has_no_verdict_and_keeps_the_revealed_answers(home, calls):
    for name, position in zip("abc", "XXY", strict=True):
        home.member(name, say(position), say("SEALED"))
    result = home.json("ask", "Which?", "--max-calls", calls, code=3)
    assert (result["verdict"], [voice["words"][0] for voice in result["receipt"]["dissent"]]) == (None, list("XXY"))
