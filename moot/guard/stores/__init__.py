"""Where conversations are kept. To a store, an event is a line of text."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol
from uuid import uuid4

FORMAT = 1
WAIT_SECONDS = 30
"""For a conversation that another thread or process holds."""


class Unrecorded(Exception):
    """The store or the audit log could not be reached."""


class Busy(Unrecorded):
    """Another process holds the store, and the caller would not wait. Nothing has been done."""


@dataclass
class Lines:
    """One transaction. What is put in `new` is kept if the transaction ends without an error."""

    record: str
    """Tells a conversation from an earlier one that had its name and has been deleted."""
    found: list[str]
    new: list[str] = field(default_factory=list)
    asking_until: datetime | Literal[False] | None = None
    """A time lists the conversation among those with questions, and False takes it off the list."""


class Store(Protocol):
    def transaction(
        self, key: str, record: str, known: int, now: datetime
    ) -> AbstractContextManager[Lines]:
        """Holds a conversation against other processes. It finds the lines after the `known`
        ones, or all of them if the conversation is no longer that `record`. Raises Unrecorded."""


class MemoryStore:
    def __init__(self) -> None:
        self._conversations: dict[str, tuple[str, list[str], datetime]] = {}
        self._asking: dict[str, datetime] = {}

    @contextmanager
    def transaction(self, key: str, record: str, known: int, now: datetime) -> Iterator[Lines]:
        own, kept, _ = self._conversations.get(key) or (uuid4().hex, [], now)
        yield (lines := Lines(own, kept[known if own == record else 0 :]))
        kept += lines.new
        self._conversations[key] = own, kept, now
        if lines.asking_until:
            self._asking[key] = lines.asking_until
        elif lines.asking_until is False:
            self._asking.pop(key, None)

    def asking(self) -> list[tuple[str, datetime]]:
        """The conversations with questions, and when each one's first expires: soonest first."""
        return sorted(self._asking.copy().items(), key=lambda listed: listed[1])

    def expire(self, before: datetime, prefix: str = "") -> int:
        """Deletes those whose keys start so, if they have not been used since then."""
        kept = self._conversations.copy().items()
        old = [key for key, (*_, used) in kept if used < before and key.startswith(prefix)]
        return sum(self._conversations.pop(key, None) is not None for key in old)
