"""How an event loop gives its requests their turns at a store, without ever waiting for a lock."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

from moot.guard.stores import WAIT_SECONDS, Busy, Unrecorded

if TYPE_CHECKING:
    from moot.guard.stores.sql import SqlStore

T = TypeVar("T")

_CONNECTIONS = 5
"""To PostgreSQL. SQLAlchemy's pool keeps that many open."""


class Turns:
    """Passing a transaction to a thread costs a third as much again as the transaction. So in
    memory, or in a SQLite file that nobody else holds, it runs on the loop."""

    def __init__(self, database: "SqlStore | None") -> None:
        self._database, self._local = database, database is None or database.is_file
        self._threads = ThreadPoolExecutor(1 if self._local else _CONNECTIONS)
        self._in_threads = 0

    async def take(self, work: Callable[[], T]) -> T:
        """Raises Unrecorded."""
        if self._local and not self._in_threads:
            if self._database is None:
                return work()
            with suppress(Busy), self._database.hurrying():
                return work()
        return await self.in_thread(work)

    async def in_thread(self, work: Callable[[], T]) -> T:
        queued = monotonic()

        def unless_too_late() -> T:
            if monotonic() - queued > WAIT_SECONDS:
                raise Unrecorded(f"the store has been busy for {WAIT_SECONDS} seconds")
            return work()

        self._in_threads += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, unless_too_late)
        finally:
            self._in_threads -= 1

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
