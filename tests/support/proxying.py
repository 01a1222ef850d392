"""A real MCP client, the proxy and a real server, in one process."""

import inspect
from contextlib import asynccontextmanager

import anyio
from mcp import Client, types
from mcp.client._memory import InMemoryTransport
from mcp.server.lowlevel import Server
from mcp.shared.memory import create_client_server_memory_streams

from moot.guard.unheard import UnhearingInspector
from moot.proxy.options import ProxyOptions
from moot.proxy.relay import Proxy
from moot.rules.history import text_of
from moot.tools.definitions import read_tools
from moot.tools.mcp import McpServer

MODES = ["legacy", "auto"]
"""A client that shakes hands, and one that speaks protocol 2026-07-28."""


def server_of(definitions, answer):
    """Definitions are in any form that moot reads. `answer(name, args)` may be async. It gives
    text, data (sent as JSON text) or a CallToolResult, and an exception is a tool error."""
    tools = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema={"type": "object"} | tool.parameters,
            annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
        )
        for tool in read_tools(definitions).values()
    ]

    async def list_tools(_, params):
        return types.ListToolsResult(tools=tools)

    async def call_tool(_, params):
        try:
            given, failed = answer(params.name, params.arguments or {}), False
            given = await given if inspect.isawaitable(given) else given
        except Exception as error:
            given, failed = str(error), True
        if isinstance(given, types.CallToolResult):
            return given
        content = [types.TextContent(type="text", text=text_of(given))]
        return types.CallToolResult(content=content, is_error=failed)

    return Server("upstream", on_list_tools=list_tools, on_call_tool=call_tool)


def answering(approve):
    """An elicitation callback, from `approve(message)`, which gives True or False."""

    async def callback(_, params):
        return types.ElicitResult(action="accept", content={"approve": approve(params.message)})

    return callback


@asynccontextmanager
async def proxy_streams(server, constitution, *, options=None, **keywords):
    """A transport to a proxy in front of an SDK server. `options` are those of ProxyOptions."""
    if not isinstance(server, McpServer):
        behind = server
        server = McpServer("'upstream'", lambda: InMemoryTransport(behind))
    enforcing = constitution is not None and not keywords.get("shadow")
    inspector = UnhearingInspector(constitution, **keywords | {"shadow": not enforcing})
    proxy = Proxy(server, inspector, ProxyOptions(enforcing=enforcing, **options or {}))
    await proxy.check()
    async with (
        create_client_server_memory_streams() as (near, far),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(proxy.serve, *far)
        try:
            yield near
        finally:
            await near[1].aclose()


def proxied(
    constitution,
    definitions,
    answer,
    *,
    mode="auto",
    approve=None,
    conversation=None,
    context=None,
    approver=None,
    **keywords,
):
    """`async with proxied(...) as client`. Other keywords are the inspector's. With no `approve`,
    the client cannot be asked."""
    options = {"conversation": conversation, "context": context, "approver": approver}
    streams = proxy_streams(
        server_of(definitions, answer), constitution, options=options, **keywords
    )
    return Client(streams, mode=mode, elicitation_callback=approve and answering(approve))


def text_in(result):
    return "\n".join(block.text for block in result.content if block.type == "text")
