"""Output that the real agent CLIs cannot be made to print on demand, from a stand-in."""

import json
import sys
from uuid import uuid4

import pytest

from moothall.members.member import Failure
from tests.support.agents import KINDS, Agent, write

ID = str(uuid4())
GARBAGE = ["Update available!", "{", "[1]", "null", '{"type": "result"}', '{"type": {}}', "[" * 5000, "\x00"]
GOOD = {
    "claude": [{"type": "result", "session_id": ID, "structured_output": {}}],
    "codex": [
        {"type": "thread.started", "thread_id": ID},
        {"type": "error", "message": "Reconnecting... 1/5"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "{}"}},
        {"type": "turn.completed"},
    ],
    "gemini": [{"type": "message", "role": "assistant", "content": "{}"}, {"type": "result", "status": "success"}],
}
FLAGGED = {
    "claude": {"type": "result", "subtype": "success", "session_id": ID, "is_error": True, "result": "It broke."},
    "codex": {"type": "turn.failed", "error": {"message": "It broke."}},
    "gemini": {"type": "result", "status": "error", "error": {"message": "It broke."}},
}


@pytest.fixture(params=KINDS)
def agent(request, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "ANTHROPIC_API_KEY", "CODEX_API_KEY", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME":
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "project").mkdir()
    return Agent(request.param, None, tmp_path, tmp_path / "project")


def printing(lines, ending="0"):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    located = "'sandbox' in sys.argv and sys.exit(print(sys.executable))"  # Codex is first asked where it is
    return [sys.executable, "-c", f"import sys; {located}; print({text!r}); sys.exit({ending})"]


async def failure_of(agent, command):
    with pytest.raises(Failure) as caught:
        await agent.ask(command=command)
    return caught.value


async def test_garbage_among_the_events_is_passed_over_and_unreported_usage_is_unknown(agent):
    reply = await agent.ask(command=printing([*GARBAGE, *GOOD[agent.kind], *GARBAGE]))

    assert reply.text == "{}"
    assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.usage.cost) == (None, None, None)


async def test_only_a_newline_is_an_empty_reply(agent):
    assert (await failure_of(agent, printing([]))).cause == "empty_reply"


async def test_an_error_flag_fails_the_turn_though_the_exit_is_clean(agent):
    failure = await failure_of(agent, printing([*GOOD[agent.kind], FLAGGED[agent.kind]]))

    assert failure.cause == "failed"
    assert "It broke." in failure.problem


async def test_a_crash_fails_the_turn_and_its_line_numbers_are_not_read_as_statuses(agent):
    failure = await failure_of(agent, printing(GOOD[agent.kind], ending="'Crashed at cli.js:401:503'"))

    assert failure.cause == "failed"
    assert "Crashed at cli.js" in failure.problem


@pytest.mark.skipif(sys.platform == "win32", reason="Codex is not asked there")
@pytest.mark.parametrize("agent", ["codex"], indirect=True)
async def test_a_codex_too_old_for_permission_profiles_is_not_run(agent):
    old = "import sys; sys.exit('unexpected argument') if 'sandbox' in sys.argv else open(sys.argv[1], 'w')"

    failure = await failure_of(agent, [sys.executable, "-c", old, str(agent.home / "ran")])

    assert (failure.fix, "unexpected argument" in failure.problem) == ("Update Codex.", True)
    assert not (agent.home / "ran").exists()


async def test_a_cli_that_is_not_on_the_path_is_a_fault(agent):
    member = agent.member(env={"PATH": str(agent.home)})
    check = await member.check()

    with pytest.raises(Failure, match="not_installed"):
        member.check_installed()
    assert check.state == "fault"
    assert f"{agent.kind} was not found on PATH ({agent.home})" in check.detail


async def test_broken_settings_are_named_and_not_quoted(agent):
    write(agent.settings_file, '{"key" = "hunter2')

    failure = await failure_of(agent, printing(GOOD[agent.kind]))

    assert str(agent.settings_file) in failure.problem
    assert "hunter2" not in str(failure)
