"""Checking a debate's evidence, which is written `path:line: quoted text`."""

import re
from typing import Literal

from moothall.rules.frozen import frozen
from moothall.rules.review.material import whole_file
from moothall.rules.review.quotes import Quotable

_PIECE = re.compile(r"(?P<path>[^\n]+?):(?P<line>\d{1,9})(?:-\d+)?:(?P<quote>.*)", re.DOTALL)


@frozen
class Evidence:
    piece: str  # with its line corrected
    status: Literal["found", "not found", "unchecked"]


def cited_path(piece: str) -> str | None:
    cited = _PIECE.fullmatch(piece.strip())
    return cited["path"] if cited else None


def check_evidence(piece: str, text: str | None) -> Evidence:
    """Check a piece against the text of the file that it cites, if that is at hand."""
    cited = _PIECE.fullmatch(piece.strip())
    if cited is None or text is None:
        return Evidence(piece, "unchecked")
    line = int(cited["line"])
    match = Quotable(whole_file(cited["path"], text)).find(cited["quote"], line)
    if match is None:
        return Evidence(piece, "not found")
    corrected = f"{cited['path']}:{match.first.line}:{cited['quote']}"
    return Evidence(piece if match.first.line == line else corrected, "found")
