"""Where moothall keeps its files, and which hall it works on."""

import os
import re
from dataclasses import field
from ipaddress import IPv4Address
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_config_path, user_data_path

from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal


@frozen
class Link:
    """The way to a hall on another machine."""

    address: str
    key: str = field(repr=False)


def hall_location() -> Link | Path | str:
    return remote_link() or database_location()


def remote_link() -> Link | None:
    """The address that an agent is given, ending in /mcp, will do too."""
    written, key = (os.environ.get(name, "").strip() for name in ("MOOTHALL_URL", "MOOTHALL_API_KEY"))
    if not written:
        return None
    address = written.rstrip("/").removesuffix("/mcp")
    if not is_address(address):
        problem = "MOOTHALL_URL is not a plain http or https address."
        raise Refusal("bad_url", problem, "Write it like https://hall.example.com, with no password or query.")
    if not re.fullmatch(r"(mh_[A-Za-z0-9]+)?", key):
        raise Refusal("bad_key", "MOOTHALL_API_KEY is not a key.", "Give the whole of one, which starts with mh_.")
    return Link(address, key)


def database_location() -> Path | str:
    """A SQLite file, or a PostgreSQL URL."""
    written = os.environ.get("MOOTHALL_DB", "").strip()
    return written if "://" in written else database_path()


def database_path() -> Path:
    """The SQLite file, if the database is one. This machine's other files of a hall lie beside it in any case."""
    named = None if "://" in os.environ.get("MOOTHALL_DB", "") else _path("MOOTHALL_DB")
    return named or user_data_path("moothall", appauthor=False) / "moothall.db"


def config_path() -> Path:
    return named_config_path() or user_config_path("moothall", appauthor=False) / "config.toml"


def named_config_path() -> Path | None:
    """The configuration file that the user pointed to, which therefore has to exist."""
    return _path("MOOTHALL_CONFIG")


def is_address(url: str) -> bool:
    """Whether `url` is an http(s) address with no password or query, and so is safe to show."""
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and "@" not in parts.netloc and not re.search(r"[\s?#]", url)
        host = parts.hostname or ""
        host.encode("idna")
        if re.fullmatch(r"\d+(\.\d+){3}", host):
            IPv4Address(host)
    except ValueError:
        return False
    return plain and url.isprintable() and host.isascii() and parts.scheme in ("http", "https") and bool(host)


def _path(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(os.path.expanduser(value)).absolute() if value else None  # noqa: PTH111 (it never raises)


def used_mark(database: Path) -> Path:
    """An empty file that says that a SQLite file has held a hall."""
    return Path(f"{database.resolve()}-used")
