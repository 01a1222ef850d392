"""A desk for callers in another process: its questions expire, and it says when it cannot store."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from moot.guard.desk import Desk
from moot.guard.ledger import Change, Record
from moot.guard.stores.turns import Turns
from moot.records.events import Answered, Noted

T = TypeVar("T")

EXPIRED = "(expired)"
"""Stands for whoever answered, in the no that a question gets when its time is up."""


def expiry_of(record: Record, key: str) -> datetime | None:
    """It is stored with the question, so no restart and no other server's flags can move it."""
    noted = record.notes.get(f"expires/{key}")
    return datetime.fromisoformat(noted) if noted else None


@dataclass(frozen=True, kw_only=True)
class ServedDesk(Desk):
    question_wait: timedelta
    turns: Turns

    async def read(self, work: Callable[[Record], T]) -> T:
        """A question expires in the same transaction as the work, so no answer can come late."""

        def with_expiry(record: Record) -> T:
            before = _first_expiry(record)
            self._mind_questions(record)
            outcome = work(record)
            self._mind_questions(record)
            if (after := _first_expiry(record)) != before:
                record.asking_until = after or False
            return outcome

        return await super().read(with_expiry)

    async def keep(self, change: Change) -> None:
        """Raises Unrecorded. The caller sends it again, perhaps to another server."""
        await self.read(change)

    def _mind_questions(self, record: Record) -> None:
        assert record.now
        for key in list(record.history.waiting):
            if (expiry := expiry_of(record, key)) is None:
                record.add(Noted(f"expires/{key}", (record.now + self.question_wait).isoformat()))
            elif expiry <= record.now:
                record.add(Answered(key, False, False, EXPIRED))

    async def _waiting(self, work: Callable[[], T]) -> T:
        return await self.turns.take(work)


def _first_expiry(record: Record) -> datetime | None:
    return min(filter(None, (expiry_of(record, k) for k in record.history.waiting)), default=None)
