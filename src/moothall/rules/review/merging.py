"""Grouping the findings that are the same: average-linkage clustering, by place and by text."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, count
from typing import NamedTuple

from moothall.rules.frozen import frozen
from moothall.rules.review.findings import Checked, Finding, Severity, weight
from moothall.rules.review.wording import Vector, cosine, stems, vectors, without

_NEAR = 15  # lines; findings that are further apart are about different code, whatever they say
_BESIDE = 2  # lines between two quotes of one place
_PLACE_GAIN = 3  # how much more a shared word says when place and category are shared too
_REPEAT = 0.8  # the likeness at which a seat has said one thing twice, as it may where parts overlap
_LONG = 600  # characters, past which more words make a finding less clear


@frozen
class Bars:
    """The likeness that makes findings one. Two seats alone may be alike by chance, so a pair needs more."""

    group: float = 0.25
    pair: float = 0.4


BARS = Bars()


@frozen
class Raised:
    seat: str
    checked: Checked


@frozen
class Group:
    number: int
    raised: tuple[Raised, ...]  # the clearest first

    @property
    def lead(self) -> Checked:
        return self.raised[0].checked

    @property
    def severities(self) -> dict[str, Severity]:
        """By the seats that raised it."""
        ordered = sorted(self.raised, key=lambda each: (each.seat, weight(each.checked.finding.severity)))
        return {each.seat: each.checked.finding.severity for each in ordered}


class _Point(NamedTuple):
    seat: str
    checked: Checked
    finding: Finding
    words: Vector


_Links = dict[int, dict[int, float]]  # likeness; a pair with no link never shares a group


def merge(findings: Mapping[str, Sequence[Checked]], bars: Bars = BARS) -> tuple[Group, ...]:
    """Every finding is in exactly one group. Groups are numbered from 1, in the order of the code."""
    raised = [(seat, checked) for seat in sorted(findings) for checked in findings[seat]]
    words = vectors([checked.finding.problem for _, checked in raised])
    points = [_Point(seat, each, each.finding, vector) for (seat, each), vector in zip(raised, words, strict=True)]
    links: _Links = {index: {} for index in range(len(points))}
    for one, other in _comparable(points):
        if (likeness := _likeness(points[one], points[other])) is not None:
            links[one][other] = links[other][one] = likeness
    clusters = [part for each in _cluster(links, bars.group) for part in _convincing(each, points, links, bars.pair)]
    groups = [sorted((points[index] for index in cluster), key=_clarity, reverse=True) for cluster in clusters]
    groups.sort(key=lambda group: (group[0].finding.file, group[0].finding.line))
    return tuple(
        Group(number, tuple(Raised(point.seat, point.checked) for point in group))
        for number, group in enumerate(groups, 1)
    )


def _comparable(points: Sequence[_Point]) -> Iterator[tuple[int, int]]:
    """Pairs that their places do not tell apart. With no verified line, only the file counts, if one is named."""
    by_file: dict[str, list[int]] = defaultdict(list)
    for index, point in enumerate(points):
        by_file[point.finding.file].append(index)
    nowhere = by_file.pop("", [])
    yield from combinations(nowhere, 2)
    for indexes in by_file.values():
        yield from ((one, other) for one in nowhere for other in indexes)
        loose = [index for index in indexes if not points[index].checked.verified]
        placed = sorted((place.at, index) for index in indexes if (place := points[index].checked.place))
        yield from combinations(loose, 2)
        yield from ((one, other) for one in loose for _, other in placed)
        for position, (at, one) in enumerate(placed):
            for later in range(position + 1, len(placed)):
                if placed[later][0] - at > _NEAR:
                    break
                yield one, placed[later][1]


def _likeness(one: _Point, other: _Point) -> float | None:
    text = cosine(one.words, other.words)
    if one.seat == other.seat:
        repeated = one.checked.verified and one.finding.line == other.finding.line and text >= _REPEAT
        return _PLACE_GAIN * text if repeated else None
    if not _one_place(one.checked, other.checked):
        return None if _names_own_code(one, other) and _names_own_code(other, one) else text
    # Two problems on one line both name its identifiers, so it is the other words that tell whether they are one.
    quoted = set(stems(f"{one.finding.quote} {other.finding.quote}"))
    beyond = cosine(without(one.words, quoted), without(other.words, quoted))
    return max(text / 2, beyond * (_PLACE_GAIN if one.finding.category == other.finding.category else 1))


def _names_own_code(one: _Point, other: _Point) -> bool:
    """Whether a finding is about something in its own quote that the other neither quotes nor mentions."""
    own = set(stems(one.finding.quote)) & one.words.keys()
    return one.checked.verified and bool(own - set(stems(other.finding.quote)) - other.words.keys())


def _one_place(one: Checked, other: Checked) -> bool:
    if not (one.place and other.place) or one.place.removed != other.place.removed:
        return False
    return max(one.finding.line, other.finding.line) - min(one.place.last_line, other.place.last_line) <= _BESIDE


def _cluster(links: _Links, bar: float) -> list[list[int]]:
    """Join the two most alike clusters, on average, until none reach the bar."""
    clusters = {index: [index] for index in links}
    means = {index: dict(linked) for index, linked in links.items()}
    heap = [(-mean, a, b) for a in means for b, mean in means[a].items() if a < b and mean >= bar]
    heapq.heapify(heap)
    fresh = count(len(links))
    while heap:
        _, a, b = heapq.heappop(heap)
        if a not in clusters or b not in clusters:
            continue
        joined, share = next(fresh), len(clusters[a]) / (len(clusters[a]) + len(clusters[b]))
        clusters[joined], means[joined] = clusters.pop(a) + clusters.pop(b), {}
        for other in filter(clusters.__contains__, means[a].keys() & means[b].keys()):
            mean = means[joined][other] = means[other][joined] = share * means[a][other] + (1 - share) * means[b][other]
            if mean >= bar:
                heapq.heappush(heap, (-mean, other, joined))
    return [sorted(cluster) for cluster in clusters.values()]


def _convincing(cluster: list[int], points: Sequence[_Point], links: _Links, bar: float) -> list[list[int]]:
    """The cluster, or each seat's share of it if it rests on two seats that are not alike enough."""
    first = [index for index in cluster if points[index].seat == points[cluster[0]].seat]
    rest = [index for index in cluster if index not in first]
    is_pair = len({points[index].seat for index in rest}) == 1
    return [first, rest] if is_pair and max(links[a][b] for a in first for b in rest) < bar else [cluster]


def _clarity(point: _Point) -> tuple[bool, int]:
    """The fullest wording tends to give both the cause and the effect."""
    return point.checked.verified, -abs(len(point.finding.problem) - _LONG)
