"""Starting a client's entry as the client would, to see whether moothall answers."""

import logging
import os
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TYPE_CHECKING

import anyio

from moothall.install.places import place_of
from moothall.members.member import Check
from moothall.members.process import shorten
from moothall.rules.frozen import frozen
from moothall.secrecy import redact

if TYPE_CHECKING:
    from mcp import Client

START_SECONDS = 60  # uv may have to fetch it first


@frozen
class Start:
    command: str
    args: tuple[str, ...]
    env: tuple[tuple[str, str], ...]  # the SDK adds HOME and little else
    cwd: str | None


async def probe(start: Start) -> Check:
    from mcp import Client, StdioServerParameters, stdio_client

    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # it would print a traceback for each line that is not MCP
    env = dict(start.env)
    with TemporaryDirectory(prefix="moothall-") as empty, TemporaryFile("w+", errors="replace") as stderr:
        server = StdioServerParameters(command=start.command, args=[*start.args], env=env, cwd=start.cwd or empty)
        tools, server_name, refused, problem = None, "", "", f"It did not answer within {START_SECONDS} s."
        try:
            with anyio.move_on_after(START_SECONDS):
                async with Client(stdio_client(server, stderr)) as client:
                    tools = [tool.name for tool in (await client.list_tools()).tools]
                    server_name = client.server_info.name if client.server_info else ""
                    if "://" in place_of(env) and "hall" in tools:  # a file would be created by the asking
                        refused = await _refusal(client)
        except Exception:  # any program may be there, and each fails in its own way
            problem = "It did not answer tools/list."
        if tools is None:
            stderr.seek(0)
            return Check("fault", f"{problem} {shorten(redact(stderr.read(), os.environ | env).strip(), 450)}")
    if server_name != "moothall":
        return Check("fault", "It starts some other MCP server.")
    if refused:
        return Check("fault", f"It starts, but cannot list rooms. {shorten(redact(refused, os.environ | env), 450)}")
    return Check("ready", f"It starts and lists {len(tools)} tools.")


async def _refusal(client: "Client") -> str:
    """Only a call shows whether its key or password is accepted."""
    try:
        reply = await client.call_tool("hall", {"action": "rooms"})
    except Exception as error:
        return str(error) or type(error).__name__
    return " ".join(block.text for block in reply.content if block.type == "text") if reply.is_error else ""
