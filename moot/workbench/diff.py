"""The steps whose verdicts an edit to a constitution changes."""

from dataclasses import dataclass
from typing import Literal

from moot.records.trajectory import SEVERITY, Call, Step, Verdict
from moot.traces.trace import Trace
from moot.workbench.replay import Replayed

Direction = Literal["stricter", "looser", "broke", "mended"]


@dataclass
class Change:
    step: int
    call: Call
    old: Verdict
    new: Verdict
    direction: Direction
    regulations: list[str]
    """Those whose findings differ."""
    unchecked: list[str]
    """Those of them that no longer fire only because nothing checks them now."""


@dataclass
class Changed:
    trace: Trace
    steps: list[Change]


def changes(old: Replayed, new: Replayed) -> list[Change]:
    found = []
    for n, (before, after) in enumerate(zip(old.steps, new.steps, strict=True), 1):
        was, now = before.verdict or "allow", after.verdict or "allow"
        if was != now:
            names = sorted({name for name, _ in _findings(before) ^ _findings(after)})
            unchecked = [name for name in names if name in after.unchecked]
            found.append(Change(n, after.call, was, now, _direction(was, now), names, unchecked))
    return found


def _findings(step: Step) -> set[tuple[str, str]]:
    return {(finding.regulation, finding.verdict) for finding in step.findings}


def _direction(old: Verdict, new: Verdict) -> Direction:
    if "error" in (old, new):
        return "broke" if new == "error" else "mended"
    return "stricter" if SEVERITY.index(new) > SEVERITY.index(old) else "looser"
