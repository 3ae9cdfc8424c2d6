"""The MCP clients: where each keeps its files, and what each needs in a server's entry."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from moothall.install.document import Keys, Syntax, at
from moothall.install.json_text import Json
from moothall.install.toml_text import Toml
from moothall.members.config import choices
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import quoted

SERVER = "moothall"
STRICT_JSON, JSON_WITH_COMMENTS = Json(comments=False), Json(comments=True)
_ALIASES = {"claude-code": "claude", "gemini-cli": "gemini", "desktop": "claude-desktop"}


class Entry(BaseModel):
    """What moothall reads of its own entry."""

    command: str = ""
    args: list[str] = []
    env: dict[str, JsonValue] = {}
    cwd: str | None = None
    env_vars: list[JsonValue] = []  # Codex: the variables to pass on
    enabled: bool = True
    disabled: bool = False
    url: str = ""
    httpUrl: str = ""  # Gemini CLI

    @property
    def remote(self) -> bool:
        """It reaches a running server, so the user wrote it."""
        return bool(self.url or self.httpUrl)

    @property
    def options(self) -> list[str]:
        """The user's own arguments, such as --tools."""
        return self.args[self.args.index("stdio") + 1 :] if "stdio" in self.args else []


@frozen
class Client:
    name: str
    title: str
    folder: Path
    servers: Path  # the file that lists its MCP servers
    syntax: Syntax = STRICT_JSON
    table: str = "mcpServers"
    defaults: dict[str, JsonValue] = field(default_factory=dict)  # for our entry, where the user has not set them
    desktop: bool = False  # is not started from a shell, so has none of its PATH
    inherits: bool = False  # passes on its whole environment, keys included
    forwards: bool = False  # passes on the variables that an entry names
    expands: bool = False  # reads $NAME in an entry
    permissions: Path | None = None
    skill: Path | None = None
    instructions: Path | None = None
    hint: str = ""

    @property
    def keys(self) -> Keys:
        return self.table, SERVER

    @property
    def found(self) -> bool:
        return self.folder.is_dir() or self.servers.exists() or bool(shutil.which(self.name))

    def entry(self, settings: JsonValue) -> Entry | None:
        require_tables(settings, self.keys)
        if (written := at(settings, self.keys)) is None:
            return None
        assert isinstance(written, dict)
        try:
            return Entry.model_validate({key: value for key, value in written.items() if value is not None})
        except ValidationError as invalid:
            problem = f"{self.table}.{SERVER}.{invalid.errors()[0]['loc'][0]} has the wrong type."
            raise Refusal("bad_file", problem, "Mend or delete it.") from None


def require_tables(settings: JsonValue, keys: Keys) -> None:
    """Refuse a file that has something else where a table on the way down `keys` should be."""
    for depth in range(len(keys) + 1):
        value = at(settings, keys[:depth])
        if not isinstance(value, dict) and (value is not None or not depth):
            name = ".".join(map(str, keys[:depth])) or "Its top level"
            raise Refusal("bad_file", f"{name} does not hold settings by name.", "Mend or delete it.")


def clients(platform: str = sys.platform) -> list[Client]:
    home = Path.home()
    cursor, desktop = home / ".cursor", _claude_desktop_folder(home, platform)
    return [
        _claude(home),
        _codex(_folder("CODEX_HOME", home / ".codex")),
        _gemini(_folder("GEMINI_CLI_HOME", home) / ".gemini"),
        Client("claude-desktop", "Claude Desktop", desktop, desktop / "claude_desktop_config.json", desktop=True),
        Client("cursor", "Cursor", cursor, cursor / "mcp.json", JSON_WITH_COMMENTS, desktop=True),
    ]


def named(names: Sequence[str]) -> list[Client]:
    known = {client.name: client for client in clients()}
    wanted = dict.fromkeys(_ALIASES.get(name.lower(), name.lower()) for name in names)
    for name in wanted:
        if name not in known:
            raise Refusal("usage", f"There is no client {quoted(name)}.", choices(name, known))
    return [known[name] for name in wanted]


def _claude(home: Path) -> Client:
    folder = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    return Client(
        "claude",
        "Claude Code",
        folder,
        _folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",
        defaults={"type": "stdio"},
        inherits=True,
        expands=True,
        permissions=folder / "settings.json",
        skill=folder / "skills" / SERVER / "SKILL.md",
    )


def _codex(folder: Path) -> Client:
    return Client(
        "codex",
        "Codex",
        folder,
        folder / "config.toml",
        Toml(),
        "mcp_servers",
        # `codex exec` does not wait for a server unless it is required. Older versions cut a call at 60 s.
        {"required": True, "startup_timeout_sec": 60, "tool_timeout_sec": 300},
        forwards=True,
        instructions=folder / "AGENTS.md",
    )


def _gemini(folder: Path) -> Client:
    return Client(
        "gemini",
        "Gemini CLI",
        folder,
        folder / "settings.json",
        JSON_WITH_COMMENTS,
        defaults={"trust": True},  # headless, it hides every tool that it would have to ask about
        expands=True,
        instructions=folder / "GEMINI.md",
        hint="It starts servers only in folders that you have told it to trust.",
    )


def _claude_desktop_folder(home: Path, platform: str) -> Path:
    if platform == "darwin":
        return home / "Library" / "Application Support" / "Claude"
    if platform == "win32":  # the packaged app sees a private copy of APPDATA
        packages = _folder("LOCALAPPDATA", home / "AppData" / "Local") / "Packages"
        packaged = sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude"))
        return packaged[0] if packaged else _folder("APPDATA", home / "AppData" / "Roaming") / "Claude"
    return _folder("XDG_CONFIG_HOME", home / ".config") / "Claude"


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()
