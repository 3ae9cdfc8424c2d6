"""Between a council and a track record: whom to ask first."""

from collections.abc import Sequence
from dataclasses import replace

from moothall.rules.entries import Place
from moothall.rules.frozen import frozen
from moothall.rules.track import ALARM, Track, weights_for
from moothall.rules.weighing import RISK, Weights, next_wave

SEASONED = 10  # the answers that two of a panel's members must have given, before its record is used
RETRY = 0.02  # the least share of councils that ask everyone, to keep the record true
UNCHECKED = 30  # and everyone is asked once this many of the first choice's answers in a row went unchecked


@frozen
class Panel:
    """Each field is one of `Opened`."""

    places: tuple[Place, ...]
    checkable: bool
    weights: Weights | None = None


def set_out(
    track: Track,
    places: Sequence[Place],
    *,
    named: bool,
    options: Sequence[str],
    checkable: bool,
    draw: float,
    risk: float = RISK,
) -> Panel:
    """A council's seats, with those that are not asked at first in reserve. `draw` is uniform from 0 to 1.

    A record has a say only if there are options, or the caller says that the question is `checkable`.
    """
    checkable = checkable or bool(options)
    members = [place.holder.tracked if place.holder else "" for place in places]
    records = [track.of(member) for member in set(members)]
    if not checkable or sum(record.asked - record.failed >= SEASONED for record in records) < 2:
        first = len(places) // 2 + 1 if options and not named else len(places)
        return Panel(_holding_back(places, range(first)), checkable)
    weights = weights_for(track, members, len(options), risk)
    order = sorted(range(len(places)), key=lambda at: weights.place(members[at]))
    first_choice = track.of(weights.members[0].member)
    in_doubt = first_choice.unchecked >= UNCHECKED or first_choice.doubt > ALARM / 2
    # The less is known of some member, the more often everyone is asked.
    if not named and not in_doubt and draw >= max(RETRY, 1 / (1 + min(record.asked for record in records))):
        order = order[: next_wave(weights, len(options), (), [members[at] for at in order])]
    return Panel(_holding_back(places, order), checkable, weights)


def _holding_back(places: Sequence[Place], asked: Sequence[int]) -> tuple[Place, ...]:
    return tuple(replace(place, reserve=at not in asked) for at, place in enumerate(places))
