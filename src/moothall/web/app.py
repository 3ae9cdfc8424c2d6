"""The web app: MCP, the API, the dashboard and published guides, on one port."""

from collections.abc import Callable

import anyio
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from moothall.driver.loop import take_over_rooms
from moothall.hall.retention import expire_rooms
from moothall.hall.service import Hall
from moothall.hall.values import THE_HALL
from moothall.rules.refusal import Refusal
from moothall.tasks import task_group
from moothall.web.api import Api
from moothall.web.callers import Callers
from moothall.web.dashboard import serving_dashboard
from moothall.web.listening import address_of, listen
from moothall.web.transports import Events, Streamable

READY_SECONDS = 2  # a call would wait much longer for the database to come back


class Doors:
    """Every way in that is not a page."""

    def __init__(self, callers: Callers, groups: tuple[str, ...]) -> None:
        self._hall, self._api = callers.hall, Api(callers)
        self.streamable, self._events = Streamable(callers, groups), Events(callers, groups)
        self._stopping = False

    @property
    def routes(self) -> list[Route]:
        return [
            Route("/mcp", self.streamable),
            *self._events.routes,
            Route("/api/{call}", self._api.answer, methods=["POST"]),
            Route("/healthz", self._alive),
            Route("/readyz", self._ready),
        ]

    def release_waiters(self) -> None:
        self._stopping = True
        self.streamable.mcp.holds.cut_all()
        self._events.close()
        self._api.close()

    async def _alive(self, _request: Request) -> Response:
        return PlainTextResponse("ok")

    async def _ready(self, _request: Request) -> Response:
        """Anyone may ask, so it gives no more than a fault's code."""
        if self._stopping:
            return PlainTextResponse("stopping", 503)
        try:
            with anyio.fail_after(READY_SECONDS):
                await self._hall.rooms(THE_HALL, most=1)
        except Refusal as fault:
            return PlainTextResponse(fault.code, 503)
        except TimeoutError:
            return PlainTextResponse("no_database", 503)
        return PlainTextResponse("ok")


async def serve_http(
    hall: Hall,
    callers: Callers,
    groups: tuple[str, ...],
    host: str,
    port: int,
    listening: Callable[[str], None],
    stop: anyio.Event,
) -> None:
    """Serve until `stop` is set. `listening` gets the address once the database and the port are both known good."""
    await hall.rooms(THE_HALL, most=1)
    doors = Doors(callers, groups)
    with listen(host, port) as listener:
        address = address_of(host, listener)
        async with (
            doors.streamable.sessions.run(),
            serving_dashboard(hall, listener, address, callers, doors.routes),
            task_group() as tasks,
        ):
            tasks.start_soon(take_over_rooms, hall)
            tasks.start_soon(hall.archive.keep_clear)
            if days := callers.site.retention_days:
                tasks.start_soon(expire_rooms, hall.archive, days)
            listening(address)
            await stop.wait()
            doors.release_waiters()
            tasks.cancel_scope.cancel()
