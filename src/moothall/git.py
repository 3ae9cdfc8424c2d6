"""Running git so that it only reads."""

import os
import signal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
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
    with git, ThreadPoolExecutor() as readers:
        assert git.stdout and git.stderr
        errors = readers.submit(git.stderr.read)
        try:
            printed = _output(readers.submit(git.stdout.read, MOST_BYTES + 1))
        except BaseException:
            _kill(git)
            raise
    if git.returncode not in (0, 1):
        said = one_line(errors.result().decode(errors="replace"), 300)
        raise Fault("git_failed", f"git said: {said}", "Check that git status works in the project.")
    return None if git.returncode else printed


def _output(reading: Future[bytes]) -> bytes:
    try:
        printed = reading.result(DEADLINE)
    except TimeoutError:
        raise Fault("git_failed", f"git took over {DEADLINE} s.", "Ask for less at a time.") from None
    if len(printed) > MOST_BYTES:
        problem = f"git printed over {MOST_BYTES // 10**6} MB."
        raise Refusal("too_large", problem, "Review fewer commits at a time, or name files with no range.")
    return printed


def _kill(git: subprocess.Popen[bytes]) -> None:
    """With its process group, since a filter that it started would hold the pipes open."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(git.pid, signal.SIGKILL)
    git.kill()
