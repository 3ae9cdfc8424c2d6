"""Commands that serve MCP."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from moothall.cli.running import collect_garbage_again, run, run_until_signal
from moothall.mcp.groups import parse_groups
from moothall.rules.refusal import Refusal

if TYPE_CHECKING:
    from pathlib import Path

    import anyio

    from moothall.hall.quotas import Quotas
    from moothall.hall.service import Hall
    from moothall.settings import Link
    from moothall.web.callers import Callers


Tools = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GROUPS", help="Any of rooms, council, memory (the default three), ephor and multiagentdebate."
    ),
]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8787,
    auth: Annotated[
        bool | None,
        typer.Option(
            "--auth/--no-auth",
            help="Ask everyone for a key, as a hall behind a proxy must; or nobody. "
            "By default, all are asked but this machine's callers, on loopback and with no public URL.",
            show_default=False,
        ),
    ] = None,
    tools: Tools = None,
) -> None:
    """Serve MCP over HTTP, and the dashboard."""
    collect_garbage_again()  # it runs for long, so its imports' garbage matters more than their time
    from moothall.hall.project import servers_caller
    from moothall.settings import database_location, remote_link
    from moothall.watch.logs import start_logging
    from moothall.watch.otlp import exporting_telemetry
    from moothall.web.app import serve_http
    from moothall.web.callers import Callers
    from moothall.web.guard import is_loopback
    from moothall.web.site import load_site

    if remote_link():
        raise Refusal("usage", "MOOTHALL_URL names another hall, and `serve` is one itself.", "Unset it.")
    groups, site, loopback = parse_groups(tools or ()), load_site(), is_loopback(host)

    async def work(stop: "anyio.Event") -> None:
        async with _served_hall(database_location(), groups, show=False, quotas=site.quotas) as hall:
            callers = Callers(hall, servers_caller(), loopback, auth, site)
            if site.log or callers.signs_in:
                start_logging(site.log or "json")
            await serve_http(hall, callers, groups, host, port, lambda address: _announce(address, callers), stop)

    with exporting_telemetry():
        run(work)


def _announce(address: str, callers: "Callers") -> None:
    from moothall.install.connecting import connect_lines

    print(f"moothall is serving {address}/mcp, with its data in {callers.hall.views.database_label}\n")
    if callers.signs_in:
        print("Every caller needs a key. Make one here with: moothall keys create EMAIL\n")
    public = callers.site.public_url or address
    print(*(f"  {line}" for line in connect_lines(public, "KEY" if callers.signs_in else "")), sep="\n")
    print('\nConnect your agents with those lines, then say: "Debate our error handling policy until consensus."')
    if callers.signs_in or not callers.loopback:
        print("Add ?project=NAME to the address to keep rooms with a project.")
    else:
        print("Add ?project=/path/to/repository to the address to keep rooms with a project, and let members read it.")
        print(f"Without that, members read {callers.own.folder or 'no files'}. The dashboard is at {address}")


def stdio(
    tools: Tools = None,
    show: Annotated[
        bool, typer.Option("--show", help="Print this window's rooms to standard error as they go.")
    ] = False,
) -> None:
    """Serve MCP over standard input and output."""
    groups = parse_groups(tools or ())

    async def work() -> None:
        from moothall.mcp.stdio import serve_stdio
        from moothall.settings import hall_location

        await serve_stdio(partial(_served_hall, hall_location(), groups, show), groups)

    run_until_signal(work, exit_code=0)


@asynccontextmanager
async def _served_hall(
    location: "Link | Path | str", groups: tuple[str, ...], show: bool, quotas: "Quotas | None" = None
) -> AsyncIterator["Hall"]:
    import anyio

    from moothall.driver.loop import driven_hall
    from moothall.tasks import task_group

    async def dashboard() -> str:
        from moothall.web.address import dashboard_address

        async with starting:
            return await dashboard_address(hall, tasks)

    starting = anyio.Lock()
    async with driven_hall(location, quotas) as hall, task_group() as tasks, AsyncExitStack() as stack:
        hall.dashboard = dashboard
        stack.callback(tasks.cancel_scope.cancel)
        if show or "multiagentdebate" in groups:
            from moothall.cli.following import showing

            await stack.enter_async_context(showing(hall))
        collect_garbage_again()
        yield hall


def demo() -> None:
    """Play a scripted debate through the real server, with no key."""
    from moothall.cli.demo import play

    raise typer.Exit(run_until_signal(play))
