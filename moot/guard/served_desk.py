"""A desk for callers in another process: its questions expire, and it says when it cannot store."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from moot.guard.decision import Decision
from moot.guard.desk import Desk
from moot.guard.expiry import expire_if_due, expiry_of, set_expiry
from moot.guard.ledger import Change, Record
from moot.guard.stores import Unrecorded
from moot.guard.stores.turns import Turns
from moot.records.trajectory import Step

T = TypeVar("T")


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

    async def unrecorded(self, step: Step, error: Unrecorded) -> Decision:
        """The audit log's line does not queue behind the requests that wait for the store."""
        return await Desk(self.rules, self.ledger, self.blocking).unrecorded(step, error)

    def _mind_questions(self, record: Record) -> None:
        assert record.now
        for key in list(record.history.waiting):
            if expiry_of(record, key) is None:
                set_expiry(record, key, record.now + self.question_wait)
            expire_if_due(record, key)

    async def _waiting(self, work: Callable[[], T]) -> T:
        return await self.turns.take(work)


def _first_expiry(record: Record) -> datetime | None:
    return min(filter(None, (expiry_of(record, k) for k in record.history.waiting)), default=None)
