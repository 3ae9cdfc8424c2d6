"""How a client is to start this moothall, given that it will strip the environment."""

import os
import shutil
import sys
from dataclasses import field
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import AliasPath, BaseModel, Field

from moothall.install import places
from moothall.members.config import Config
from moothall.members.endpoint import VENDORS
from moothall.members.gemini import CREDENTIAL_VARIABLES
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.settings import Link, hall_location, named_config_path

# Where the members' sign-ins, the default configuration and uv's copy of moothall are.
FOLDER_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "UV_CACHE_DIR")
SIGN_IN_VARIABLES = ("CODEX_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_CLOUD_PROJECT")
NETWORK_VARIABLES = (
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
)


class Origin(BaseModel):
    """An installed package's direct_url.json."""

    url: str = ""
    commit: str = Field(default="", validation_alias=AliasPath("vcs_info", "commit_id"))


@frozen
class Place:
    """Where this shell keeps its rooms."""

    env: dict[str, str]  # what leads there, with no secret
    chosen: bool  # and not just the default. An entry's rooms are where it points, so only a choice moves it
    key: str = field(default="", repr=False)
    password: str = field(default="", repr=False)


@frozen
class Launch:
    command: tuple[str, ...]
    env: dict[str, str]  # paths, and never a key
    folders: tuple[str, ...]  # of PATH
    forwarded: tuple[str, ...]  # names of the variables that members use
    place: Place

    def path(self, pinned: str) -> str:
        """This shell's PATH, then what is still of use in the one that an entry has."""
        kept = [folder for folder in pinned.split(os.pathsep) if folder and (Path(folder).is_dir() or "$" in folder)]
        return os.pathsep.join(dict.fromkeys([*self.folders, *kept]))


def current_launch(config: Config) -> Launch:
    env = {"MOOTHALL_CONFIG": str(named)} if (named := named_config_path()) else {}
    env |= {name: str(Path(os.environ[name]).absolute()) for name in FOLDER_VARIABLES if os.environ.get(name)}
    prefix = Path(sys.prefix)
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    if _in_cache(prefix):
        command, folders = _through_uv(), [folder for folder in folders if not folder.is_relative_to(prefix)]
    else:
        command = (sys.executable, "-P", "-m", "moothall", "stdio")  # -P: import nothing from the user's project
    return Launch(command, env, tuple(map(_lasting, folders)), _forwarded(config), _current_place())


def _current_place() -> Place:
    location = hall_location()
    if isinstance(location, Link):
        return Place({places.URL: location.address}, True, key=location.key)
    if isinstance(location, Path):
        return Place({places.DATABASE: str(location)}, bool(os.environ.get(places.DATABASE)))
    url, password = places.split_password(location)
    own = os.environ.get(places.PASSWORD_FILE)
    env = {places.DATABASE: url} | ({places.PASSWORD_FILE: str(Path(own).absolute())} if own else {})
    return Place(env, True, password=password)


def _in_cache(path: Path) -> bool:
    """Whether `uvx` or the like may delete it. uv tags lasting environments too, but not their parents."""
    return any((parent / "CACHEDIR.TAG").exists() and not (parent / "pyvenv.cfg").exists() for parent in path.parents)


def _through_uv() -> tuple[str, ...]:
    """The command that fetches this same moothall again when the cache has lost it."""
    origin = Origin.model_validate_json(distribution("moothall").read_text("direct_url.json") or "{}")
    uv = os.environ.get("UV") or shutil.which("uv")
    if not uv or _in_cache(Path(uv)) or not origin.url or urlsplit(origin.url).password:
        problem = f"This moothall is in a cache, {sys.prefix}, so a client could not rely on finding it."
        raise Refusal("temporary", problem, "Install it with `uv tool install` or `pipx install`, then run this again.")
    source = f"git+{origin.url}@{origin.commit}" if origin.commit else origin.url
    return str(Path(uv).absolute()), "tool", "run", "--from", source, "moothall", "stdio"


def _lasting(folder: Path) -> str:
    """fnm gives each shell its own link to Node's folder."""
    return str(folder.resolve() if "fnm_multishells" in folder.parts else folder)


def _forwarded(config: Config) -> tuple[str, ...]:
    vendors = [name for vendor in VENDORS.values() for name in (*vendor.key_variables, vendor.url_variable)]
    own = [member.api_key_env for member in config.members.values() if member.api_key_env]
    return tuple(dict.fromkeys([*vendors, *SIGN_IN_VARIABLES, *CREDENTIAL_VARIABLES, *NETWORK_VARIABLES, *own]))
