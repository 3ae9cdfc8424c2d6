"""Cursors, and cutting a transcript into pages with nothing lost."""

import re
from collections.abc import Iterable, Iterator
from functools import total_ordering

from moothall.rules import limits
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.rules.text import INDENT, quoted

PAGE_BYTES = limits.RESULT_BYTES - 2_400  # the rest is for the first and last lines
_PART_BYTES = PAGE_BYTES - 100


@total_ordering
@frozen
class Cursor:
    """`12` is past entry 12. `12.2` is past the second page of it."""

    entry: int = 0
    page: int = 0

    @property
    def whole(self) -> int:
        """The last entry that lies wholly behind this cursor."""
        return self.entry - 1 if self.page else self.entry

    def __lt__(self, other: "Cursor") -> bool:
        return (self.whole, self.page) < (other.whole, other.page)

    def __str__(self) -> str:
        return f"{self.entry}.{self.page}" if self.page else str(self.entry)


START = Cursor()


def parse_cursor(written: str, head: int) -> Cursor:
    match = re.fullmatch(r"#?([0-9]{1,9})(?:\.([0-9]{1,4}))?", written.strip())
    cursor = Cursor(int(match[1]), int(match[2] or 0)) if match else None
    if cursor is None or cursor.whole < 0 or cursor.entry > head:
        raise Refusal(
            "bad_cursor",
            f"{quoted(written)} is no place in a log that ends at {head}.",
            'Give the after from the last next: line, such as "12" or "12.2", or leave it out.',
        )
    return cursor


@frozen
class Passage:
    """An entry as one reader gets it. With no text, that reader passes over it."""

    number: int
    text: str
    kind: str = ""
    seat: str = ""


@frozen
class Page:
    text: str
    after: Cursor
    more: bool


def fill_page(passages: Iterable[Passage], start: Cursor, space: int = PAGE_BYTES) -> Page:
    """As much as fits, from the passages that follow `start`."""
    taken: list[str] = []
    at = start
    for passage in passages:
        pieces = parts(passage.text, f"#{passage.number}")
        for index in range(start.page if passage.number == start.entry else 0, len(pieces)):
            space -= len(pieces[index].encode()) + 1
            if space < 0:
                return Page("\n".join(taken), at, more=True)
            taken.append(pieces[index])
            at = Cursor(passage.number, index + 1)
        at = Cursor(passage.number)
    return Page("\n".join(taken), at, more=False)


def parts(text: str, label: str) -> list[str]:
    """A text in pieces that each fit a page. Every piece after the first has a header of its own."""
    if len(text) < _PART_BYTES // 4:
        return [text] if text else []
    pieces = list(_cut(text.encode()))
    return [
        f"{label} continued, page {number} of {len(pieces)}" + (f", in mid-line\n{INDENT}" if joined else "\n") + piece
        if number > 1
        else piece
        for number, (piece, joined) in enumerate(pieces, 1)
    ]


def _cut(data: bytes) -> Iterator[tuple[str, bool]]:
    """Pieces, each with whether it goes on from the middle of a line."""
    at, joined = 0, False
    while at < len(data):
        end = at + _PART_BYTES
        line_end = len(data) if end >= len(data) else data.rfind(b"\n", at + _PART_BYTES // 2, end)
        piece = data[at : line_end if line_end >= 0 else end].decode(errors="ignore")  # drops half a character
        yield piece, joined
        joined = line_end < 0
        at += len(piece.encode()) + (0 if joined else 1)
