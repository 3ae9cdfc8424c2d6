"""A review's findings, each beside the code that it is about."""

from markupsafe import Markup

from moothall.rules.entries import Collated, Ended, Submitted
from moothall.rules.frozen import frozen
from moothall.rules.review.findings import Checked
from moothall.rules.review.material import Material, Row
from moothall.rules.review.reconciling import Item, report
from moothall.web.markup import code, plain
from moothall.web.story import Story

AROUND, MOST_ROWS = 3, 24


@frozen
class CodeRow:
    mark: str
    line: int
    html: Markup
    quoted: bool


@frozen
class Findings:
    final: bool
    items: tuple[tuple[Item, tuple[CodeRow, ...]], ...]


def findings(story: Story, ended_entry: int) -> Findings | None:
    """Those of the report; or until there is one, the first round's as they were merged."""
    submitted, collated = (next(iter(story.latest(kind)), None) for kind in ("submitted", "collated"))
    ended = story.entry(ended_entry).event if ended_entry else None
    final = ended.receipt.report if isinstance(ended, Ended) and ended.receipt else None
    shown = final or (
        report(collated.event.groups, (), {}) if collated and isinstance(collated.event, Collated) else None
    )
    if shown is None or submitted is None or not isinstance(submitted.event, Submitted):
        return None
    material = submitted.event.material
    return Findings(final is not None, tuple((item, _excerpt(material, item.lead)) for item in shown.items))


def _excerpt(material: Material, checked: Checked) -> tuple[CodeRow, ...]:
    finding, place = checked.finding, checked.place

    def is_quoted(row: Row) -> bool:
        return place is not None and (row.mark == "-") == place.removed and finding.line <= row.line <= place.last_line

    for hunk in (hunk for file in material.files if file.path == finding.file for hunk in file.hunks):
        rows = list(hunk.rows())
        if hits := [at for at, row in enumerate(rows) if is_quoted(row)]:
            rows = rows[max(0, hits[0] - AROUND) : hits[-1] + AROUND + 1][:MOST_ROWS]
            lines = code(plain("\n".join(row.text for row in rows)), path=finding.file).split("\n")
            return tuple(CodeRow(r.mark, r.line, html, is_quoted(r)) for r, html in zip(rows, lines, strict=False))
    return ()
