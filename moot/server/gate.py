"""What every request passes through: it is admitted, timed, and answered whatever goes wrong."""

import re
from dataclasses import dataclass
from time import perf_counter
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moot.server.access import Role, Tokens
from moot.server.answers import failed
from moot.server.metrics import Metrics

_FOR_APPROVERS = re.compile(r"/v1/questions|/v1/conversations/[^/]*/answer")
_PRINTABLE = bytes(range(33, 127))


def role_for(path: str) -> Role | None:
    if path == "/healthz":
        return None
    return "approver" if _FOR_APPROVERS.fullmatch(path) else "agent"


@dataclass
class Gate:
    app: ASGIApp
    tokens: Tokens
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        # Routes match the path as it was sent, so that an id may hold an escaped slash.
        scope["path"], start = quote(scope["raw_path"], safe=_PRINTABLE), perf_counter()

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                self.metrics.requests.labels(route, message["status"]).inc()
                self.metrics.seconds.labels(route).observe(perf_counter() - start)
            await send(message)

        try:
            if role := role_for(scope["path"]):
                self.tokens.admit(Headers(scope=scope), role)
            await self.app(scope, receive, counting)
        except Exception as error:
            await failed(error)(scope, receive, counting)
