"""Servers on loopback that record what they receive, and small documents to point at them."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import uvicorn

from moot.tools.tool import Tool


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    body: str | bytes = "{}"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    """Answers from `routes`. A route that is None hangs up, and one that is a function is asked."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.received: list[Received] = []
        self.routes: dict[str, Reply | Callable[[Received], Reply | None] | None] = {}
        self.closing = threading.Event()

    def hang(self, request: Received) -> None:
        self.closing.wait()


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.command, self.path, self.headers, body)
        self.server.received.append(request)
        route = self.server.routes.get(self.path.partition("?")[0], Reply())
        if not (reply := route(request) if callable(route) else route):
            return
        data = reply.body.encode() if isinstance(reply.body, str) else reply.body
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in (reply.headers | {"Content-Length": str(len(data))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = answer

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def recording() -> Iterator[Server]:
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@contextmanager
def serving(app: Any) -> Iterator[str]:
    """Run an ASGI application, and give its URL."""
    config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def call(tool: Tool, /, **args: Any) -> str:
    async def sending() -> str:
        assert tool.send
        return await tool.send(tool.validate(args))

    return asyncio.run(sending())


def redirect(location: str, status: int = 302) -> Reply:
    return Reply("", status, {"Location": location})


def parameter(name: str, place: str = "query", **more: Any) -> dict[str, Any]:
    return {"name": name, "in": place, "schema": {}} | more


def body(schema: Any, media_type: str = "application/json", **more: Any) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema} | more}}}


def ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}
