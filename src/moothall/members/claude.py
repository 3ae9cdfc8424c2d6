"""A member played by the user's own Claude Code."""

import json
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field, JsonValue

from moothall.members import agent_cli
from moothall.members.agent_cli import INSTRUCTIONS, Conversation, Vendor, events
from moothall.members.config import MemberConfig
from moothall.members.member import Check, Profile, Reply, Request, Usage
from moothall.members.process import CMD_SYNTAX, Finished, find_program, run
from moothall.rules.frozen import frozen
from moothall.secrecy import HISTORY_NAMES, SECRET_NAMES, TEMPLATE_NAMES

CLAUDE = Vendor("Claude Code", "Run `claude auth login`, or check the key that it uses.")
FLAGS = (
    *("--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose"),
    *("--restricted", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands"),
    *("--tools=Read,Grep,Glob", "--permission-mode=dontAsk", f"--system-prompt={INSTRUCTIONS}"),
)
DENIED = (*SECRET_NAMES, *HISTORY_NAMES, *(f"!{name}" for name in TEMPLATE_NAMES))
# One retry of its own lets it refresh an expired sign-in. The rest are the driver's.
QUIET = {
    "CLAUDE_CODE_MAX_RETRIES": "1",
    "MAX_STRUCTURED_OUTPUT_RETRIES": "2",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
LONG_RETRY = re.compile(rb'"subtype":"api_retry".*"retry_delay_ms":\d{4}.*\n')
PARENT_VARIABLE = re.compile(r"CLAUDECODE$|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION|CHILD_SESSION)")
KEY_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
CHOICE_VARIABLE = re.compile(r"ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL)$|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)$")
OFF = ("", "0", "false")
PROVIDER_VARIABLE = re.compile(
    r"ANTHROPIC_|AWS_|GOOGLE_|GCLOUD_|CLOUD_ML_|VERTEX_|AZURE_|CLAUDE_CODE_(USE_|SKIP_|OAUTH_|CLIENT_)"
    r"|(HTTPS?|NO)_PROXY$|NODE_EXTRA_CA_CERTS$",
    re.IGNORECASE,
)


class Settings(BaseModel):
    """The part of the user's settings that says whom to call, and how to sign in."""

    model: str | None = None
    key_helper: str | None = Field(default=None, alias="apiKeyHelper")
    aws_refresh: str | None = Field(default=None, alias="awsAuthRefresh")
    aws_export: str | None = Field(default=None, alias="awsCredentialExport")
    gcp_refresh: str | None = Field(default=None, alias="gcpAuthRefresh")
    model_overrides: dict[str, str] | None = Field(default=None, alias="modelOverrides")
    env: dict[str, str | int] = Field(default={}, exclude=True)


class Login(BaseModel):
    logged_in: bool = Field(alias="loggedIn")
    method: str = Field(default="", alias="authMethod")

    @property
    def subscription(self) -> bool:
        return self.logged_in and self.method in ("claude.ai", "oauth_token")


class Tokens(BaseModel):
    input_tokens: int
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int


class ModelUsage(BaseModel):
    cost_basis: str = Field(default="", alias="costBasis")


class Result(BaseModel):
    type: Literal["result"]
    session_id: UUID
    is_error: bool = False
    result: str = ""
    structured_output: JsonValue = None
    errors: list[str] = []
    api_error_status: int | None = None
    usage: Tokens | None = None
    total_cost_usd: float = 0  # of the whole conversation
    models: dict[str, ModelUsage] = Field(default={}, alias="modelUsage")


class Retry(BaseModel):
    subtype: Literal["api_retry"]
    retry_delay_ms: float = Field(ge=0)
    error_status: int | None = None
    error: str = ""


@frozen
class ClaudeMember:
    profile: Profile
    config: MemberConfig

    async def ask(self, request: Request) -> Reply:
        before = agent_cli.resumed(request.conversation)
        settings = self._settings()
        env = await self._environment(settings)
        # `client_composed` keeps Claude Code from acting on an @path or a leading slash.
        message = {"type": "user", "client_composed": True, "message": {"role": "user", "content": request.prompt}}
        schema = CMD_SYNTAX.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(request.schema))
        with TemporaryDirectory(prefix="moothall-") as scratch:
            file = Path(scratch, "settings.json")
            carried = settings.model_dump(by_alias=True, exclude_none=True)
            file.write_text(json.dumps(carried | {"permissions": {"deny": _denied(request.folder, env)}}), "utf-8")
            command = [*self._program, *FLAGS, f"--settings={file}", f"--json-schema={schema}"]
            command += [f"--model={self.config.model}"] if self.config.model else []
            command += [f"--resume={before.id}"] if before else []
            stdin = json.dumps(message) + "\n"
            finished = await run([*command, *self.config.args], env, request.folder, stdin, LONG_RETRY)
        return _reply(finished, before, env)

    def check_installed(self) -> None:
        find_program(self._program[0], os.environ | self.config.env)

    async def check(self) -> Check:
        return await agent_cli.checked(self._check())

    async def _check(self) -> Check:
        settings = self._settings()
        env = await self._environment(settings)
        login = await self._login(env)
        if not login.logged_in:
            raise CLAUDE.signed_out()
        found = [f"a key in {name}" for name in KEY_VARIABLES if env.get(name)]
        found += ["a cloud provider in the environment"] * (login.method == "third_party")
        switched_on = (name for name, value in self._chosen(settings).items() if value.lower() not in OFF)
        if found and not any(map(CHOICE_VARIABLE.match, switched_on)):
            return Check("unchecked", f"Claude Code would run on {found[0]}, billed by the token.", stray_key=True)
        if login.subscription and not found:  # it reports ANTHROPIC_AUTH_TOKEN as it does a subscription's token
            return Check("ready", "Claude Code is signed in to a subscription.")
        return Check("unchecked", "Claude Code has a key or a cloud provider, billed by the token. It was not tried.")

    @property
    def _program(self) -> tuple[str, ...]:
        return self.config.command or ("claude",)

    def _settings(self) -> Settings:
        env = os.environ | self.config.env
        folder = Path(env.get("CLAUDE_CONFIG_DIR") or agent_cli.home(env) / ".claude")
        return agent_cli.read_settings(folder / "settings.json", Settings.model_validate_json) or Settings()

    def _chosen(self, settings: Settings) -> dict[str, str]:
        """The variables that the user set for Claude Code or for this member, and not for every program."""
        own = {name: str(value) for name, value in settings.env.items() if PROVIDER_VARIABLE.match(name)}
        return own | self.config.env

    async def _environment(self, settings: Settings) -> dict[str, str]:
        """Ours, less a key that would be billed in place of the user's own sign-in."""
        chosen = self._chosen(settings)
        env = {name: value for name, value in os.environ.items() if not PARENT_VARIABLE.match(name)} | QUIET | chosen
        if "ANTHROPIC_API_KEY" not in env or "ANTHROPIC_API_KEY" in chosen:
            return env
        keyless = {name: value for name, value in env.items() if name != "ANTHROPIC_API_KEY"}
        return keyless if (await self._login(keyless)).logged_in else env

    async def _login(self, env: dict[str, str]) -> Login:
        finished = await agent_cli.status([*self._program, "auth", "status"], env)
        logins = events(finished.stdout.replace("\n", ""), Login)
        if not logins:
            raise CLAUDE.ended_early(finished, env)
        return logins[0]


def _denied(folder: Path, env: dict[str, str]) -> list[str]:
    """Its rules are patterns, as in a .gitignore."""
    private = (re.sub(r"[\[*?]", "?", name.as_posix()) for name in agent_cli.private_names(folder, env))
    return [f"Read({pattern})" for pattern in (*DENIED, *(f"./{name}" for name in private))]


def _reply(finished: Finished, before: Conversation | None, env: dict[str, str]) -> Reply:
    if finished.code is None and (retries := events(finished.stdout, Retry)):
        retry = retries[-1]
        said = f"{retry.error} (status {retry.error_status})" if retry.error_status else "no connection"
        raise CLAUDE.failure(said, env, retry_after=retry.retry_delay_ms / 1000)
    results = events(finished.stdout, Result)
    if not results:
        raise CLAUDE.ended_early(finished, env)
    result = results[-1]
    usage = _usage(result, before)
    if result.is_error or finished.code != 0:
        said = " ".join([result.result, *result.errors]) if result.is_error else ""
        status = f" (status {result.api_error_status})" if result.api_error_status else ""
        raise CLAUDE.failure((said.strip() or finished.complaint) + status, env, usage)
    typed = result.structured_output
    text = result.result if typed is None else json.dumps(typed, ensure_ascii=False)
    if not text.strip():
        raise CLAUDE.empty_reply(usage)
    return Reply(text, usage, Conversation(id=result.session_id, cost=result.total_cost_usd).model_dump_json())


def _usage(result: Result, before: Conversation | None) -> Usage:
    tokens = result.usage
    if tokens is None:
        return Usage()
    cost = result.total_cost_usd - (before.cost if before else 0)
    priced = cost > 0 and all(model.cost_basis != "unknown" for model in result.models.values())
    read = tokens.input_tokens + tokens.cache_creation_input_tokens + tokens.cache_read_input_tokens
    return Usage(read, tokens.output_tokens, cost if priced else None)
