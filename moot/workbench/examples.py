"""Each regulation tried on its own examples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from moot.errors import Problem
from moot.files.yaml import Place
from moot.records.trajectory import REPLY, Call
from moot.rules.check import lacking
from moot.rules.constitution import Constitution
from moot.rules.examples import Complaint, try_example
from moot.rules.review import Judge
from moot.store.statistics import Rate
from moot.tools.tool import InvalidCall, Tool


@dataclass(frozen=True)
class Mutant:
    regulation: str
    change: str
    check: str
    caught_by: str | None
    place: Annotated[Place, Field(exclude=True)] = ()
    stricter: Annotated[bool, Field(exclude=True)] = False


class Calibration(BaseModel):
    """How often a judge agrees with the checks on their examples."""

    agreement: Rate
    stops: Rate
    """Of the calls that a check stops, those that the judge stops too."""
    allows: Rate
    regulations: dict[str, Rate]
    disagreements: list[Problem]
    failures: list[Problem]
    """Examples on which the judge gave no verdict. They count as unknown."""
    left_out: int
    """Examples of checks that were not put to the judge."""


class Tested(BaseModel):
    problems: list[Problem] = []
    passed: int = 0
    mutants: list[Mutant] = []
    unchecked: list[str] = []
    """Prose regulations, whose examples need a judge."""
    untested: list[str] = []
    """Regulations with no example."""
    calibration: Calibration | None = Field(default=None, exclude_if=lambda value: value is None)
    examples: int = Field(default=0, exclude=True)
    broken: int = Field(default=0, exclude=True)
    """How many problems are a check that could not be evaluated, or a judge that failed."""

    @property
    def uncalibrated(self) -> bool:
        """A calibration was asked for, and the judge failed or there was nothing to ask it."""
        found = self.calibration
        return found is not None and (not found.agreement.of or bool(found.failures))

    @property
    def ok(self) -> bool:
        return self.passed > 0 and not (self.problems or self.unchecked or self.uncalibrated)


async def run_examples(
    constitution: Constitution, tools: Mapping[str, Tool], judge: Judge | None = None
) -> Tested:
    tested = Tested()
    for regulation in constitution.regulations:
        if not regulation.examples:
            tested.untested.append(regulation.id)
        elif not regulation.check and not judge:
            tested.unchecked.append(regulation.id)
        else:
            tested.examples += len(regulation.examples)
            for n, example in enumerate(regulation.examples):
                try:
                    complaint = await try_example(regulation, example, tools, judge)
                except InvalidCall as error:
                    complaint = Complaint(str(error))
                if complaint is None:
                    tested.passed += 1
                    continue
                message = complaint.about(regulation, n)
                tested.problems.append(constitution.problem(regulation, message, "examples", n))
                tested.broken += complaint.broken
    return tested


def unknown_in_examples(
    constitution: Constitution, tools: Mapping[str, Tool], owner: str
) -> list[Problem]:
    """A misspelt tool takes an example out of its regulation's scope, where it proves nothing."""
    names = {*tools, REPLY}
    return [
        constitution.problem(
            regulation, f"has an example that {lacking(call.tool, names, owner)}", "examples", n
        )
        for regulation in constitution.regulations
        if regulation.check and not regulation.optional
        for n, example in enumerate(regulation.examples)
        for call in (*example.history, example.call)
        if isinstance(call, Call) and call.tool not in names
    ]
