"""Who is signed in, who is billed, and which of the user's own settings count."""

import pytest

from moothall.members.member import Failure
from tests.support.agents import KEY, SUBSCRIPTION, write

pytestmark = pytest.mark.agents


def credentials(agent):
    headers = agent.mock.headers[-1]
    return {headers[name].removeprefix("Bearer ") for name in ("authorization", "x-api-key") if name in headers}


def forget(agent, monkeypatch):
    agent.settings_file.unlink()
    for name in agent.env:
        monkeypatch.delenv(name)


async def test_check_says_ready_only_of_a_sign_in_and_spends_nothing(agent, monkeypatch):
    with_a_key = await agent.member().check()
    forget(agent, monkeypatch)
    with_nothing = await agent.member().check()
    agent.subscribe()
    signed_in = await agent.member().check()

    assert [with_a_key.state, with_nothing.state, signed_in.state] == ["unchecked", "fault", "ready"]
    assert f"Run `{agent.kind}" in with_nothing.fix
    assert agent.mock.posts == []


@pytest.mark.parametrize("kind", ["claude", "gemini"])  # Codex just calls the API, and meets its 401
async def test_a_turn_with_no_credential_is_signed_out(connect, kind, monkeypatch):
    agent = connect(kind)
    forget(agent, monkeypatch)

    with pytest.raises(Failure) as caught:
        await agent.ask()

    assert caught.value.cause == "signed_out"


@pytest.mark.parametrize(("kind", "variable"), [("claude", "ANTHROPIC_API_KEY"), ("codex", "CODEX_API_KEY")])
async def test_a_stray_key_is_not_billed_when_there_is_a_subscription(connect, kind, variable, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    agent = connect(kind)
    plain = ["--disable=enable_request_compression"] if kind == "codex" else []  # the mock cannot read zstd

    await agent.ask()
    assert credentials(agent) == {KEY}

    agent.subscribe()
    await agent.ask(args=plain)
    assert credentials(agent) == {SUBSCRIPTION}

    await agent.ask(env={variable: "a-chosen-key"})
    assert credentials(agent) == {"a-chosen-key"}


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"])
async def test_claude_is_set_up_by_its_settings_and_not_by_the_environment(claude, variable, monkeypatch):
    forget(claude, monkeypatch)
    monkeypatch.setenv(variable, "1")
    stray = await claude.member().check()
    claude.set_up({"env": {variable: "1"}})
    chosen = await claude.member().check()

    assert [(check.state, check.stray_key) for check in (stray, chosen)] == [("unchecked", True), ("unchecked", False)]


async def test_claude_keeps_the_key_provider_and_model_in_its_settings(claude, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_BASE_URL")  # and the stray key stays
    claude.set_up({"apiKeyHelper": "echo helped", "model": "haiku", "env": {"ANTHROPIC_BASE_URL": claude.mock.url}})

    assert (await claude.member().check()).state == "unchecked"
    await claude.ask()
    await claude.ask(model="sonnet")

    assert credentials(claude) == {"helped"}
    assert [request["model"].split("-")[1] for request in claude.mock.requests] == ["haiku", "sonnet"]


async def test_codex_keeps_the_key_provider_and_model_in_its_settings(codex, monkeypatch):
    forget(codex, monkeypatch)
    provider = f'name = "Ours"\nbase_url = "{codex.mock.url}/v1"\nexperimental_bearer_token = "stored"\n'
    provider += 'http_headers = { X-Team = "blue" }'
    write(codex.settings_file, f'model = "usual"\nmodel_provider = "ours"\n[model_providers.ours]\n{provider}')

    await codex.ask()
    await codex.ask(model="named")

    assert credentials(codex) == {"stored"}
    assert codex.mock.headers[-1]["x-team"] == "blue"
    assert [request["model"] for request in codex.mock.requests] == ["usual", "named"]


async def test_gemini_keeps_the_key_and_model_in_its_settings(gemini, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY")
    write(gemini.home / ".gemini/.env", "GEMINI_API_KEY=stored")
    write(gemini.project / ".env", "GEMINI_API_KEY=the-projects")
    gemini.set_up({"model": {"name": "gemini-2.5-pro"}})
    write(gemini.settings_file, "// Comments are allowed here.\n" + gemini.settings_file.read_text())

    await gemini.ask()

    assert gemini.mock.headers[-1]["x-goog-api-key"] == "stored"
    assert "/gemini-2.5-pro:" in gemini.mock.posts[0]
