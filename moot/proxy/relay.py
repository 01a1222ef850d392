"""Passing messages between one client and the server. They agree on the protocol's version and
on capabilities between themselves, and only `tools/call` is looked into."""

import json
import logging
from collections.abc import Mapping
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY

from moot.errors import InputError
from moot.guard.unheard import UnhearingInspector
from moot.proxy.calls import Calls, Client
from moot.proxy.fit import Fit
from moot.proxy.listing import OWN_SUBSCRIPTION, Listing
from moot.proxy.messages import Json, envelope_of, object_at, without_tasks
from moot.proxy.notices import Notices
from moot.proxy.options import ProxyOptions
from moot.proxy.talk import Talk
from moot.proxy.upstream import LISTEN, Dispatcher, Unanswered, Upstream
from moot.tools.mcp import McpServer, Unusable, connected

log = logging.getLogger("moot")

_OPENING = ("initialize", "server/discover")
_PASSED = {
    *_OPENING,
    *("ping", "tools/list", "prompts/list", "prompts/get", "completion/complete", LISTEN),
    *("resources/list", "resources/templates/list", "resources/read", "logging/setLevel"),
    *("resources/subscribe", "resources/unsubscribe"),
}
"""Any other method might make the server act with no review."""
_CANCELLED = "notifications/cancelled"
"""Each dispatcher acts on it, and sends its own, under the id that the other side knows."""
_CLIENTS_SUBSCRIPTION = "client:"


class Proxy:
    """`check` it, and then `serve` one client."""

    def __init__(
        self, server: McpServer, inspector: UnhearingInspector, options: ProxyOptions
    ) -> None:
        self._server, self._inspector, self._options = server, inspector, options
        self._fit = Fit(inspector)
        self._hung: Unusable | None = None

    async def check(self) -> None:
        """Lints the rules against the server's tools. Raises InputError.

        That takes a connection of its own, since a session belongs to whoever opened it.
        """
        self._fit.say_what_is_unheard()
        if not self._inspector.constitution.regulations:
            return
        # Some servers list a tool only for a client that can answer what the tool will ask.
        able = dict.fromkeys(["elicitation_callback", "sampling_callback"], _decline)
        try:
            async with connected(self._server, self._options.timeout, **able) as (_, tools):
                listed = [
                    t.model_dump(mode="json", by_alias=True, exclude_none=True) for t in tools
                ]
        except Unusable as error:
            if not error.hung:
                raise
            self._hung = error
            log.warning("%s The client's first request tries it again.", error)
            return
        self._fit.take(listed)
        if problems := self._fit.problems() or self._fit.refused:
            raise InputError(*problems)

    async def serve(self, reading: Any, writing: Any) -> None:
        """Over the two streams of one of the SDK's transports, until the client goes."""
        options = self._options
        talk = await Talk.open(self._inspector, options)
        async with anyio.create_task_group() as tasks:
            relay = _Relay(
                Dispatcher(reading, writing), self._server, talk, self._fit, options, tasks
            )
            await relay.client.run(relay.on_request, relay.on_notification)
            tasks.cancel_scope.cancel()
        if self._hung and not relay.upstream.has_answered:
            raise self._hung


async def _decline(*_: object) -> types.ErrorData:
    return types.ErrorData(code=types.INVALID_REQUEST, message="This client only lists tools.")


class _Relay:
    def __init__(
        self,
        client: Dispatcher,
        server: McpServer,
        talk: Talk,
        fit: Fit,
        options: ProxyOptions,
        tasks: TaskGroup,
    ) -> None:
        self.client = client
        self.upstream = upstream = Upstream(
            server, tasks, options.timeout, self._on_servers_request, self._on_servers_notification
        )
        self._listing, self._notices = Listing(upstream, fit, tasks), Notices()
        self._calls = Calls(talk, upstream, fit, self._listing, self._notices, options, tasks)

    async def on_request(
        self, client: Client, method: str, given: Mapping[str, Any] | None
    ) -> Json:
        params = dict(given or {})
        if method == "tools/call":
            return await self._calls.call(client, params)
        if method not in _PASSED:
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found", method)
        if method == "initialize":
            self._calls.capabilities = object_at(params, "capabilities")
        timeout = self.upstream.timeout if method in _OPENING else None
        # A subscription is known by its request's id, which must be found again in notifications.
        id = _CLIENTS_SUBSCRIPTION + json.dumps(client.request_id) if method == LISTEN else None
        try:
            with self._notices.during(params):
                result = await self.upstream.request(method, params, timeout=timeout, id=id)
        except Unanswered as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        self._listing.note(envelope_of(params))
        if method == "tools/list":
            self._listing.doubt()
        if method in _OPENING and (capabilities := object_at(result, "capabilities")):
            return result | {"capabilities": without_tasks(capabilities)}
        return _with_clients_subscription(result)

    async def on_notification(
        self, _: Client, method: str, params: Mapping[str, Any] | None
    ) -> None:
        """A `tools/call` with no id arrives here too, and must go no further."""
        if method.startswith("notifications/") and method != _CANCELLED:
            await self.upstream.notify(method, params)

    async def _on_servers_request(
        self, _: Client, method: str, params: Mapping[str, Any] | None
    ) -> Json:
        return await self.client.send_raw_request(method, params)

    async def _on_servers_notification(
        self, _: Client, method: str, given: Mapping[str, Any] | None
    ) -> None:
        params = _with_clients_subscription(dict(given or {}))
        if method == "notifications/tools/list_changed":
            self._listing.changed()
        own = object_at(given, "_meta").get(SUBSCRIPTION_ID_META_KEY) == OWN_SUBSCRIPTION
        if method != _CANCELLED and not own and self._notices.pass_now(method, params):
            await self.client.notify(method, None if given is None else params)


def _with_clients_subscription(message: Json) -> Json:
    meta = object_at(message, "_meta")
    id = meta.get(SUBSCRIPTION_ID_META_KEY)
    if not (isinstance(id, str) and id.startswith(_CLIENTS_SUBSCRIPTION)):
        return message
    theirs = json.loads(id.removeprefix(_CLIENTS_SUBSCRIPTION))
    return message | {"_meta": meta | {SUBSCRIPTION_ID_META_KEY: theirs}}
