"""Naming members and choosing them, with stand-in scripts as the only programs on the PATH."""

import os
import socket
import sys

import pytest

from moothall.members.config import Config
from moothall.members.endpoint import VENDORS
from moothall.members.roster import Roster
from moothall.rules.refusal import Refusal

KEY = "sk-a-secret-key"
MINE = {"kind": "command", "command": [sys.executable]}
LOCAL = {"kind": "openai", "model": "llama3.3", "base_url": "http://127.0.0.1:11434/v1"}  # never asked or checked
SIGNED_IN = {
    "claude": """echo '{"loggedIn": true, "authMethod": "claude.ai"}'""",
    "codex": "echo 'Logged in using ChatGPT' >&2",
}


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC", "CLAUDE", "CODEX", "GEMINI", "GOOGLE", "OPEN", "PERPLEXITY", "XDG")):
            monkeypatch.delenv(name)
    for name in ("PATH", "HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.fixture
def install(tmp_path):
    if os.name == "nt":
        pytest.skip("the stand-ins are shell scripts")

    def install(name, script=None):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script or SIGNED_IN[name]}\n")
        (tmp_path / name).chmod(0o755)

    return install


def roster(**members):
    return Roster(Config(members=members))


def refusal(roster, spec):
    with pytest.raises(Refusal) as raised:
        roster.member(spec)
    return str(raised.value)


def test_a_spec_is_split_at_its_first_colon():
    profile = roster(local=LOCAL).member("local:hf.co/lab/qwen3:8b").profile

    assert (profile.name, profile.family, profile.reads_files) == ("local:hf.co/lab/qwen3:8b", "alibaba", False)


def test_a_table_named_like_a_kind_adjusts_that_kind():
    profile = roster(claude={"persona": "A sceptic", "timeout": 30, "window": 50_000}).member("claude:opus").profile

    assert (profile.family, profile.persona, profile.timeout, profile.window) == ("anthropic", "A sceptic", 30, 50_000)
    assert profile.reads_files


def test_a_command_has_a_family_only_if_it_is_given_one():
    members = roster(a=MINE, b=MINE | {"family": "Meta"})

    assert [members.member(name).profile.family for name in "ab"] == ["", "meta"]


def test_a_window_comes_from_the_price_list_and_is_small_for_an_unknown_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    members = roster(local=LOCAL)
    specs = ("openai:gpt-4", "openai:unheard-of", "local:gpt-4", "local", "local:gpt-oss:20b")

    assert [members.member(spec).profile.window for spec in specs] == [8192, 128_000, 8192, 4096, 4096]


def test_an_unknown_name_is_refused_with_the_valid_ones():
    said = refusal(roster(mine=MINE), "cluade")

    assert "Did you mean claude? Use one of: mine, claude, codex, gemini, anthropic" in said


@pytest.mark.parametrize(
    "model", ["", "--yolo", "-c", "a b", "x\n", "a;b", "$(id)", "a/../b", "/etc/x", "a?b", "x" * 300]
)
def test_what_is_not_a_model_id_is_refused(model):
    assert refusal(roster(), f"codex:{model}").startswith("bad_model")


def test_a_command_takes_no_model():
    assert "takes no model" in refusal(roster(mine=MINE), "mine:large")


@pytest.mark.parametrize("kind", VENDORS)
def test_an_api_needs_a_model_and_a_key(kind):
    assert f"Write {kind}:MODEL" in refusal(roster(), kind)
    assert f"{kind.upper()}_API_KEY is not set" in refusal(roster(), f"{kind}:some-model")


def test_a_named_key_variable_has_to_be_set(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    assert "MY_KEY is not set" in refusal(roster(local=LOCAL | {"api_key_env": "MY_KEY"}), "local")


@pytest.mark.parametrize(
    ("variable", "value"), [("OPENAI_BASE_URL", f"http://me:{KEY}@127.0.0.1"), ("OPENAI_API_KEY", f"“{KEY}”")]
)
def test_a_garbled_variable_is_named_and_not_shown(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)

    said = refusal(roster(), "openai:some-model")

    assert variable in said
    assert KEY not in said


async def test_a_caller_faces_another_family(install):
    install("claude")
    install("codex")

    opponents = [await roster().opponent(family) for family in ("anthropic", "openai", "")]

    assert opponents == ["codex", "claude", "claude"]
    assert await roster().pair() == ("claude", "codex")


async def test_one_signed_in_cli_holds_both_seats_whatever_keys_are_about(install, monkeypatch):
    install("claude")
    install("codex", "echo 'Not logged in' >&2; exit 1")
    install("gemini", "exit 0")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("GEMINI_API_KEY", KEY)

    assert await roster().opponent("anthropic") == "claude"
    assert await roster().pair() == ("claude", "claude")


async def test_a_cli_that_runs_on_a_key_is_used_when_there_is_no_other(install):
    install("codex", "echo 'Logged in using an API key' >&2")

    assert await roster().pair() == ("codex", "codex")


async def test_configured_members_come_first_but_a_known_other_family_beats_an_unknown_one(install):
    install("codex")

    assert await roster(mine=MINE | {"family": "meta"}).opponent("anthropic") == "mine"
    assert await roster(mine=MINE).opponent("anthropic") == "codex"
    assert await roster(mine=MINE).opponent("openai") == "mine"
    assert await roster(a=MINE, b=MINE).pair() == ("a", "b")


async def test_a_configured_server_that_is_down_is_passed_over(install):
    install("claude")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        down = LOCAL | {"base_url": f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"}

        assert await roster(local=down).opponent("anthropic") == "claude"


async def test_with_no_member_a_key_is_offered_and_not_used(monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)

    with pytest.raises(Refusal) as raised:
        await roster().opponent("anthropic")

    assert "A key is in OPENROUTER_API_KEY. To use it, name openrouter:MODEL." in raised.value.next_step
    assert KEY not in str(raised.value)


async def test_with_no_member_the_missing_clis_share_one_sentence_and_each_way_in_is_named():
    with pytest.raises(Refusal) as raised:
        await roster().pair()

    assert raised.value.problem.endswith(f"Not on PATH ({os.environ['PATH']}): claude, codex, gemini.")
    assert all(way in raised.value.next_step for way in ("sign in", "openrouter:MODEL", "moothall demo"))


async def test_checks_run_side_by_side(install, tmp_path):
    os.mkfifo(tmp_path / "pipe")  # opening one end blocks until the other is opened
    install("claude", f": < {tmp_path}/pipe; {SIGNED_IN['claude']}")
    install("codex", f": > {tmp_path}/pipe; {SIGNED_IN['codex']}")

    assert await roster().pair() == ("claude", "codex")


async def test_the_survey_says_ready_only_of_what_was_checked(install, monkeypatch):
    install("claude")
    monkeypatch.setenv("PERPLEXITY_API_KEY", KEY)

    listings = await roster(mine=MINE, keyless={"kind": "anthropic", "model": "claude-x"}).survey()

    assert [(each.spec, each.family, each.billed, each.check.state) for each in listings] == [
        ("mine", "", None, "unchecked"),
        ("keyless", "anthropic", True, "fault"),
        ("claude", "anthropic", False, "ready"),
        ("codex", "openai", None, "fault"),
        ("gemini", "google", None, "fault"),
        ("perplexity:MODEL", "", True, "unchecked"),
    ]
    assert str(listings[-1]) == (
        "perplexity:MODEL (billed by the token): unchecked. A key is in PERPLEXITY_API_KEY."
        " To use it, name perplexity:MODEL."
    )


ONLY_A_KEY = [
    (
        "claude",
        """[ "$ANTHROPIC_API_KEY" ] && echo '{"loggedIn": true}' || echo '{"loggedIn": false}'""",
        "ANTHROPIC_API_KEY",
        "settings.json",
        '{"env": {"ANTHROPIC_BASE_URL": "https://gateway.example.com"}}',
    ),
    (
        "gemini",
        "exit 0",
        "GEMINI_API_KEY",
        "settings.json",
        '{"security": {"auth": {"selectedType": "gemini-api-key"}}}',
    ),
    ("codex", "echo 'Not logged in' >&2; exit 1", "CODEX_API_KEY", "config.toml", 'model_provider = "openai"'),
]


@pytest.mark.parametrize("case", ONLY_A_KEY, ids=["claude", "gemini", "codex"])
async def test_a_cli_that_only_finds_a_key_is_offered_until_it_is_set_up(install, tmp_path, monkeypatch, case):
    name, script, variable, file, settings = case
    install(name, script)
    monkeypatch.setenv(variable, KEY)

    for choose in (roster().panel, roster().pair, lambda: roster().opponent("")):
        with pytest.raises(Refusal) as raised:
            await choose()
        assert f"To use it, name {name}." in raised.value.next_step
    assert await roster(**{name: {}}).panel() == (name,)

    (tmp_path / f".{name}").mkdir()
    (tmp_path / f".{name}" / file).write_text(settings)
    assert await roster().panel() == (name,)


async def test_a_provider_that_is_switched_off_does_not_set_claude_up_for_a_stray_key(install, monkeypatch):
    install(*ONLY_A_KEY[0][:2])
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)

    member = roster(claude={"env": {"CLAUDE_CODE_USE_BEDROCK": "0", "ANTHROPIC_BASE_URL": ""}}).member("claude")

    assert (await member.check()).stray_key
