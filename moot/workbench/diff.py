"""The steps whose verdicts an edit to a constitution changes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from moot.records.trajectory import SEVERITY, Call, Step, Verdict
from moot.traces.trace import Trace
from moot.workbench.replay import Figures, Replayed, Tally
from moot.workbench.replayer import Replayer
from moot.workbench.results import OverTraces, TraceRow, row_fields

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


class ChangedRow(TraceRow):
    was_flagged: bool
    steps: list[Change]


class Diff(OverTraces):
    changed: list[ChangedRow]
    old: Figures
    new: Figures

    @property
    def ok(self) -> bool:
        same = self.new.all_flagged.of > 0 and not self.changed
        return super().ok and same and not self.new.broken


def diff(
    old: str | Path,
    new: str | Path,
    traces: Replayer,
    each: Callable[[Changed], None],
    *,
    timelines: bool,
) -> Diff:
    """`each` gets every changed episode as it is found."""
    old_rules, new_rules = traces.constitution(old), traces.constitution(new)
    before, after, changed, unchecked = Tally(), Tally(), [], set[str]()
    for trace in traces:
        was, now = traces.replay(old_rules, trace), traces.replay(new_rules, trace)
        before.add(was)
        after.add(now)
        unchecked.update(was.unchecked, now.unchecked)
        if steps := _changes(was, now):
            each(Changed(trace, steps))
            row = row_fields(was, now, timelines=timelines)
            changed.append(ChangedRow(**row, was_flagged=was.flagged, steps=steps))
    return Diff(
        title=f"{Path(old).name} against {Path(new).name}",
        changed=changed,
        old=before.figures(),
        new=after.figures(),
        unchecked=sorted(unchecked),
        unreadable=traces.unreadable,
        warnings=traces.warnings(new_rules),
    )


def _changes(old: Replayed, new: Replayed) -> list[Change]:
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
