"""The members that a caller may seat: their own, or from another machine those that the hall shares."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import anyio

from moothall.rules.entries import Budget, Holder
from moothall.rules.refusal import Refusal
from moothall.rules.text import listed, quoted

if TYPE_CHECKING:
    from moothall.members.member import Member
    from moothall.members.roster import Roster

PANEL = 3


async def load_roster() -> "Roster":
    """Read afresh each time, so that a mended configuration needs no restart."""

    def load() -> "Roster":
        from moothall.members.config_file import load_config
        from moothall.members.roster import Roster

        return Roster(load_config())

    return await anyio.to_thread.run_sync(load)


async def configured_budget() -> Budget:
    config = (await load_roster()).config
    return Budget(config.max_calls, config.max_cost, config.timeout)


async def load_member(spec: str, shared: bool = False) -> "Member":
    """A seat says only that its member is shared. The configuration decides, each time that one is run."""
    roster = await load_roster()
    if shared and spec not in roster.config.shared:
        raise Refusal("unknown_member", f"{spec} is not shared.", "Seat another member.")
    return await anyio.to_thread.run_sync(roster.member, spec)


class OwnMembers:
    """For one call, whose choices share a roster."""

    def __init__(self, user: str) -> None:
        self._user = user
        self._loaded: Roster | None = None

    async def _roster(self) -> "Roster":
        self._loaded = self._loaded or await load_roster()
        return self._loaded

    async def holder(self, spec: str) -> Holder:
        profile = (await load_member(spec)).profile
        return Holder(
            profile.name, family=profile.family, scripted=profile.scripted, user=self._user, model=profile.model
        )

    async def opponent(self, family: str) -> str:
        return await (await self._roster()).opponent(family)

    async def pair(self) -> tuple[str, str]:
        return await (await self._roster()).pair()

    async def families(self) -> dict[str, str]:
        return await (await self._roster()).families()

    async def panel(self) -> tuple[str, ...]:
        return await (await self._roster()).panel()

    async def survey(self) -> list[str]:
        return list(map(str, await (await self._roster()).survey()))


class SharedMembers:
    """It knows their names and families, and nothing else of the operator's."""

    def __init__(self, holders: Sequence[Holder]) -> None:
        self._holders = holders

    async def holder(self, spec: str) -> Holder:
        if found := next((each for each in self._some() if each.member == spec), None):
            return found
        fix = f"Name one of: {listed(each.member for each in self._holders)}."
        raise Refusal("unknown_member", f"This hall shares no member {quoted(spec)}.", fix)

    async def opponent(self, family: str) -> str:
        return min(self._some(), key=lambda each: each.family == family).member

    async def pair(self) -> tuple[str, str]:
        first, *others = self._some()
        return first.member, min([*others, first], key=lambda each: each.family == first.family).member

    async def families(self) -> dict[str, str]:
        return {each.member: each.family for each in self._some()}

    async def panel(self) -> tuple[str, ...]:
        return tuple(each.member for each in self._some()[:PANEL])

    async def survey(self) -> list[str]:
        return [f"{each.member} ({each.family or 'family unknown'}): shared by this hall." for each in self._holders]

    def _some(self) -> Sequence[Holder]:
        if not self._holders:
            fix = (
                "Name plain seats for agents to join, or run your own members with MOOTHALL_URL and `moothall debate`."
            )
            raise Refusal("not_local", "This hall shares no members with callers on other machines.", fix)
        return self._holders


Members = OwnMembers | SharedMembers
