"""What each user may take. Counts commit with the work that they count, so they are exact across replicas."""

import math
from datetime import UTC, datetime

from sqlalchemy import Connection

from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.store import usage
from moothall.store.usage import Quota

MINUTE, DAY = 60, 86_400
_TERMS: dict[Quota, tuple[str, str, int]] = {  # the setting, what it counts, and its period
    "rooms": ("rooms_a_day", "rooms a day", DAY),
    "bytes": ("stored_bytes", "stored bytes", 0),
    "requests": ("requests_a_minute", "requests a minute", MINUTE),
    "calls": ("shared_calls_a_day", "calls a day to shared members", DAY),
    "cost": ("shared_cost_a_day", "US dollars a day on shared members", DAY),
}


@frozen
class Allowance:
    """How one quota stands for one user."""

    counts: str
    taken: float
    limit: float
    resets_at: float | None


@frozen
class Quotas:
    """None is no limit."""

    rooms_a_day: int | None = None
    stored_bytes: int | None = None
    requests_a_minute: int | None = None
    shared_calls_a_day: int = 100
    shared_cost_a_day: float | None = None

    def limit(self, quota: Quota) -> float | None:
        limit: float | None = getattr(self, _TERMS[quota][0])
        return limit

    def take(self, connection: Connection, user: str, quota: Quota, now: float) -> None:
        """Count one more, or refuse."""
        if (limit := self.limit(quota)) is not None and count(connection, user, quota, now, 1) > limit:
            raise self.refusal(quota, now)

    def check_left(self, connection: Connection, user: str, quota: Quota, now: float) -> None:
        limit = self.limit(quota)
        if limit is not None and usage.taken(connection, user, quota, _began(quota, now), now) >= limit:
            raise self.refusal(quota, now)

    def allowances(self, connection: Connection, user: str, now: float) -> list[Allowance]:
        return [
            Allowance(counts, usage.taken(connection, user, quota, _began(quota, now), now), limit, _resets(quota, now))
            for quota, (_, counts, _) in _TERMS.items()
            if (limit := self.limit(quota)) is not None
        ]

    def refusal(self, quota: Quota, now: float) -> "OverQuota":
        problem = f"This hall's quota of {self.limit(quota):,} {_TERMS[quota][1]} is reached."
        if (resets := _resets(quota, now)) is None:
            return OverQuota("over_quota", problem, "It never resets: delete rooms, guides or notes to make space.")
        seconds = math.ceil(resets - now)
        left = f"{seconds} s" if seconds <= MINUTE else f"{seconds // 3600} h {seconds % 3600 // MINUTE} min"
        fix = f"It resets in {left}, at {datetime.fromtimestamp(resets, UTC):%Y-%m-%d %H:%M} UTC."
        return OverQuota("over_rate" if quota == "requests" else "over_quota", problem, fix, seconds)


class OverQuota(Refusal):
    def __init__(self, code: str, problem: str, next_step: str, seconds: int = 0) -> None:
        super().__init__(code, problem, next_step)
        self.seconds = seconds  # until it resets, if it does


def count(connection: Connection, user: str, quota: Quota, now: float, amount: float) -> float:
    return usage.take(connection, user, quota, _began(quota, now), now, amount)


def _began(quota: Quota, now: float) -> float:
    period = _TERMS[quota][2]
    return now // period * period if period else 0


def _resets(quota: Quota, now: float) -> float | None:
    period = _TERMS[quota][2]
    return _began(quota, now) + period if period else None
