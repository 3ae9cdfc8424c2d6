"""Running a web app on a socket."""

import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import anyio
import uvicorn
from starlette.types import ASGIApp

from moothall.rules.refusal import Refusal
from moothall.tasks import task_group
from moothall.watch.visits import is_watched
from moothall.web.watched import Watched


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise Refusal(
            "cannot_listen", f"{host}:{port} cannot be served: {error}.", "Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def address_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


@asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    """Leaving it, even by cancellation, closes the port and gives requests a few seconds to finish."""
    server = _Server(
        uvicorn.Config(
            Watched(app) if is_watched() else app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
    )

    async def serve() -> None:
        with anyio.CancelScope(shield=True):
            await server.serve([listener])

    async with task_group() as tasks:
        tasks.start_soon(serve)
        try:
            yield
        finally:
            server.should_exit = True


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The entry point handles signals, so that waiters are released and members stopped first."""
        yield
