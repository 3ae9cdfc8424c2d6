"""Collecting what a review is about."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from moothall.git import in_repository
from moothall.rules import limits
from moothall.rules.review.material import PASTED, File, Material, Skipped, whole_file
from moothall.secrecy import DEPENDENCY_FOLDERS
from moothall.workspace.changes import listed_files, range_diff, uncommitted_diff
from moothall.workspace.files import Unreadable, holds_secrets, locate, read_text
from moothall.workspace.pasted import without_colour, without_secrets
from moothall.workspace.patches import code_and_diff, read_diff, without_hunks
from moothall.workspace.screening import reason_by_name, screen
from moothall.workspace.size import MOST_CHARACTERS, Allowance


def gather(folder: Path, *, code: str = "", paths: Sequence[str] = (), git_range: str = "") -> Material:
    """Everything that is named, or else the work in progress. With a range, `paths` narrow it."""
    allowance = Allowance()
    names = list(dict.fromkeys(locate(folder, path) for path in paths))
    entries = _pasted(allowance.take(code))
    if git_range:
        change = screen(_changed(range_diff(folder, git_range), names, allowance))
        every: list[File | Skipped] = [*change.files, *change.skipped]
        entries += [each for each in every if _is_among(each.path, names)]
        for name in names:
            if not os.path.lexists(folder / name) and not any(
                PurePosixPath(e.path).is_relative_to(name) for e in every
            ):
                raise Unreadable(name, "no such file or directory")
    elif names:
        files = dict.fromkeys(file for name in names for file in _files_at(folder, name))
        entries += [_read(folder, name, allowance) for name in files]
    elif not code:
        entries += _changed(uncommitted_diff(folder), (), allowance)
        entries += [_read(folder, name, allowance, new=True) for name in listed_files(folder, tracked=False)]
    return screen(entries)


def _changed(diff: str, names: Sequence[str], allowance: Allowance) -> list[File | Skipped]:
    """What will not be sent is not counted. A secrets file is read even so, to tell where its text has gone."""

    def unwanted(path: str) -> bool:
        return not holds_secrets(path) and (bool(reason_by_name(path)) or not _is_among(path, names))

    return read_diff(allowance.take(without_hunks(diff, unwanted)))


def _is_among(path: str, names: Sequence[str]) -> bool:
    return not names or any(map(PurePosixPath(path).is_relative_to, names))


def _pasted(code: str) -> list[File | Skipped]:
    limits.check_text("The code", code, MOST_CHARACTERS)
    code, diff = code_and_diff(without_colour(code if "\n" in code else code.replace("\r", "\n")))
    code, secrets = without_secrets(code)
    entries = [*read_diff(diff), *secrets]
    return [*entries, whole_file(PASTED, code)] if code.strip() else entries


def _files_at(folder: Path, name: str) -> list[str]:
    place = folder / name
    if not os.path.lexists(place):
        raise Unreadable(name, "no such file or directory")
    if not place.is_dir():
        return [name]
    inside = listed_files(place, tracked=True) if in_repository(place) else _walk(place)
    return [str(PurePosixPath(name, each)) for each in inside]


def _walk(top: Path) -> Iterator[str]:
    """Every file, and every folder that is not entered, so that it is listed as skipped."""
    for parent, folders, files in os.walk(top):
        here = Path(parent)
        closed = [name for name in folders if _is_closed(here / name)]
        folders[:] = sorted(set(folders) - set(closed))
        yield from ((here / name).relative_to(top).as_posix() for name in sorted([*files, *closed]))


def _is_closed(place: Path) -> bool:
    if place.name in DEPENDENCY_FOLDERS or holds_secrets(place.name) or place.is_symlink():
        return True
    return not os.access(place, os.R_OK | os.X_OK) or (place / ".git").exists()


def _read(folder: Path, name: str, allowance: Allowance, *, new: bool = False) -> File | Skipped:
    """A new secrets file is read only so that `screen`, which drops it, can tell which file it used to be."""
    if (reason := reason_by_name(name)) and not (new and holds_secrets(name)):
        return Skipped(name, reason)
    try:
        return whole_file(name, allowance.take(read_text(folder, name)), new=new)
    except Unreadable as refusal:
        nested = os.path.lexists(folder / name / ".git")
        return Skipped(name, "submodule or nested repository" if nested else reason or refusal.reason)
