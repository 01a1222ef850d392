"""Deciding on a conversation's calls. Each method is one transaction, and one body serves sync
and async callers: with `blocking`, it never waits for an event loop."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from moot.concurrency import in_background, in_thread
from moot.guard.arrival import Arrival
from moot.guard.decision import RECORD, Decision
from moot.guard.expiry import expire_if_due
from moot.guard.in_force import Rules
from moot.guard.ledger import Change, Ledger, Record
from moot.guard.log import log, log_disagreement
from moot.guard.stores import MemoryStore, Unrecorded
from moot.guard.tracing import note_private, traced
from moot.records.events import Answered, ContextGiven, Proposed, as_sent
from moot.records.trajectory import Review, Step
from moot.rules.history import History
from moot.rules.review import (
    SCHEMA,
    beyond_a_history,
    failure,
    may_approve,
    needs_a_judge,
    review,
    review_again,
    shared_spending,
    with_prose,
)
from moot.traces.event_json import fields_of

T = TypeVar("T")


@dataclass(frozen=True)
class _Unjudged:
    step: Step
    history: History
    changes: int


@dataclass(frozen=True)
class Desk:
    rules: Rules
    ledger: Ledger
    blocking: bool
    context: dict[str, Any] | None = None
    context_under: Callable[[Rules], dict[str, Any] | None] | None = None
    """For a host that gives only the keys that the rules declare, which an edit may add to."""

    async def read(self, work: Callable[[Record], T]) -> T:
        """Raises Unrecorded."""

        def with_context(record: Record) -> T:
            if record.history.context is None:  # it is new, or has expired while it was open
                self.give_context(record)
            self.widen_context(record)
            outcome = work(record)
            note_private(record)
            return outcome

        ledger, edition = self.ledger, self.rules.constitution.hash
        if ledger.constitution != edition:
            ledger = replace(ledger, constitution=edition)
        return await self._waiting(partial(ledger.transact, with_context, self.rules.now()))

    async def preview(self, look: Callable[["Desk", Record], T]) -> T:
        """For learning what a decision would be, with nothing recorded or counted. `look` gets
        the desk that would make it, with any edit taken up. Raises Unrecorded."""
        desk = await self.up_to_date()

        def looking(record: Record) -> T:
            record.history.unheard = desk.rules.unheard
            return look(desk, record)

        return await desk.read(looking)

    def give_context(self, record: Record) -> None:
        if self.context is not None and self.context != record.history.context:
            record.add(ContextGiven(self.context))

    def widen_context(self, record: Record) -> None:
        if self.context_under and (self.context or {}).keys() - (record.history.context or {}):
            self.give_context(record)

    async def keep(self, change: Change) -> None:
        """For what has happened whether or not it can be stored. It is never an error: a call
        that has run could then be run again. No later call runs until it has been stored."""
        self.ledger.owe(change, self.rules.now())
        await self.flush()

    async def flush(self) -> None:
        """Store whatever is owed. If the store fails, it stays owed."""
        try:
            await self.read(lambda _: None)
        except Unrecorded as error:
            log.error("No call will run in conversation %r: %s.", self.ledger.name, error)

    async def review(
        self,
        step: Step,
        message: str = "",
        *,
        counts: bool = True,
        earlier: Callable[[Record], Decision | None] | None = None,
    ) -> Decision:
        """A call that is allowed counts as sent in the same transaction, if it `counts`. If
        `earlier` finds that it has been decided already, that is the answer."""
        desk, judged = await self.up_to_date(), dict[int, Review]()
        rules = desk.rules

        def decide(record: Record) -> Decision | _Unjudged:
            if earlier and (repeated := earlier(record)) is not None:
                return repeated
            record.history.unheard = rules.unheard
            spending = desk._holding_totals(record, step)
            if step.status == "invalid":
                found = failure(SCHEMA, step.text)
            else:
                found = review(rules.constitution, step.call, record.history)
                if rules.judge and needs_a_judge(found) and record.changes not in judged:
                    return _Unjudged(step, record.history.copy(), record.changes)
                if rules.judge:
                    prose = judged.get(record.changes, Review())
                    found = with_prose(found, prose, ruled_out=not needs_a_judge(found))
            return desk._propose(record, step, found, message, counts, spending)

        async def deciding() -> Decision:
            try:
                return await desk._deciding(decide, judged)
            except Unrecorded as error:
                return await desk.unrecorded(step, error)

        return rules.announce(await traced("call", desk.ledger, deciding()))

    async def _deciding(
        self, decide: Callable[[Record], Decision | _Unjudged], judged: dict[int, Review]
    ) -> Decision:
        """A judge is too slow to hold the conversation for. It works on a copy, and is asked again
        if the history has changed by the time that it has answered."""
        while isinstance(outcome := await self.read(decide), _Unjudged):
            found = await self.rules.review(outcome.step, outcome.history, blocking=self.blocking)
            judged[outcome.changes] = found
        return outcome

    async def review_alone(self, step: Step, history: History) -> Decision:
        """Against a history that the caller keeps. In the audit log it is a conversation of its
        own, which holds that history too."""
        desk = await self.up_to_date()
        return await traced("call", desk.ledger, desk._review_alone(step, history))

    async def _review_alone(self, step: Step, history: History) -> Decision:
        history = history.at(self.rules.now(), self.context or history.context)
        found = await self.rules.review(step, history, blocking=self.blocking)
        found = beyond_a_history(self.rules.constitution, step.tool, found)
        decision = self.rules.decide(step, found)
        note_private(Record(history=history))
        if self.ledger.audit:
            record = Record(uuid4().hex, now=self.rules.now())
            self.give_context(record)
            for event in history.events():
                if isinstance(event, Proposed):
                    event.step = self.rules.schemas.with_secrets(event.step)
                record.add(event)
            record.history.now = history.now
            self._propose(record, step, found, "", counts=True, spending={})
            try:
                await self._waiting(partial(self.ledger.log, record.drain(), record))
            except Unrecorded as error:
                decision = self.rules.decide(step, failure(RECORD, str(error)))
        return self.rules.announce(decision)

    async def answer(
        self, asked: Step, key: str, approved: bool, by: str | None, *, counts: bool = True
    ) -> Decision:
        desk = await self.up_to_date()
        answering = desk._answer(asked, key, approved, by, counts)
        return await traced("answer", desk.ledger, answering, approved=approved, by=by)

    async def _answer(
        self, asked: Step, key: str, approved: bool, by: str | None, counts: bool
    ) -> Decision:
        judged = dict[int, Review]()

        def decide(record: Record) -> Decision | _Unjudged:
            record.history.unheard = self.rules.unheard
            if (waiting := record.history.waiting.get(key)) is None:
                why = "no such question waits in this conversation. It may have been answered"
                return self.rules.decide(asked, failure(RECORD, why))
            if expire_if_due(record, key):
                return self.as_decision(waiting, False)
            step, constitution = waiting.step, self.rules.constitution
            spending = self._holding_totals(record, step)
            if approved and not may_approve(constitution, step.call, record.history, step, by):
                log.warning("%r may not approve %s, so the question still waits.", by, step.tool)
                return self.as_decision(waiting)
            prose = judged.get(record.changes)
            edited = approved and waiting.constitution != constitution.hash
            if edited and self.rules.judge and prose is None:
                return _Unjudged(step, record.history.copy(), record.changes)
            more = approved and review_again(constitution, step.call, record.history, step, prose)
            record.add(Answered(key, approved, sent := approved and counts and not more, by))
            if sent:
                record.spend(spending)
            if more:
                return self._propose(record, step, more, waiting.message, counts, spending)
            return self.as_decision(waiting, approved)

        try:
            return self.rules.announce(await self._deciding(decide, judged))
        except Unrecorded as error:
            return self.rules.announce(await self.unrecorded(asked, error))

    async def returned(
        self,
        sent: Step,
        name: str,
        result: Any,
        ok: bool,
        then: Callable[[Record, Decision], object] | None = None,
    ) -> Decision | None:
        """Whether the model may see the result. `name` is the call's key or id, and the answer is
        None if no such call waits for one. With no tool named, `sent` may be a call to any."""
        desk = await self.up_to_date()
        arrival = Arrival(desk.rules, sent, name, result, ok, then)

        def settle(record: Record) -> None:
            desk.widen_context(record)
            arrival.settle(record)

        async def settling() -> Decision | None:
            await desk.keep(settle)
            return arrival.decision

        decision = await traced("result", desk.ledger, settling(), result=result)
        return (
            desk.rules.announce(decision)
            if decision is not None and decision.findings
            else decision
        )

    def as_decision(self, waiting: Proposed, approved: bool | None = None) -> Decision:
        decision = self.rules.decide(waiting.step, _review_in(waiting.step), approved)
        decision.key, decision.id = waiting.key, waiting.step.id or waiting.key
        return decision

    async def unrecorded(self, step: Step, error: Unrecorded) -> Decision:
        """If only the store is at fault, the audit log still says that the call was stopped."""
        decision = self.rules.decide(step, failure(RECORD, str(error)))
        event = Proposed(decision, decision.allowed, time=self.rules.now())
        record = Record()
        record.history.context = self.context
        with suppress(Unrecorded):
            line = fields_of(event) | {"number": None, "constitution": self.ledger.constitution}
            await self._waiting(partial(self.ledger.log, [line], record))
        return decision

    def _propose(
        self,
        record: Record,
        step: Step,
        found: Review,
        message: str,
        counts: bool,
        spending: dict[str, Fraction],
    ) -> Decision:
        decision, key = self.rules.decide(step, found), uuid4().hex
        kept = decision.but(args=step.args)
        sent = decision.allowed and counts
        event = Proposed(kept, sent, key, message, self.rules.constitution.hash)
        event.unheard = self.rules.unheard
        if (candidate := self.rules.candidate) and step.status != "invalid":
            event.candidate = candidate.on_call(step.call, record.history, found)
            log_disagreement(step.tool, found, event.candidate)
        if sent:
            kept.status = as_sent(step)
            record.spend(spending)
        elif decision.allowed and self.rules.shadow:
            kept.status, kept.approved = "stopped", False  # by a guard that is in force
        record.add(event)
        decision.key, decision.id = key, step.id or key
        return decision

    def _holding_totals(self, record: Record, step: Step) -> dict[str, Fraction]:
        """What the call would add to each shared total."""
        shared = shared_spending(self.rules.constitution, step.call, record.history)
        spending = {name: amount for _, name, amount in shared}
        if candidate := self.rules.candidate:
            spending = candidate.spending(step.call, record.history) | spending
        record.hold(spending)
        return spending

    async def up_to_date(self) -> "Desk":
        """With any edit to the rules taken up, and no other until its decision is made."""
        if not self.rules.reloads:
            return self
        if self.rules.edited:
            if self.blocking:
                self.rules.take_up_edits()
            else:
                await in_background(self.rules.take_up_edits)
        rules = self.rules.fixed()
        ledger = replace(self.ledger, constitution=rules.constitution.hash)
        context = self.context_under(rules) if self.context_under else self.context
        return replace(self, rules=rules, ledger=ledger, context=context)

    async def _waiting(self, work: Callable[[], T]) -> T:
        at_once = isinstance(self.ledger.store, MemoryStore) and not self.ledger.audit
        if self.blocking or at_once:
            return work()
        running = asyncio.wrap_future(in_thread(work))
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            # A checkpointer needs this loop to end the transaction, which holds the conversation.
            await asyncio.gather(running, return_exceptions=True)
            raise


def _review_in(step: Step) -> Review:
    return Review.model_construct(**{name: getattr(step, name) for name in Review.model_fields})
