"""A proxy as a process: MCP on standard input and output, and everything else on standard error.

The SDK's own streams hand each read, write and flush to a worker thread, which is slow, and
cannot be left while a read waits. So its transport is given these.
"""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, BinaryIO

import anyio
from mcp import types
from mcp.server.stdio import stdio_server

from moot.concurrency import in_thread
from moot.errors import InputError
from moot.guard.unheard import UnhearingInspector
from moot.proxy.options import ProxyOptions
from moot.proxy.relay import Proxy
from moot.tools.mcp import MAX_MESSAGE_BYTES, McpServer

log = logging.getLogger("moot")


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
    failure = None
    with anyio.CancelScope() as running:
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            with suppress(AttributeError, NotImplementedError):  # on Windows
                asyncio.get_running_loop().add_signal_handler(getattr(signal, name), running.cancel)
        await proxy.check()
        output: Any = _Output(writing, running)
        lines: Any = _lines(reading, output)
        async with stdio_server(lines, output) as streams:
            try:
                await proxy.serve(*streams)
            except InputError as error:  # the transport would wrap it in a group
                failure = error
                running.cancel()
    if failure:
        raise failure


class _Output:
    def __init__(self, descriptor: int, running: anyio.CancelScope) -> None:
        self._descriptor, self._running = descriptor, running

    async def write(self, text: str) -> None:
        data = memoryview(text.encode())
        try:
            while data:
                try:
                    data = data[os.write(self._descriptor, data) :]
                except BlockingIOError:
                    await anyio.wait_writable(self._descriptor)
        except OSError:  # the client has gone
            self._running.cancel()

    async def flush(self) -> None:
        """Nothing is buffered."""


async def _lines(file: BinaryIO, output: _Output) -> AsyncIterator[str]:
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes | None]()

    def read() -> None:
        """None stands for a line that is too long, and an empty one for the end."""
        with suppress(OSError):
            while line := file.readline(MAX_MESSAGE_BYTES):
                whole = len(line) < MAX_MESSAGE_BYTES
                loop.call_soon_threadsafe(lines.put_nowait, line if whole else None)
                while not whole and line and not line.endswith(b"\n"):
                    line = file.readline(2**20)
        loop.call_soon_threadsafe(lines.put_nowait, b"")

    in_thread(read)
    while (line := await lines.get()) != b"":
        if line is None:
            message = f"A message may have at most {MAX_MESSAGE_BYTES // 2**20} MB."
            error = types.ErrorData(code=types.INVALID_REQUEST, message=message)
            refusal = types.JSONRPCError(jsonrpc="2.0", id=None, error=error)
            await output.write(refusal.model_dump_json(exclude_unset=True) + "\n")
        elif line.strip():
            yield line.decode(errors="replace")
