"""Progress and log messages, which must not give away a result that is then withheld."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mcp.shared.jsonrpc_dispatcher import progress_token_from_params

from moot.proxy.messages import Json

MAX_HELD = 1000

PROGRESS, LOG = "notifications/progress", "notifications/message"


@dataclass(eq=False)
class Notice:
    method: str
    params: Json
    awaited: int
    """How many results must yet be let through before it is."""


@dataclass(eq=False)
class Request:
    token: str | None
    holds: bool
    held: deque[Notice] = field(default_factory=lambda: deque(maxlen=MAX_HELD))

    def release(self) -> list[Notice]:
        """Its result may be seen. These are the notices that now wait for no other."""
        self.holds = False
        for notice in self.held:
            notice.awaited -= 1
        return [notice for notice in self.held if not notice.awaited]


class Notices:
    def __init__(self) -> None:
        self._running: set[Request] = set()

    @contextmanager
    def during(self, params: Json, *, hold: bool = False) -> Iterator[Request]:
        """What is held and not released by the end of the block is dropped."""
        token = progress_token_from_params(params)
        self._running.add(request := Request(None if token is None else str(token), hold))
        try:
            yield request
        finally:
            self._running.discard(request)

    def pass_now(self, method: str, params: Json) -> bool:
        """A log message names no request, so it waits for every result that is under review."""
        if method not in (PROGRESS, LOG):
            return True
        about = list(self._running)
        if method == PROGRESS:
            about = [each for each in about if each.token == str(params.get("progressToken"))]
            if not about:
                return False
        holding = [each for each in about if each.holds]
        notice = Notice(method, params, len(holding))
        for each in holding:
            each.held.append(notice)
        return not holding
