"""Driven roundtables and debates, and how a terminal shows them."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from rich.cells import cell_len

from tests.support.home import MOOTHALL, eventually

DEBATE = ("debate", "Tabs?", "--format", "debate", "--max-rounds", 2)


def test_a_driven_judge_hears_the_sides_without_their_names(home):
    first = home.member("opus", {"body": "For."}, {"body": "Still for.", "reply_to": "con"}, family="anthropic")
    home.member("gpt", {"body": "Against."}, {"body": "No.", "reply_to": "side#1"}, family="openai")
    judge = home.member(
        "boss", {"reason": "Answer on cost.", "winner": "more_rounds"}, {"reason": "Cheaper.", "winner": "side#1"}
    )
    seats = ("--seat", "claude=opus", "--seat", "con=gpt", "--seat", "judge=boss", "--persona", "claude=Argue for tabs")

    result = home.json(*DEBATE, *seats)

    assert (result["state"], result["verdict"], result["round"]) == ("decided", "claude", 3)
    assert not re.search("claude|opus|gpt|anthropic|openai", "".join(judge.prompts) + str(judge.requests[0]["schema"]))
    assert "con to side#1:" in judge.prompts[0]
    assert "more_rounds" not in str(judge.requests[1]["schema"])
    assert "Your persona: Argue for tabs" in first.prompts[0]


def test_a_driven_roundtable_closes_when_its_members_pass(home):
    members = [home.member(name, {"body": f"{name} opens"}, {"body": None}) for name in "ab"]
    assert home.json("debate", "Why?", "--format", "roundtable")["state"] == "closed"
    assert "b opens" not in members[0].prompts[0]
    assert "b opens" in members[0].prompts[1]


def on_a_terminal(home, *arguments, **env):
    import pty

    ours, theirs = pty.openpty()
    environment = home.env | {"TERM": "xterm-256color", "COLUMNS": "50"} | env
    with subprocess.Popen(
        [*MOOTHALL, *map(str, arguments)], env=environment, cwd=home.project, stdin=theirs, stdout=theirs
    ):
        os.close(theirs)
        chunks = []
        with suppress(OSError):  # which is how a closed terminal ends
            while chunk := os.read(ours, 65536):
                chunks.append(chunk)
    os.close(ours)
    return b"".join(chunks).decode()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_a_terminal_gets_coloured_panels_that_fit_wide_characters(home):
    home.member(
        "m", *[{"body": "缩进用制表符更好，" * 12 + "[bold]x[/bold] \x1b[2J", "reason": "较好。", "winner": "正方"}] * 5
    )
    room = home.json(*DEBATE, "--seat", "正方=m", "--seat", "反方=m", "--seat", "judge=m")["room"]

    shown = on_a_terminal(home, "watch", room)

    lines = re.sub(r"\x1b\[[0-9;]*m", "", shown).splitlines()
    assert {cell_len(line) for line in lines if line[:1] in "╭│╰─" and line} == {50}
    assert all(any(words in line for line in lines) for words in ("round 2", "正方", "outcome", "[bold]x"))
    assert "\x1b[36m" in shown
    assert "\x1b[2J" not in shown
    plain = on_a_terminal(home, "watch", room, NO_COLOR="1")
    assert plain.replace("\r\n", "\n") == home.run("watch", room).stdout
    assert not {"\x1b", "╭"} & set(plain)


async def test_stdio_can_show_its_rooms_on_stderr(home):
    with (home.folder / "stderr").open("w") as errors:
        async with home.stdio("--show", errors=errors) as window, home.stdio() as other:
            a = await window.create(draft="Retry.")
            await other.join(a.room, "b", opening="From another process.")
            eventually(lambda: "From another process." in (home.folder / "stderr").read_text())
    assert "a proposed" in (home.folder / "stderr").read_text()


def test_a_judge_hears_no_names_from_an_earlier_receipt(home):
    home.member("opus")
    judge = home.member("boss", {"reason": "Cheaper.", "winner": "side#1"})
    seats = ("--seat", "claude=opus", "--seat", "codex=opus", "--seat", "judge=boss")
    home.run("resume", home.json(*DEBATE, *seats, "--max-calls", 4, code=3)["room"])
    assert not re.search("claude|codex|opus", judge.prompts[0])


def test_an_unnamed_judge_is_akin_to_neither_side(home):
    for name, family in (("a", "one"), ("b", "two"), ("c", "one")):
        home.member(name, family=family)
    home.member("d", {"reason": "Cheaper.", "winner": "pro"}, family="three")

    shown = home.run("debate", "Tabs?", "--format", "debate", "--max-rounds", 1).stdout

    assert "Seats: pro (a, scripted), con (b, scripted), judge (d, scripted)" in shown
