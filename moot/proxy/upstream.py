"""The connection to the server behind the proxy, which is opened again if it is lost."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp import MCPError, types
from mcp.shared import inbound
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher

from moot.proxy.messages import Json, envelope_of
from moot.tools.mcp import McpServer, cause_of

log = logging.getLogger("moot")

LISTEN = "subscriptions/listen"
SECONDS_AFTER_RUBBISH = 5
"""A line that is not MCP may be a stray print, or the answer itself, which will then never come."""

Dispatcher = JSONRPCDispatcher[Any]


class Unanswered(Exception):
    """The server gave no answer. The message is a sentence for the caller."""


class Upstream:
    def __init__(
        self,
        server: McpServer,
        tasks: TaskGroup,
        timeout: float,
        on_request: Callable[[Any, str, Mapping[str, Any] | None], Awaitable[Json]],
        on_notify: Callable[[Any, str, Mapping[str, Any] | None], Awaitable[None]],
    ) -> None:
        self.name, self.timeout = server.name, timeout
        self.connections = 0
        """How many have been opened. What was learnt over one may not hold for the next."""
        self.has_answered = False
        self._server, self._tasks, self._handlers = server, tasks, (on_request, on_notify)
        self._open: tuple[Dispatcher, anyio.CancelScope] | None = None
        self._opening = asyncio.Lock()
        self._waiting: set[asyncio.Timeout] = set()
        self._version = ""
        self._session: dict[str, tuple[str, Json]] = {}
        """The requests that set the client's session up, to be repeated to a new process."""

    async def request(
        self,
        method: str,
        params: Json,
        *,
        timeout: float | None = None,
        id: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        """Raises the server's own MCPError, or Unanswered."""
        result = await self._send(await self.connect(), method, params, timeout, id, headers)
        self._remember(method, params, result)
        return result

    async def notify(self, method: str, params: Mapping[str, Any] | None) -> None:
        if self._open:
            await self._open[0].notify(method, params, {"headers": self._headers(method, {})})

    async def connect(self) -> Dispatcher:
        """Raises Unanswered."""
        async with self._opening:
            if self._open:
                return self._open[0]
            try:
                opened: tuple[Dispatcher, anyio.CancelScope] = await self._tasks.start(self._hold)
            except Exception as error:
                raise self._failure(f"cannot be started: {cause_of(error, self.timeout)}") from None
            dispatcher, scope = opened
            try:
                await self._restore_session(dispatcher)
            except BaseException:
                scope.cancel()
                raise
            self._open = opened
            self.connections += 1
            return dispatcher

    async def _hold(self, *, task_status: TaskStatus[Any]) -> None:
        started = False
        try:
            with anyio.CancelScope() as scope:
                async with self._server.transport() as streams, anyio.create_task_group() as group:
                    dispatcher = Dispatcher(*streams, on_stream_exception=self._on_rubbish)
                    await group.start(self._run, dispatcher)
                    task_status.started((dispatcher, scope))
                    started = True
        except Exception as error:
            if not started:
                raise
            log.warning("%s", self._failure(f"failed: {cause_of(error, self.timeout)}"))

    async def _run(self, dispatcher: Dispatcher, *, task_status: TaskStatus[None]) -> None:
        try:
            await dispatcher.run(*self._handlers, task_status=task_status)
            log.warning("The MCP server %s has ended. The next request starts it again.", self.name)
        finally:
            self._close(dispatcher)

    def _close(self, dispatcher: Dispatcher) -> None:
        if self._open and self._open[0] is dispatcher:
            self._open[1].cancel()
            self._open = None

    async def _restore_session(self, dispatcher: Dispatcher) -> None:
        for method, params in list(self._session.values()):
            try:
                await self._send(dispatcher, method, params, self.timeout)
            except MCPError as error:
                if method == "initialize":
                    raise self._failure(f"refused a new session: {error}") from None
            if method == "initialize":
                headers = self._headers("notifications/initialized", {})
                await dispatcher.notify("notifications/initialized", None, {"headers": headers})

    def _remember(self, method: str, params: Json, result: Json) -> None:
        if method == "initialize":
            self._version = str(result.get("protocolVersion", ""))
        if method in ("initialize", "logging/setLevel"):
            self._session[method] = method, params
        elif method == "resources/subscribe":
            self._session[f"subscribe {params.get('uri')}"] = method, params
        elif method == "resources/unsubscribe":
            self._session.pop(f"subscribe {params.get('uri')}", None)

    async def _send(
        self,
        dispatcher: Dispatcher,
        method: str,
        params: Json,
        timeout: float | None,
        id: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        options: CallOptions = {"headers": {**self._headers(method, params), **(headers or {})}}
        options["cancel_on_abandon"] = method not in ("initialize", "server/discover")
        if id is not None:
            options["request_id"] = id
        limit = asyncio.timeout(timeout)
        try:
            async with limit:
                if method != LISTEN and timeout is None:
                    self._waiting.add(limit)
                result = await dispatcher.send_raw_request(method, params, options)
        except TimeoutError:
            if timeout is None:
                raise self._failure("sent something that is not MCP, and no answer") from None
            raise self._failure(f"gave no answer within {timeout:g} s") from None
        except SessionNotFoundError:
            self._close(dispatcher)
            raise self._failure("has ended the session. The next request opens another") from None
        except ConnectionClosedError as error:
            raise self._failure(f"did not answer: {cause_of(error, self.timeout)}") from None
        finally:
            self._waiting.discard(limit)
        self.has_answered = True
        return result

    async def _on_rubbish(self, _: Exception) -> None:
        log.warning("The MCP server %s sent something that is not MCP.", self.name)
        for limit in self._waiting:
            if limit.when() is None:
                limit.reschedule(asyncio.get_running_loop().time() + SECONDS_AFTER_RUBBISH)

    def _headers(self, method: str, params: Json) -> dict[str, str]:
        """Those that HTTP needs beside a message. Other transports ignore them."""
        if not (envelope := envelope_of(params)):
            known = self._version and method != "initialize"
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if known else {}
        headers = {
            inbound.MCP_PROTOCOL_VERSION_HEADER: str(envelope[types.PROTOCOL_VERSION_META_KEY]),
            inbound.MCP_METHOD_HEADER: method,
        }
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(method, "")), str):
            headers[inbound.MCP_NAME_HEADER] = name
        return {key: inbound.encode_header_value(value) for key, value in headers.items()}

    def _failure(self, what: str) -> Unanswered:
        return Unanswered(f"The MCP server {self.name} {what}.")
