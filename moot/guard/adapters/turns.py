"""LangGraph starts a message's calls together. Here they take turns, in the message's order, so
that each is reviewed against what the earlier ones left.

The count does not rest on this: reviewing and counting are one transaction in any order.
"""

import asyncio
import threading
import time
from collections.abc import Collection
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Paused:
    task: str
    signal: Exception


Ending = Literal["done", "raised"] | Paused

_LATE_SECONDS = 2
"""For an earlier call to reach the guard. Other middleware may have answered it instead."""
_UNWINDING_SECONDS = 0.1
"""After a call has raised, for LangGraph to cancel the others before the next one is counted."""


@dataclass
class Turn:
    blocking: bool
    before: Future[Ending] | None
    over: Future[Ending] = field(default_factory=Future)

    async def comes(self) -> Paused | None:
        """Says so, if a call before it has paused the run."""
        if self.before is None:
            return None
        await _until([self.before], None, blocking=self.blocking)
        if self.before.result() == "raised" and self.blocking:
            time.sleep(_UNWINDING_SECONDS)
        elif self.before.result() == "raised":
            await asyncio.sleep(_UNWINDING_SECONDS)
        return ending if isinstance(ending := self.before.result(), Paused) else None

    def end(self, how: Ending) -> None:
        """One that is cancelled as it waits must still keep the next one waiting."""
        if self.before is None or self.before.done():
            self.over.set_result(how)
        else:
            self.before.add_done_callback(lambda before: self.over.set_result(before.result()))


class Turnstile:
    def __init__(self, calls: int) -> None:
        self._joined = [Future[None]() for _ in range(calls)]
        self._entered: set[int] = set()
        self._last: Future[Ending] | None = None
        self._lock = threading.Lock()

    def enter(self, place: int) -> bool:
        """Whether it has been here before, and so is being tried again."""
        with self._lock:
            again = place in self._entered
            self._entered.add(place)
        return again

    def has_entered(self, place: int) -> bool:
        return place in self._entered

    async def join(self, place: int, after: Collection[int], *, blocking: bool) -> Turn:
        await _until([self._joined[n] for n in after], _LATE_SECONDS, blocking=blocking)
        with self._lock:
            turn = Turn(blocking, self._last)
            self._last = turn.over
        self.pass_over(*after, place)
        return turn

    def pass_over(self, *places: int) -> None:
        with self._lock:
            for n in places:
                if not self._joined[n].done():
                    self._joined[n].set_result(None)


async def _until(futures: list[Future[Any]], seconds: float | None, *, blocking: bool) -> None:
    if pending := [future for future in futures if not future.done()]:
        if blocking:
            wait(pending, seconds)
        else:
            await asyncio.wait([asyncio.wrap_future(each) for each in pending], timeout=seconds)
