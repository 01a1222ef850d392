"""A directive's tools, gathered from APIs, MCP servers, LangChain and moot itself."""

import asyncio
import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot.errors import InputError, suggest
from moot.files.json import digest
from moot.jobs.options import several
from moot.nodes.simulator import FACT
from moot.records.trajectory import REPLY
from moot.tools.calculator import CALCULATOR
from moot.tools.names import unique
from moot.tools.tool import Tool

if TYPE_CHECKING:
    from moot.directives.directive import Directive

BUILT_IN = ("calculator", "fact", "browser", "browser-js")

log = logging.getLogger("moot")


@dataclass
class Toolbox:
    tools: dict[str, Tool]
    real: tuple[str, ...]
    """Those that are really called. A model stands in for the rest."""
    hash: str
    """A hash of where the calls go, so that a result from one server is never shown for another."""


async def gather(asked: "Directive", connections: AsyncExitStack) -> Toolbox:
    found, servers = await asyncio.to_thread(_from_apis, asked)
    found += await _from_mcp(asked, connections)
    found += [_named_or_given(tool, several(asked.allow_host)) for tool in several(asked.tools)]
    tools: dict[str, Tool] = {}
    for tool in found or [CALCULATOR, FACT]:
        name = unique(tool.name, {REPLY, *tools})
        if name != tool.name:
            log.info("The name '%s' is taken, so a later tool is called '%s'.", tool.name, name)
        tools[name] = tool if name == tool.name else replace(tool, name=name)
    for pattern in several(asked.read_only):
        if not (matched := [name for name in tools if fnmatchcase(name, pattern)]):
            raise InputError(f"--read-only '{pattern}' matches no tool. {suggest(pattern, tools)}")
        tools |= {n: replace(tools[n], read_only=True) for n in matched if not tools[n].read_only}
    real = tuple(
        n for n, t in tools.items() if t.send and (asked.live or t.send is CALCULATOR.send)
    )
    places = [servers, several(asked.mcp), several(asked.allow_host), several(asked.key)]
    if settings := [*several(asked.env), *several(asked.header)]:
        places.append(settings)
    return Toolbox(tools, real, digest(places))


async def _from_mcp(asked: "Directive", connections: AsyncExitStack) -> list[Tool]:
    servers, env, headers = several(asked.mcp), several(asked.env), several(asked.header)
    if not (servers or env or headers):
        return []
    from moot.tools.mcp import mcp_tools
    from moot.tools.web import web_url

    urls = [server for server in servers if web_url(server)]
    if headers and len(urls) != 1:
        raise InputError("--header needs exactly one --mcp URL, so that no other gets its secret.")
    if env and len(urls) == len(servers):
        raise InputError("--env is for a server that moot starts. Give its command with --mcp.")
    tools: list[Tool] = []
    for server in servers:
        opened = (
            mcp_tools(server, headers=headers) if server in urls else mcp_tools(server, env=env)
        )
        tools += (await connections.enter_async_context(opened)).values()
    return tools


def _from_apis(asked: "Directive") -> tuple[list[Tool], list[str | None]]:
    from moot.tools.openapi import load_api

    specs, tools, servers = several(asked.api), list[Tool](), []
    keys = _for_each(specs, asked.key, "--key")
    urls = _for_each(specs, asked.base_url, "--base-url")
    for spec, key, url in zip(specs, keys, urls, strict=True):
        api = load_api(
            spec,
            base_url=url,
            key_variable=key,
            allowed_hosts=several(asked.allow_host),
            only=several(asked.only),
            root=Path(asked.root) if asked.root else None,
        )
        if asked.live:
            api.check_live()
            signed = f", with {key}" if key else ""
            log.warning("Live calls for %s go to %s%s.", api.title, api.server, signed)
        tools += api.tools.values()
        servers.append(api.server)
    return tools, servers


def _for_each(specs: list[Any], given: Any, flag: str) -> list[str | None]:
    """A key is never shared between APIs by guesswork."""
    values = [None if value in ("-", None) else value for value in several(given)]
    if values and len(values) != len(specs):
        raise InputError(f"Give {flag} once for each --api, in the same order, with - for none.")
    return values or [None] * len(specs)


def _named_or_given(tool: Any, hosts: list[str]) -> Tool:
    if not isinstance(tool, str):
        from moot.tools.langchain import from_langchain

        return from_langchain(tool)
    if tool not in BUILT_IN:
        raise InputError(f"There is no built-in tool '{tool}'. {suggest(tool, BUILT_IN)}")
    if tool.startswith("browser"):
        from moot.tools.browser import browser

        return browser(hosts, javascript=tool == "browser-js")
    return CALCULATOR if tool == "calculator" else FACT
