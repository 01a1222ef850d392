"""Opening an MCP server, and its tools as tools."""

import asyncio
import json
import os
import re
import shlex
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from moot.errors import InputError
from moot.files.json import to_json
from moot.records.trajectory import REPLY
from moot.secrets import is_credential, keep_secret, redact
from moot.tools.names import unique
from moot.tools.published import modern, parameters_from
from moot.tools.tool import Args, OutcomeUnknown, Tool, ToolError, for_sending, valid_name
from moot.tools.web import UNKNOWN, observation, web_url

if TYPE_CHECKING:
    from mcp import Client, types
    from mcp.client import Transport

MAX_PAGES = 100
MAX_MESSAGE_BYTES = 64 * 2**20

_HEADER = re.compile(r"([\w!#%&'*+.^`|~-]+):[ \t]*(.*\S)\s*", re.ASCII)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)", re.ASCII)


@dataclass(frozen=True)
class McpServer:
    name: str
    """For messages. It lacks the query or the arguments, which may hold a credential."""
    transport: Callable[[], "Transport"]
    """Each one that is entered starts the command, or connects to the URL, afresh."""


class Unusable(InputError):
    def __init__(self, server: McpServer, error: BaseException, timeout: float) -> None:
        super().__init__(
            f"The MCP server {server.name} cannot be used: {cause_of(error, timeout)}. "
            "Give its streamable HTTP URL, often ending in /mcp, or the command that starts it."
        )
        self.hung = type(error) is TimeoutError


def mcp_server(
    server: str | Sequence[str], env: Sequence[str] = (), headers: Sequence[str] = ()
) -> McpServer:
    """From a URL, a command line, or a command's words. No shell is used.

    A command gets a few basic variables, and those in `env`: each is `NAME` or `NAME=VALUE`. A URL
    gets the `headers`: each is `Name: value`, in which `$VARIABLE` is read from the environment.
    """
    if not find_spec("mcp"):
        raise InputError("MCP servers need the mcp extra: pip install 'moot[mcp]'.")
    from mcp import StdioServerParameters, stdio_client

    if isinstance(server, str) and web_url(server):
        if env:
            raise InputError("--env is for a server that moot starts. Give a URL a --header.")
        named = repr(redact(server.partition("?")[0]))
        return McpServer(named, partial(_over_http, server, dict(map(_header, headers))))
    if headers:
        raise InputError("--header is for a server at a URL. Give a command an --env.")
    try:
        command, *args = _words(server) if isinstance(server, str) else server
    except ValueError:
        raise InputError(
            "An MCP server is an http(s) URL or a command line, with its quotes closed."
        ) from None
    parameters = StdioServerParameters(command=command, args=args, env=dict(map(_variable, env)))
    return McpServer(repr(redact(command.partition("?")[0])), partial(stdio_client, parameters))


@asynccontextmanager
async def connected(
    server: McpServer, timeout: float, **options: Any
) -> AsyncIterator[tuple["Client", list["types.Tool"]]]:
    """A client with these options, and the server's tools. Raises Unusable."""
    from mcp import Client

    # A result that fails its schema would read as a failed call, though the call was made.
    client = Client(server.transport(), validate_tool_results=False, **options)
    stack = AsyncExitStack()
    try:
        try:
            async with asyncio.timeout(timeout):
                await stack.enter_async_context(client)
                listing = await _listing(client)
        except Exception as error:
            raise Unusable(server, error, timeout) from None
        yield client, listing
    finally:
        # Closed as if all were well, or the SDK would wrap the block's exception in a group.
        await stack.aclose()


@asynccontextmanager
async def mcp_tools(
    server: str, *, timeout: float = 30, env: Sequence[str] = (), headers: Sequence[str] = ()
) -> AsyncIterator[dict[str, Tool]]:
    """Connect to a URL, or start a command line, while the block runs. See `mcp_server`."""
    async with connected(mcp_server(server, env, headers), timeout) as (client, listing):
        tools: dict[str, Tool] = {}
        for listed in listing:
            name = unique(valid_name(listed.name), {REPLY, *tools})
            tools[name] = _tool(name, listed, client, timeout)
        yield tools


@asynccontextmanager
async def _over_http(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    # How long an answer may take is for the caller to say.
    async with (
        httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None)) as http,
        streamable_http_client(
            url,
            http_client=http,
            max_sse_event_size=MAX_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


def _words(line: str) -> list[str]:
    words = shlex.split(line, posix=os.name != "nt")
    return [word.strip('"') for word in words] if os.name == "nt" else words


def _variable(given: str) -> tuple[str, str]:
    name, has_value, value = given.partition("=")
    if not (name.isascii() and name.isidentifier()):
        raise InputError("--env takes a variable's name, such as GITHUB_TOKEN, or NAME=VALUE.")
    if not has_value and name not in os.environ:
        raise InputError(f"--env names the variable {name}, which is not set.")
    value = value if has_value else os.environ[name]
    if is_credential(name, value):
        keep_secret(name, value)
    return name, value


def _header(given: str) -> tuple[str, str]:
    """No error quotes the value, which may be a secret."""
    if not (parts := _HEADER.fullmatch(given)):
        raise InputError("Write a --header as 'Authorization: Bearer $TOKEN', in single quotes.")

    def secret(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        if not (value := os.environ.get(name, "").strip()):
            raise InputError(f"The header {parts[1]} needs the variable {name}, which is not set.")
        keep_secret(name, value)
        return value

    value = _VARIABLE.sub(secret, parts[2])
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"The value of the header {parts[1]} must be one line of ASCII.")
    return parts[1], value


def cause_of(error: BaseException, timeout: float) -> str:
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
            cause = cause_of(error, timeout)
            if read_only or (isinstance(error, MCPError) and error.code in refusals):
                raise ToolError(f"{name} failed: {cause}.") from None
            raise OutcomeUnknown(f"{name} failed: {cause}. {UNKNOWN}") from None
        text = text_in(result.content)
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


def text_in(content: Sequence["types.ContentBlock"]) -> str:
    """The SDKs send a list of objects as a block for each. Those become one JSON list again."""
    texts = [_block_text(block) for block in content]
    if len(texts) > 1 and all(isinstance(json_in(text), dict) for text in texts):
        return "[" + ",\n".join(texts) + "]"
    return "\n".join(texts)


def json_in(text: str) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _block_text(block: "types.ContentBlock") -> str:
    inner = getattr(block, "resource", block)
    if isinstance(text := getattr(inner, "text", None), str):
        return text
    return f"[{block.type}: {getattr(inner, 'uri', None) or getattr(inner, 'mime_type', '')}]"
