"""Reading one file of the project, if a model may see it."""

import os
import stat
from itertools import pairwise
from pathlib import Path, PurePosixPath

from moothall.git import ask_git, in_repository
from moothall.rules.refusal import Refusal
from moothall.rules.text import quoted
from moothall.secrecy import is_secret, secrets_at_home

FILE_BYTES = 10_000_000
SECRETS = "secrets file"


class Unreadable(Refusal):
    """A path that is not read. `reason` is a noun phrase, fit for a list of what was skipped."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__("bad_path", f"{quoted(path)} was not read: {reason}.", "Name a text file in the project.")
        self.reason = reason


def read_file(folder: Path, path: str) -> tuple[str, str]:
    """A file's name within the project, and its text."""
    name = locate(folder, path)
    return name, read_text(folder, name)


def locate(folder: Path, path: str) -> str:
    """The name within the project of what a path leads to. No refusal depends on whether that exists."""
    root = folder.resolve()
    try:
        found = Path(os.path.realpath(root / path))
    except ValueError:
        raise Unreadable(path, "not a file name") from None
    if not found.is_relative_to(root):
        raise Unreadable(path, "outside the project")
    name = found.relative_to(root).as_posix()
    if ".git" in name.lower().split("/"):
        raise Unreadable(path, "inside .git")
    if holds_secrets(name) or is_secret(Path(path).name) or _is_sign_in(root, found):
        raise Unreadable(path, SECRETS)
    if _is_ignored(root, found):
        raise Unreadable(path, "ignored by git")
    return name


def holds_secrets(name: str) -> bool:
    return any(is_secret(part.strip()) for part in PurePosixPath(name).parts)


def read_text(folder: Path, name: str) -> str:
    """The text under a name that `locate` gave, or that git listed."""
    root = folder.resolve()
    file = root / name
    if os.path.realpath(file) != str(file):
        raise Unreadable(name, "symlink")
    if _is_sign_in(root, file):
        raise Unreadable(name, SECRETS)
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(name, "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file")
        if status.st_size > FILE_BYTES:
            raise Unreadable(name, f"over {FILE_BYTES // 10**6} MB")
        data = file.read_bytes()
    except OSError as error:
        raise Unreadable(name, str(error.strerror).lower()) from None
    if b"\0" in data:
        raise Unreadable(name, "binary file")
    return data.decode(errors="replace")


def _is_sign_in(root: Path, file: Path) -> bool:
    """A project that holds the home folder also holds the tools' sign-ins."""
    home = Path.home().resolve()
    return home.is_relative_to(root) and any(map(file.is_relative_to, secrets_at_home(home)))


def _is_ignored(root: Path, found: Path) -> bool:
    """A submodule has rules of its own, so each repository on the way is asked about its stretch of the path."""
    nested = [place for place in found.parents if root in place.parents and os.path.lexists(place / ".git")]
    stops = [root, *reversed(nested), found]
    return any(
        ask_git(start, "check-ignore", "--quiet", "--", f"./{end.relative_to(start)}") is not None
        for start, end in pairwise(stops)
        if start != end and in_repository(start)
    )
