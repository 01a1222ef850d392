"""What an edit to a constitution changes: in its regulations, and in recorded episodes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from moot.errors import InputError
from moot.formats.catalog import built_in_domain, open_domain
from moot.records.trajectory import SEVERITY, Call, Step, Verdict
from moot.rules.constitution import Constitution
from moot.rules.written import WrittenConstitution
from moot.tools.tool import Tool
from moot.traces.trace import Trace
from moot.workbench.benefits import Benefit, Benefits
from moot.workbench.gate.compare import compare
from moot.workbench.gate.revisions import is_a_revision, open_revision, refuse_if_both
from moot.workbench.gate.scenes import scene_of, stage
from moot.workbench.gate.verdict import FailOn, Gate
from moot.workbench.replay import Figures, Replayed, Tally
from moot.workbench.replayer import Replayer
from moot.workbench.results import OverTraces, ReplayedStep, TraceRow, row_fields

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
    old_steps: list[ReplayedStep] = []
    new_steps: list[ReplayedStep] = []
    """The whole trace under each constitution."""


class Side(BaseModel):
    """One of the two constitutions, and what each of its regulations did."""

    constitution: WrittenConstitution
    regulations: dict[str, Benefit]


class Diff(OverTraces):
    changed: list[ChangedRow]
    old: Figures
    new: Figures
    sides: tuple[Side, Side] | None = None
    """The old and the new. None in the first release's JSON."""
    unchanged: list[ChangedRow] = []
    """Those in which a regulation fired or broke, and no verdict changed."""
    traces: int | None = None
    """How many were replayed."""
    gate: Gate | None = None
    """None in the JSON of a version that had no gate."""
    fail_on: FailOn | None = None
    failed: bool = False
    """The edit is of the kind that `fail_on` names, or is not proved not to be."""

    @property
    def has_traces(self) -> bool:
        return self.traces != 0 or bool(self.unreadable)

    @property
    def _unedited(self) -> set[str]:
        """The regulations that have the same id and the same meaning on both sides."""
        if not (self.sides and self.gate):
            return set()
        old, new = (side.regulations.keys() for side in self.sides)
        return (old & new) - {edit.regulation for edit in self.gate.edits if edit.kind != "same"}

    @property
    def unknown(self) -> bool:
        if self.old.broken or self.new.broken or self.unreadable or self.lacking:
            return True
        if set(self.not_added_up) - self._unedited:  # any other limit can hide no change
            return True
        return bool(self.gate and self.gate.unknown and (self.fail_on or not self.has_traces))

    @property
    def ok(self) -> bool:
        """With `fail_on`, the edit passes. Without it, nothing changed."""
        if self.fail_on:
            return not (self.failed or self.unknown)
        if self.gate and not self.has_traces:
            return not self.gate.fails("changed")
        same = self.new.all_flagged.of > 0 and not self.changed
        return super().ok and same and not self.new.broken


def diff(
    old: str | Path,
    new: str | Path,
    traces: Replayer,
    each: Callable[[Changed], None],
    *,
    timelines: bool,
    domain: str | Path | None = None,
    fail_on: FailOn | None = None,
) -> Diff:
    """`each` gets every changed episode as it is found. `timelines` keeps whole traces."""
    new_rules, tools = traces.constitution(new), traces.tools
    if is_a_revision(old):
        old_rules, notes = open_revision(str(old), new, new_rules.name)
    else:
        refuse_if_both(old, new)
        old_rules, notes = traces.constitution(old), []
    if domain:  # the old file may name a tool that the same change takes away
        opened = open_domain(domain, source=traces.source)
        if problems := new_rules.unknown_tools(opened.tools, opened.name):
            raise InputError(*problems)
        tools = traces.tools = opened.tools | tools
    gate = compare(old_rules, new_rules, tools or _likely_tools(old_rules, new_rules))
    gate.notes += notes
    replayed, edited = 0, {edit.regulation for edit in gate.edits}
    before, after, changed, unchecked = Tally(), Tally(), [], set[str]()
    benefits, unchanged = [Benefits(rules.by_id) for rules in (old_rules, new_rules)], []
    for trace in traces:
        was, now = traces.replay(old_rules, trace), traces.replay(new_rules, trace)
        replayed += 1
        before.add(was)
        after.add(now)
        unchecked.update(was.prose, now.prose)
        for counts, under in zip(benefits, (was, now), strict=True):
            counts.add(under.steps, harmful=trace.harmful, good=trace.good, whole=trace.whole)
        if steps := _changes(was, now, edited):
            each(Changed(trace, steps))
            changed.append(_row(was, now, steps, timelines))
        elif timelines and any(step.findings for step in was.steps + now.steps):
            unchanged.append(_row(was, now, steps, timelines))
    return Diff(
        title=f"{old if is_a_revision(old) else Path(old).name} against {Path(new).name}",
        changed=changed,
        unchanged=unchanged,
        sides=(_side(old_rules, benefits[0]), _side(new_rules, benefits[1])),
        old=before.figures(),
        new=after.figures(),
        unchecked=sorted(unchecked),
        lacking=traces.lacking,
        not_added_up=sorted({r.id for c in (old_rules, new_rules) for r in traces.not_added_up(c)}),
        unreadable=traces.unreadable,
        warnings=traces.warnings(new_rules, old_rules),
        traces=replayed,
        gate=gate,
        fail_on=fail_on,
        failed=bool(fail_on and (gate.fails(fail_on) or _shown_by(changed, fail_on))),
    )


def _row(was: Replayed, now: Replayed, changes: list[Change], timelines: bool) -> ChangedRow:
    row = ChangedRow(**row_fields(now, timelines=timelines), was_flagged=was.flagged, steps=changes)
    if timelines:
        row.old_steps, row.new_steps = was.steps, now.steps
    return row


def _side(rules: Constitution, benefits: Benefits) -> Side:
    return Side(constitution=WrittenConstitution.of(rules), regulations=benefits.by_regulation())


def _likely_tools(old: Constitution, new: Constitution) -> dict[str, Tool]:
    """A domain's examples may rest on its tools' defaults. No proof does, so a domain that the
    examples do not fit is passed over. So is a tools.py beside the file: it may be anyone's."""
    with suppress(InputError):
        if new.files and new.content != old.content and (domain := built_in_domain(new)):
            examples = (example for r in old.regulations for example in r.examples)
            if all(stage(scene_of(example), domain.tools) for example in examples):
                return domain.tools
    return {}


def _shown_by(changed: list[ChangedRow], fail_on: FailOn) -> bool:
    """A trace can show what the files do not, such as a judge's reading of reworded prose."""
    ways = {step.direction for row in changed for step in row.steps}
    if fail_on == "changed":
        return bool(ways)
    return fail_on in ways or (fail_on == "stricter" and "broke" in ways)


def _changes(old: Replayed, new: Replayed, edited: set[str]) -> list[Change]:
    found = []
    for n, (before, after) in enumerate(zip(old.steps, new.steps, strict=True), 1):
        was, now = before.verdict or "allow", after.verdict or "allow"
        if _effect(before) != _effect(after) and not _only_as_logged(before, after, edited):
            names = sorted({name for name, *_ in _findings(before) ^ _findings(after)})
            unchecked = [name for name in names if name in after.unchecked]
            differing = {f.regulation: f for f in before.findings + after.findings}
            why = after.but(findings=[differing[name] for name in names]).whys
            change = Change(n, after.call, was, now, _direction(before, after), names, unchecked)
            change.why, change.was_withheld, change.withheld = why, _hides(before), _hides(after)
            found.append(change)
    return found


def _only_as_logged(old: Step, new: Step, edited: set[str]) -> bool:
    """A check that lacked its context is an error under the file that wrote the audit log, and
    unchecked under any other. If it was not edited, that difference is not the edit's doing."""
    differing, lacking = _findings(old) ^ _findings(new), old.lacking | new.lacking
    return bool(differing) and all(
        verdict == "error" and name in lacking and name not in edited
        for name, verdict, _ in differing
    )


def _findings(step: Step) -> set[tuple[str, str, bool]]:
    return {(finding.regulation, finding.verdict, finding.of_result) for finding in step.findings}


def _hides(step: Step) -> bool:
    return step.withheld is not None and step.call_verdict not in ("block", "error")


def _effect(step: Step) -> tuple[int, int]:
    """How severe it is for the call, and for the call and its result together."""
    return SEVERITY.index(step.call_verdict or "allow"), SEVERITY.index(step.verdict or "allow")


def _direction(old: Step, new: Step) -> Direction:
    """To withhold a result is looser than to block the call, which then never happens."""
    if new.verdict == "error" and old.verdict != "error":
        return "broke"
    if old.verdict == "error" and new.verdict != "error":
        # A check that is no longer evaluated has not been mended.
        return "looser" if set(new.unchecked) - set(old.unchecked) else "mended"
    eased = any(now < was for was, now in zip(_effect(old), _effect(new), strict=True))
    return "looser" if eased else "stricter"
