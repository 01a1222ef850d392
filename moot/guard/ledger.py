"""Reading and adding to a conversation in one step, whichever store holds it."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from moot.guard.audit import Audit
from moot.guard.stores import WAIT_SECONDS, Store, Unrecorded
from moot.records.events import Answered, Event, Heard, Noted, Proposed
from moot.rules.history import History
from moot.rules.values import read_exact, write_exact
from moot.traces.event_json import Fields, event_from, fields_of

T = TypeVar("T")

_RECORDS_AT_HAND = 256


@dataclass
class Record:
    """A conversation's events, folded into what is needed to go on with it."""

    id: str = ""
    history: History = field(default_factory=History)
    notes: dict[str, Any] = field(default_factory=dict)
    heard: dict[str, str] = field(default_factory=dict)
    """The user's words, by the id of their message."""
    sendings: dict[str, Counter[str]] = field(default_factory=dict)
    """For each of the agent's messages, how often each call that was reviewed has been sent."""
    calls: set[tuple[str, str]] = field(default_factory=set)
    """The tool and the id of every call."""
    ids: dict[str, str] = field(default_factory=dict)
    """Each call's own id, by its key."""
    private: set[str] = field(default_factory=set)
    stored: int = 0
    logged: int = 0
    """The events but for notes, which the audit log leaves out."""
    changes: int = 0
    """The events that may have changed the history."""
    now: datetime | None = None
    _new: list[Fields] = field(default_factory=list)

    def add(self, event: Event) -> None:
        event.time = event.time or self.now
        self.take(event)
        number = {} if isinstance(event, Noted) else {"number": self.logged}
        self._new.append(fields_of(event) | number)

    def take(self, event: Event) -> None:
        match event:
            case Noted(name, value):
                self.notes[name] = value
                return
            case Heard(text, message) if message:
                self.heard[message] = text
            case Proposed(step, sent, key, message):
                self.ids[key] = step.id
                if message:
                    self.sendings.setdefault(message, Counter())[step.id] += sent
                    self.calls.add((step.tool, step.id))
            case Answered(key, sent=True) if (
                asked := self.history.waiting.get(key)
            ) and asked.message:
                self.sendings[asked.message][asked.step.id] += 1
        self.logged += 1
        self.changes += not isinstance(event, Proposed) or event.sent
        self.history.take(event)

    def sent_from(self, message: str) -> Counter[str]:
        return self.sendings.get(message, Counter())

    def drain(self) -> list[Fields]:
        new, self._new = self._new, []
        return new


Change = Callable[[Record], object]


@dataclass
class AtHand:
    """What one process remembers between transactions."""

    records: dict[str, Record] = field(default_factory=dict)
    """Of the latest conversations, so that only their new events have to be read."""
    owed: dict[str, list[tuple[Change, datetime]]] = field(default_factory=dict)
    """What happened while the store was out of reach. It goes in before any later review."""


@dataclass(frozen=True)
class Ledger:
    name: str
    shadow: bool
    store: Store
    audit: Audit | None
    constitution: str
    at_hand: AtHand

    @property
    def key(self) -> str:
        """A guard in shadow counts apart, so that it can watch the calls of one in force."""
        return f"{'shadow' if self.shadow else 'live'}/{self.name}"

    def owe(self, change: Change, now: datetime) -> None:
        with _briefly:
            self.at_hand.owed.setdefault(self.key, []).append((change, now))

    def transact(self, work: Callable[[Record], T], now: datetime) -> T:
        """All that `work` adds is logged and stored, or else none of it counts: Unrecorded."""
        key, records = self.key, self.at_hand.records
        with _alone(key):
            record = records.pop(key, None) or Record()
            with self.store.transaction(key, record.id, record.stored, now) as lines:
                record = record if record.id == lines.record else Record(lines.record)
                _read(lines.found, record)
                for change, when in (owed := list(self.at_hand.owed.get(key, ()))):
                    record.now = when
                    change(record)
                record.now = now
                outcome, new = work(record), record.drain()
                lines.new = [write_exact(fields) for fields in new]
                self.log([fields for fields in new if "number" in fields], record)
            record.stored += len(lines.found) + len(lines.new)
            with _briefly:
                if later := self.at_hand.owed.pop(key, [])[len(owed) :]:
                    self.at_hand.owed[key] = later
            records[key] = record
        for old in list(records)[:-_RECORDS_AT_HAND]:
            records.pop(old, None)
        return outcome

    def log(self, events: list[Fields], record: Record) -> None:
        if self.audit and events:
            about = {"conversation": self.name, "record": record.id, "shadow": self.shadow}
            about |= {"constitution": self.constitution, "context": record.history.context}
            lines = [{"time": each["time"]} | about | each for each in events]
            self.audit.write(lines, record.private)


def _read(lines: list[str], record: Record) -> None:
    try:
        for line in lines:
            record.private.update((fields := read_exact(line)).get("secrets", ()))
            record.take(event_from(fields))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Unrecorded("the store holds an event that cannot be read") from None


_locks: WeakValueDictionary[str, Any] = WeakValueDictionary()
_briefly = threading.Lock()


@contextmanager
def _alone(key: str) -> Iterator[None]:
    """Among all the guards of this process, since a checkpointer has no lock of its own."""
    with _briefly:
        lock = _locks.setdefault(key, threading.Lock())
    if not lock.acquire(timeout=WAIT_SECONDS):
        raise Unrecorded(f"another thread has held the conversation for {WAIT_SECONDS} seconds")
    try:
        yield
    finally:
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)
