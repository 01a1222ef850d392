"""Where a call stands now, worked out from its record, for a caller that may ask many times."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from moot.guard.arrival import about_result
from moot.guard.decision import Decision
from moot.guard.desk import Desk
from moot.guard.expiry import EXPIRED, expiry_of
from moot.guard.ledger import Fate, Record
from moot.records.events import Noted, Returned
from moot.records.trajectory import REPLY, Step
from moot.records.wording import TOO_LATE
from moot.rules.review import SCHEMA


class Refused(Exception):
    """The request does not fit what the conversation holds. Nothing was added to it."""

    def __init__(self, kind: Literal["unknown", "conflict", "forbidden"], text: str) -> None:
        super().__init__(text)
        self.kind = kind


@dataclass(frozen=True)
class Standing:
    decision: Decision
    expires: datetime | None = None
    """Of a question that waits."""


@dataclass(frozen=True)
class Question:
    conversation: str
    context: dict[str, Any] | None
    decision: Decision
    expires: datetime


def fate_of(record: Record, id: str) -> Fate:
    if (fate := record.fates.get(id)) is None:
        raise Refused("unknown", f"No call in this conversation has the id {id!r:.80}.")
    return fate


def standing_of(desk: Desk, record: Record, fate: Fate) -> Standing:
    """A call whose result is in has run. Allowing it again would let a sending go uncounted."""
    if fate.returned:
        raise Refused(
            "conflict",
            f"The call with the id {fate.name!r:.80} has been made, and its result is recorded. "
            "To make it again, have it reviewed under a new id.",
        )
    decision = desk.as_decision(fate.proposed, fate.answered.sent if fate.answered else None)
    decision.id = fate.name
    if fate.answered and fate.answered.by == EXPIRED and not decision.allowed:
        decision.text = TOO_LATE.format(reasons=decision.reasons)
    return Standing(decision, expiry_of(record, decision.key) if decision.waits else None)


def repeated(desk: Desk, record: Record, fate: Fate, step: Step) -> Decision:
    """For a call that comes under an id which has been used. Some model servers give the same ids
    in every turn, so in a later turn it is another sending, and not a request sent again."""
    first = fate.proposed.step
    unfit = any(finding.regulation == SCHEMA for finding in first.findings)
    if (first.tool, unfit) != (step.tool, step.status == "invalid") or not same(
        first.args, step.args
    ):
        raise Refused("conflict", f"Another call has the id {step.id!r:.80}. Use a new id.")
    decision = standing_of(desk, record, fate).decision
    if step.tool != REPLY and not decision.waits and turn_told(record, fate) != record.turns:
        why = "was decided in an earlier turn. To make it now, have it reviewed under a new id"
        raise Refused("conflict", f"The call with the id {step.id!r:.80} {why}.")
    return decision


def turn_told(record: Record, fate: Fate) -> int:
    """The turn in which the caller learnt a call's fate. It learns of an answer only by asking, so
    the first time that it asks is noted."""
    if fate.answered is None:
        return fate.turn
    if (name := f"told/{fate.proposed.key}") not in record.notes:
        record.add(Noted(name, record.turns))
    return int(record.notes[name])


def decision_on(desk: Desk, fate: Fate, returned: Returned) -> Decision:
    """As it was when the result was recorded, whatever the regulations are by now."""
    call = Step(tool=fate.proposed.step.tool, args=fate.proposed.step.args, id=fate.name)
    return about_result(desk.rules, call, returned.result, returned.review)


def same(one: Any, other: Any) -> bool:
    """Whether two JSON values are equal. To Python alone, true is 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)
