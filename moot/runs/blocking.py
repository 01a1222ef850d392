"""Async work behind a plain function call."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_TIDYING_SECONDS = 10


def wait_for(work: Awaitable[T]) -> T:
    """Works inside a running event loop too, as in Jupyter. Ctrl-C cancels the work."""
    ended = threading.Event()

    async def watched() -> T:
        try:
            return await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(watched(), _loop())
    try:
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        ended.wait(_TIDYING_SECONDS)
        raise


async def in_background(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a call that never returns cannot keep the process alive."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for the process, since the providers' clients keep connections that belong to it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="moot", daemon=True).start()
    return loop
