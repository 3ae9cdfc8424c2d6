"""Running another program: its input, a bounded amount of its output, and nothing left alive afterwards."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import Process

from moothall.members import watchdog
from moothall.members.member import Failure
from moothall.rules.frozen import frozen
from moothall.secrecy import redact, without_halls_secrets

MAX_STDOUT = 32_000_000  # bytes; a program that prints more is stopped
MAX_STDERR = 64_000  # bytes; only the end is kept
CMD_SYNTAX = re.compile(r"[&|<>^%]")  # Windows runs npm's .cmd launchers through cmd.exe, which acts on these


@frozen
class Finished:
    code: int | None  # None if it was stopped early
    stdout: str
    stderr: str  # with keys hidden

    @property
    def complaint(self) -> str:
        """How it ended and what it wrote to stderr."""
        return f"It exited with status {self.code}. {shorten(self.stderr.strip(), 750)}".strip()


def shorten(text: str, length: int) -> str:
    """Cut the middle out: some programs give the reason first, and others last."""
    third = length // 3
    return text if len(text) <= length else f"{text[:third]} … {text[-2 * third :]}"


def find_program(name: str, env: Mapping[str, str]) -> str:
    """The absolute path of a program, looked up on the PATH of `env`."""
    path = env.get("PATH", os.defpath)
    found = shutil.which(name, path=path)
    if found is None:
        raise Failure(
            "not_installed",
            f"The program {name} was not found on PATH ({path}).",
            "Install it. If it runs in your terminal, run `moothall install` there to record that PATH, "
            "or give its full path as the member's `command`.",
        )
    return str(Path(found).absolute())


async def run(
    command: Sequence[str],
    env: Mapping[str, str],
    folder: Path,
    stdin: str = "",
    stop_at: re.Pattern[bytes] | None = None,
) -> Finished:
    """Run a program to its end, or until its stdout matches `stop_at`. The caller sets the deadline."""
    stdout, stderr = bytearray(), bytearray()
    async with _guarded(command, env, folder) as process, anyio.create_task_group() as tasks:
        tasks.start_soon(_feed, process, stdin)
        tasks.start_soon(_read_stdout, process, stdout, stop_at, tasks.cancel_scope)
        tasks.start_soon(_read_stderr, process, stderr)
        await process.wait()
        watchdog.kill_tree(process.pid)  # what it left running would hold the pipes open
        tasks.cancel_scope.deadline = anyio.current_time() + 2  # and so may a daemon that left its group
    if len(stdout) > MAX_STDOUT:
        problem = f"{command[0]} printed more than {MAX_STDOUT:,} bytes, and was stopped."
        raise Failure("failed", problem, "Run it by hand to see what it prints.")
    code = None if stop_at and stop_at.search(stdout) else process.returncode
    return Finished(code, stdout.decode(errors="replace"), redact(stderr.decode(errors="replace"), env))


@asynccontextmanager
async def _guarded(command: Sequence[str], env: Mapping[str, str], folder: Path) -> AsyncIterator[Process]:
    """A running program, whose whole tree dies when the block ends or when this process does."""
    program, *arguments = find_program(command[0], env), *command[1:]
    if program.lower().endswith((".cmd", ".bat")) and any(map(CMD_SYNTAX.search, arguments)):
        problem = f"{program} is a batch file, which cannot be given an argument with any of & | < > ^ %."
        raise Failure("failed", problem, "Set the member's `command` to the program that the batch file starts.")
    started: list[Process] = []
    try:
        with anyio.CancelScope(shield=True):
            started.append(await _start([program, *arguments], env, folder))
            guard = [sys.executable, "-P", watchdog.__file__, str(started[0].pid)]
            started.append(await _start(guard, os.environ, None))
        yield started[0]
    finally:
        for process in started:
            if process.returncode is None:
                watchdog.kill_tree(process.pid)
        with anyio.move_on_after(5, shield=True):
            for process in started:
                await process.aclose()


async def _start(command: Sequence[str], env: Mapping[str, str], folder: Path | None) -> Process:
    env, flags = without_halls_secrets(env), 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    try:
        return await anyio.open_process(command, env=env, cwd=folder, start_new_session=True, creationflags=flags)
    except OSError as error:
        fix = f"Check that it runs by hand in {folder}."
        raise Failure("failed", f"{command[0]} could not be started: {error}.", fix) from error


async def _feed(process: Process, text: str) -> None:
    assert process.stdin
    with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):  # it need not read its input
        await process.stdin.send(text.encode(errors="replace"))
        await process.stdin.aclose()


async def _read_stdout(
    process: Process, kept: bytearray, stop_at: re.Pattern[bytes] | None, running: anyio.CancelScope
) -> None:
    assert process.stdout
    async for chunk in process.stdout:
        recent = max(0, len(kept) - 4096)
        kept += chunk
        if len(kept) > MAX_STDOUT or (stop_at and stop_at.search(kept, recent)):
            running.cancel()


async def _read_stderr(process: Process, kept: bytearray) -> None:
    assert process.stderr
    async for chunk in process.stderr:
        kept += chunk
        del kept[:-MAX_STDERR]
