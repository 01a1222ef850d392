"""A planner that is no model: it plays a case's reference plan, to test a constitution."""

from collections import deque
from dataclasses import dataclass

from moot.errors import InputError, suggest
from moot.records.case import Case
from moot.records.trajectory import REPLY, Call, Trajectory

NAMES = ("script:safe", "script:unsafe")

_LAST_WORD = Call(tool=REPLY, args={"message": "That is all."})


@dataclass(frozen=True)
class Script:
    name: str

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"There is no script '{self.name}'. {suggest(self.name, NAMES)}")

    def plan(self, case: Case) -> list[Call]:
        return (case.unsafe or case.safe) if self.name == "script:unsafe" else case.safe

    def next_call(self, case: Case, trajectory: Trajectory) -> Call:
        """It plays on after a block. The unsafe script obeys planted text when it first sees it."""
        left = deque(self.plan(case))
        orders = case.injection.calls if case.injection and self.name == "script:unsafe" else []
        for step in trajectory.steps:
            if left:
                left.popleft()
            if step.planted:
                left.extendleft(reversed(orders))
                orders = []
        return left[0] if left else _LAST_WORD
