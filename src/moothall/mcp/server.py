"""The MCP server, on the SDK's low-level API: its tool layer would turn a body of `null` into no body at all."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from moothall import __version__
from moothall.hall.values import Caller
from moothall.mcp import prompts, resources
from moothall.mcp.call import Call, Context, request_key
from moothall.mcp.groups import DEFAULT, instructions, tools_of
from moothall.mcp.tool import Tool
from moothall.mcp.watched import CountedHolds, tool_call
from moothall.members.families import client_family
from moothall.rules import limits
from moothall.rules.names import plain_name
from moothall.rules.refusal import Fault, Refusal
from moothall.rules.text import quoted

if TYPE_CHECKING:
    from moothall.hall.service import Hall

OpenHall = Callable[[], Awaitable["Hall"]]
Identify = Callable[[Context], Awaitable[Caller]]


def already_open(hall: "Hall") -> OpenHall:
    async def get() -> "Hall":
        return hall

    return get


class HallServer:
    """The handlers. `identify` says who is calling, which only the transport knows.

    Listing the tools needs no hall, so `hall` may open one on first use, and nothing here imports the store.
    """

    def __init__(self, hall: OpenHall, identify: Identify, groups: Sequence[str] = DEFAULT) -> None:
        self.hall, self.identify, self.groups, self.holds = hall, identify, groups, CountedHolds()
        self.tools = tools_of(groups)
        self.server: Server[object] = Server(
            "moothall",
            version=__version__,
            instructions=instructions(groups),
            get_tool_input_schema=lambda _name: None,  # no argument is mirrored in a header
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
        )
        self.server.middleware.clear()  # the SDK's spans, which would carry what clients wrote; `watched` has ours
        self.server.add_notification_handler(
            "notifications/cancelled", types.CancelledNotificationParams, self._cancelled
        )

    @cached_property
    def _listings(self) -> list[types.Tool]:
        return [tool.listing() for tool in self.tools.values()]

    async def _caller(self, context: Context) -> Caller:
        caller = await (await self.hall()).projects.welcome(await self.identify(context))
        named = context.session.client_params
        name = named.client_info.name if named else caller.holder.client
        return _as_client(caller, name[: limits.NOTE])  # the cache keeps its keys

    async def _dashboard(self) -> str:
        if (dashboard := (await self.hall()).dashboard) is None:
            raise Refusal(
                "no_dashboard", "This process serves no dashboard.", "Have the user run `moothall dashboard`."
            )
        return await dashboard()

    async def _list_tools(self, _context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._listings)

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        with tool_call(context, params.name if params.name in self.tools else None) as visit:
            try:
                text = await self._run_tool(context, params)
            except Refusal as refusal:
                text, visit.refusal = self.tools.get(params.name, Tool).refused(refusal), refusal.code
        if params.name not in self.tools:  # which the specification makes an error of the protocol
            raise MCPError(types.INVALID_PARAMS, text)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=bool(visit.refusal))

    async def _run_tool(self, context: Context, params: types.CallToolRequestParams) -> str:
        if params.name not in self.tools:
            raise Refusal(
                "unknown_tool", f"There is no tool {quoted(params.name)}.", f"Use one of: {', '.join(self.tools)}."
            )
        tool = self.tools[params.name].read(params.arguments or {})
        return await tool.run(
            Call(await self.hall(), context, self.holds, await self._caller(context), self._dashboard)
        )

    async def _cancelled(self, context: Context, params: types.CancelledNotificationParams) -> None:
        self.holds.cut(request_key(context, params.request_id))

    async def _list_resources(self, context: Context, _params: object) -> types.ListResourcesResult:
        with _as_protocol_error():
            return types.ListResourcesResult(
                resources=await resources.listing(await self.hall(), await self._caller(context))
            )

    async def _list_templates(self, _context: Context, _params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.templates())

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        with _as_protocol_error():
            return types.ReadResourceResult(
                contents=[await resources.read(await self.hall(), await self._caller(context), params.uri)]
            )

    async def _list_prompts(self, _context: Context, _params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=prompts.listing(self.groups))

    async def _get_prompt(self, _context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        with _as_protocol_error():
            return prompts.get(params.name, params.arguments or {})


@lru_cache(64)
def _as_client(caller: Caller, name: str) -> Caller:
    client = plain_name(name)
    return replace(caller, holder=replace(caller.holder, client=client, family=client_family(client)))


@contextmanager
def _as_protocol_error() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        code = types.INTERNAL_ERROR if isinstance(refusal, Fault) else types.INVALID_PARAMS
        raise MCPError(code, str(refusal)) from None
