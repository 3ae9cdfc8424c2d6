"""Asking git for a change, in one form whatever its user has configured."""

import os
import re
from pathlib import Path

from moothall.git import ask_git, in_repository
from moothall.rules.refusal import Refusal
from moothall.rules.text import quoted

CONTEXT_LINES = 10
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/", "--relative"),
    *(f"--unified={CONTEXT_LINES}", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic"),
    *("--find-renames", "-l2000", "--submodule=short", "--ignore-submodules=untracked", f"-O{os.devnull}"),
)


def range_diff(folder: Path, git_range: str) -> str:
    """`A..B`, `A...B`, or one commit against its first parent."""
    _need_repository(folder)
    start, dots, end = git_range.strip().partition("..." if "..." in git_range else "..")
    old = _commit(folder, start or "HEAD")
    if not dots:
        parent = re.match(r"tree \w+\nparent (\w+)", _text(folder, "cat-file", "commit", old))
        return _text(folder, *_DIFF, _commit(folder, parent[1]) if parent else _empty_tree(folder), old, "--")
    new = _commit(folder, end or "HEAD")
    if dots == "..." and not (old := _text(folder, "merge-base", old, new).strip()):
        raise _bad_range(f"The ends of {quoted(git_range)} share no commit.")
    return _text(folder, *_DIFF, old, new, "--")


def uncommitted_diff(folder: Path) -> str:
    """What is staged or edited."""
    _need_repository(folder)
    return _text(folder, *_DIFF, _commit_id(folder, "HEAD") or _empty_tree(folder), "--")


def listed_files(folder: Path, *, tracked: bool) -> list[str]:
    """The untracked files that are not ignored, and the tracked ones too if asked."""
    listing = _text(folder, "ls-files", "-z", "--others", "--exclude-standard", *(["--cached"] if tracked else []))
    return sorted({name.removesuffix("/") for name in listing.split("\0") if name})


def _commit(folder: Path, name: str) -> str:
    if commit := _commit_id(folder, name):
        return commit
    raise _bad_range(f"{quoted(name)} is no commit here.")


def _commit_id(folder: Path, name: str) -> str:
    if not name.isprintable() or len(name) > 1_000:
        return ""
    commit = _text(folder, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
    return commit if re.fullmatch("[0-9a-f]{40,64}", commit) else ""


def _empty_tree(folder: Path) -> str:
    return _text(folder, "hash-object", "-t", "tree", "--stdin").strip()


def _text(folder: Path, *arguments: str) -> str:
    return (ask_git(folder, *arguments) or b"").decode(errors="replace")


def _need_repository(folder: Path) -> None:
    if not in_repository(folder):
        raise Refusal("no_repository", "The project is not a git repository.", "Give paths, code or a diff.")


def _bad_range(problem: str) -> Refusal:
    return Refusal("bad_range", problem, "Give A..B, A...B or one commit. In a shallow clone, fetch the history first.")
