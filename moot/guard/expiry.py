"""When a question becomes a no. The time is stored with the question, so that no restart, no other
server's flags and no inspector on the same store can move it."""

from datetime import datetime

from moot.guard.ledger import Record
from moot.records.events import Answered, Noted

EXPIRED = "(expired)"
"""Stands for whoever answered, in the no that a question gets when its time is up."""


def set_expiry(record: Record, key: str, expiry: datetime) -> None:
    record.add(Noted(f"expires/{key}", expiry.isoformat()))


def expiry_of(record: Record, key: str) -> datetime | None:
    noted = record.notes.get(f"expires/{key}")
    return datetime.fromisoformat(noted) if noted else None


def expire_if_due(record: Record, key: str) -> bool:
    """For a question that waits. Whether it has been given its no."""
    expiry = expiry_of(record, key)
    if expiry is None or record.now is None or record.now < expiry:
        return False
    record.add(Answered(key, False, False, EXPIRED))
    return True
