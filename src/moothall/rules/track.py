"""Track records: one-coin Dawid-Skene, learned one question at a time. docs/track-records.md has the method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from math import log

from moothall.rules.frozen import frozen
from moothall.rules.weighing import (
    ENOUGH_MARKS,
    RISK,
    WRONG_ANSWERS,
    Heard,
    Scales,
    Weight,
    Weights,
    logistic,
    wrong_answers,
)

MEMBERS = 64  # a record forgets the member asked longest ago, beyond this many
CHECKS = 200  # the latest marked verdicts, to which probabilities are fitted
MEMORY = 300  # an answer's say fades by a factor of e over this many later ones
UNMARKED = 0.3  # what an answer judged by agreement counts for, beside a marked one
PRIOR = 3  # how many marked answers the next two guesses count for
FIRST_RIGHT, FIRST_ECHO = 0.7, 0.15
TWINS = 0.8  # two members that agree on this share of the questions where others would differ are nearly one
LUCK = 2.0  # members are taken for equals until their records differ by this many times what luck would give
CAUTION = 0.1  # the share of the usual risk that is taken among equals
ALARM = 7.0  # the log of how much likelier a member's latest answers must be from a worse one, to start its record anew
FIRM_SHIFT, FIRM_SLOPE = 3.0, 10.0  # the precision of the prior that probabilities need no correction


@frozen
class Case:
    """One question's blind answers."""

    answers: tuple[tuple[str, str | None], ...]  # each member asked, and its position's key; None if it gave none
    options: int = 0  # how many; 0 for free text
    truth: str | None = None  # the key of the right position, once marked
    unasked: tuple[str, ...] = ()  # the rest of the panel


@frozen
class Rate:
    """A fading count."""

    hits: float = 0
    tries: float = 0

    def plus(self, hits: float, tries: float) -> "Rate":
        kept = 1 - 1 / MEMORY
        return Rate(self.hits * kept + hits, self.tries * kept + tries)

    def estimate(self, guess: float) -> float:
        return min(max((self.hits + PRIOR * guess) / (self.tries + PRIOR), 0.01), 0.99)


@frozen
class Likeness:
    """How one member follows another."""

    mistakes: Rate = Rate()  # of the other's, those that it repeated beyond chance
    differences: Rate = Rate()  # seen, against those expected of two independent members

    @property
    def echo(self) -> float:
        """Twins look faultless to each other, so they are told by never differing, which takes no marks."""
        alike = min(1 - (self.differences.hits + 1) / (self.differences.tries + 1), 0.99)
        return max(self.mistakes.estimate(FIRST_ECHO), alike if alike > TWINS else 0)


@frozen
class Record:
    """One member's."""

    asked: int = 0
    failed: int = 0
    marked: int = 0
    marked_right: int = 0
    last: int = 0  # the case in which it was last asked
    answering: Rate = Rate()
    right: Rate = Rate()
    guessing: Rate = Rate()  # how often a guess would have been right, on the same questions
    doubt: float = 0  # Page's cumulative sum, of the evidence that it has become worse
    unchecked: int = 0  # its latest answers that nobody marked, and no other member gave
    likeness: Mapping[str, Likeness] = field(default_factory=dict)  # to each member that it has sat with

    def reliability(self, options: int) -> float:
        """Its chance on a question with this many options: what it did beyond guessing, and a guess for the rest."""
        now = _guess(options)
        then = (self.guessing.hits + PRIOR * now) / (self.guessing.tries + PRIOR)
        return min(max(now + (1 - now) * (self.right.estimate(FIRST_RIGHT) - then) / (1 - then), 0.01), 0.99)


@frozen
class Track:
    cases: int = 0
    members: Mapping[str, Record] = field(default_factory=dict)
    checks: tuple[tuple[float, bool], ...] = ()  # a marked verdict's log-odds before the mark, and if it was right
    shift: float = 0
    slope: float = 1

    def of(self, member: str) -> Record:
        return self.members.get(member) or Record()


_STRANGERS = Likeness()


def _guess(options: int) -> float:
    return 1 / options if options else 0


def weights_for(track: Track, members: Iterable[str], options: int = 0, risk: float = RISK) -> Weights:
    """The weights that a council goes by. Members count as equals, but for what luck does not explain.

    Stopping short of a majority loses to the equal vote among equals, and where wrong answers often agree by chance.
    Less of a risk is taken there.
    """
    found = _as_recorded(track, members, options)
    tries = [track.of(each.member).right.tries + PRIOR for each in found.members]
    pairs = list(zip(found.members, tries, strict=True))
    mean = sum(each.right * n for each, n in pairs) / sum(tries)
    noise, spread = mean * (1 - mean), sum(n * (each.right - mean) ** 2 for each, n in pairs)
    real = max(0, spread - LUCK * noise * (len(pairs) - 1)) if len(pairs) > 1 else 0
    # DerSimonian and Laird's estimate of the variance between members.
    between = real and real / (sum(tries) - sum(n * n for n in tries) / sum(tries))
    drawn = (
        replace(each, right=round(mean + (each.right - mean) * between / (between + noise / n), 4)) for each, n in pairs
    )
    risk *= (1 if real else CAUTION) * min(1, wrong_answers(options) / WRONG_ANSWERS)
    return replace(found, members=tuple(drawn), risk=risk)


def _as_recorded(track: Track, members: Iterable[str], options: int) -> Weights:
    """The likeliest to give a right answer comes first. Equals keep their order."""
    records = {member: track.of(member) for member in members}
    right = {member: record.reliability(options) for member, record in records.items()}
    order = sorted(records, key=lambda member: -right[member] * records[member].answering.estimate(1))

    def weight(member: str) -> Weight:
        record = records[member]
        echoes = (round(record.likeness.get(other, _STRANGERS).echo, 3) for other in order)
        return Weight(member, round(right[member], 4), record.marked, tuple(echoes))

    return Weights(tuple(map(weight, order)), len(track.checks), track.shift, track.slope)


def learn(track: Track, case: Case) -> Track:
    """The record after one more case."""
    heard = [(member, key) for member, key in case.answers if key is not None]
    members, rightness = dict(track.members), {}
    if heard and case.truth is not None:
        panel = (*(member for member, _ in case.answers), *case.unasked)
        scales = Scales(weights_for(track, panel, case.options), case.options, heard)
        rightness = {key: float(key == case.truth) for key in scales.chances}
        track = _checked(track, scales.log_odds(scales.leader), scales.leader == case.truth)
    elif len(heard) > 1:  # a lone answer that nobody marked says nothing of its member
        rightness = Scales(_as_recorded(track, dict(heard), case.options), case.options, heard).chances
    for at, (member, key) in enumerate(case.answers):
        record = members.get(member) or Record()
        if key is not None and rightness:
            others = [(other, its) for n, (other, its) in enumerate(case.answers) if n != at and its is not None]
            record = _judged(track, record, key, others, rightness, case)
        checked = case.truth is not None or sum(its == key for _, its in heard) > 1
        members[member] = replace(
            record,
            asked=record.asked + 1,
            failed=record.failed + (key is None),
            unchecked=0 if checked else record.unchecked + 1,
            last=track.cases + 1,
            answering=record.answering.plus(key is not None, 1),
        )
    return replace(track, cases=track.cases + 1, members=_latest(members))


def _judged(
    track: Track, record: Record, key: str, others: Heard, rightness: Mapping[str, float], case: Case
) -> Record:
    marked, own = case.truth is not None, record.reliability(case.options)
    say = 1 if marked else UNMARKED
    by_chance = (1 - own) / wrong_answers(case.options)  # that it gives one particular wrong answer
    likeness = dict(record.likeness)
    for other, its in others:
        before, theirs, mistake = (
            likeness.get(other, _STRANGERS),
            track.of(other).reliability(case.options),
            say * (1 - rightness[its]),
        )
        likeness[other] = Likeness(
            before.mistakes.plus(mistake * ((its == key) - by_chance), mistake * (1 - by_chance)),
            before.differences.plus(its != key, 1 - theirs * own - (1 - theirs) * by_chance),
        )
    doubt = _doubt(record, own, rightness[key], case.options)
    if doubt > ALARM:
        return Record()
    return replace(
        record,
        doubt=doubt,
        guessing=record.guessing.plus(say * _guess(case.options), say),
        marked=record.marked + marked,
        marked_right=record.marked_right + (key == case.truth),
        right=record.right.plus(say * rightness[key], say),
        likeness=likeness,
    )


def _doubt(record: Record, own: float, right: float, options: int) -> float:
    """Its doubt after an answer that is this likely to be right. The worse member is halfway down to guessing."""
    worse = (own + _guess(options)) / 2
    if record.marked < ENOUGH_MARKS or worse >= own:
        return 0
    return max(0, record.doubt + log(right * worse / own + (1 - right) * (1 - worse) / (1 - own)))


def _latest(members: dict[str, Record]) -> dict[str, Record]:
    if len(members) <= MEMBERS:
        return members
    kept = dict(sorted(members.items(), key=lambda item: (item[1].last, item[0]))[-MEMBERS:])
    return {
        member: replace(record, likeness={other: each for other, each in record.likeness.items() if other in kept})
        for member, record in kept.items()
    }


def _checked(track: Track, log_odds: float, right: bool) -> Track:
    checks = (*track.checks, (round(log_odds, 3), right))[-CHECKS:]
    shift, slope = _fitted(checks, track.shift, track.slope)
    return replace(track, checks=checks, shift=shift, slope=slope)


def _fitted(checks: Sequence[tuple[float, bool]], shift: float, slope: float) -> tuple[float, float]:
    """Platt scaling, drawn towards no correction: a few Newton steps from the last fit, each of bounded length."""
    for _ in range(3):
        g0, g1, h00, h01, h11 = FIRM_SHIFT * shift, FIRM_SLOPE * (slope - 1), FIRM_SHIFT, 0.0, FIRM_SLOPE
        for x, right in checks:
            p = logistic(shift + slope * x)
            spread = p * (1 - p)
            g0, g1 = g0 + p - right, g1 + (p - right) * x
            h00, h01, h11 = h00 + spread, h01 + spread * x, h11 + spread * x * x
        determinant = h00 * h11 - h01 * h01
        d0, d1 = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
        length = max(1, abs(d0), 4 * abs(d1))
        shift, slope = shift - d0 / length, max(0.0, slope - d1 / length)
    return round(shift, 4), round(slope, 4)
