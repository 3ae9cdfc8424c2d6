"""What a member found, and checking it against the code and the guides."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Literal, get_args

from moothall.rules.frozen import frozen
from moothall.rules.review.material import PASTED, Material, whole_file
from moothall.rules.review.quotes import Match, Quotable

Severity = Literal["low", "medium", "high", "critical"]
Category = Literal["bug", "security", "style"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
SERIOUS: Severity = "high"
GuideText = tuple[str, int, str]  # slug, version (0 if it has none), text

_CITATION = re.compile(r"\s*(?P<slug>[^:\n]*?)(?:[ @/]v/?\d+)?(?::\s*(?P<line>\d{1,9})(?:-\d+)?)?:(?P<quote>.*)", re.S)


@frozen
class Finding:
    file: str
    line: int
    quote: str
    severity: Severity
    category: Category
    problem: str
    fix: str = ""
    guide: str = ""  # slug:line: quoted rule


@frozen
class Citation:
    guide: str
    version: int
    line: int
    quote: str
    found: bool


@frozen
class Place:
    """Where a quote was found."""

    last_line: int
    removed: bool  # the change removes it, so the finding's lines are those of the old file
    at: int  # its line in the new file, or the line that follows its removal


@frozen
class Checked:
    finding: Finding  # with its file and line corrected
    place: Place | None = None
    citation: Citation | None = None

    @property
    def verified(self) -> bool:
        return self.place is not None


def weight(severity: Severity) -> int:
    return SEVERITIES.index(severity)


def check(material: Material, guides: Iterable[GuideText], findings: Iterable[Finding]) -> tuple[Checked, ...]:
    """Check findings together, so that each file is indexed once."""
    code, rules = _Code(material), _Guides(guides)
    return tuple(replace(code.check(finding), citation=rules.check(finding.guide)) for finding in findings)


class _Code:
    def __init__(self, material: Material) -> None:
        self._files = material.files
        self._indexed: dict[int, Quotable] = {}
        self._by_path: dict[str, list[int]] = defaultdict(list)
        self._by_ending: dict[str, list[int]] = defaultdict(list)
        for number, file in enumerate(material.files):
            self._by_path[file.path].append(number)
            for ending in {*_endings(file.path), *_endings(file.old_path)}:
                self._by_ending[ending].append(number)

    def check(self, finding: Finding) -> Checked:
        named = self._named(finding.file)
        found = [(self._files[number].path, match) for number in named if (match := self._find(number, finding))]
        if len({path for path, _ in found}) != 1:
            paths = {self._files[number].path for number in named}
            return Checked(replace(finding, file=paths.pop()) if len(paths) == 1 else finding)
        path, (first, last) = min(found, key=lambda each: abs(each[1].first.line - finding.line))
        return Checked(replace(finding, file=path, line=first.line), Place(last.line, first.mark == "-", first.at))

    def _named(self, written: str) -> list[int]:
        """The files that a path may mean. It may have a folder too many, or too few."""
        if written in self._by_path:
            return self._by_path[written]
        path = re.sub(r"^(\./|[ab]/)|:\d+$", "", written.strip(" `\"'").replace("\\", "/"))
        meanings = (
            self._by_path.get(path),
            self._by_ending.get(written),
            self._by_ending.get(path),
            *map(self._by_path.get, _endings(path)),
            self._by_path.get(PASTED),
        )
        return next(filter(None, meanings), [])

    def _find(self, number: int, finding: Finding) -> Match | None:
        if number not in self._indexed:
            self._indexed[number] = Quotable(self._files[number])
        return self._indexed[number].find(finding.quote, finding.line)


def _endings(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = path.split("/")[-40:]
    return ["/".join(parts[start:]) for start in range(len(parts))] if path else []


class _Guides:
    def __init__(self, guides: Iterable[GuideText]) -> None:
        self._guides = list(guides)
        self._quotable = cache(lambda slug, text: Quotable(whole_file(slug, text)))

    def check(self, written: str) -> Citation | None:
        if not written.strip():
            return None
        cited = _CITATION.fullmatch(written)
        name, line, quote = (cited["slug"], int(cited["line"] or 0), cited["quote"]) if cited else ("", 0, written)
        named = [guide for guide in self._guides if guide[0].casefold() == name.casefold()]
        for slug, version, text in named or self._guides:
            if match := self._quotable(slug, text).find(quote, line):
                return Citation(slug, version, match.first.line, quote.strip(), found=True)
        return Citation(name, named[0][1] if named else 0, line, quote.strip(), found=False)
