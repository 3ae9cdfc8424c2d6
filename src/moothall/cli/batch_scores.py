"""What a batch shows of its council and of each member. Only finished councils with a truth are scored."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from moothall.cli.batch_file import Row
from moothall.hall.batches import Result
from moothall.rules.entries import Place, Spend
from moothall.rules.frozen import frozen

CHANCE = 0.05  # a split that luck gives more often than this shows nothing


@frozen
class Cost:
    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    seconds: float = 0
    uncounted_calls: int = 0
    unpriced_calls: int = 0


@dataclass
class MemberScore:
    seat: str
    member: str
    scripted: bool
    cost: Cost = field(default_factory=Cost)
    answered: int = 0
    failed: int = 0
    not_asked: int = 0
    scored: int = 0  # its blind answers to questions that are scored
    right: int = 0
    council_right: int = 0  # of those same questions
    only_council_right: int = 0
    only_member_right: int = 0


@dataclass
class CouncilScore:
    cost: Cost
    states: dict[str, int]
    scored: int = 0
    right: int = 0
    wrong: int = 0
    no_verdict: int = 0


@frozen
class Comparison:
    """The council against its best member, on the questions that this member answered."""

    best: str
    only_council_right: int
    only_member_right: int
    p: float
    better: str | None  # `council` or `member`; None if the numbers cannot tell


@dataclass
class Scores:
    council: CouncilScore
    members: list[MemberScore] = field(default_factory=list)
    comparison: Comparison | None = None


def state_of(result: Result | None) -> str:
    return result.state if result else "not_asked"


def score(places: Sequence[Place], asked: Sequence[tuple[Row, Result | None]]) -> Scores:
    """`asked` has each question once."""
    spending = [spend for _, result in asked if result for spend in result.spending]
    council = CouncilScore(_cost(spending), dict(Counter(state_of(result) for _, result in asked)))
    members: dict[str, MemberScore] = {}
    for place in places:
        assert place.holder is not None
        name = place.holder.member
        again = any(each.member == name for each in members.values())  # its first seat has the cost of all
        cost = Cost() if again else _cost([spend for spend in spending if spend.member == name])
        members[place.name] = MemberScore(place.name, name, place.holder.scripted, cost)
    for row, result in asked:
        if result:
            _count(row, result, council, members)
    return Scores(council, list(members.values()), _compare(list(members.values())))


def _count(row: Row, result: Result, council: CouncilScore, members: dict[str, MemberScore]) -> None:
    scored = bool(row.truth) and result.finished
    council_right = scored and bool(result.verdict) and row.is_right(result.verdict)
    if scored:
        council.scored += 1
        council.right += council_right
        council.wrong += bool(result.verdict) and not council_right
        council.no_verdict += not result.verdict
    for answer in result.answers:
        member = members.get(answer.seat)
        if member is None or member.member != answer.holder.member:  # one that the room's owner seated
            continue
        member.answered += answer.state in ("answered", "sealed")
        member.failed += answer.state == "failed"
        member.not_asked += answer.state == "not_asked"
        if scored and answer.state == "answered":
            right = row.is_right(answer.position)
            member.scored += 1
            member.right += right
            member.council_right += council_right
            member.only_council_right += council_right and not right
            member.only_member_right += right and not council_right


def _compare(members: Sequence[MemberScore]) -> Comparison | None:
    """A member that answered under half as many as another cannot be the best: a lucky few would make it so."""
    most = max(member.scored for member in members)
    if len(members) < 2 or not most:
        return None
    best = max((each for each in members if 2 * each.scored >= most), key=lambda m: (m.right / m.scored, m.scored))
    wins, losses = best.only_council_right, best.only_member_right
    p = sign_test(wins, losses)
    return Comparison(best.seat, wins, losses, p, None if p >= CHANCE else "council" if wins > losses else "member")


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven, either way, between equals: McNemar's exact test."""
    tail = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))


def _cost(spending: Sequence[Spend]) -> Cost:
    prices = [spend.cost for spend in spending if spend.cost is not None]
    return Cost(
        sum(spend.calls for spend in spending),
        _known(spend.input_tokens for spend in spending),
        _known(spend.output_tokens for spend in spending),
        math.fsum(prices) if prices else None,
        round(sum(spend.seconds for spend in spending), 3),
        sum(spend.uncounted_calls for spend in spending),
        sum(spend.unpriced_calls for spend in spending),
    )


def _known(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
