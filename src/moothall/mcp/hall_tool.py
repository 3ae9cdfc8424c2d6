"""The `hall` tool: what is going on, and this window's part in it."""

import time
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from moothall.hall.values import Summary
from moothall.mcp.arguments import AnyCase, Text
from moothall.mcp.call import Call
from moothall.mcp.tool import Tool
from moothall.rules.pages import START, Passage, fill_page
from moothall.rules.refusal import Refusal
from moothall.rules.review.outline import outline
from moothall.rules.text import counted, indent, listed, one_line
from moothall.rules.transcript import status_line

ROOMS = 20


class HallTool(Tool):
    """note shows text on the dashboard; report sums up this window since reset; lock stops other windows' members."""

    name = "hall"
    action: Annotated[Literal["rooms", "members", "dashboard", "note", "report", "reset", "lock", "unlock"], AnyCase]
    text: Text = ""
    minutes: float = Field(30, description="Of a lock; default 30")

    async def run(self, call: Call) -> str:
        windows, caller = call.hall.windows, call.caller
        match self.action:
            case "rooms":
                rooms = await call.hall.rooms(caller, ROOMS)
                return await _listing(
                    call, f"{counted(len(rooms), 'room')}, newest first", list(map(_room, rooms)), "room_read(room=…)"
                )
            case "members":
                members = [one_line(each, 600) for each in await call.hall.members(caller)]
                return await _listing(
                    call, counted(len(members), "member"), members, "name one as a seat, b=<member>, or in members."
                )
            case "report":
                rooms = await windows.rooms(caller, ROOMS)
                reports = ["\n".join(_report(each)) for each in reversed(rooms)]
                return await _listing(
                    call, f"{counted(len(rooms), 'room')} since the last reset, newest first", reports, "nothing."
                )
            case "dashboard":
                if not (caller.local or caller.signed_in):
                    raise Refusal("not_local", "The dashboard is only for the hall's own machine.", "Use room_read.")
                return f"{caller.address or await call.dashboard()}\nnext: give the user that address."
            case "note":
                await windows.note(caller, self.text)
                return "noted\nnext: nothing."
            case "reset":
                await windows.reset(caller)
                return "the report starts afresh, and nothing was deleted\nnext: nothing."
            case "lock":
                key = await windows.lock(caller, self.text, self.minutes)
                return (
                    f'locked for {self.minutes:g} minutes\nnext: hall(action="unlock", text="{key}") when you are done.'
                )
            case "unlock":
                return (
                    f"{'unlocked' if await windows.unlock(caller, self.text) else 'it was not locked'}\nnext: nothing."
                )


async def _listing(call: Call, heading: str, items: list[str], following: str) -> str:
    from moothall.hall.locks import describe

    lock = await call.hall.windows.lock_on(call.caller)
    page = fill_page((Passage(number, item) for number, item in enumerate(items, 1)), START)
    cut = f"{len(items) - page.after.whole} more do not fit." if page.more else ""
    return "\n".join(
        filter(None, (heading, describe(lock, time.time()) if lock else "", page.text, cut, f"next: {following}"))
    )


def _room(summary: Summary) -> str:
    return f"{status_line(summary.room, summary.paused)}\n{indent(one_line(summary.title))}"


def _report(summary: Summary) -> Iterator[str]:
    yield _room(summary)
    if votes := listed(f"{seat.name} {seat.vote}" for seat in summary.room.seats if seat.vote):
        yield f"Votes: {votes}"
    if (ended := summary.ended) and (receipt := ended.receipt):
        yield (
            f"Outcome: version {receipt.version} of {receipt.guide}"
            if receipt.guide
            else f"Outcome: {ended.state}, {ended.reason}"
        )
        if decision := ended.decision or receipt.verdict:
            yield indent(one_line(decision, 300))
        if receipt.report:
            yield outline(receipt.report, receipt.problems).summary
        if receipt.verdict and summary.room.traits.sealed_rounds and (receipt.agreed or receipt.dissent):
            sides = (listed(voice.seat for voice in voices) or "nobody" for voices in (receipt.agreed, receipt.dissent))
            yield "For: {}. Against: {}.".format(*sides)
        if calls := sum(spend.calls for spend in receipt.spending):
            yield f"Spent: {counted(calls, 'model call')}"
