"""A copy of a project without its secrets, for a CLI whose own rules cannot keep it from them."""

import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import anyio

from moothall.members.agent_cli import private_names
from moothall.members.member import Failure
from moothall.members.process import run
from moothall.secrecy import DEPENDENCY_FOLDERS, is_secret, walk

MAX_FILE_BYTES = 2_000_000
MAX_BYTES = 200_000_000
MAX_FILES = 20_000


async def copy_project(folder: Path, copy: Path, env: Mapping[str, str], leave_out: str) -> bool:
    """Copy the files that git does not ignore, but no folder named `leave_out`. Returns whether they all fitted."""
    listed = await _listed_by_git(folder, env) or [folder]
    private = {folder / name for name in private_names(folder, env)}
    files = (file for path in listed for file in _files_at(path, folder) if private.isdisjoint((file, *file.parents)))
    return await anyio.to_thread.run_sync(_copy_files, files, folder, copy, leave_out)


async def _listed_by_git(folder: Path, env: Mapping[str, str]) -> list[Path]:
    listing = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    try:
        finished = await run(listing, env, folder)
    except Failure:
        return []
    return [folder / name for name in finished.stdout.split("\0") if name]


def _files_at(path: Path, folder: Path) -> Iterable[Path]:
    """git lists a submodule by its folder alone."""
    return walk(path) if path == folder or (path.is_dir() and not path.is_symlink()) else [path]


def _copy_files(files: Iterable[Path], folder: Path, copy: Path, leave_out: str) -> bool:
    root, count, size = folder.resolve(), 0, 0
    for file in files:
        anyio.from_thread.check_cancelled()
        name = file.relative_to(folder)
        if any(is_secret(part) or part in DEPENDENCY_FOLDERS or part.lower() == leave_out for part in name.parts):
            continue
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):  # deleted since, or not ours to read
            status = file.lstat()
            linked = os.path.realpath(file) != str(root / name)  # a link may lead to a secret, or out of the project
            if linked or not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
                continue
            count, size = count + 1, size + status.st_size
            if count > MAX_FILES or size > MAX_BYTES:
                return False
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy / name)
    return True
