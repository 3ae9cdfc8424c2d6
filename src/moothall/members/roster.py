"""Which members this user has, and which of them take a seat when none is named."""

import asyncio
import os
import shutil
from dataclasses import replace

from moothall.members.api import ApiMember
from moothall.members.claude import ClaudeMember
from moothall.members.codex import CodexMember
from moothall.members.command import CommandMember
from moothall.members.config import API_KINDS, CLI_KINDS, Config, Kind, MemberConfig
from moothall.members.endpoint import find_endpoint, key_variable
from moothall.members.families import family_of
from moothall.members.gemini import GeminiMember
from moothall.members.limits import window_of
from moothall.members.member import Check, Member, Profile
from moothall.rules.frozen import frozen
from moothall.rules.refusal import Refusal
from moothall.settings import config_path

ONLY_BY_NAME = "No member takes a seat unless it is named."


@frozen
class Listing:
    spec: str
    family: str  # empty if unknown
    billed: bool | None  # by the token; None if that is up to the program that is run
    check: Check
    offer: bool = False  # a key that nothing is set up to use: it runs only when a seat names it

    def __str__(self) -> str:
        traits = ", ".join(filter(None, [self.family, "billed by the token" if self.billed else ""]))
        line = f"{self.spec} ({traits or 'family unknown'}): {self.check.state}. {self.check.detail} {self.check.fix}"
        return " ".join(line.split())


class Roster:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._surveyed: list[Listing] | None = None  # kept, since it runs each CLI

    def member(self, spec: str) -> Member:
        """The member that `NAME` or `NAME:MODEL` stands for. Keep it: it learns what its server accepts."""
        config = self.config.resolve(spec)
        if config.kind not in API_KINDS:
            return _program(_profile(spec, config, window_of(config, None)), config)
        endpoint = find_endpoint(spec.partition(":")[0], config)
        return ApiMember(_profile(spec, config, window_of(config, endpoint)), config, endpoint)

    def shared(self) -> dict[str, tuple[str, str]]:
        """The family and model of each member that is marked `shared`."""
        return {name: (_family(each), each.model) for name, each in self.config.members.items() if each.shared}

    async def opponent(self, family: str) -> str:
        """The member to face a caller of `family`, which is empty if unknown."""
        return _least_like(family, await self._usable()).spec

    async def pair(self) -> tuple[str, str]:
        """Two members for a debate, of different families if the user has them."""
        first, *others = await self._usable()
        return first.spec, _least_like(first.family, [*others, first]).spec

    async def families(self) -> dict[str, str]:
        """Of each member that may be picked unnamed."""
        return {each.spec: each.family for each in await self._usable()}

    async def panel(self) -> tuple[str, ...]:
        """The configured council, or else the signed-in CLIs. With neither, up to three of the user's own members."""
        if self.config.council:
            return self.config.council
        usable = await self._usable()
        clis = [each for each in usable if each.spec in CLI_KINDS]
        by_family = {each.family or each.spec: each.spec for each in reversed(clis or usable)}
        return tuple(each.spec for each in usable if each.spec in by_family.values())[:3]

    async def survey(self) -> list[Listing]:
        """Configured members, then agent CLIs, then the vendors whose key is in the environment."""
        names = dict.fromkeys([*self.config.members, *CLI_KINDS, *filter(key_variable, API_KINDS)])
        return list(await asyncio.gather(*map(self.listing, names)))

    async def listing(self, spec: str) -> Listing:
        name = spec.partition(":")[0]
        config = self.config.settings(spec)
        family = _family(config)
        billed: bool | None = True if config.kind in API_KINDS else None
        try:
            if config.kind in API_KINDS:
                endpoint = find_endpoint(name, config)
                billed = bool(endpoint.key)
                if not config.model:
                    found = f"A key is in {endpoint.key_source}." if billed else f"It is set to {endpoint.url}."
                    check = Check("unchecked", found, f"To use it, name {name}:MODEL.")
                    return Listing(f"{name}:MODEL", family, billed, check, offer=True)
            check = await self.member(spec).check()
        except Refusal as refusal:
            check = Check("fault", refusal.problem, refusal.next_step)
        if check.stray_key and name not in self.config.members:
            return Listing(spec, family, True, replace(check, fix=f"To use it, name {spec}."), offer=True)
        subscribed = config.kind in CLI_KINDS and check.state == "ready"
        return Listing(spec, family, False if subscribed else billed, check)

    async def _usable(self) -> list[Listing]:
        """Members that may run without being named: the configured ones, then the signed-in CLIs."""
        listings = self._surveyed = self._surveyed or await self.survey()
        sound = [each for each in listings if not each.offer and each.check.state != "fault"]
        if not sound:
            offers = " ".join(f"{each.check.detail} {each.check.fix}" for each in listings if each.offer)
            if offers:
                raise Refusal("no_member", ONLY_BY_NAME + self._faults(listings), f"{offers} {how_to_name()}")
            raise Refusal("no_member", f"No member can take a seat.{self._faults(listings)}", first_member())
        # Any other CLI was set up to run on a key, so it is used only when this user runs an agent in no other way.
        return [each for each in sound if each.spec in self.config.members or each.check.state == "ready"] or sound

    def _faults(self, listings: list[Listing]) -> str:
        """Why each is of no use. The CLIs that are simply not there share one sentence."""
        absent = [each.spec for each in listings if self.lacks(each.spec)]
        others = [each for each in listings if not each.offer and each.spec not in absent]
        faults = "".join(f" {each.spec}: {each.check.detail} {each.check.fix}".rstrip() for each in others)
        return faults + (f" Not on PATH ({os.environ.get('PATH', '')}): {', '.join(absent)}." if absent else "")

    def lacks(self, spec: str) -> bool:
        """Whether it is an agent CLI that is neither installed nor asked for by the configuration."""
        wanted = {*self.config.members, *(each.partition(":")[0] for each in self.config.council)}
        return spec in CLI_KINDS and spec not in wanted and not shutil.which(spec)


def first_member() -> str:
    """The ways to get a member, for a user who has none."""
    return (
        "Install and sign in to Claude Code, Codex or Gemini CLI; or set a key such as OPENROUTER_API_KEY and name "
        f"the member openrouter:MODEL; or add a member to {config_path()}. `moothall demo` needs none."
    )


def how_to_name() -> str:
    """For a user who has only keys."""
    return (
        f"Name one as a council's member, or in a seat as SEAT=MEMBER; or add it to {config_path()}; "
        "or sign in to Claude Code, Codex or Gemini CLI."
    )


def _least_like(family: str, listings: list[Listing]) -> Listing:
    """The first of another family, else the first that may be, else the first."""
    if not family:
        return listings[0]
    return min(listings, key=lambda each: (each.family == family, not each.family))


def _family(config: MemberConfig) -> str:
    return config.family.lower() or family_of(config.kind, config.model)


def _profile(spec: str, config: MemberConfig, window: int) -> Profile:
    return Profile(
        name=spec,
        family=_family(config),
        window=window,
        timeout=config.timeout,
        persona=config.persona,
        reads_files=config.kind in CLI_KINDS,
        in_folder=config.kind not in API_KINDS,
        scripted=config.scripted,
        model=config.model,
    )


def _program(profile: Profile, config: MemberConfig) -> Member:
    programs: dict[Kind, type[ClaudeMember | CodexMember | GeminiMember | CommandMember]] = {
        "claude": ClaudeMember,
        "codex": CodexMember,
        "gemini": GeminiMember,
        "command": CommandMember,
    }
    return programs[config.kind](profile, config)
