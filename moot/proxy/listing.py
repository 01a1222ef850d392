"""Keeping up with the server's tools, over the client's own session."""

import asyncio
from contextlib import suppress

from anyio.abc import TaskGroup
from mcp import MCPError

from moot.proxy.fit import Fit
from moot.proxy.messages import Json
from moot.proxy.upstream import LISTEN, Unanswered, Upstream
from moot.tools.mcp import MAX_PAGES

OWN_SUBSCRIPTION = "moot-tools"


class Listing:
    def __init__(self, upstream: Upstream, fit: Fit, tasks: TaskGroup) -> None:
        self._upstream, self._fit, self._tasks = upstream, fit, tasks
        self._envelope: Json = {}
        self._changes = 0
        self._known: tuple[int, int] | None = None
        """The connection, and the count of changes, at which the tools were last listed."""
        self._listening_on = 0
        self._listing = asyncio.Lock()

    def doubt(self) -> None:
        """The tools may have changed, so the next call waits until they have been listed."""
        self._changes += 1

    def changed(self) -> None:
        self.doubt()
        self._tasks.start_soon(self._update_unasked)

    async def update(self, envelope: Json) -> None:
        """Raises Unanswered."""
        self._envelope = envelope
        async with self._listing:
            await self._upstream.connect()
            if (now := (self._upstream.connections, self._changes)) == self._known:
                return
            if envelope and self._listening_on != now[0]:
                self._listening_on = now[0]
                self._tasks.start_soon(self._listen)
            self._fit.take(await self._all_pages())
            self._known = now
            self._fit.report()

    def note(self, envelope: Json) -> None:
        """Of any request that the server has answered."""
        self._envelope = envelope

    async def _update_unasked(self) -> None:
        with suppress(Unanswered):  # the next call tries again, and its caller is told
            await self.update(self._envelope)

    async def _listen(self) -> None:
        """From protocol 2026-07-28 on, a server tells of changes only to those who ask."""
        params = {"_meta": self._envelope, "notifications": {"toolsListChanged": True}}
        with suppress(MCPError, Unanswered, ValueError):
            await self._upstream.request(LISTEN, params, id=OWN_SUBSCRIPTION)

    async def _all_pages(self) -> list[Json]:
        upstream, tools = self._upstream, []
        params: Json = {"_meta": self._envelope}
        failed = f"The MCP server {upstream.name} did not list its tools"
        for _ in range(MAX_PAGES):
            try:
                page = await upstream.request("tools/list", params, timeout=upstream.timeout)
            except MCPError as error:
                raise Unanswered(f"{failed}: {error}") from None
            if not isinstance(listed := page.get("tools"), list) or not all(map(_is_tool, listed)):
                raise Unanswered(f"{failed}: its answer is not a list of them.")
            tools += listed
            if not page.get("nextCursor"):
                return tools
            params = params | {"cursor": page["nextCursor"]}
        raise Unanswered(f"{failed}: they run to more than {MAX_PAGES} pages.")


def _is_tool(listed: object) -> bool:
    return isinstance(listed, dict) and isinstance(listed.get("name"), str)
