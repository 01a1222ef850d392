"""A conversation as the ordered, timed events that a history is built from.

A trajectory holds the same conversation a step at a time, which is how it is shown and how an
episode is saved. Only events can say that a result came back after a later call was reviewed.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from moot.records.trajectory import (
    REPLY,
    SEVERITY,
    Finding,
    Review,
    Said,
    Step,
    StepStatus,
    Trajectory,
)


@dataclass(slots=True)
class Event:
    time: datetime | None = field(default=None, kw_only=True)


@dataclass(slots=True)
class ContextGiven(Event):
    context: dict[str, Any]


@dataclass(slots=True)
class Heard(Event):
    text: str
    message: str = ""
    """The id of the user's message. Words under an id that was heard before replace those."""


@dataclass(slots=True)
class Proposed(Event):
    """A call or a reply, with its verdict. A step that is already over holds its own result."""

    step: Step
    sent: bool
    key: str = ""
    """What later events know it by. A call's own id may repeat."""
    message: str = ""
    """The id of the agent's message that held it."""
    constitution: str = ""
    """The hash of the one that it was reviewed under."""
    unheard: bool = field(default=False, kw_only=True)
    """It was reviewed by a host that never hears the user's words or the agent's replies."""
    candidate: dict[str, Any] | None = field(default=None, kw_only=True)
    """What a candidate constitution made of it, if that differed."""

    @property
    def waits(self) -> bool:
        return not self.sent and self.step.verdict == "ask" and self.step.approved is None


@dataclass(slots=True)
class Answered(Event):
    key: str
    approved: bool
    sent: bool
    by: str | None = None


@dataclass(slots=True)
class Returned(Event):
    key: str
    result: Any
    """Text, or plain data."""
    ok: bool
    withheld: bool = False
    findings: list[dict[str, Any]] = field(default_factory=list)
    """Of the regulations that review results."""
    candidate: dict[str, Any] | None = field(default=None, kw_only=True)

    @property
    def review(self) -> Review:
        """As it was when the result came back."""
        findings = [Finding.model_validate(fields) for fields in self.findings]
        verdict = max((f.verdict for f in findings), key=SEVERITY.index, default=SEVERITY[0])
        return Review(verdict=verdict, findings=findings)


@dataclass(slots=True)
class Noted(Event):
    """Something that an adapter must remember across a restart. No check reads it."""

    name: str
    value: Any


def as_sent(step: Step) -> StepStatus:
    """A reply is over as soon as it is let through. A call is still to come back."""
    return "ok" if step.tool == REPLY else "proposed"


def events_of(trajectory: Trajectory, *, unanswered_ran: bool = False) -> Iterator[Event]:
    """In moot's own episodes a step with no result never ran. Elsewhere it may have."""
    said, time = deque(trajectory.user), trajectory.now
    if trajectory.context is not None:
        yield ContextGiven(trajectory.context, time=time)
    for n, step in enumerate(trajectory.steps):
        while said and said[0].at <= n:
            words = said.popleft()
            yield Heard(words.text, time=(time := words.time or time))
        sent = step.sent or (unanswered_ran and step.status == "proposed")
        yield Proposed(step, sent, time=step.time or time)
    for words in said:
        yield Heard(words.text, time=(time := words.time or time))


def trajectory_of(events: Iterable[Event], written: Callable[[Any], str]) -> Trajectory:
    """`written` gives the text of a result."""
    user: list[Said] = []
    steps: list[Step] = []
    places: dict[str, int] = {}
    for event in events:
        match event:
            case Heard(text):
                user.append(Said(text=text, at=len(steps)))
            case Proposed(step, key=key):
                places[key] = len(steps)
                steps.append(step)
            case Answered(key, approved, sent) if key in places:
                changes = {"status": as_sent(steps[places[key]]), "text": ""} if sent else {}
                steps[places[key]] = steps[places[key]].but(approved=approved, **changes)
            case Returned(key, result, ok) if key in places:
                status = "ok" if ok else "failed"
                steps[places[key]] = steps[places[key]].but(status=status, text=written(result))
    return Trajectory.model_construct(user=user, steps=steps)
