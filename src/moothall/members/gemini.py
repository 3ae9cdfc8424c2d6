"""A member played by the user's own Gemini CLI.

Its search tool reads files that no rule of its own can deny, so it runs in a copy of the project. The copy is
also the one place where settings can be put that outrank the user's.
"""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Literal
from uuid import uuid4

import anyio
from platformdirs import user_cache_path
from pydantic import AliasPath, BaseModel, Field, JsonValue

from moothall.members import agent_cli
from moothall.members.agent_cli import INSTRUCTIONS, Conversation, Vendor, events
from moothall.members.config import MemberConfig
from moothall.members.member import Check, Failure, Profile, Reply, Request, Usage
from moothall.members.process import Finished, find_program, run
from moothall.members.project_copy import copy_project
from moothall.rules.frozen import frozen

GEMINI = Vendor("Gemini CLI", "Run `gemini` and sign in, or check the key that it uses.")
FLAGS = (
    *("--output-format=stream-json", "--approval-mode=default"),
    *("--allowed-mcp-server-names=none", "--extensions=none"),
)
LEFT_OUT = " You see a copy, which lacks links, files over 2 MB and whatever git ignores."
DEFAULT_MODEL = "flash"  # `auto` would spend a request on choosing one
SIGNED_OUT = 41  # exit status
POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999
"""
OVERRIDES = {
    "general": {"maxAttempts": 1, "enableAutoUpdate": False, "checkpointing": {"enabled": False}},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "model": {"skipNextSpeakerCheck": True},
    "tools": {"discoveryCommand": "", "sandbox": False},
    "mcp": {"serverCommand": ""},
    "context": {"includeDirectoryTree": False, "fileFiltering": {"enableRecursiveFileSearch": False}},
}
ENVIRONMENT = {
    **dict.fromkeys(("GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_CLI_NO_RELAUNCH", "NO_BROWSER"), "true"),
    "GEMINI_CLI_IDE_WORKSPACE_PATH": "",  # an editor's terminal sets it, which opens the real project beside the copy
}
CREDENTIAL_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA", "GOOGLE_GEMINI_BASE_URL")
MENTION = re.compile(r"""(?<!\\)@(?="([^"\n]+)"|([^\s,;!?()\[\]{}"'`:#]+))""")
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Settings(BaseModel):
    sign_in: str = Field(default="", validation_alias=AliasPath("security", "auth", "selectedType"))
    model: str = Field(default="", validation_alias=AliasPath("model", "name"))
    other_folders: JsonValue = Field(default=None, validation_alias=AliasPath("context", "includeDirectories"))


class Event(BaseModel):
    type: Literal["message", "tool_use"]
    role: str = ""
    content: str = ""


class Result(BaseModel):
    type: Literal["result"]
    status: str
    error: str = Field(default="", validation_alias=AliasPath("error", "message"))
    input_tokens: int = Field(default=0, validation_alias=AliasPath("stats", "input_tokens"))
    total_tokens: int = Field(default=0, validation_alias=AliasPath("stats", "total_tokens"))  # thinking included


@frozen
class GeminiMember:
    profile: Profile
    config: MemberConfig

    async def ask(self, request: Request) -> Reply:
        before = agent_cli.resumed(request.conversation)
        conversation = before or Conversation(id=uuid4())
        env = os.environ | ENVIRONMENT | self.config.env
        command = [*self._program(env), *FLAGS, f"--model={self._model(env)}"]
        command += [f"--resume={before.id}" if before else f"--session-id={conversation.id}"]
        # A session resumes only in the folder where it began, so each turn makes its copy at the same path.
        copy = user_cache_path("moothall", appauthor=False) / "gemini" / str(conversation.id)
        try:
            whole = await _prepare(copy, request.folder, env)
            command += [f"--policy={Path('.gemini', 'policy.toml')}", *self.config.args]
            finished = await run(command, env | _confined_to(copy), copy, _prompt(request, copy, whole))
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(shutil.rmtree, copy, True)
        return _reply(finished, conversation, env)

    def check_installed(self) -> None:
        self._program(os.environ | self.config.env)

    async def check(self) -> Check:
        return await agent_cli.checked(self._check())

    async def _check(self) -> Check:
        """Gemini CLI has no command that reports its sign-in, so this reads its files."""
        env = os.environ | self.config.env
        self._program(env)
        sign_in, folder = _settings(env).sign_in, _gemini_home(env)
        if sign_in == "oauth-personal" and (folder / "oauth_creds.json").exists():
            return Check("ready", "Gemini CLI is signed in with Google.")
        if sign_in:
            return Check("unchecked", f"Gemini CLI is set to use {sign_in}, which was not tried.")
        if any(map(env.get, CREDENTIAL_VARIABLES)) or (folder / ".env").exists():
            return Check("unchecked", "Gemini CLI has no sign-in selected, and may find a key.", stray_key=True)
        raise GEMINI.signed_out()

    def _program(self, env: dict[str, str]) -> list[str]:
        name, *arguments = self.config.command or ("gemini",)
        return [find_program(name, env), *arguments]

    def _model(self, env: dict[str, str]) -> str:
        usual = env.get("GEMINI_MODEL") or _settings(env).model
        return self.config.model or (usual if usual and not usual.startswith("auto") else DEFAULT_MODEL)


def _gemini_home(env: dict[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or agent_cli.home(env), ".gemini")


def _settings(env: dict[str, str]) -> Settings:
    def parse(text: str) -> Settings:
        return Settings.model_validate_json(STRING_OR_COMMENT.sub(r"\1", text))

    return agent_cli.read_settings(_gemini_home(env) / "settings.json", parse) or Settings()


async def _prepare(copy: Path, folder: Path, env: dict[str, str]) -> bool:
    """Make the copy, with our settings in place of the project's. Returns whether the whole project fitted."""
    # The user's list of further folders can only be added to, so its whole section has to go.
    overrides = {**OVERRIDES, "context": None} if _settings(env).other_folders else OVERRIDES
    try:
        shutil.rmtree(copy, ignore_errors=True)  # left by a process that was killed
        copy.mkdir(mode=0o700, parents=True)
        (copy / ".gemini").mkdir()
        files = {"settings.json": json.dumps(overrides), "policy.toml": POLICY, "system.md": INSTRUCTIONS + LEFT_OUT}
        for name, text in files.items():
            (copy / ".gemini" / name).write_text(text, "utf-8")
        return await copy_project(folder, copy, env, leave_out=".gemini")
    except OSError as error:
        fix = f"Check that {copy.parent} is writable and has room."
        raise Failure("failed", f"The project could not be copied for Gemini CLI: {error}.", fix) from error


def _confined_to(copy: Path) -> dict[str, str]:
    own = copy / ".gemini"
    return {
        "GEMINI_SYSTEM_MD": str(own / "system.md"),
        "GIT_CEILING_DIRECTORIES": str(copy.parent),  # or a home folder under git hides the copy from searches
        **dict.fromkeys(("TMPDIR", "TEMP"), str(own)),  # its error reports hold the whole conversation
    }


def _prompt(request: Request, copy: Path, whole: bool) -> str:
    """The prompt with its schema, in a form that Gemini CLI takes for neither a command nor a file to inline."""

    def escape(mention: re.Match[str]) -> str:
        # The model sees the backslash, so `@property` in a draft must not get one.
        named = os.path.lexists(copy / (mention[1] or mention[2]).rstrip("."))
        return "\\@" if named else "@"

    partial = "" if whole else "The project is large, and some of its files are missing from your copy.\n"
    schema = json.dumps(request.schema, ensure_ascii=False)
    text = f"{request.prompt}\n\n{partial}Reply with one JSON object and nothing else. Its JSON Schema:\n{schema}"
    return ("Message:\n" if text.lstrip().startswith("/") else "") + MENTION.sub(escape, text)


def _reply(finished: Finished, conversation: Conversation, env: dict[str, str]) -> Reply:
    if finished.code == SIGNED_OUT:
        raise GEMINI.signed_out()
    results = events(finished.stdout, Result)
    if not results:
        raise GEMINI.ended_early(finished, env)
    result = results[-1]
    read = result.input_tokens
    usage = Usage(read, max(0, result.total_tokens - read)) if read else Usage()
    text = ""
    for event in events(finished.stdout, Event):  # what it says before a tool call is not its answer
        text = text + event.content if event.role == "assistant" else ""
    if result.error or finished.code != 0:
        status = re.findall(r"\bstatus: \d{3}\b", finished.stderr)[-1:]  # which the event leaves out
        raise GEMINI.failure(" ".join([result.error or finished.complaint, *status]), env, usage)
    if not text.strip():
        raise GEMINI.empty_reply(usage)
    if result.status != "success":
        raise GEMINI.failure(finished.complaint, env, usage)
    return Reply(text, usage, conversation.model_dump_json())
