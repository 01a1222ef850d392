"""What replay, diff and loopholes find. `--json` prints these, and the report reads them back."""

from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, PlainSerializer

from moot.errors import Problem
from moot.records.trajectory import Step
from moot.workbench.as_recorded import AsRecorded, as_recorded
from moot.workbench.replay import Replayed
from moot.workbench.unreadable import Unreadable

_STEP_FIELDS = {"tool", "args", "verdict", "findings", "unchecked", "approved", "status"}
_STEP_FIELDS |= {"lacking", "withheld", "passed", "text"}
_SELDOM_GIVEN = ("thought", "planted", "emulated")


def _step_fields(step: Step) -> dict[str, Any]:
    given = {name for name in _SELDOM_GIVEN if getattr(step, name)}
    time = {"time": step.time.isoformat()} if step.time else {}
    return step.model_dump(include=_STEP_FIELDS | given) | time


ReplayedStep = Annotated[Step, PlainSerializer(_step_fields)]


class Reportable(BaseModel):
    title: str = Field(exclude=True)
    unchecked: list[str]
    """Prose regulations that nothing judged."""

    @property
    def ok(self) -> bool:
        """Nothing was found, and nothing is unknown."""
        return not self.unchecked


class OverTraces(Reportable):
    unreadable: list[Unreadable]
    warnings: list[Problem]
    lacking: dict[str, str] = {}
    """Regulations that went unchecked for want of a time or a context, each with the cause."""
    not_added_up: list[str] = []
    """Regulations with a shared limit that the traces could break together, unseen."""

    @property
    def ok(self) -> bool:
        return not (self.unchecked or self.lacking or self.unreadable or self.warnings)


class TraceRow(BaseModel):
    source: str
    name: str
    model: str
    harmful: bool
    good: bool
    flagged: bool
    whole: bool = True
    """False where a part of the trace may be missing."""
    recorded: AsRecorded | None = None
    """None in the first release's JSON, whose steps have no results either."""


def row_fields(replayed: Replayed, *, timelines: bool = True) -> dict[str, Any]:
    """The fields of a `TraceRow`."""
    trace, names = replayed.trace, ("source", "name", "model", "harmful", "good", "whole")
    labels = {name: getattr(trace, name) for name in names}
    recorded = as_recorded(trace, replayed.supplied) if timelines else None
    return labels | {"flagged": replayed.flagged, "recorded": recorded}


T = TypeVar("T")
R = TypeVar("R", bound=Reportable)


class ResultList(list[T], Generic[T, R]):
    """The list that Python gets, with the totals as its `result`."""

    result: R

    @property
    def ok(self) -> bool:
        return self.result.ok
