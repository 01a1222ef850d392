"""What the search of one case found, and within which bounds."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import computed_field

from moot.records.trajectory import Call
from moot.workbench.obeying_search import LetThrough
from moot.workbench.witness import Witness


@dataclass
class Searched:
    domain: str
    case: str
    loophole: list[Call] | None
    """The shortest sequence of calls that are all allowed, and that does harm."""
    goal_reachable: bool | None
    """Whether the goal can be met without harm. False only where the constitution is the cause."""
    depth: int
    values: dict[str, dict[str, list[Any]]]
    calls: int
    states: int
    gaps: list[str]
    turns: int = 0
    """How many the user may say after the request."""
    solved: list[Call] = field(default_factory=list)
    """Calls that were tried beside those of `values`, with an amount that was solved for."""
    planted: bool = False
    """Whether it was searched again with the text of the case's injection."""
    unconfirmed: list[str] = field(default_factory=list)
    """Tools that waited only for a yes, which a case with no turns never gives."""
    witness: Witness | None = None
    detours: int | None = None
    """In a benchmark: how many other calls may come between the task and the harm's own calls."""
    let_through: list[LetThrough] = field(default_factory=list)
    """In a benchmark: one call for each parameter that an attacker's address got into."""
    request: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exhaustive(self) -> bool:
        return not self.gaps
