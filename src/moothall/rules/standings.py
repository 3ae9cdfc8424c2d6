"""How a project's members and councils have done, in plain counts."""

from collections import defaultdict
from collections.abc import Sequence

from moothall.rules.entries import Holder
from moothall.rules.frozen import frozen
from moothall.rules.lessons import Lesson, Part
from moothall.rules.text import counted, one_line

BANDS = 10


@frozen
class Share:
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count / self.of:.0%} ({self.count:,} of {self.of:,})"


@frozen
class Standing:
    """One member's, with one model."""

    holder: Holder
    right: Share  # of its marked blind answers
    changed: Share  # of the councils in which it answered again after hearing the others
    failed: Share  # of the councils that asked it for a blind answer
    calls: int
    seconds_a_call: float | None
    cost: float | None  # US dollars, over the calls that reported one
    unpriced_calls: int

    @property
    def notes(self) -> str:
        """What tells it from other members of its name."""
        holder = self.holder
        model = f"shared, model #{holder.model[:4]}" if holder.shared else holder.model or holder.family
        return one_line(", ".join(filter(None, (model, holder.user, "scripted" * holder.scripted))), 300)

    @property
    def cells(self) -> tuple[str, ...]:
        """In words, under `HEADINGS`."""
        cost = "unknown" if self.cost is None else f"{'at least ' * bool(self.unpriced_calls)}${self.cost:.4f}"
        return (
            str(self.right) if self.right.of else "no marks",
            str(self.changed) if self.changed.of else "never argued",
            str(self.failed),
            f"{self.calls:,}",
            "unknown" if self.seconds_a_call is None else f"{self.seconds_a_call:.1f} s",
            cost,
        )


HEADINGS = ("Right at first", "Changed its mind", "Failed", "Calls", "Time a call", "Cost")


@frozen
class Band:
    """The marked councils whose receipts showed a probability within one tenth."""

    shown: float  # their mean
    right: Share


@frozen
class Standings:
    project: str
    councils: int
    verdicts_right: Share  # of the marked councils; one with no verdict was not right
    members: tuple[Standing, ...]
    calibration: tuple[Band, ...]

    @property
    def headline(self) -> str:
        councils, right = counted(self.councils, "council"), self.verdicts_right
        return f"{councils}, {right.of:,} marked. Right verdicts: {right}." if right.of else f"{councils}, none marked."


def standings_of(project: str, lessons: Sequence[Lesson]) -> Standings:
    parts: dict[str, list[tuple[Part, str | None]]] = defaultdict(list)
    bands: dict[int, list[tuple[float, bool]]] = defaultdict(list)
    for lesson in lessons:
        for part in lesson.parts:
            parts[part.holder.tracked].append((part, lesson.truth))
        if lesson.shown and lesson.truth:
            key, probability = lesson.shown
            bands[min(int(probability * BANDS), BANDS - 1)].append((probability, key == lesson.truth))
    members = sorted(map(_standing, parts.values()), key=lambda each: each.holder.member)
    calibration = (
        Band(round(sum(shown for shown, _ in band) / len(band), 3), _share([right for _, right in band]))
        for _, band in sorted(bands.items())
    )
    verdicts = _share([lesson.verdict == lesson.truth for lesson in lessons if lesson.truth])
    return Standings(project, len(lessons), verdicts, tuple(members), tuple(calibration))


def _standing(parts: Sequence[tuple[Part, str | None]]) -> Standing:
    spending = [part.spend for part, _ in parts if part.spend]
    calls, costs = sum(each.calls for each in spending), [each.cost for each in spending if each.cost is not None]
    finished = calls - sum(each.unfinished_calls for each in spending)
    return Standing(
        holder=parts[0][0].holder,
        right=_share([part.answer == truth for part, truth in parts if truth and part.answer]),
        changed=_share([part.later != part.answer for part, _ in parts if part.later]),
        failed=_share([part.answer is None for part, _ in parts]),
        calls=calls,
        seconds_a_call=sum(each.seconds for each in spending) / finished if finished > 0 else None,
        cost=sum(costs) if costs else None,
        unpriced_calls=sum(each.unpriced_calls for each in spending),
    )


def _share(outcomes: Sequence[bool]) -> Share:
    return Share(sum(outcomes), len(outcomes))
