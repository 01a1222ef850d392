"""Reading and adding to a conversation in one step, whichever store holds it."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from weakref import WeakValueDictionary

from moot.guard.stores import WAIT_SECONDS, Lines, Store, Unrecorded
from moot.records.events import Answered, Event, Heard, Noted, Proposed, Returned
from moot.records.trajectory import REPLY
from moot.rules.clauses.limit import Tally
from moot.rules.history import History
from moot.rules.values import write_exact
from moot.traces.event_json import Fields, event_from, fields_of, read_event

if TYPE_CHECKING:
    from moot.guard.audit import Audit

T = TypeVar("T")

_RECORDS_AT_HAND = 512
_MODES = {False: "live", True: "shadow"}
"""A guard in shadow counts apart, so that it can watch the calls of one in force."""


@dataclass(slots=True)
class Fate:
    """What became of one call, so that a request that is repeated can get the same answer."""

    name: str
    """The call's own id, or else the key that it was first reviewed under."""
    proposed: Proposed
    """The latest review. There is another if the call needed more than the approval it got."""
    turn: int
    """How many `turns` its conversation had had."""
    reviews: int = 1
    answered: Answered | None = None
    returned: Returned | None = None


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
    fates: dict[str, Fate] = field(default_factory=dict)
    """By each call's id, and by its keys."""
    asking_until: datetime | Literal[False] | None = None
    """Set in a transaction, to put it on the store's list of those with questions, or (False) to
    take it off."""
    private: set[str] = field(default_factory=set)
    stored: int = 0
    logged: int = 0
    """The events but for notes, which the audit log leaves out."""
    changes: int = 0
    """The events that may have changed the history."""
    turns: int = 0
    """The user's messages, and the replies that were let through."""
    now: datetime | None = None
    spent: dict[str | None, Tally] = field(default_factory=lambda: defaultdict(Tally))
    """Of a shared total: by each conversation, and under None by all of them."""
    _total: Callable[[str], "Record"] | None = None
    _new: list[Fields] = field(default_factory=list)
    _reviewed_again: Fate | None = None

    def add(self, event: Event) -> None:
        event.time = event.time or self.now
        self.take(event)
        number = {} if isinstance(event, Noted) else {"number": self.logged}
        self._new.append(fields_of(event) | number)

    def take(self, event: Event) -> None:
        match event:
            case Noted("spent", [by, amount]):
                for spender in (by, None):
                    self.spent[spender].add(event.time, Fraction(amount))
                return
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
        self._follow(event)
        self.turns += isinstance(event, Heard) or (
            isinstance(event, Proposed) and event.sent and event.step.tool == REPLY
        )
        self.logged += 1
        self.changes += not isinstance(event, Proposed) or event.sent
        self.history.take(event)

    def _follow(self, event: Event) -> None:
        again, self._reviewed_again = self._reviewed_again, None
        match event:
            case Proposed(step, key=key) if again and again.proposed.step.id == step.id:
                again.proposed, again.answered, self.fates[key] = event, None, again
                again.turn = self.turns
                again.reviews += 1
            case Proposed(step, key=key) if key:
                self.fates[key] = self.fates[step.id or key] = Fate(
                    step.id or key, event, self.turns
                )
            case Answered(key, approved, sent) if key in self.fates:
                self.fates[key].answered = event
                if approved and not sent:  # the review that held it back is the next event
                    self._reviewed_again = self.fates[key]
            case Returned(key) if key in self.fates:
                self.fates[key].returned = event

    def share(self, total: Callable[[str], "Record"] | None) -> None:
        """For one transaction, in which `total` opens and holds a shared total's record."""
        self._total, self.history.elsewhere = total, self._elsewhere if total else None

    def hold(self, totals: Iterable[str]) -> None:
        """In one order for everyone, or two conversations could each wait for the other's."""
        if self._total:
            for name in sorted(totals):
                self._total(name)

    def spend(self, spending: dict[str, Fraction]) -> None:
        for name, amount in spending.items():
            if self._total and amount:
                self._total(name).add(Noted("spent", [self.id, str(amount)]))

    def _elsewhere(self, limit: object, name: str, start: datetime | None) -> Fraction:
        assert self._total
        spent = self._total(name).spent
        return spent[None].after(start) - spent[self.id].after(start)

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

    def remember(self, key: str, record: Record) -> None:
        self.records[key] = record
        if len(self.records) > _RECORDS_AT_HAND:
            for old in list(self.records)[: _RECORDS_AT_HAND // 8]:
                self.records.pop(old, None)


def conversation_key(name: str = "", *, shadow: bool) -> str:
    """Its name in a store. With no `name`, this is how all such keys start."""
    return f"{_MODES[shadow]}/{name}"


def total_key(name: str, *, shadow: bool) -> str:
    return f"{_MODES[shadow]}-total/{name}"


@dataclass(frozen=True)
class Ledger:
    name: str
    shadow: bool
    store: Store
    audit: "Audit | None"
    constitution: str
    at_hand: AtHand
    shared: tuple[Store, AtHand]
    """Where the totals of shared limits are kept, each as a record of its own."""
    mask: frozenset[str] = frozenset()
    """The fields that are kept out of the verdicts in a trace."""

    @property
    def key(self) -> str:
        return conversation_key(self.name, shadow=self.shadow)

    def owe(self, change: Change, now: datetime) -> None:
        with _briefly:
            self.at_hand.owed.setdefault(self.key, []).append((change, now))

    def transact(self, work: Callable[[Record], T], now: datetime) -> T:
        """All that `work` adds is logged and stored, or else none of it counts: Unrecorded."""
        key, held = self.key, dict[str, tuple[Record, Lines, AtHand]]()
        with ExitStack() as locks, ExitStack() as unstored:
            with ExitStack() as transactions:

                def hold(key: str, store: Store, at_hand: AtHand) -> Record:
                    if key not in held:
                        locks.enter_context(_alone(key))
                        record = at_hand.records.pop(key, None) or Record()
                        opened = store.transaction(key, record.id, record.stored, now)
                        lines = transactions.enter_context(opened)
                        record = record if record.id == lines.record else Record(lines.record)
                        _read(lines.found, record, self.audit)
                        record.now, held[key] = now, (record, lines, at_hand)
                    return held[key][0]

                record = hold(key, self.store, self.at_hand)
                record.share(lambda name: hold(total_key(name, shadow=self.shadow), *self.shared))
                for change, when in (owed := list(self.at_hand.owed.get(key, ()))):
                    record.now = record.history.now = when
                    change(record)
                record.now = record.history.now = now
                outcome, logged = work(record), []
                for each, lines, _ in held.values():
                    new = each.drain()
                    lines.new = [write_exact(fields) for fields in new]
                    lines.asking_until, each.asking_until = each.asking_until, None
                    logged += [fields for fields in new if "number" in fields]
                self.log(logged, record)
                unstored.callback(self._void, logged, record)
            unstored.pop_all()
            with _briefly:
                if later := self.at_hand.owed.pop(key, [])[len(owed) :]:
                    self.at_hand.owed[key] = later
            for name, (each, lines, at_hand) in held.items():
                each.stored += len(lines.found) + len(lines.new)
                each.share(None)
                at_hand.remember(name, each)
        return outcome

    def log(self, events: list[Fields], record: Record) -> None:
        if self.audit and events:
            about = {"conversation": self.name, "record": record.id, "shadow": self.shadow}
            about |= {"constitution": self.constitution, "context": record.history.context}
            lines = [{"time": each["time"]} | about | each for each in events]
            self.audit.write(lines, record.private)

    def _void(self, events: list[Fields], record: Record) -> None:
        """Says that these were logged, and that the store then failed to keep them."""
        voids = [{"time": e["time"], "event": "void", "number": e["number"]} for e in events]
        with suppress(Unrecorded):
            self.log(voids, record)


def _read(lines: list[str], record: Record, audit: "Audit | None") -> None:
    try:
        for line in lines:
            record.private.update((fields := read_event(line)).get("secrets", ()))
            if audit:
                audit.mask.learn(fields, record.private)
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
