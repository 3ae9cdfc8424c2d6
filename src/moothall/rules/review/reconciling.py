"""Which findings need a second round, and the report that follows from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from moothall.rules.frozen import frozen
from moothall.rules.review.findings import SERIOUS, Checked, Citation, Severity, weight
from moothall.rules.review.material import Skipped
from moothall.rules.review.merging import Group

Standing = Literal["corroborated", "contested", "single", "withdrawn"]


@frozen
class Stance:
    group: int
    verdict: Literal["confirm", "refute"]
    severity: Severity | None  # with none, a confirmation keeps the severity that was given
    reason: str


@frozen
class View:
    """Where a seat ended up on a finding."""

    seat: str
    severity: Severity | None  # none if it refutes the finding
    reason: str = ""


@frozen
class Item:
    group: Group
    standing: Standing
    severity: Severity
    views: tuple[View, ...]

    @property
    def lead(self) -> Checked:
        return self.group.lead

    @property
    def supporters(self) -> tuple[str, ...]:
        return tuple(view.seat for view in self.views if view.severity)

    @property
    def citation(self) -> Citation | None:
        cited = [each.checked.citation for each in self.group.raised if each.checked.citation]
        return max(cited, key=lambda citation: citation.found, default=None)

    def fails(self, severity: Severity) -> bool:
        stands = self.standing in ("corroborated", "single")
        return stands and self.lead.verified and weight(self.severity) >= weight(severity)


@frozen
class Report:
    seats: tuple[str, ...]  # those that answered
    corroborated: tuple[Item, ...] = ()
    contested: tuple[Item, ...] = ()
    rest: tuple[Item, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    @property
    def items(self) -> tuple[Item, ...]:
        return (*self.corroborated, *self.contested, *self.rest)


def to_reconcile(groups: Sequence[Group], seats: Sequence[str]) -> dict[str, tuple[Group, ...]]:
    """What to ask each seat about. A seat with nothing to answer is left out."""
    asked = {seat: tuple(group for group in groups if _is_asked(seat, group)) for seat in seats}
    return {seat: questions for seat, questions in asked.items() if questions}


def report(
    groups: Sequence[Group],
    seats: Sequence[str],
    stances: Mapping[str, Sequence[Stance]],
    skipped: Sequence[Skipped] = (),
) -> Report:
    """A stance counts only from a seat that was asked for it. A seat that gave none keeps its first view."""
    taken = {seat: {stance.group: stance for stance in stances[seat]} for seat in seats if seat in stances}
    items = sorted((_item(group, _views(group, taken)) for group in groups), key=_rank)
    return Report(
        tuple(seats),
        tuple(item for item in items if item.standing == "corroborated"),
        tuple(item for item in items if item.standing == "contested"),
        tuple(item for item in items if item.standing in ("single", "withdrawn")),
        tuple(skipped),
    )


def fails_gate(report: Report, severity: Severity) -> bool:
    return any(item.fails(severity) for item in report.items)


def _is_asked(seat: str, group: Group) -> bool:
    severities = group.severities
    if len(severities) > 1:
        return seat in severities and len(set(severities.values())) > 1
    return seat not in severities and group.lead.verified and all(map(_is_serious, severities.values()))


def _views(group: Group, taken: Mapping[str, Mapping[int, Stance]]) -> tuple[View, ...]:
    first = group.severities
    views = {seat: View(seat, severity) for seat, severity in first.items()}
    for seat, stances in taken.items():
        if (stance := stances.get(group.number)) and _is_asked(seat, group):
            severity = stance.severity or first.get(seat, group.lead.finding.severity)
            views[seat] = View(seat, severity if stance.verdict == "confirm" else None, stance.reason)
    return tuple(views.values())


def _item(group: Group, views: tuple[View, ...]) -> Item:
    severities = sorted((view.severity for view in views if view.severity), key=weight)
    if not severities:
        return Item(group, "withdrawn", group.lead.finding.severity, views)
    severity = severities[(len(severities) - 1) // 2]  # the highest that a majority would stand behind
    if len(severities) < len(views) or _is_split(severities):
        return Item(group, "contested", severity, views)
    return Item(group, "corroborated" if len(severities) > 1 else "single", severity, views)


def _is_split(severities: Sequence[Severity]) -> bool:
    """Whether it is serious has no majority. High against critical is no reason to let a bug through the gate."""
    sides = Counter(map(_is_serious, severities))
    return sides[True] == sides[False]


def _is_serious(severity: Severity) -> bool:
    return weight(severity) >= weight(SERIOUS)


def _rank(item: Item) -> tuple[bool, bool, int, int, int]:
    withdrawn = item.standing == "withdrawn"
    return withdrawn, not item.lead.verified, -weight(item.severity), -len(item.supporters), item.group.number
