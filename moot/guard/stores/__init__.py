"""Where conversations are kept. To a store, an event is a line of text."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol
from uuid import uuid4

FORMAT = 1
WAIT_SECONDS = 30
"""For a conversation that another thread or process holds."""


class Unrecorded(Exception):
    """The store or the audit log could not be reached."""


@dataclass
class Lines:
    """One transaction. What is put in `new` is kept if the transaction ends without an error."""

    record: str
    """Tells a conversation from an earlier one that had its name and has been deleted."""
    found: list[str]
    new: list[str] = field(default_factory=list)


class Store(Protocol):
    def transaction(
        self, key: str, record: str, known: int, now: datetime
    ) -> AbstractContextManager[Lines]:
        """Holds a conversation against other processes. It finds the lines after the `known`
        ones, or all of them if the conversation is no longer that `record`. Raises Unrecorded."""


class MemoryStore:
    def __init__(self) -> None:
        self._conversations: dict[str, tuple[str, list[str], datetime]] = {}

    @contextmanager
    def transaction(self, key: str, record: str, known: int, now: datetime) -> Iterator[Lines]:
        own, kept, _ = self._conversations.get(key) or (uuid4().hex, [], now)
        yield (lines := Lines(own, kept[known if own == record else 0 :]))
        kept += lines.new
        self._conversations[key] = own, kept, now

    def expire(self, before: datetime) -> int:
        old = [key for key, (*_, used) in list(self._conversations.items()) if used < before]
        return sum(self._conversations.pop(key, None) is not None for key in old)
