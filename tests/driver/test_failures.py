"""Turns that go wrong, and budgets."""

import json
import time

import pytest

from tests.support.home import is_gone
from tests.support.vendors import Error, Say, VendorServer

SEATS = ("--seat", "a=pen", "--seat", "b=critic")
AGREE = json.dumps({"body": "Checked.", "vote": "agree", "reason": "Bounded."})


@pytest.fixture
def server():
    with VendorServer() as running:
        yield running


def review(home, *arguments, code=0):
    """The pen agrees to a given draft, and the critic reviews it."""
    if "pen" not in home.config["members"]:
        home.member("pen")
    return home.json("debate", "Errors", "--draft", "-", *SEATS, *arguments, stdin="Retry three times.", code=code)


def test_when_every_call_fails_the_room_fails_with_each_cause(home):
    home.member("pen", {"_raw": "", "_exit": 0})
    home.member("critic", {"_exit": 7})
    out = home.run("debate", "Errors", *SEATS, code=1).stdout
    assert "Failed, a:\n  pen: empty_reply" in out
    assert "Failed, b:\n  critic: " in out
    assert "failed, round 1/8; no answer from a, b" in out
    assert home.json("guide", "list") == []


def test_two_of_five_agreeing_while_three_fail_is_an_outage(home):
    home.member("good")
    home.member("bad", {"_exit": 1}, {"_exit": 1}, {"_exit": 1})
    seats = (word for seat in ("a=good", "b=good", "c=bad", "d=bad", "e=bad") for word in ("--seat", seat))
    result = home.json("debate", "Errors", "--draft", "-", "--rule", "majority", *seats, stdin="Retry.", code=1)
    assert (result["state"], result["reason"]) == ("failed", "c, d, e could not answer")
    assert result["receipt"]["dissent"] == []


def test_a_majority_goes_on_without_a_member_that_is_not_installed(home):
    home.member("good")
    result = home.json(
        "debate", "Errors", "--rule", "majority", "--seat", "a=good", "--seat", "b=good", "--seat", "c=codex"
    )
    assert result["state"] == "agreed"
    assert "codex was not found on PATH" in result["receipt"]["failed"][0]["words"]
    assert {spend["member"] for spend in result["receipt"]["spending"]} == {"good"}


def test_a_member_that_hangs_is_ended_and_the_room_resumes_where_it_stopped(home):
    pen, critic = home.member("pen"), home.member("critic", {"_sleep": 60}, timeout=1)
    failed = review(home, code=1)
    assert "timed_out" in failed["receipt"]["failed"][0]["words"]
    assert is_gone(critic.requests[0]["pid"])

    assert home.json("resume", failed["room"])["state"] == "agreed"
    assert (len(pen.requests), len(critic.requests)) == (1, 2)


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        ({"_raw": 'I would never say {"vote": "agree"} to this.'}, "not one JSON object"),
        ({"_raw": '{"body": "cut off'}, "not valid JSON"),
        ({"_raw": '{"answer": "yes"}'}, "none of this turn's fields"),
        ({"body": "Checked.", "vote": "approve", "reason": "Fine."}, "'agree', 'object' or 'abstain'"),
        ({"body": "Checked.", "vote": "agree"}, "needs a reason"),
        ({"vote": "agree", "reason": "Fine."}, "before it may agree"),
    ],
)
def test_an_act_that_does_not_validate_gets_one_repair(home, bad, told):
    critic = home.member("critic", bad)
    result = review(home)
    assert told in critic.prompts[1]
    assert home.run("show", result["room"]).stdout.count(" b:\n") == 2  # one post, and its line in the receipt


def test_a_second_bad_act_fails_the_turn(home):
    bad = {"edits": [{"find": "not there", "replace": "x"}], "body": "Edited."}
    pen, critic = home.member("pen", bad, bad), home.member("critic")
    result = review(home, code=1)
    assert "refused twice" in result["receipt"]["failed"][0]["words"]
    assert (len(pen.requests), critic.requests) == (2, [])


def test_a_model_without_structured_output_may_fence_its_answer(home):
    critic = home.member(
        "critic", {"_raw": f"<think>{{hm}}</think>Here you go:\n```json\n{AGREE}\n```\nAnything else?"}
    )
    assert review(home)["state"] == "agreed"
    assert len(critic.requests) == 1


@pytest.mark.parametrize(("status", "cause"), [(404, "unknown_model"), (402, "no_credit"), (401, "signed_out")])
def test_what_cannot_pass_is_named_and_not_retried(home, server, status, cause):
    server.script(Error(status, "No."), Say(AGREE))
    home.api_member("critic", server)
    assert review(home, code=1)["receipt"]["failed"][0]["words"].startswith(f"critic: {cause}: ")
    assert len(server.requests) == 1


def test_a_rate_limit_is_retried_when_the_service_says(home, server):
    times = []

    def answer(_seen):
        times.append(time.monotonic())
        return Error(429, "Slow down.", headers={"retry-after": "2"}) if len(times) == 1 else Say(AGREE)

    server.answer = answer
    home.api_member("critic", server)
    assert review(home)["state"] == "agreed"
    assert times[1] - times[0] >= 2


def test_a_retry_that_would_outlast_the_turn_is_not_waited_for(home, server):
    server.script(Error(429, "Slow down.", headers={"retry-after": "3600"}))
    home.api_member("critic", server)
    assert "rate_limited" in review(home, code=1)["receipt"]["failed"][0]["words"]


def test_citations_are_kept(home, server):
    server.script(Say(AGREE, citations=("https://example.com/rfc",)))
    home.api_member("critic", server, "perplexity", "sonar")
    assert "Sources:\n  [1] https://example.com/rfc" in home.run("show", review(home)["room"]).stdout


def test_a_prompt_is_fitted_to_a_small_window_and_says_what_is_left_out(home):
    turns = [{"body": f"Turn {number}: {'many words ' * 600}"} for number in range(10)]
    home.member("pen", *turns[0::2])
    critic = home.member("critic", *turns[1::2], window=8_000)
    review(home, "--max-rounds", 5)

    prompt = critic.prompts[-1]
    assert len(prompt.encode()) / 3 < 8_000 * 0.75
    assert "entries are left out, to fit your window" in prompt
    assert all(words in prompt for words in ("Errors", "Retry three times.", "Turn 9:"))
    assert "Turn 0:" not in prompt


def test_a_member_is_never_asked_to_vote_on_a_text_that_does_not_fit(home):
    home.member("pen")
    critic = home.member("critic", window=4_000)
    result = home.json("debate", "Errors", "--draft", "-", *SEATS, stdin="Retry. " * 5_000, code=1)
    assert "does not fit a window of 4,000 tokens" in result["receipt"]["failed"][0]["words"]
    assert critic.requests == []


def test_the_call_budget_is_checked_before_each_call(home):
    pen, critic = home.member("pen"), home.member("critic")
    stalled = home.json("debate", "Errors", *SEATS, "--max-calls", 3, code=3)
    assert stalled["reason"] == "the budget of 3 calls is spent"
    assert len(pen.requests + critic.requests) == 3

    assert home.json("resume", stalled["room"])["state"] == "agreed"
    assert len(pen.requests + critic.requests) == 4


def test_the_cost_budget_counts_what_the_service_reports(home, server):
    server.answer = lambda _seen: Say(json.dumps({"body": f"Point {len(server.requests)}."}), cost=0.4)
    home.api_member("pen", server, "openrouter", "some/model")
    home.api_member("critic", server, "openrouter", "some/model")
    stalled = review(home, "--max-cost", 1, code=3)
    assert stalled["reason"] == "the budget of $1 is spent"
    assert [(spend["calls"], spend["cost"]) for spend in stalled["receipt"]["spending"]] == [(2, 0.8), (1, 0.4)]
    assert all(spend["input_tokens"] for spend in stalled["receipt"]["spending"])


@pytest.mark.parametrize(("plan", "state"), [([{"_sleep": 60}], "failed"), ([{}, {"_sleep": 60}], "stalled")])
def test_the_time_budget_cuts_a_turn_short(home, plan, state):
    home.member("pen")
    home.member("critic", *plan)
    assert home.json("debate", "Errors", *SEATS, "--timeout", 2, code=None)["state"] == state


async def test_the_configured_budget_binds_tool_calls(home):
    home.member("pen")
    home.member("critic")
    home.configure(max_calls=2)
    async with home.stdio() as window:
        made = await window.call("room_create", topic="Errors", seats=["a=pen", "b=critic"], wait=30)
    assert "stalled: the budget of 2 calls is spent" in made


def test_a_member_that_runs_out_of_time_holds_nobody_else_up(home):
    home.member("pen", {}, {}, {"body": "It is bounded."})
    slow = home.member("critic", *[{"_sleep": 60}] * 3)
    home.member("good")
    arguments = ("--seat", "c=good", "--rule", "majority", "--turn-timeout", 2)
    assert home.json("debate", "Errors", *SEATS, *arguments)["receipt"]["silent"] == ["b"]
    assert all(is_gone(request["pid"]) for request in slow.requests)


def test_an_empty_opening_is_a_failed_turn_and_not_a_pass(home):
    home.member("pen", *[{"body": ""}] * 2)
    home.member("critic", *[{"body": None}] * 2)
    assert home.json("debate", "Errors", *SEATS, code=1)["state"] == "failed"


def test_a_vote_is_kept_when_the_reply_also_repeats_the_text(home):
    pen = home.member("pen", {"body": "Checked.", "text": "Retry three times.", "vote": "agree", "reason": "Bounded."})
    home.member("critic")
    assert review(home)["round"] == len(pen.requests) == 1


def test_a_reply_cut_off_at_the_limit_is_asked_for_again_shorter(home, server):
    server.script(Say('{"body": "The record: The record:', ending="length"), Say(AGREE))
    home.api_member("critic", server)
    assert review(home)["state"] == "agreed"
    assert "much shorter" in server.requests[1].prompt
    assert "evidence" not in server.requests[0].schema["properties"]


def test_members_that_copy_the_schemas_words_do_not_thereby_agree(home):
    copied = {"body": "So.", "position": "Your conclusion alone, in as few words as it takes"}
    for name in "ab":
        home.member(name, copied, copied)
    assert home.json("ask", "Which?", code=1)["state"] == "failed"
