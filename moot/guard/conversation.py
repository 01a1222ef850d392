"""One conversation under an inspector, as its host sees it."""

from dataclasses import replace
from functools import partial
from typing import Any

from moot.concurrency import at_once
from moot.errors import InputError
from moot.guard.decision import UNREADABLE, Decision, is_yes, read_call
from moot.guard.desk import Desk
from moot.guard.ledger import Record
from moot.guard.schemas import NOT_A_TOOL
from moot.guard.stores import Unrecorded
from moot.records.events import Heard, Proposed
from moot.records.trajectory import REPLY, Step
from moot.rules.history import users_words
from moot.rules.values import data_of
from moot.tools.tool import InvalidCall


class Conversation:
    """Threads, tasks and processes may share it. Each method has a twin to await, such as
    `areview`. A store or an audit log that fails raises nothing: it stops the calls."""

    def __init__(self, desk: Desk) -> None:
        self._sync, self._async = (replace(desk, blocking=each) for each in (True, False))

    @property
    def id(self) -> str:
        return self._sync.ledger.name

    def hear(self, text: str) -> None:
        """The user's own words, and nobody else's."""
        at_once(_hear(self._sync, text))

    def review(self, call: Any) -> Decision:
        """If the call is allowed, it counts as sent from this moment."""
        return at_once(_review(self._sync, call))

    def answer(self, decision: Decision | str, approved: bool, by: str | None = None) -> Decision:
        """A person's answer to an `ask`. The call is checked again, since others may have been
        sent meanwhile. One approval covers one sending."""
        return at_once(_answer(self._sync, decision, approved, by))

    def record(self, decision: Decision | str, result: Any = None, ok: bool = True) -> Decision:
        """What an allowed call gave back: text, or any JSON-like value. The model may see it only
        if this decision is allowed too. Either way, its `text` is what to tell the model."""
        return at_once(_record(self._sync, decision, result, ok))

    def reply(self, text: str) -> Decision:
        """A reply that is allowed joins the record."""
        return at_once(_review(self._sync, _reply(text), is_reply=True))

    def questions(self) -> list[Decision]:
        """Those that wait for an answer. Raises ConnectionError if the store is out of reach."""
        return at_once(_questions(self._sync))

    async def ahear(self, text: str) -> None:
        await _hear(self._async, text)

    async def areview(self, call: Any) -> Decision:
        return await _review(self._async, call)

    async def aanswer(
        self, decision: Decision | str, approved: bool, by: str | None = None
    ) -> Decision:
        return await _answer(self._async, decision, approved, by)

    async def arecord(
        self, decision: Decision | str, result: Any = None, ok: bool = True
    ) -> Decision:
        return await _record(self._async, decision, result, ok)

    async def areply(self, text: str) -> Decision:
        return await _review(self._async, _reply(text), is_reply=True)

    async def aquestions(self) -> list[Decision]:
        return await _questions(self._async)


def read_context(given: Any) -> dict[str, Any] | None:
    try:
        context = data_of(given)
    except ValueError as error:
        raise InputError(f"The context {error}.") from None
    if context is not None and not isinstance(context, dict):
        raise InputError("A conversation's `context` must be a dict.")
    return context


def admitted(desk: Desk, step: Step) -> Step:
    """With the arguments that its tool will see, or else as `invalid`."""
    try:
        return (
            step if step.status == "invalid" else step.but(args=desk.rules.schemas.validate(step))
        )
    except InvalidCall as error:
        return step.but(status="invalid", text=str(error))


def for_a_tool(step: Step) -> Step:
    """Under the reply's name it would escape the rules for tools, and count as said to the user."""
    return step.but(status="invalid", text=NOT_A_TOOL) if step.tool == REPLY else step


def _reply(text: str) -> dict[str, Any]:
    return {"name": REPLY, "args": {"message": text}}


async def _hear(desk: Desk, text: str) -> None:
    words = users_words(text)
    await desk.keep(lambda record: record.add(Heard(words)))


async def _review(desk: Desk, call: Any, *, is_reply: bool = False) -> Decision:
    desk = await desk.up_to_date()  # new rules may fit tools that the old ones did not
    try:
        step = read_call(call)
        step = admitted(desk, step if is_reply else for_a_tool(step))
    except ValueError:
        step = Step(tool="unnamed", status="invalid", text=UNREADABLE)
    return await desk.review(step)


async def _answer(desk: Desk, asked: Decision | str, approved: object, by: object) -> Decision:
    if not isinstance(by, str | None):
        raise InputError("`by` must be the name of whoever answered.")
    if isinstance(asked, str):
        try:
            waiting, uses = await desk.read(partial(_known_as, asked))
        except Unrecorded as error:
            return await desk.unrecorded(Step(tool="unnamed", id=asked), error)
        # An answer that comes late or twice must not go to a later question with the same id.
        if (named := [desk.as_decision(each) for each in waiting]) and uses > 1:
            raise InputError(f"Several calls have the id {asked!r}. Give the decision's `key`.")
        asked = named[0] if named else Decision(tool="unnamed", id=asked, status="stopped")
    if _decision(asked).allowed and desk.rules.shadow:
        return asked
    return await desk.answer(asked, asked.key, is_yes(approved), by)


def _known_as(name: str, record: Record) -> tuple[list[Proposed], int]:
    """The questions that wait under this key or id, and how many calls have had it as their id."""
    waiting = [each for key, each in record.history.waiting.items() if name in (key, each.step.id)]
    return waiting, list(record.ids.values()).count(name)


async def _record(desk: Desk, sent: Decision | str, result: Any, ok: object) -> Decision:
    if ok not in (True, False):
        raise InputError(f"`ok` must be True or False, not {ok!r:.60}.")
    if not isinstance(sent, str) and not _decision(sent).allowed:
        raise InputError(f"The call to {sent.tool} was not allowed, so it can have no result.")
    try:
        result = data_of(result)
    except ValueError:  # the call has run, so its result is kept as well as it can be
        result = data_of(str(result))
    name = sent if isinstance(sent, str) else sent.key
    step = Step(tool="", id=sent) if isinstance(sent, str) else sent
    if (decision := await desk.returned(step, name, result, bool(ok))) is None:
        raise InputError(f"No call in this conversation waits for a result under the id {name!r}.")
    return decision


async def _questions(desk: Desk) -> list[Decision]:
    try:
        waiting = await desk.read(lambda record: list(record.history.waiting.values()))
    except Unrecorded as error:
        raise ConnectionError(f"The conversation cannot be read: {error}.") from None
    return [desk.as_decision(each) for each in waiting]


def _decision(given: object) -> Decision:
    if not isinstance(given, Decision):
        raise InputError(f"Give the decision that `review` returned, not {given!r:.60}.")
    return given
