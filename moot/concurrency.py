"""The one way between sync and async code.

Its threads are daemons, so that a call that never returns cannot keep the process alive.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_TIDYING_SECONDS = 10
_RUNS = "moot"


def wait_for(work: Awaitable[T], *, on: str = _RUNS) -> T:
    """Await from sync code, even inside a running loop, as in Jupyter. Ctrl-C cancels the work.

    `on` names the loop. Sync code that a run may itself call must name another.
    """
    if threading.current_thread().name == on:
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

    future = asyncio.run_coroutine_threadsafe(watched(), shared_loop(on))
    try:
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        ended.wait(_TIDYING_SECONDS)
        raise


async def in_background(function: Callable[[], T]) -> T:
    """Call sync code from async code."""
    return await asyncio.wrap_future(in_thread(function))


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Start a function on a thread of its own, with the caller's context variables."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration:  # asyncio refuses to carry it, and the wait would never end
                future.set_exception(RuntimeError("the function raised StopIteration"))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return future


def at_once(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never waits, in this thread. One body can then serve sync and async."""
    try:
        work.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    work.close()
    raise AssertionError("the sync path waited for an event loop")


_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def shared_loop(name: str) -> asyncio.AbstractEventLoop:
    """One for the process under each name, since a client's connections belong to one loop."""
    with _starting:
        return _loops.get(name) or _loops.setdefault(name, new_loop(name))


def give_up_on(loop: asyncio.AbstractEventLoop) -> None:
    """Something has blocked a shared loop for good, so its name gets a new one."""
    for name in [name for name, shared in _loops.items() if shared is loop]:
        del _loops[name]


def new_loop(name: str) -> asyncio.AbstractEventLoop:
    """A loop that runs on a thread of that name until it is stopped."""
    loop = asyncio.new_event_loop()
    if name != _RUNS:  # the others call users' code, which may never return
        loop.set_default_executor(_Daemons())

    def run() -> None:
        while not loop.is_closed():
            # These two stop a loop when a task raises them. The task keeps the exception, which
            # reaches whoever waits for it once the loop runs again.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()
                loop.close()

    threading.Thread(target=run, name=name, daemon=True).start()
    return loop


class _Daemons(ThreadPoolExecutor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return in_thread(partial(fn, *args, **kwargs))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_loops.clear)  # a child has the loops, but not their threads
