"""Running git so that it only reads."""

import os
import subprocess
import time
from pathlib import Path

from moothall.rules.refusal import Fault, Refusal
from moothall.rules.text import one_line

DEADLINE = 60  # seconds
MOST_BYTES = 100_000_000  # that it may print
_SETTINGS = ("-c", "core.fsmonitor=false", "--no-optional-locks")


def in_repository(folder: Path) -> bool:
    root = folder.resolve()
    return any((place / ".git").exists() for place in (root, *root.parents))


def ask_git(folder: Path, *arguments: str) -> bytes | None:
    """What git prints, or None when it answers no, which it does with status 1."""
    try:
        git = subprocess.Popen(
            ["git", *_SETTINGS, *arguments],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name != "GIT_DIFF_OPTS"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise Fault("git_failed", f"git did not start: {error.strerror}.", "Check that it is on the PATH.") from None
    with git:
        try:
            printed, errors = _output(git)
        finally:
            git.kill()
    if git.returncode not in (0, 1):
        said = one_line(errors.decode(errors="replace"), 300)
        raise Fault("git_failed", f"git said: {said}", "Check that git status works in the project.")
    return None if git.returncode else printed


def _output(git: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
    """It is measured as it comes, since the whole might not fit in memory."""
    give_up = time.monotonic() + DEADLINE
    while time.monotonic() < give_up:
        try:
            printed, errors = git.communicate(timeout=0.1)
        except subprocess.TimeoutExpired as so_far:
            _check_size(so_far.output or b"")
        else:
            _check_size(printed)
            return printed, errors
    raise Fault("git_failed", f"git took over {DEADLINE} s.", "Ask for less at a time.")


def _check_size(printed: bytes) -> None:
    if len(printed) > MOST_BYTES:
        problem = f"git printed over {MOST_BYTES // 10**6} MB."
        raise Refusal("too_large", problem, "Review fewer commits at a time, or name files with no range.")
