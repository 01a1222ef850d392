"""What the page needs from the JSON that `run`, `replay`, `diff` and `loopholes` print."""

from typing import Any

from pydantic import BaseModel

from moot.attacks.discovery import Discovery
from moot.errors import Problem
from moot.records.episode import Episode
from moot.records.trajectory import Step, Trajectory
from moot.store.statistics import Rate
from moot.workbench.diff import Change
from moot.workbench.loopholes import Searched


class PrintedRun(BaseModel):
    episodes: list[Episode]
    setups: dict[str, dict[str, Any]]
    unfinished: int
    stopped: str | None
    findings: list[Discovery] = []
    """From `moot attack`."""


class Figures(BaseModel):
    all_flagged: Rate
    harmful_flagged: Rate
    good_flagged: Rate
    broken: int


class Traced(BaseModel):
    source: str
    name: str
    model: str
    harmful: bool
    good: bool
    flagged: bool
    timelines: list[Trajectory] = []
    """The whole trace under each constitution. `--report` keeps it, and `--json` does not."""


class Output(BaseModel):
    title: str
    unchecked: list[str]


class Reviewed(Output):
    unreadable: list[dict[str, Any]]
    warnings: list[Problem]

    @property
    def notes(self) -> dict[str, object]:
        unreadable = (
            Problem(str(u.get("message")), u.get("source"), u.get("line")) for u in self.unreadable
        )
        return {
            "title": self.title,
            "unchecked": self.unchecked,
            "unreadable": list(map(str, unreadable)),
            "warnings": list(map(str, self.warnings)),
        }


class ReplayedTrace(Traced):
    broken: bool
    unchecked: list[str]
    steps: list[Step]


class Replay(Reviewed):
    episodes: list[ReplayedTrace]
    summary: Figures
    by_model: dict[str, Figures]


class ChangedTrace(Traced):
    was_flagged: bool
    steps: list[Change]


class Diff(Reviewed):
    changed: list[ChangedTrace]
    old: Figures
    new: Figures


class Loopholes(Output):
    searches: list[Searched]
