"""Which project a folder belongs to, and who is calling from it."""

import getpass
import os
import re
from dataclasses import replace
from pathlib import Path

from moothall.git import ask_git
from moothall.hall.values import Caller
from moothall.rules.entries import Holder
from moothall.rules.refusal import Refusal


def local_caller(folder: Path, *, person: bool = False) -> Caller:
    """The OS user at work in a folder. The project is named by its git remote, or else by its git root."""
    # git will not speak of a repository that another user owns, as in many containers. It is a project even so.
    marked = (str(place) for place in (folder, *folder.parents) if os.path.lexists(place / ".git"))
    root = _answer(folder, "rev-parse", "--show-toplevel") or next(marked, "")
    remotes = _answer(folder, "config", "--get-regexp", r"^remote\..*\.url$") if root else ""
    urls = dict(line.partition(" ")[::2] for line in remotes.splitlines())
    url = urls.get("remote.origin.url") or next(iter(urls.values()), "")
    readable = _readable(Path(root or folder)) or _readable(folder)
    return Caller(getpass.getuser(), remote_name(url) or root, readable, Holder(person=person))


def servers_caller() -> Caller:
    """Who an HTTP server acts as. The clone that moothall runs from is nobody's project, so members read none of it."""
    caller = local_caller(Path.cwd())
    return replace(caller, folder="") if Path(caller.folder, "src") == Path(__file__).resolve().parents[2] else caller


def remote_name(url: str) -> str:
    """`team/shop` for both `git@host:team/shop.git` and `https://user:key@host/team/shop`."""
    path = re.sub(r"^(\w[\w+.-]*://[^/]*/|[^/]{2,}?:)", "", url)
    return path.rstrip("/").removesuffix(".git").strip("/")


def _readable(folder: Path) -> str:
    """The root or home folder is no project to show a model, though clients start there, and it may be a repository."""
    return "" if folder.resolve() in (Path.home().resolve(), folder.resolve().parent) else str(folder)


def _answer(folder: Path, *arguments: str) -> str:
    """Nothing where git is missing, or will not say."""
    try:
        return (ask_git(folder, *arguments) or b"").decode(errors="replace").strip()
    except Refusal:
        return ""
