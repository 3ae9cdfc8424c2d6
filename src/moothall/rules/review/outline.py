"""What every form of a report says, and its form as plain text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from moothall.rules.frozen import frozen
from moothall.rules.review.findings import SERIOUS, SEVERITIES, Citation, Severity, weight
from moothall.rules.review.reconciling import Item, Report
from moothall.rules.text import counted, indent, one_line

INCOMPLETE = "This review is incomplete"


@frozen
class Outline:
    summary: str
    sections: tuple[tuple[str, tuple[Item, ...]], ...]  # each with its title
    unlisted: str  # a count of the rest, if there is any

    @property
    def items(self) -> list[Item]:
        return [item for _, items in self.sections for item in items]


def outline(report: Report, problems: Sequence[str] = (), fail_on: Severity | None = None) -> Outline:
    """Of the rest, list what is serious, breaks a guide or fails the gate. With one member, list it all."""
    least = min(SERIOUS, fail_on or SERIOUS, key=weight)
    listed: list[Item] = []
    unlisted: list[Item] = []
    for item in report.rest:
        breaks_guide = item.citation is not None and item.citation.found
        stands_out = len(report.seats) == 1 or item.fails("low" if breaks_guide else least)
        (listed if stands_out else unlisted).append(item)
    sections = (("Corroborated", report.corroborated), ("Contested", report.contested), ("From one member", listed))
    kept = tuple((title, tuple(items)) for title, items in sections if items)
    return Outline(_summary(report, problems), kept, _count(unlisted))


def place(item: Item) -> str:
    finding, found = item.lead.finding, item.lead.place
    where = one_line(finding.file, 300) + (f":{finding.line}" if finding.line > 0 else "")
    return (where or "no file") + (" (removed code)" if found and found.removed else "")


def label(item: Item) -> str:
    """Severity, category and support: the server's words, and seat names."""
    doubt = "" if item.lead.verified else ", unverified"
    return f"{item.severity} {item.lead.finding.category}{doubt}, by {', '.join(item.supporters)}"


def details(item: Item) -> Iterator[tuple[str, str]]:
    """What follows the problem and the quote: pairs of the server's words and a model's."""
    lead = item.lead.finding
    for each in item.group.raised:
        if (other := each.checked).verified and other.finding.line != lead.line:
            yield f"{each.seat} points to line {other.finding.line}", one_line(other.finding.quote, 200)
    if item.lead.finding.fix.strip():
        yield "Fix", item.lead.finding.fix
    if citation := item.citation:
        yield "Guide" if citation.found else "Guide, quote not found", _cited(citation)
    if len({view.severity for view in item.views}) > 1:
        for view in item.views:
            yield f"{view.seat} says {view.severity}" if view.severity else f"{view.seat} refutes it", view.reason


def text_lines(report: Report, problems: Sequence[str] = (), fail_on: Severity | None = None) -> list[str]:
    """Only the server's words start at the margin."""
    shown = outline(report, problems, fail_on)
    lines = [shown.summary, *(f"Problem: {one_line(problem, 1_000)}" for problem in problems)]
    for title, items in shown.sections:
        lines += [f"{title}:", *(line for item in items for line in _item_lines(item))]
    lines += [shown.unlisted] if shown.unlisted else []
    if report.skipped:
        lines += ["Skipped:", *(indent(one_line(f"{each.path}: {each.reason}", 500)) for each in report.skipped)]
    return lines


def _item_lines(item: Item) -> Iterator[str]:
    finding = item.lead.finding
    yield f"Finding {item.group.number}: {label(item)}"
    yield indent(f"{place(item)}: {one_line(finding.quote, 200)}".removesuffix(": "))
    yield indent(finding.problem)
    for ours, theirs in details(item):
        yield from [f"{ours}:", indent(theirs)] if theirs else [f"{ours}."]


def _summary(report: Report, problems: Sequence[str]) -> str:
    warning = f"{INCOMPLETE}: {counted(len(problems), 'problem')}. " if problems else ""
    if not report.seats:
        return f"{warning}Nothing was reviewed."
    found = counted(len(report.items), "finding")
    if len(report.seats) == 1:
        return f"{warning}{found} from one member, {report.seats[0]}, so nothing is corroborated."
    shares = f": {len(report.corroborated)} corroborated, {len(report.contested)} contested, {len(report.rest)} other"
    return f"{warning}{found} from {counted(len(report.seats), 'member')}{shares if report.items else ''}."


def _count(items: Sequence[Item]) -> str:
    kinds = Counter(
        "withdrawn" if item.standing == "withdrawn" else item.severity if item.lead.verified else "unverified"
        for item in items
    )
    order = (*reversed(SEVERITIES), "unverified", "withdrawn")
    shares = ", ".join(f"{kinds[kind]} {kind}" for kind in order if kinds[kind])
    return (
        f"Not listed: {counted(len(items), 'uncorroborated finding')} ({shares}). The transcript has all."
        if items
        else ""
    )


def _cited(citation: Citation) -> str:
    source = [
        citation.guide,
        f"v{citation.version}" * bool(citation.version),
        f"line {citation.line}" * bool(citation.line),
    ]
    return f"{' '.join(filter(None, source))}: {citation.quote}".removeprefix(": ")
