"""A member played by the user's own Codex CLI."""

import json
import os
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from uuid import UUID

import anyio
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from moothall.members import agent_cli
from moothall.members.agent_cli import INSTRUCTIONS, Conversation, Vendor, events
from moothall.members.codex_files import file_rules, own_files
from moothall.members.config import MemberConfig
from moothall.members.member import Check, Profile, Reply, Request, Usage
from moothall.members.process import Finished, find_program, run
from moothall.rules.frozen import frozen

CODEX = Vendor("Codex", "Run `codex login`, or check the key that it uses.")
# No --sandbox: it would take the place of the permission profile, which is read-only and shows only the project.
FLAGS = ("exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules")
FEATURES_OFF = (
    *("apps", "plugins", "hooks", "goals", "image_generation", "view_image", "sleep_tool", "shell_snapshot"),
    "unbounded_connection_retries",
)
OVERRIDES: dict[str, JsonValue] = {
    "approval_policy": "never",
    "default_permissions": "moothall",
    "shell_environment_policy.inherit": "core",  # or `env` shows the model every key
    "allow_login_shell": False,
    "web_search": "disabled",
    "agents.enabled": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "project_doc_max_bytes": 0,
    "analytics.enabled": False,  # sending them can hold up the exit by 5 s
    **{f"features.{name}": False for name in FEATURES_OFF},
}


class Provider(BaseModel):
    model_config = ConfigDict(extra="allow")

    base_url: str | None = None
    env_key: str | None = None
    env_http_headers: dict[str, str] | None = None
    # These two go by the environment: anyone on the machine can read a command line.
    experimental_bearer_token: str | None = Field(default=None, exclude=True)
    http_headers: dict[str, str] = Field(default={}, exclude=True)


class Settings(BaseModel):
    """The part of the user's settings that says whom to call, and how to sign in."""

    model: str | None = None
    model_provider: str | None = None
    model_reasoning_effort: str | None = None
    model_context_window: int | None = None
    openai_base_url: str | None = None
    chatgpt_base_url: str | None = None
    cli_auth_credentials_store: str | None = None
    forced_login_method: str | None = None
    windows: JsonValue = None  # which sandbox is set up there
    model_providers: dict[str, Provider] = Field(default={}, exclude=True)

    @property
    def provider(self) -> Provider | None:
        return self.model_providers.get(self.model_provider or "")


class Started(BaseModel):
    type: Literal["thread.started"]
    thread_id: UUID


class Message(BaseModel):
    type: Literal["agent_message"]
    text: str


class Said(BaseModel):
    type: Literal["item.completed"]
    item: Message


class Tokens(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0


class Completed(BaseModel):
    type: Literal["turn.completed"]
    usage: Tokens = Tokens()  # of the whole conversation


class Error(BaseModel):
    message: str


class Failed(BaseModel):
    type: Literal["turn.failed"]
    error: Error


@frozen
class CodexMember:
    profile: Profile
    config: MemberConfig

    async def ask(self, request: Request) -> Reply:
        before = agent_cli.resumed(request.conversation)
        settings = self._settings()
        carried, keys = _carry_over(settings)
        env = await self._environment(settings) | keys
        folder, runtime = request.folder.resolve(), await own_files(self._program, env)
        rules = await anyio.to_thread.run_sync(file_rules, folder, runtime, env, abandon_on_cancel=True)
        with TemporaryDirectory(prefix="moothall-") as scratch:
            schema, instructions = Path(scratch, "schema.json"), Path(scratch, "instructions.md")
            schema.write_text(json.dumps(request.schema), "utf-8")
            instructions.write_text(INSTRUCTIONS, "utf-8")
            own = {"permissions.moothall.filesystem": rules, "model_instructions_file": str(instructions)}
            command = [*self._program, *FLAGS, f"--cd={folder}", f"--output-schema={schema}"]
            command += [f"--config={key}={_toml(value)}" for key, value in (carried | OVERRIDES | own).items()]
            command += [f"--model={self.config.model}"] if self.config.model else []
            command += [*self.config.args, *(["resume", str(before.id)] if before else []), "-"]
            # Not started in the project, where a version manager could pick another Codex than was located.
            finished = await run(command, env, Path(scratch), request.prompt)
        return _reply(finished, before, env)

    def check_installed(self) -> None:
        find_program(self._program[0], os.environ | self.config.env)

    async def check(self) -> Check:
        return await agent_cli.checked(self._check())

    async def _check(self) -> Check:
        settings = self._settings()
        env = await self._environment(settings)
        login = await self._login(env)
        if settings.model_provider not in (None, "openai") or "model_provider" in " ".join(self.config.args):
            return Check("unchecked", "Codex is set to a provider of its own, which was not tried.")
        if login == "none" and not settings.model_provider and env.get("CODEX_API_KEY"):
            return Check("unchecked", "Codex is not signed in, and a key is in CODEX_API_KEY.", stray_key=True)
        if login == "key" or env.get("CODEX_API_KEY"):
            return Check("unchecked", "Codex has a key, billed by the token. It was not tried.")
        if login == "none":
            raise CODEX.signed_out()
        return Check("ready", "Codex is signed in to ChatGPT.")

    @property
    def _program(self) -> tuple[str, ...]:
        return self.config.command or ("codex",)

    def _settings(self) -> Settings:
        path = agent_cli.codex_home(os.environ | self.config.env) / "config.toml"
        return agent_cli.read_settings(path, lambda text: Settings.model_validate(tomllib.loads(text))) or Settings()

    async def _environment(self, settings: Settings) -> dict[str, str]:
        """Ours, less a key that would be billed in place of the user's own sign-in."""
        env = os.environ | self.config.env
        chosen = "CODEX_API_KEY" in self.config.env or settings.provider or "CODEX_API_KEY" in str(self.config.args)
        if "CODEX_API_KEY" in env and not chosen and await self._login(env) != "none":
            del env["CODEX_API_KEY"]
        return env

    async def _login(self, env: dict[str, str]) -> Literal["subscription", "key", "none"]:
        finished = await agent_cli.status([*self._program, "login", "status"], env)
        said = finished.stdout + finished.stderr
        if "Not logged in" in said:
            return "none"
        if finished.code != 0 or "Logged in" not in said:
            raise CODEX.ended_early(finished, env)
        return "subscription" if "ChatGPT" in said else "key"


def _carry_over(settings: Settings) -> tuple[dict[str, JsonValue], dict[str, str]]:
    """The user's settings as overrides, and the variables that hold any keys in them."""
    carried, provider = settings.model_dump(exclude_none=True), settings.provider
    if provider is None:
        return carried, {}
    table, keys = provider.model_dump(exclude_none=True), {}
    if provider.base_url:
        table |= {"request_max_retries": 0, "stream_max_retries": 1}
    if provider.experimental_bearer_token and not provider.env_key:
        table["env_key"] = "MOOTHALL_PROVIDER_KEY"
        keys["MOOTHALL_PROVIDER_KEY"] = provider.experimental_bearer_token
    for number, (header, value) in enumerate(provider.http_headers.items()):
        table.setdefault("env_http_headers", {})[header] = f"MOOTHALL_HEADER_{number}"
        keys[f"MOOTHALL_HEADER_{number}"] = value
    return carried | {"model_providers": {str(settings.model_provider): table}}, keys


def _toml(value: JsonValue) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _reply(finished: Finished, before: Conversation | None, env: dict[str, str]) -> Reply:
    if failed := events(finished.stdout, Failed):
        raise CODEX.failure(failed[-1].error.message, env)
    started, completed = events(finished.stdout, Started), events(finished.stdout, Completed)
    if finished.code != 0 or not started or not completed:
        raise CODEX.ended_early(finished, env)
    after = Conversation(id=started[0].thread_id, **completed[-1].usage.model_dump())
    before = before or Conversation(id=after.id)
    read, written = after.input_tokens - before.input_tokens, after.output_tokens - before.output_tokens
    usage = Usage(read, written) if read > 0 and written >= 0 else Usage()
    said = events(finished.stdout, Said)
    if not said or not said[-1].item.text.strip():
        raise CODEX.empty_reply(usage)
    return Reply(said[-1].item.text, usage, after.model_dump_json())
