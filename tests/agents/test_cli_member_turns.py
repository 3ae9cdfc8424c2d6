"""What a turn sends, and what comes back, through each real CLI."""

import json
from uuid import uuid4

import anyio
import psutil
import pytest

from moothall.members.member import Failure
from tests.support.agents import write

pytestmark = pytest.mark.agents

MOST_BYTES = {"claude": 10_000, "codex": 19_000, "gemini": 6_300}  # the requests name this checkout's paths


async def test_a_turn_that_reads_no_files_is_one_small_request(agent):
    agent.mock.reset([agent.answer({"body": "Ünïcode,\u2028and 日志."})])

    reply = await agent.ask()

    assert json.loads(reply.text) == {"body": "Ünïcode,\u2028and 日志."}
    assert len(agent.mock.posts) == 1
    assert int(agent.mock.headers[0]["content-length"]) < MOST_BYTES[agent.kind]


async def test_a_long_prompt_arrives_whole_and_is_not_acted_on(agent):
    outside = agent.home / "outside.txt"
    write(outside, "OUTSIDE CONTENT")
    write(agent.project / "notes.txt", "INSIDE CONTENT")
    lines = "".join(f'Line {n}: "quoted" $HOME `date` \\n 日志 @property ada@example.com\n' for n in range(200))

    await agent.ask(f'/help\n{lines}See @{outside} and @notes.txt, @notes.txt:1 or @"notes.txt" or @notes.')

    assert len(lines) > 10_000
    assert f"/help\n{lines}See " in agent.heard()
    assert f"@{outside}" in agent.heard()
    assert "SIDE CONTENT" not in agent.heard()


async def test_a_conversation_goes_on_with_a_new_schema_and_counts_each_turn_once(agent):
    agent.mock.reset([agent.answer({"body": "First answer."}), agent.answer({"ballot": "agree"})])

    first = await agent.ask("First prompt.")
    second = await agent.ask("Second prompt.", first.conversation, fields=["ballot"])

    assert json.loads(second.text) == {"ballot": "agree"}
    assert all(text in agent.heard() for text in ("First prompt.", "First answer.", "Second prompt.", "ballot"))
    assert len(agent.mock.posts) == 2
    for usage in first.usage, second.usage:
        assert (usage.input_tokens, usage.output_tokens) == (100, 10)
    if agent.kind == "claude":
        assert second.usage.cost == pytest.approx(first.usage.cost) and first.usage.cost > 0
    else:
        assert second.usage.cost is None


@pytest.mark.parametrize("conversation", [json.dumps({"id": str(uuid4())}), "--help"], ids=["gone", "garbage"])
async def test_a_conversation_that_cannot_be_resumed_is_lost(agent, conversation):
    with pytest.raises(Failure) as caught:
        await agent.ask(conversation=conversation)

    assert caught.value.cause == "lost_conversation"
    assert agent.mock.posts == []


async def test_cancelling_a_turn_leaves_no_process_and_no_copy(agent):
    children, earlier = [], set(psutil.Process().children(recursive=True))

    async with anyio.create_task_group() as turn:
        token = anyio.lowlevel.current_token()

        def cancel(_):
            children.extend(set(psutil.Process().children(recursive=True)) - earlier)
            anyio.from_thread.run_sync(turn.cancel_scope.cancel, token=token)
            return {"hang": True}

        agent.mock.reset([cancel])
        turn.start_soon(agent.ask)

    _, alive = psutil.wait_procs(children, timeout=0.5)
    assert children
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert list(agent.home.glob(".cache/moothall/gemini/*")) == []


async def test_claude_answering_in_prose_gives_its_text(claude):
    claude.mock.reset(default={"text": '{"body": "As text."}'})

    assert (await claude.ask()).text == '{"body": "As text."}'


async def test_claude_has_no_price_for_a_model_that_it_does_not_know(claude):
    assert (await claude.ask(model="some-local-model")).usage.cost is None


async def test_what_gemini_says_before_reading_is_not_its_answer(gemini):
    write(gemini.project / "a.txt", "A")
    gemini.mock.reset([gemini.read("a.txt") | {"text": "Let me look."}, gemini.answer({"body": "Seen."})])

    assert json.loads((await gemini.ask()).text) == {"body": "Seen."}
