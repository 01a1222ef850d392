"""An inspector for callers in other processes, whose requests may be repeated, late or lost."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from moot.concurrency import in_background
from moot.errors import InputError
from moot.files.json import storable
from moot.guard.conversation import admitted, for_a_tool, read_context
from moot.guard.decision import RECORD, Decision, read_call
from moot.guard.expiry import expiry_of
from moot.guard.inspector import Inspector
from moot.guard.ledger import Fate, Record, conversation_key
from moot.guard.log import without_secrets
from moot.guard.retention import forget_unused
from moot.guard.served_desk import ServedDesk
from moot.guard.standing import (
    Question,
    Refused,
    Standing,
    decision_on,
    fate_of,
    repeated,
    same,
    standing_of,
    turn_told,
)
from moot.guard.stores.turns import Turns
from moot.records.events import ContextGiven, Heard
from moot.records.trajectory import REPLY, Step
from moot.rules.cel import readable
from moot.rules.history import users_words

QUESTION_WAIT = timedelta(minutes=15)
KEPT_IN_MEMORY = timedelta(days=1)
_BETWEEN_DELETIONS = timedelta(minutes=10)


class ServedInspector(Inspector):
    """`question_wait` is how long a question waits before it becomes a no. `keep` is how long an
    unused conversation is kept: by default, for ever in a store, and for a day in memory.

    Its methods raise InputError, Refused, or Unrecorded if the store or the audit log fails.
    """

    def __init__(
        self,
        constitution: str | Path,
        *,
        question_wait: timedelta = QUESTION_WAIT,
        keep: timedelta | None = None,
        **keywords: Any,
    ) -> None:
        if question_wait <= timedelta(0):
            raise InputError("A question must wait for at least a second.")
        if keep is not None and keep < question_wait:
            raise InputError(
                "A conversation must be kept for at least as long as a question waits. "
                "Raise --keep, or lower --question-wait."
            )
        super().__init__(constitution, **keywords)
        self._question_wait = question_wait
        self._keep = keep or (None if self._database else max(KEPT_IN_MEMORY, question_wait))
        self._forgot = datetime.min.replace(tzinfo=UTC)
        self._store = self._database or self._memory
        self._turns = Turns(self._database)

    @property
    def asks(self) -> bool:
        """Whether a regulation can make a call wait for a person."""
        regulations = self._rules.constitution.regulations
        return not self._rules.shadow and any(each.enforce == "ask" for each in regulations)

    def close(self) -> None:
        self._turns.close()

    async def open(self, conversation: str, context: Any) -> None:
        """The context is set once, before the first call. The same one again changes nothing."""
        given = read_context(context)

        def set_once(record: Record) -> None:
            known = record.history.context
            if given is None or same(readable(given), known):
                return
            if known is not None:
                raise Refused("conflict", "This conversation has another context, which is fixed.")
            if not record.fates:
                record.add(ContextGiven(given))
            elif given:
                raise Refused(
                    "conflict",
                    "Calls in this conversation were reviewed with no context, so it cannot be "
                    "given one now. Send the context first, in a new conversation.",
                )

        await self._served(conversation).read(set_once)

    async def hear(self, conversation: str, text: str, id: str = "") -> None:
        words = users_words(text)

        def hear_once(record: Record) -> None:
            if id not in record.heard:
                record.add(Heard(words, id))
            elif record.heard[id] != words:
                raise Refused("conflict", f"Other words of the user's have the id {id!r:.80}.")

        await self._served(conversation).read(hear_once)

    async def review(self, conversation: str, name: str, args: Any, id: str = "") -> Standing:
        """A call that has been reviewed under this id is not counted again."""
        desk = self._served(conversation)
        step = for_a_tool(read_call({"name": name, "args": args}))
        return await self._review(desk, admitted(desk, step).but(id=id))

    async def reply(self, conversation: str, text: str, id: str = "") -> Standing:
        desk, step = self._served(conversation), Step(tool=REPLY, args={"message": storable(text)})
        return await self._review(desk, admitted(desk, step).but(id=id))

    async def _review(self, desk: ServedDesk, step: Step) -> Standing:
        def earlier(record: Record) -> Decision | None:
            fate = record.fates.get(step.id)
            return repeated(desk, record, fate, step) if fate else None

        decision = await desk.review(step, earlier=earlier)
        if decision.waits:
            return await self.standing(desk.ledger.name, decision.key)
        return Standing(decision)

    async def standing(self, conversation: str, id: str) -> Standing:
        desk = self._served(conversation)

        def told(record: Record) -> Standing:
            turn_told(record, fate := fate_of(record, id))
            return standing_of(desk, record, fate)

        return await desk.read(told)

    async def record(self, conversation: str, id: str, result: Any, ok: bool) -> Decision:
        """Whether the model may see the result. The same result again gets the same answer."""
        desk = self._served(conversation)

        def recorded(record: Record) -> Decision | str:
            """Or else the key of the call, which still waits for its result."""
            fate = fate_of(record, id)
            if returned := fate.returned:
                if not same([returned.result, returned.ok], [result, ok]):
                    raise Refused("conflict", f"The call {id!r:.80} already has another result.")
                return decision_on(desk, fate, returned)
            if fate.proposed.key not in record.history.unreturned:
                why = "it was not allowed, or it is a reply"
                raise Refused("conflict", f"The call {id!r:.80} can have no result: {why}.")
            return fate.proposed.key

        # Nearly always, the first try finds the call and is the only transaction.
        name, stored = id, list[Decision]()
        while True:
            await desk.returned(
                Step(tool="", id=id), name, result, ok, lambda _, d: stored.append(d)
            )
            if stored:
                return stored[0]
            if isinstance(found := await desk.read(recorded), Decision):
                return found
            name = found

    async def answer(self, conversation: str, id: str, approved: bool, by: str) -> Standing:
        """A question that is asked anew has another id, so a repeated answer cannot reach it."""
        desk = self._served(conversation)

        def waiting(record: Record) -> Decision:
            fate = fate_of(record, id)
            if fate.proposed.key not in record.history.waiting or id != _question_id(record, fate):
                why = "It has been answered, has expired, or was never asked"
                raise Refused("conflict", f"No question waits under the id {id!r:.80}. {why}.")
            return standing_of(desk, record, fate).decision

        asked = await desk.read(waiting)
        decision = await desk.answer(asked, asked.key, approved, by)
        if is_unrecorded(decision):
            await desk.read(waiting)  # it raises, if another answer came first
            return Standing(decision)
        if decision.waits and decision.key == asked.key:
            why = "The regulation's `approver` does not accept them, so the question still waits"
            raise Refused("forbidden", f"{by!r:.80} may not approve this call. {why}.")
        if decision.waits:
            return await self.standing(conversation, decision.key)
        return Standing(decision.but(id=asked.id))

    async def questions(self, most: int) -> list[Question]:
        """Of all the servers on this store, starting with those that expire soonest."""
        found: list[Question] = []
        for conversation, soonest in await self._asking(overdue_only=False):
            if len(found) >= most and found[-1].expires <= soonest:
                break
            found += await self._questions_in(conversation)
            found = sorted(found, key=lambda question: question.expires)[:most]
        return found

    async def tidy(self) -> None:
        """Records the no of each question that has expired, and deletes what has been unused."""
        for conversation, _ in await self._asking(overdue_only=True):
            await self._questions_in(conversation)
        now = self._rules.now()
        if self._keep and now - self._forgot >= min(self._keep, _BETWEEN_DELETIONS):
            self._forgot = now
            rules = (await self._served("any").up_to_date()).rules  # an edit may lengthen a window
            forget = partial(forget_unused, self._store, rules, self._keep)
            await self._turns.in_thread(forget)

    async def _asking(self, *, overdue_only: bool) -> list[tuple[str, datetime]]:
        prefix, now = conversation_key(shadow=self._rules.shadow), self._rules.now()
        return [
            (key.removeprefix(prefix), until)
            for key, until in await in_background(self._store.asking)
            if key.startswith(prefix) and (until <= now or not overdue_only)
        ]

    async def _questions_in(self, conversation: str) -> list[Question]:
        desk = self._served(conversation)

        def questions(record: Record) -> list[Question]:
            if not record.history.waiting:
                record.asking_until = False  # an Inspector in Python may have answered them
            return [
                Question(conversation, record.history.context, shown(record, key), expires)
                for key in record.history.waiting
                if (expires := expiry_of(record, key))
            ]

        def shown(record: Record, key: str) -> Decision:
            decision = desk.as_decision(record.history.waiting[key])
            starred = without_secrets(decision)
            id = _question_id(record, record.fates[key])
            return decision.but(id=id, args=starred.args, findings=starred.findings)

        return await desk.read(questions)

    def _served(self, conversation: str) -> ServedDesk:
        desk = self._desk(conversation, blocking=False)
        return ServedDesk(**vars(desk), question_wait=self._question_wait, turns=self._turns)


def is_unrecorded(decision: Decision) -> bool:
    """Whether it stands for a store or an audit log that failed."""
    return not decision.allowed and any(f.regulation == RECORD for f in decision.findings)


def _question_id(record: Record, fate: Fate) -> str:
    """The call's id, or the key of this asking if the id could stand for another. A call can be
    asked about twice, and an Inspector on the same store lets several calls have one id."""
    is_shared = fate.reviews > 1 or list(record.ids.values()).count(fate.name) > 1
    return fate.proposed.key if is_shared else fate.name
