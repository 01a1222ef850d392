"""An MCP server's tools as tools."""

import asyncio
import os
import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from moot.errors import InputError
from moot.files.json import to_json
from moot.records.trajectory import REPLY
from moot.secrets import redact
from moot.tools.names import unique
from moot.tools.published import modern, parameters_from
from moot.tools.tool import Args, OutcomeUnknown, Tool, ToolError, for_sending, valid_name
from moot.tools.web import UNKNOWN, observation, web_url

if TYPE_CHECKING:
    from mcp import Client, types

MAX_PAGES = 100


@asynccontextmanager
async def mcp_tools(server: str, *, timeout: float = 30) -> AsyncIterator[dict[str, Tool]]:
    """Connect to a URL, or start a command line (with no shell), while the block runs."""
    client = _client(server)
    stack = AsyncExitStack()
    try:
        try:
            async with asyncio.timeout(timeout):
                await stack.enter_async_context(client)
                listing = await _listing(client)
        except Exception as error:
            raise InputError(
                f"The MCP server {_named(server)} cannot be used: {_why(error, timeout)}. "
                "Give its streamable HTTP URL, often ending in /mcp, or the command that starts it."
            ) from None
        tools: dict[str, Tool] = {}
        for listed in listing:
            name = unique(valid_name(listed.name), {REPLY, *tools})
            tools[name] = _tool(name, listed, client, timeout)
        yield tools
    finally:
        # Closed as if all were well, or the SDK would wrap the block's exception in a group.
        await stack.aclose()


def _client(server: str) -> "Client":
    if not find_spec("mcp"):
        raise InputError("MCP servers need the mcp extra: pip install 'moot[mcp]'.")
    from mcp import Client, StdioServerParameters

    # A result that fails its schema would read as a failed call, though the call was made.
    if web_url(server):
        return Client(server, validate_tool_results=False, keep_open_on_network_error=True)
    try:
        words = shlex.split(server, posix=os.name != "nt")
        command, *args = [word.strip('"') for word in words] if os.name == "nt" else words
    except ValueError:
        raise InputError(
            "An MCP server is an http(s) URL or a command line, with its quotes closed."
        ) from None
    return Client(StdioServerParameters(command=command, args=args), validate_tool_results=False)


def _named(server: str) -> str:
    """Without the query or the arguments, which may hold a credential."""
    return repr(redact(server.partition("?")[0].split()[0]))


def _why(error: BaseException, timeout: float) -> str:
    if type(error) is TimeoutError:
        return f"no answer within {timeout:g} s"
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return observation(redact(str(error)), 2000).rstrip(".") or type(error).__name__


async def _listing(client: "Client") -> list["types.Tool"]:
    tools, cursor = [], None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"its list of tools runs to more than {MAX_PAGES} pages")


def _tool(name: str, listed: "types.Tool", client: "Client", timeout: float) -> Tool:
    from mcp import MCPError, types

    read_only = bool(listed.annotations and listed.annotations.read_only_hint)
    refusals = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

    async def send(args: Args) -> str:
        try:
            async with asyncio.timeout(timeout):
                result = await client.call_tool(listed.name, for_sending(args))
        except Exception as error:
            cause = _why(error, timeout)
            if read_only or (isinstance(error, MCPError) and error.code in refusals):
                raise ToolError(f"{name} failed: {cause}.") from None
            raise OutcomeUnknown(f"{name} failed: {cause}. {UNKNOWN}") from None
        text = "\n".join(map(_text, result.content))
        if result.is_error:
            raise ToolError(observation(text, 2000) or f"{name} failed.")
        # Checks are written against `returns`, which describes the structured result.
        if result.structured_content is not None and (listed.output_schema or not text):
            text = to_json(result.structured_content)
        return observation(text)

    return Tool(
        name=name,
        description=" ".join((listed.description or listed.title or listed.name).split()),
        parameters={"type": "object", "properties": {}} | parameters_from(listed.input_schema),
        returns=listed.output_schema and modern(listed.output_schema),
        read_only=read_only,
        send=send,
    )


def _text(block: "types.ContentBlock") -> str:
    inner = getattr(block, "resource", block)
    if isinstance(text := getattr(inner, "text", None), str):
        return text
    return f"[{block.type}: {getattr(inner, 'uri', None) or getattr(inner, 'mime_type', '')}]"
