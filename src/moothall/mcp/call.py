"""One tool call in progress, and how its reply is held back until there is something to say."""

from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import anyio
from mcp.server.context import ServerRequestContext

from moothall.hall.values import OUTCOME, Caller, News
from moothall.mcp.results import news_text
from moothall.rules import limits
from moothall.rules.delivery import needs_no_wait, space_beside
from moothall.rules.frozen import frozen
from moothall.rules.room import Room
from moothall.rules.transcript import status_line

if TYPE_CHECKING:
    from moothall.hall.service import Hall

Context = ServerRequestContext[Any, Any]


class Holds:
    """The replies being held. One that is cut short delivers nothing, since nobody may be left to read it."""

    def __init__(self) -> None:
        self._scopes: dict[anyio.CancelScope, Hashable] = {}
        self._closing = False

    @contextmanager
    def hold(self, request: Hashable) -> Iterator[anyio.CancelScope]:
        with anyio.CancelScope() as scope:
            self._scopes[scope] = request
            if self._closing:
                scope.cancel()
            try:
                yield scope
            finally:
                del self._scopes[scope]

    def cut(self, request: Hashable) -> None:
        """Stateless HTTP cannot say whose request was cancelled. Another's with the same id just returns early."""
        for scope, held in self._scopes.items():
            if held == request:
                scope.cancel()

    def cut_all(self) -> None:
        self._closing = True
        for scope in self._scopes:
            scope.cancel()


def request_key(context: Context, request_id: object) -> Hashable:
    """As much as is known of whose request this is."""
    request = context.request
    return (str(request_id), request and (request.headers.get("user-agent"), request.url.query))


@frozen
class Call:
    hall: "Hall"
    context: Context
    holds: Holds
    caller: Caller
    dashboard: Callable[[], Awaitable[str]]  # its address, once it is running

    async def reply(self, news: News, wait: float, token: str = "") -> str:
        """A seat's news, once it is due or the wait is over."""
        token = token or dict(news.tokens).get(news.seat, "")
        if news.held:
            seat, after, space = news.room.seat(news.seat), str(news.page.after), space_beside(news.tokens)

            def due(room: Room) -> bool:
                now = room.seat(seat.name)
                return now.since != seat.since or needs_no_wait(room, now)

            news = await self._hold(news, wait, due, lambda: self.hall.read(self.caller, token, after, space=space))
        return news_text(news, self.caller, token)

    async def observe(self, news: News, wait: float) -> str:
        """An observer's page: once the members that are due have finished, or if none is, once there is news."""
        after, seen = OUTCOME if news.brief else str(news.page.after), news.room

        def settled(room: Room) -> bool:
            return not room.members_due if seen.members_due else room.head > seen.head

        if wait > 0 and seen.state == "open" and not news.paused:
            news = await self._hold(news, wait, settled, lambda: self.hall.observe(self.caller, seen.id, after))
        return news_text(news, self.caller)

    async def _hold(
        self, news: News, wait: float, until: Callable[[Room], bool], read: Callable[[], Awaitable[News]]
    ) -> News:
        with self.holds.hold(request_key(self.context, self.context.request_id)) as scope:
            await self._wait(news.room, until, min(wait, limits.WAIT))
        request = self.context.request  # over /sse it is long finished, and the stream's end cancels us instead
        if scope.cancel_called or (request and request.url.path.endswith("/mcp") and await request.is_disconnected()):
            return news
        return replace(await read(), tokens=news.tokens, note=news.note)

    async def _wait(self, room: Room, until: Callable[[Room], bool], seconds: float) -> None:
        """While members run, tell a client that asked for progress who is due. A JSON reply cannot carry that."""
        if not room.driven or (self.context.meta or {}).get("progress_token") is None:
            await self.hall.wait(self.caller, room, until, seconds)
            return
        with anyio.move_on_after(seconds):
            while not until(room):
                await self.context.session.report_progress(room.head, message=status_line(room))
                room = await self.hall.next_change(self.caller, room, seconds)
