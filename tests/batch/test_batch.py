"""`moothall ask --batch`, through the real command."""

import json
import os
import random
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict

import pytest

from bench.track import case_of, hold
from moothall.cli.batch_scores import sign_test
from moothall.hall.learning import RECENT
from moothall.rules.track import Track, learn
from tests.batch.conftest import Panel
from tests.support.home import Home, eventually
from tests.support.team import team_hall
from tests.support.vendors import Error, Say, VendorServer

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the members are shell scripts")

AGREED = "x=4 y=4 z=4"


def marks(home, row):
    return home.run("show", row["room"]).stdout.count("marked the right answer")


def test_members_and_the_council_are_scored_on_the_same_questions(panel):
    panel.write(
        f"one: {AGREED}",
        "two: x=4 y=5 z=5",
        "split: x=4 y=5 z=6",
        "down: x=5 y=fail z=fail",
        "short: x=4 y=4 z=fail",
        {"question": f"open: {AGREED}?", "id": "q6"},
        f"one: {AGREED}",
    )
    rows, summary, said = panel.run("--rounds 1", code=1)

    assert [(row["id"], row["state"], row["right"]) for row in rows] == [
        ("1", "decided", True),
        ("2", "decided", False),
        ("3", "stalled", None),
        ("4", "failed", None),
        ("5", "decided", True),
        ("q6", "decided", None),
        ("7", "decided", True),
    ]
    assert rows[0]["room"] == rows[6]["room"]
    assert [summary["council"][name] for name in ("scored", "right", "wrong", "no_verdict")] == [4, 2, 1, 1]
    figures = [(m["right"], m["scored"], m["council_right"], m["failed"]) for m in summary["members"]]
    assert figures == [(4, 4, 2, 0), (2, 4, 2, 1), (1, 3, 1, 2)]
    assert summary["council"]["cost"]["calls"] == 18
    assert "6 questions, 5 with a truth" in said and "at most 180 calls" in said
    assert [marks(panel.home, row) for row in rows[2:4]] == [1, 0]

    panel.mend("y"), panel.mend("z")
    text = panel.home.run(*panel.command("--rounds 1"), code=3).stdout
    assert panel.asked("x") == ["down", "one", "open", "short", "split", "two"]
    assert panel.asked("y").count("down") == 2 and "Another member" not in panel.prompts("y")[-1]
    table = [" ".join(line.split()) for line in text.splitlines()]
    assert {"council 3 of 5 (60.0%)", "y (scripted) 3 of 5 (60.0%) 3 of 5 (60.0%)"} < set(table)
    assert "too few, or too even, to tell them apart" in text and "had no verdict on 1" in text
    assert marks(panel.home, rows[0]) == 1


def test_a_member_that_was_not_asked_is_not_scored(panel):
    panel.home.configure(council=["x", "y", "z"])
    panel.flags = []
    panel.write(f"one: {AGREED}", "two: x=4 y=5 z=5")
    _, summary, _ = panel.run("--option 4 --option 5 --rounds 1")
    figures = [(m["right"], m["scored"], m["council_right"], m["not_asked"]) for m in summary["members"]]
    assert figures == [(2, 2, 1, 0), (1, 2, 1, 0), (0, 1, 0, 1)]


def test_enough_questions_tell_the_council_from_its_best_member(panel):
    panel.write(*(f"q{number}: x=4 y=5 z=5" for number in range(6)))
    assert "x did better alone (sign test, p = 0.031)" in panel.home.run(*panel.command("--rounds 1")).stdout
    assert (sign_test(0, 5), sign_test(3, 3), round(sign_test(15, 5), 4)) == (0.0625, 1, 0.0414)


def test_only_what_changed_is_asked_again_and_no_member_sees_a_truth(panel):
    panel.write(f"one: {AGREED}", f"two: {AGREED}", truth="zebra")
    first, _, _ = panel.run()
    panel.write(f"new: {AGREED}", f"two: {AGREED}", f"one: {AGREED}")
    second, summary, said = panel.run()

    assert panel.asked("x") == ["new", "one", "two"] and "Kept from before: 2" in said
    assert [row["room"] for row in second[1:]] == [first[1]["room"], first[0]["room"]]
    assert summary["council"]["right"] == 3

    panel.write(f"one: {AGREED}", truth="zebra")
    panel.run(), panel.run("--run again"), panel.run("--run again")
    assert panel.asked("x").count("one") == 2
    panel.home.config["members"]["z"]["family"] = "another"
    panel.home.configure()
    panel.run()
    assert panel.asked("x").count("one") == 3
    assert len({prompt for prompt in panel.prompts("x") if "one: " in prompt}) == 1
    assert "zebra" not in "".join(panel.prompts("x"))


def test_the_hall_learns_the_weights_that_the_benchmark_does(panel):
    rng, track, rows = random.Random(0), Track(), []
    for number in range(RECENT + 4):
        answers = {name: "4" if rng.random() < skill else "5" for name, skill in zip("xyz", (0.4, 0.6, 1), strict=True)}
        truth = "4" if number % 3 else None
        rows.append({"question": f"q{number}: x={answers['x']} y={answers['y']} z=4?", "truth": truth})
        track = learn(track, case_of(hold(track, answers, 0.5, named=True), truth))
    panel.write(*rows)
    panel.run("--jobs 1 --rounds 1 --checkable")
    asked = panel.home.json("ask", "last: x=5 y=5 z=4?", *panel.flags, "--rounds", "1", "--checkable")
    replayed = hold(track, {"x": "5", "y": "5", "z": "4"}, 0.5, named=True)[-1].event.receipt.weighed
    assert asked["receipt"]["weighed"] == asdict(replayed) and replayed.probability


def test_a_batch_stays_out_of_memory(panel):
    question = f"retries: {AGREED}"
    panel.write(question)
    (row,), _, _ = panel.run()
    alone = panel.home.json("ask", f"{question}?", *panel.flags)["room"]
    assert row["room"] not in "".join(panel.prompts("x"))
    for query in ((), ("retries",)):
        found = panel.home.run("recall", *query).stdout
        assert alone in found and row["room"] not in found


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_goes_on_and_pays_for_no_finished_turn_again(panel, stop):
    panel.flags = ["--member", "x", "--member", "y"]
    panel.write(f"one: {AGREED}", "two: x=4 y=wait", f"three: {AGREED}")
    home = panel.home
    with home.start(*panel.command("--jobs 1 --json"), fresh=stop == signal.SIGKILL) as process:
        assert json.loads(process.stdout.readline())["state"] == "decided"
        eventually(lambda: len(panel.prompts("y")) == 2 and home.json("rooms")[0]["due"] == ["y"])
        process.send_signal(stop)
        assert process.wait(30) == (130 if stop == signal.SIGINT else -stop)
    panel.mend("y")

    rows, summary, _ = panel.run()

    assert (panel.asked("x"), panel.asked("y")) == (["one", "three", "two"], ["one", "three", "two", "two"])
    assert summary["council"]["right"] == 3 and marks(home, rows[0]) == 1


def test_two_runs_at_once_pay_once_and_print_in_order(panel):
    panel.write("slow: x=wait y=4 z=4", "slower: x=wait y=4 z=4", f"quick: {AGREED}", f"last: {AGREED}")
    home, pipes = panel.home, {"stderr": subprocess.PIPE}
    with home.start(*panel.command("--jobs 2 --json"), **pipes) as one:
        eventually(lambda: len(panel.prompts("x")) == 2)
        assert len(home.json("rooms")) == 2
        with home.start(*panel.command("--json"), **pipes) as other:
            eventually(lambda: len(panel.prompts("x")) == 4)
            panel.mend("x")
            printed = [process.communicate(timeout=30)[0].splitlines() for process in (one, other)]
    assert printed[0] == printed[1]
    rows = [json.loads(line) for line in printed[0][:-1]]
    assert [row["line"] for row in rows] == [1, 2, 3, 4]
    assert panel.asked("x") == panel.asked("y") == ["last", "quick", "slow", "slower"]
    assert marks(home, rows[0]) == 1


def test_the_cap_of_a_run_holds_over_all_its_starts(panel):
    panel.write(*(f"q{number}: {AGREED}" for number in range(4)))
    for _ in range(2):
        rows, summary, said = panel.run("--total-calls 7 --max-calls 3", code=3)
        assert [row["state"] for row in rows] == ["decided", "decided", "cut_short", "not_asked"]
        assert sum(len(panel.prompts(name)) for name in "xyz") == 7
        assert summary["council"]["scored"] == 2 and "cap of 7 calls" in said
    assert panel.run("--total-calls 12 --max-calls 3")[1]["council"]["cost"]["calls"] == 12


def test_the_budget_of_a_question_is_not_renewed_by_running_again(panel):
    panel.write(f"one: {AGREED}")
    assert [panel.run("--max-calls 2", code=3)[0][0]["state"] for _ in range(2)] == ["cut_short"] * 2
    assert sum(len(panel.prompts(name)) for name in "xyz") == 2
    assert panel.run("--max-calls 3")[0][0]["right"]


def test_dollars_are_capped_and_a_member_with_no_credit_stops_the_run(panel):
    panel.write(*(f"q{number}: {AGREED}" for number in range(6)))
    panel.flags = ["--member", "paid"]
    with VendorServer() as server:
        server.script(*[Say('{"body": "So.", "position": "4"}', cost=0.25)] * 2, Error(402, "Pay."))
        panel.home.api_member("paid", server, "openrouter", "some/model")
        cost = panel.run("--total-cost 0.5", code=3)[1]["members"][0]["cost"]
        assert (cost["calls"], cost["input_tokens"], cost["dollars"]) == (2, 200, 0.5)

        rows, summary, _ = panel.run("--jobs 1", code=1)
    assert [row["state"] for row in rows[1:]] == ["decided", "failed", "not_asked", "not_asked", "not_asked"]
    assert "no_credit" in summary["stopped"] and len(server.requests) == 3


def test_a_member_that_keeps_failing_stops_the_run_but_its_old_failures_do_not(panel):
    panel.flags = ["--member", "x", "--jobs", "1"]
    panel.write(*(f"q{number}: x=fail" for number in range(10)), "last: x=4")
    assert "x failed 10 questions in a row" in panel.run(code=1)[1]["stopped"]
    assert panel.run(code=1)[0][-1]["right"]


def test_an_agent_cli_is_kept_out_of_a_project_that_holds_the_truths(panel):
    home = panel.home
    witness = home.member("witness")
    home.config["members"]["agent"] = {"kind": "claude"}  # it is not on the PATH
    home.configure()
    panel.write("one: x=4")
    panel.flags = ["--member", "witness"]
    panel.run()
    assert "empty folder" in panel.run("--member agent", code=1)[2]
    assert [request["cwd"] == str(home.project) for request in witness.requests] == [True, False]


def test_truths_that_come_later_and_through_a_pipe_are_kept_from_an_agent_cli_too(home):
    witness = home.member("witness")
    ask = (
        "ask",
        "--member",
        "witness",
        "--member",
        "claude",
        "--batch",
    )  # which is not on the PATH, so the council fails
    (home.project / "questions.csv").write_text("question\nSum?\n")
    home.run(*ask, "questions.csv", code=1)

    home.run(*ask, "/dev/stdin", stdin="question,truth\nSum?,4\n", code=1)

    assert [request["cwd"] == str(home.project) for request in witness.requests] == [True, False]


def test_a_terminal_gets_a_bar_and_a_models_text_stays_text(home):
    import pty

    home.member("odd", {"body": "So.", "position": "[red]4\x1b[2J"})
    (home.project / "q.csv").write_text("question,truth\nSum?,4\n")
    home.env["TERM"] = "xterm"
    ours, theirs = pty.openpty()
    with home.start("ask", "--batch", "q.csv", "--member", "odd", stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
        assert process.wait(30) == 0
    assert b"0/1" in shown and rb"Verdict: [red]4\x1b[2J" in shown and b"\x1b[2J" not in shown
    piped = home.run("ask", "--batch", "-", "--member", "odd", stdin="question,truth\nSum?,4\n")
    assert "decided, wrong" in piped.stdout and "\x1b" not in piped.stdout + piped.stderr


@pytest.mark.parametrize("flags", ["Why?", "--recall", "--jobs 0", "--total-cost nan", "--file questions.jsonl"])
def test_wrong_usage(panel, flags):
    panel.write(f"one: {AGREED}")
    panel.home.run(*panel.command(flags), code=2)
    assert not panel.prompts("x")


def test_a_fault_in_the_last_row_costs_nothing(panel):
    panel.write(f"one: {AGREED}", {"question": "Which?", "options": ["a", "b"], "truth": "c"})
    assert 'Line 2: The truth "c" is not an option.' in panel.home.run(*panel.command(), code=1).stderr
    assert not panel.prompts("x")


def test_a_run_goes_on_in_a_hall_on_another_machine_and_is_its_users_own(tmp_path):
    with team_hall(Home(tmp_path)) as team:
        ada, bo = (Panel(team.user(name).home) for name in ("ada", "bo"))
        for panel in (ada, bo):
            panel.write(f"one: {AGREED}", "two: x=4 y=fail z=fail")
            panel.run(code=1)
        ada.mend("y"), ada.mend("z")
        assert ada.run()[1]["council"]["right"] == 2
    assert ada.asked("x") == bo.asked("x") == ["one", "two"]
