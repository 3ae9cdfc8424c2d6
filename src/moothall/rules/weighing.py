"""What blind answers are worth, given their members' records. docs/track-records.md has the method."""

from collections.abc import Sequence
from math import erfc, exp, log, sqrt

from moothall.rules import limits
from moothall.rules.frozen import frozen

ENOUGH_MARKS = 20  # before a record may overrule a majority, trust one member alone, or give a probability
RISK = 0.04  # a council stops once the members not asked are less likely than this to put its verdict right
ALONE = 0.25  # and on one member's word, only if they would put right less than this share of its mistakes
HARDER = 0.5  # how much wider a gap in log-odds between two members is taken to be, where they differ
WRONG_ANSWERS = 10  # how many a question with no options is taken to have

Heard = Sequence[tuple[str, str]]  # a member, and the key of its position


@frozen
class Weight:
    member: str
    right: float  # the chance that its answer is right
    marked: int  # how many of its answers were marked
    echoes: tuple[float, ...]  # for each member in turn, the share of that one's mistakes that it repeats beyond chance


@frozen
class Weights:
    """A track record as it bears on one panel, with the member to ask first in front."""

    members: tuple[Weight, ...]
    checked: int = 0  # the marked verdicts to which the next two were fitted
    shift: float = 0
    slope: float = 1
    risk: float = RISK

    def __post_init__(self) -> None:
        for each in self.members:
            shares = len(each.echoes) == len(self.members) and all(0 <= echo < 1 for echo in each.echoes)
            if not (shares and 0.001 <= each.right <= 0.999):
                raise ValueError("a weight needs a chance between 0 and 1, and such a share for each member")
        if len(self.members) > limits.SEATS or not (abs(self.shift) < 1_000 and abs(self.slope) < 1_000):
            raise ValueError("the weights are out of range")

    def place(self, member: str) -> int:
        return [each.member for each in self.members].index(member)


def wrong_answers(options: int) -> int:
    return options - 1 if options else WRONG_ANSWERS


def logistic(x: float) -> float:
    return 1 / (1 + exp(min(-x, 700)))


def logit(chance: float) -> float:
    return log(chance / (1 - chance))


class Scales:
    """The answers heard so far, weighed. There must be at least one."""

    def __init__(self, weights: Weights, options: int, heard: Heard) -> None:
        self.weights, self.wrong = weights, wrong_answers(options)
        # A question that the best member gets wrong is a hard one, on which the weaker do worse than their records.
        skills = [logit(each.right) for each in weights.members]
        best, harder = max(skills[weights.place(member)] for member, _ in heard), HARDER * (1 - 1 / self.wrong)
        self.right = [logistic(skill - harder * max(0, best - skill)) for skill in skills]
        self.camps: dict[str, list[int]] = {}
        for at, key in sorted((weights.place(member), key) for member, key in heard):
            self.camps.setdefault(key, []).append(at)
        self.support = {key: sum(self._worths(camp)) for key, camp in self.camps.items()}
        self.leader = max(self.support, key=self.support.__getitem__)
        top = self.support[self.leader]
        odds = {key: exp(support - top) for key, support in self.support.items()}
        unheard = max(0, options - len(odds) if options else self.wrong) * exp(-top)  # answers that nobody gave
        total = sum(odds.values()) + unheard
        self.chances = {key: each / total for key, each in odds.items()}
        self.chance_of_none = unheard / total

    def log_odds(self, key: str) -> float:
        return logit(min(max(self.chances[key], 1e-4), 1 - 1e-4))

    def probability(self, key: str) -> float:
        """The chance that the position is right, corrected by how marked verdicts turned out."""
        return logistic(self.weights.shift + self.weights.slope * self.log_odds(key))

    def marks(self, key: str) -> int:
        """How many marked answers stand behind the weight of a position: those of the member who leads it."""
        return min(self.weights.checked, self.weights.members[self.camps[key][0]].marked)

    def majority(self) -> str:
        """The position of more than half of the answers, if any."""
        answers = sum(map(len, self.camps.values()))
        return next((key for key, camp in self.camps.items() if 2 * len(camp) > answers), "")

    def proven(self, key: str) -> bool:
        return self.marks(key) >= ENOUGH_MARKS

    def favourite(self) -> str:
        """The heaviest position, unless that would overrule a majority with too few marks behind it."""
        return self.leader if self.proven(self.leader) else self.majority() or self.leader

    def settled(self, unasked: Sequence[str]) -> bool:
        """Whether to stop here. Until there are marks, that takes two members who agree and outnumber the others."""
        alone = len(self.camps[self.leader]) == 1
        if not self.proven(self.leader) and (alone or self.majority() != self.leader):
            return False
        most = min(self.weights.risk, ALONE * (1 - self.chances[self.leader])) if alone else self.weights.risk
        return self._risk(unasked) < most

    def _risk(self, unasked: Sequence[str]) -> float:
        """The chance that the leader is wrong and that those not asked would outweigh it, by a normal approximation."""
        rest = sorted(map(self.weights.place, unasked))
        worths, mean, variance = self._worths(rest), 0.0, 1e-9
        for at, worth in zip(rest, worths, strict=True):
            weight = self.weights.members[at]
            right = weight.right * (1 - max(weight.echoes[other] for other in self.camps[self.leader]))
            mean, variance = mean + worth * right, variance + worth**2 * right * (1 - right)
        top = self.support[self.leader]
        rivals = [(self.chances[key], top - support) for key, support in self.support.items() if key != self.leader]
        return sum(
            chance * erfc((gap - mean) / sqrt(2 * variance)) / 2
            for chance, gap in (*rivals, (self.chance_of_none, top))
            if gap < sum(worths)
        )

    def _worths(self, camp: Sequence[int]) -> list[float]:
        """For each of some members who agree, the log of how much likelier that is if they are right than wrong."""
        worths = []
        for count, at in enumerate(camp):
            echo = max((self.weights.members[at].echoes[other] for other in camp[:count]), default=0)
            if_right = echo + (1 - echo) * self.right[at]
            if_wrong = echo + (1 - echo) * (1 - self.right[at]) / self.wrong
            worths.append(max(0.0, log(if_right / if_wrong)))
        return worths


def next_wave(weights: Weights, options: int, heard: Heard, unasked: Sequence[str]) -> int:
    """How many of `unasked` to ask now: the fewest who would settle the question if they all backed the leader."""
    leader = Scales(weights, options, heard).leader if heard else "any"
    for count in range(0 if heard else 1, len(unasked)):
        hoped = [*heard, *((member, leader) for member in unasked[:count])]
        if Scales(weights, options, hoped).settled(unasked[count:]):
            return count
    return len(unasked)
