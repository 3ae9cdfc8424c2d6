"""Turning seats as written (`codex=codex:MODEL`) into holders. Members come only from a configuration."""

from collections.abc import Sequence

from moothall.hall.members import Members
from moothall.hall.values import Caller, Opening
from moothall.rules import limits
from moothall.rules.entries import Holder, Place, Settings
from moothall.rules.formats import TRAITS
from moothall.rules.names import free_name, plain_name
from moothall.rules.refusal import Refusal
from moothall.rules.seating import ALL_SEATS, parse_seat, set_out
from moothall.rules.text import fold, listed, quoted

_OWN_NAMES = {"anthropic": "claude", "openai": "codex", "google": "gemini"}
_BENCH = ("pro", "con", "judge")


async def cast(caller: Caller, members: Members, opening: Opening) -> tuple[tuple[Place, ...], str]:
    """A new room's seats, and the one that its caller takes."""
    limits.check_count("seats", len(opening.seats), limits.SEATS)
    own = opening.seat.strip()
    written = [parse_seat(seat) for seat in opening.seats]
    if not written:
        written, own = await _default_seats(caller, members, own, opening.settings)
    elif own not in ("", ALL_SEATS) and all(member and fold(name) != fold(own) for name, member in written):
        written.insert(0, (parse_seat(own)[0], ""))
    limits.check_count("seats", len(written), limits.SEATS)
    personas = _personas(opening.personas, [name for name, _ in written])
    wanted = [
        Place(name, False, await holder_for(caller, members, member), personas.get(fold(name), ""))
        for name, member in written
    ]
    return set_out(wanted, opening.judges, opening.settings), own


async def panel(caller: Caller, members: Members, named: Sequence[str]) -> tuple[Place, ...]:
    """A council's seats. The hall decides which of them wait in reserve."""
    limits.check_count("members", len(named), limits.SEATS)
    specs = named or await members.panel()
    places: list[Place] = []
    for member in specs:
        holder = await holder_for(caller, members, member.strip())
        if holder is None or holder.person:
            raise Refusal("unknown_member", f"{quoted(member)} is not a member.", 'hall(action="members") lists them.')
        name = free_name(seat_for(holder.member), [place.name for place in places])
        places.append(Place(name, holder=holder))
    return tuple(places)


async def holder_for(caller: Caller, members: Members, member: str) -> Holder | None:
    if not member:
        return None
    if member == "person":
        return Holder(person=True)
    return await members.holder(await members.opponent(caller.holder.family) if member == "auto" else member)


async def _default_seats(
    caller: Caller, members: Members, own: str, settings: Settings
) -> tuple[list[tuple[str, str]], str]:
    """An agent faces a member. A person at the command line sets two members against each other."""
    watching, judged = caller.holder.person and not own, settings.format == "debate"
    if TRAITS[settings.format].open_seating and not watching:
        return [], own
    if own == ALL_SEATS:
        if not judged:
            raise Refusal("too_few_seats", 'seat="*" takes every seat, and none is named.', "List them in seats.")
        return [(name, "") for name in _BENCH], own
    first, second = await members.pair() if watching else ("", await members.opponent(caller.holder.family))
    if judged:
        own = "" if watching else own or "pro"
        sides = (first or second, second)
        bench = (*sides, _judge(await members.families(), sides, caller.holder.family))
        return [(name, "" if name == fold(own) else member) for name, member in zip(_BENCH, bench, strict=True)], own
    name = (
        seat_for(first) if watching else parse_seat(own)[0] if own else _OWN_NAMES.get(caller.holder.family, "caller")
    )
    return [(name, first), (free_name(seat_for(second), [name]), second)], "" if watching else name


def _judge(families: dict[str, str], sides: tuple[str, str], callers: str) -> str:
    """One that is akin to neither side if there is such, or else at least another member."""
    arguing = {callers, *(families.get(side, "") for side in sides)} - {""}
    others = [member for member in families if member not in sides]
    return min(others, key=lambda member: families[member] in arguing, default=sides[0])


def _personas(written: Sequence[str], seats: Sequence[str]) -> dict[str, str]:
    personas = {fold(name): words.strip() for name, _, words in (each.partition("=") for each in written)}
    if stray := next((name for name, words in personas.items() if name not in map(fold, seats) or not words), None):
        raise Refusal(
            "bad_persona",
            f"{quoted(stray)} gives no seat a persona.",
            f"Write SEAT=persona, for one of: {listed(seats)}.",
        )
    return personas


def seat_for(member: str) -> str:
    return plain_name(member.partition(":")[0]) or "member"
