"""How many calls to one model may be in flight, and how soon the next may start."""

import asyncio
import math
import random
import time
from dataclasses import dataclass

_POLL_SECONDS = 0.05


@dataclass
class Gate:
    """Open until a 429 halves it. Each success then widens it a little, as TCP does.

    It holds no asyncio object, so one model can serve several event loops.
    """

    per_minute: float | None = None
    width: float = math.inf
    in_flight: int = 0
    _next_start: float = 0
    _narrowed: float = 0

    async def enter(self) -> float:
        """Wait for a turn, and return when it began."""
        while (wait := self._next_start - time.monotonic()) > 0 or self.in_flight + 1 > self.width:
            await asyncio.sleep(wait if wait > 0 else _POLL_SECONDS * random.uniform(0.5, 1.5))
        self.in_flight += 1
        now = time.monotonic()
        if self.per_minute:
            self._next_start = now + 60 / self.per_minute
        return now

    def leave(self) -> None:
        self.in_flight -= 1

    def widen(self) -> None:
        self.width += 1 / self.width

    def hold(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    def narrow(self, began: float) -> bool:
        """After a 429, and after leaving. Returns whether moot's own crowding may be the cause.

        Calls that began before the last narrowing were sent at the old width, so they say nothing
        about the new one.
        """
        now, stale = time.monotonic(), began < self._narrowed
        if not stale:
            self.width, self._narrowed = max(1, min(self.width, self.in_flight + 1) / 2), now
        return stale or self.in_flight > 0
