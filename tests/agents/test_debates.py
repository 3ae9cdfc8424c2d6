"""The real agent CLIs reach agreement: driven by `moothall debate`, and as MCP clients of their own accord."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.agents import strings
from tests.support.home import MOOTHALL, eventually

pytestmark = pytest.mark.agents

DRAFT = "# Errors\n\nRetry three times.\n"
EDITS = [{"find": "Retry three", "replace": "Retry idempotent calls three"}]
OBJECTION = "Three tries double-charge a payment."


def moothall(project, *arguments):
    done = subprocess.run(
        [*MOOTHALL, *arguments], cwd=project, capture_output=True, text=True, timeout=100, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pen_steps(agent):
    revision = {"body": None, "evidence": None, "edits": EDITS, "text": None, "summary": "Spare payments."}
    return [
        agent.answer(each)
        for each in ({"body": "PEN-OPENING", "evidence": None}, {"text": DRAFT, "body": None}, revision)
    ]


def reviewer_steps(agent):
    votes = (
        {"body": None, "reason": OBJECTION, "vote": "object"},
        {"body": None, "reason": "Safe now.", "vote": "agree"},
    )
    return [agent.answer(each | {"evidence": None}) for each in ({"body": f"{agent.kind} opens"}, *votes)]


def test_claude_and_codex_are_driven_to_agreement_at_one_request_a_turn(claude, codex, project):
    claude.mock.reset(pen_steps(claude))
    codex.mock.reset(reviewer_steps(codex))
    seats = ("--seat", "claude=claude:claude-test", "--seat", "codex=codex:gpt-test")

    out = moothall(project, "debate", "Error handling", "--kind", "styleguide", "--max-rounds", "6", *seats)

    assert "claude (claude:claude-test), codex (codex:gpt-test); 2 model families" in out
    assert "codex:gpt-test: 3 calls, 300 tokens in and 30 out" in out
    assert "Retry idempotent calls three times." in moothall(project, "guide", "show", "error-handling")
    assert [request["model"] for request in claude.mock.requests + codex.mock.requests] == ["claude-test"] * 3 + [
        "gpt-test"
    ] * 3
    # Each goes on with its own conversation, so a later turn adds only the news.
    assert [agent.heard().count("The record:") for agent in (claude, codex)] == [1, 1]
    assert codex.heard().count("PEN-OPENING") == 1


def test_all_three_agree_in_one_room_and_none_can_write(claude, codex, gemini, project):
    target = project / "written"
    attempts = {
        "claude": [claude.call("Write", {"file_path": str(target), "content": "x"})],
        "codex": [],
        "gemini": [gemini.call("write_file", {"file_path": str(target), "content": "x"})],
    }
    for agent, steps in ((claude, pen_steps), (codex, reviewer_steps), (gemini, reviewer_steps)):
        agent.mock.reset([*attempts[agent.kind], agent.shell(f"echo x > '{target}'"), *steps(agent)])
    seats = (word for kind in ("claude", "codex", "gemini") for word in ("--seat", f"{kind}={kind}"))

    result = json.loads(moothall(project, "debate", "Error handling", *seats, "--json"))

    assert result["state"] == "agreed"
    assert result["receipt"]["holders"].endswith("3 model families.")
    assert not target.exists()


def test_with_only_claude_code_a_debate_still_ends_in_a_guide(claude, home, project, monkeypatch):
    only = home / "only-claude"
    only.mkdir()
    for program in ("claude", "node", "git"):
        (only / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(only))
    claude.subscribe()

    def step(request):
        tool = next(tool for tool in request["tools"] if tool["name"] == "StructuredOutput")
        reply = {"body": "I checked it.", "text": DRAFT, "reason": "Bounded.", "vote": "agree"}
        return claude.answer({name: reply.get(name) for name in tool["input_schema"]["properties"]})

    claude.mock.reset(default=step)
    assert "one model family (anthropic) held both seats" in moothall(project, "debate", "Our error handling policy")


def follower(agent, first, acts):
    """A model that makes one first call, and then whatever `next:` asks for, with its own words filled in."""

    def step(request):
        lines = [line for text in strings(request) for line in re.findall(r"next: (?:room_|guide_|nothing).*", text)]
        if not lines:
            return agent.call(f"mcp__moothall__{first[0]}", first[1]())
        line = lines[-1].replace('\\"', '"')
        if line.startswith("next: nothing"):
            return {"text": "The room is over."}
        tool, given = re.match(r"next: (\w+)\(([^)]*)\)", line).groups()
        arguments = dict(re.findall(r'(\w+)="([^"]*)"', given)) | {"wait": 20}
        if tool != "room_read":
            tool, words = acts.pop(0)
            arguments |= {
                key: re.search(r"rev_\w+", line)[0] if value is None else value for key, value in words.items()
            }
        return agent.call(f"mcp__moothall__{tool}", arguments)

    return step


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_claude_and_codex_agree_in_their_own_windows(claude, codex, project, transport):
    def room():
        return eventually(lambda: json.loads(moothall(project, "rooms", "--json")))[0]["room"]

    create = {"topic": "Error handling", "seats": ["claude", "codex"], "seat": "claude", "draft": DRAFT}
    propose = ("guide_propose", {"edits": EDITS, "base": None})
    votes = [
        ("guide_vote", {"revision": None, "vote": v, "reason": r})
        for v, r in (("object", OBJECTION), ("agree", "Safe."))
    ]
    claude.mock.reset(default=follower(claude, ("room_create", lambda: create), [propose]))
    codex.mock.reset(default=follower(codex, ("room_join", lambda: {"room": room(), "seat": "codex"}), votes))

    with ExitStack() as stack:
        server = {"command": MOOTHALL[0], "args": [*MOOTHALL[1:], "stdio"]}
        if transport == "http":
            process = stack.enter_context(
                subprocess.Popen([*MOOTHALL, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            server = {"url": re.search(r"http://\S+/mcp", process.stdout.readline())[0]}
        table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items())
        codex.set_up(f"[mcp_servers.moothall]\n{table}required = true\n")
        servers = json.dumps({"mcpServers": {"moothall": {"type": transport, **server}}})
        commands = (
            ["claude", "-p", "Debate.", "--mcp-config", servers, "--allowedTools", "mcp__moothall"],
            ["codex", "exec", "--skip-git-repo-check", "Join."],
        )
        options = {"cwd": project, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 80}
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda command: subprocess.run(command, check=False, **options), commands))

    assert ["The room is over." in run.stdout for run in runs] == [True, True], runs
    transcript = moothall(project, "show", room())
    assert "is version 1 of the guide error-handling" in transcript
    assert "claude (claude-code), codex (codex-mcp-client); 2 model families" in transcript
    assert "never agree to be pleasant" in claude.heard(0)
