"""Async work behind a plain function call."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_TIDYING_SECONDS = 10
_THREAD = "moot"


def wait_for(work: Awaitable[T]) -> T:
    """Works inside a running event loop too, as in Jupyter. Ctrl-C cancels the work."""
    if threading.current_thread().name == _THREAD:
        raise RuntimeError(
            "moot cannot be run from code that it is running, since each would wait for the other. "
            "Await moot.arun or moot.ado there."
        )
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
            except StopIteration:  # asyncio refuses to carry it, and the wait would never end
                future.set_exception(RuntimeError("the function raised StopIteration"))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for the process, since the providers' clients keep connections that belong to it."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        while True:
            # These two stop a loop when a task raises them. The task keeps the exception, which
            # reaches whoever waits for it once the loop runs again.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run, name=_THREAD, daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loop.cache_clear)  # a child has the loop, but no thread
