"""Event loops for users' agents, apart from the run's own, so that none can hold it up."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

_ANSWERING_SECONDS = 1


class _Daemons(ThreadPoolExecutor):
    """A thread for each piece of work, so that one that hangs cannot keep the process alive."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future


def new_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_Daemons())

    def run() -> None:
        while not loop.is_closed():
            with suppress(SystemExit, KeyboardInterrupt):  # from a task of one agent's
                loop.run_forever()
                loop.close()

    threading.Thread(target=run, name="moot agents", daemon=True).start()
    return loop


@cache
def shared_loop() -> asyncio.AbstractEventLoop:
    """Agents share one, since the providers' clients keep connections that belong to a loop."""
    return new_loop()


async def is_blocked(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether an agent is holding it with a sync call. If so, later agents get another."""
    answer: Future[None] = Future()
    answer.set_running_or_notify_cancel()
    loop.call_soon_threadsafe(answer.set_result, None)
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.wrap_future(answer), _ANSWERING_SECONDS)
        return False
    if loop is shared_loop():
        shared_loop.cache_clear()
    return True
