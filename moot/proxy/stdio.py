"""A proxy as a process: MCP on standard input and output, and everything else on standard error.

The SDK's own transport hands each read, write and flush to a worker thread, which is slow, and it
cannot be left while a read waits. So the two streams here are moot's.
"""

import asyncio
import gc
import json
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, suppress
from typing import BinaryIO

import anyio
from mcp import types
from mcp.shared.dispatcher import as_request_id
from mcp.shared.message import SessionMessage
from pydantic_core import from_json

from moot.concurrency import in_thread
from moot.guard.unheard import UnhearingInspector
from moot.proxy.options import ProxyOptions
from moot.proxy.relay import Proxy
from moot.tools.mcp import MAX_MESSAGE_BYTES, McpServer


def serve_on_stdio(server: McpServer, inspector: UnhearingInspector, options: ProxyOptions) -> None:
    """Until the client closes its end, or a signal comes. Raises InputError."""
    sys.stdout.flush()
    reading, writing = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(2, 1)
    # These log a traceback that quotes each line that they cannot read, which may be a result.
    for name in ("mcp.client.stdio", "mcp.client.streamable_http"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    asyncio.run(_serve(Proxy(server, inspector, options), reading, writing))


async def _serve(proxy: Proxy, reading: BinaryIO, writing: int) -> None:
    with anyio.CancelScope() as running:
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            with suppress(AttributeError, NotImplementedError):  # on Windows
                asyncio.get_running_loop().add_signal_handler(getattr(signal, name), running.cancel)
        await proxy.check()
        gc.freeze()  # what has been loaded stays, so no call need wait while it is searched
        output = _Output(writing, running)
        await proxy.serve(_Input(reading, output), output)


class _Stream(AbstractAsyncContextManager["_Stream"]):
    async def __aexit__(self, *_: object) -> None:
        """Its descriptor is closed when the process ends."""


class _Output(_Stream):
    def __init__(self, descriptor: int, running: anyio.CancelScope) -> None:
        self._descriptor, self._running = descriptor, running
        with suppress(AttributeError, OSError):  # on Windows it blocks already
            os.set_blocking(descriptor, True)  # so that no message is written into another

    async def send(self, item: SessionMessage) -> None:
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
        data = memoryview(line.encode())
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError:  # the client has gone
            self._running.cancel()

    async def refuse(self, id: types.RequestId | None, code: int, why: str) -> None:
        error = types.ErrorData(code=code, message=why)
        await self.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=id, error=error)))


class _Input(_Stream):
    def __init__(self, file: BinaryIO, output: _Output) -> None:
        self._file, self._output = file, output
        self._lines = asyncio.Queue[bytes | None]()
        """None stands for a line that is too long, and an empty one for the end."""

    async def __aiter__(self) -> AsyncIterator[SessionMessage]:
        loop = asyncio.get_running_loop()
        in_thread(lambda: self._read(loop))
        while (line := await self._lines.get()) != b"":
            if line is None:
                why = f"A message may have at most {MAX_MESSAGE_BYTES // 2**20} MB."
                await self._output.refuse(None, types.INVALID_REQUEST, why)
            elif not line.isspace() and (message := await self._parse(line)):
                yield SessionMessage(message)

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(OSError):
            while line := self._file.readline(MAX_MESSAGE_BYTES):
                whole = len(line) < MAX_MESSAGE_BYTES
                loop.call_soon_threadsafe(self._lines.put_nowait, line if whole else None)
                while not whole and line and not line.endswith(b"\n"):
                    line = self._file.readline(2**20)
        loop.call_soon_threadsafe(self._lines.put_nowait, b"")

    async def _parse(self, line: bytes) -> types.JSONRPCMessage | None:
        try:
            fields = from_json(line)
        except ValueError as error:
            await self._output.refuse(_id_in(line), types.PARSE_ERROR, f"Not JSON: {error}.")
            return None
        with suppress(ValueError):
            message = types.jsonrpc_message_adapter.validate_python(fields, by_name=False)
            # A request whose id is of the wrong type would pass for a notification.
            if not (isinstance(message, types.JSONRPCNotification) and "id" in fields):
                return message
        why = "This is not one JSON-RPC 2.0 message, so nothing was done."
        await self._output.refuse(_id_in(line), types.INVALID_REQUEST, why)
        return None


def _id_in(line: bytes) -> types.RequestId | None:
    """Of a request that cannot be used. Python's parser takes more, such as half a surrogate."""
    with suppress(ValueError, RecursionError):
        match json.loads(line.decode(errors="replace")):
            case {"id": id, "method": _} if str(id).isprintable():
                return as_request_id(id)
    return None
