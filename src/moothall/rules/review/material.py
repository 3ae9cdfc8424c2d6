"""The code under review."""

from collections.abc import Iterator
from typing import NamedTuple

from moothall.rules.frozen import frozen

PASTED = "pasted"  # the path of code that came with none


class Row(NamedTuple):
    mark: str  # "+" added, "-" removed, " " unchanged
    line: int  # in the old file for a removed row, and otherwise in the new one
    at: int  # where it is, or was, in the new file
    was: int  # and in the old file
    text: str


@frozen
class Hunk:
    old_start: int
    new_start: int
    lines: tuple[str, ...]  # each is a mark, then the text with no line feed

    def rows(self) -> Iterator[Row]:
        old, new = self.old_start, self.new_start
        for line in self.lines:
            mark = line[0]
            yield Row(mark, old if mark == "-" else new, max(new, 1), old, line[1:])
            old += mark != "+"
            new += mark != "-"


@frozen
class File:
    path: str
    hunks: tuple[Hunk, ...] = ()
    notes: tuple[str, ...] = ()  # such as "new" or "deleted"
    old_path: str = ""  # if it was renamed or copied

    def rows(self) -> Iterator[Row]:
        return (row for hunk in self.hunks for row in hunk.rows())

    @property
    def line_count(self) -> int:
        return sum(len(hunk.lines) for hunk in self.hunks)


@frozen
class Skipped:
    path: str
    reason: str


@frozen
class Material:
    files: tuple[File, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    @property
    def empty(self) -> bool:
        """There is nothing to review, though something may have been skipped."""
        return not self.files


def whole_file(path: str, text: str, *, new: bool = False) -> File:
    """Lines are counted as git and editors count them: only a line feed ends one."""
    mark = "+" if new else " "
    lines = tuple(mark + line.removesuffix("\r") for line in text.removesuffix("\n").split("\n"))
    return File(path, (Hunk(1, 1, lines),) if text else (), ("new" if new else "whole file",))
