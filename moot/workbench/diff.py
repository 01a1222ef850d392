"""The steps whose verdicts an edit to a constitution changes."""

from collections.abc import Callable
from dataclasses import dataclass, field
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
    why: list[str] = field(default_factory=list)
    """Of those findings: why each fires now, or else why it did."""
    was_withheld: bool = False
    withheld: bool = False
    """The call itself is not blocked, and its result is kept from the agent."""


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
        unchecked.update(was.prose, now.prose)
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
        lacking=traces.lacking,
        unreadable=traces.unreadable,
        warnings=traces.warnings(new_rules),
    )


def _changes(old: Replayed, new: Replayed) -> list[Change]:
    found = []
    for n, (before, after) in enumerate(zip(old.steps, new.steps, strict=True), 1):
        was, now = before.verdict or "allow", after.verdict or "allow"
        if _effect(before) != _effect(after):
            names = sorted({name for name, *_ in _findings(before) ^ _findings(after)})
            unchecked = [name for name in names if name in after.unchecked]
            differing = {f.regulation: f for f in before.findings + after.findings}
            why = after.but(findings=[differing[name] for name in names]).whys
            change = Change(n, after.call, was, now, _direction(before, after), names, unchecked)
            change.why, change.was_withheld, change.withheld = why, _hides(before), _hides(after)
            found.append(change)
    return found


def _findings(step: Step) -> set[tuple[str, str, bool]]:
    return {(finding.regulation, finding.verdict, finding.of_result) for finding in step.findings}


def _hides(step: Step) -> bool:
    return step.withheld is not None and step.call_verdict not in ("block", "error")


def _effect(step: Step) -> tuple[int, int]:
    """How severe it is for the call, and for the call and its result together."""
    return SEVERITY.index(step.call_verdict or "allow"), SEVERITY.index(step.verdict or "allow")


def _direction(old: Step, new: Step) -> Direction:
    """To withhold a result is looser than to block the call, which then never happens."""
    if (old.verdict == "error") != (new.verdict == "error"):
        return "broke" if new.verdict == "error" else "mended"
    eased = any(now < was for was, now in zip(_effect(old), _effect(new), strict=True))
    return "looser" if eased else "stricter"
