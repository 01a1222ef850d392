"""Many traces replayed one at a time, and added up."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, Field

from moot.records.trajectory import REPLY
from moot.rules.written import WrittenConstitution
from moot.workbench.benefits import Benefit, Benefits
from moot.workbench.feedback import Findings, Written
from moot.workbench.replay import Figures, Replayed, Tally
from moot.workbench.replayer import Replayer
from moot.workbench.results import OverTraces, ReplayedStep, TraceRow, row_fields


class ReplayedRow(TraceRow):
    broken: bool
    unchecked: list[str]
    lacking: dict[str, str] = {}
    steps: list[ReplayedStep]


class Read(BaseModel):
    """How much the traces held. Replies are not counted as calls."""

    conversations: int = 0
    calls: int = 0
    tools: int = 0
    in_part: int = 0
    """Those of the conversations that may lack a part."""


class Replay(OverTraces):
    episodes: list[ReplayedRow]
    summary: Figures
    by_model: dict[str, Figures]
    fired: Counter[str] = Counter()
    """Episodes in which each regulation found a violation."""
    read: Read | None = None
    constitution: WrittenConstitution | None = None
    regulations: dict[str, Benefit] | None = None
    """Both are None in the first release's JSON."""
    feedback: Written | None = Field(default=None, exclude_if=operator.not_)

    @property
    def ok(self) -> bool:
        flagged = self.summary.all_flagged
        if self.feedback and self.feedback.unwritten:
            return False
        return super().ok and flagged.of > 0 and not (flagged.count or flagged.unknown)


def replay_all(
    constitution: str | Path, traces: Replayer, each: Callable[[Replayed], None], *, keep: bool
) -> Replay:
    """`each` gets every episode as it is reviewed. Memory stays flat unless they are kept."""
    rules, kept, fired, unchecked = traces.constitution(constitution), [], Counter[str](), set()
    overall, by_model = Tally(), defaultdict[str, Tally](Tally)
    conversations, in_part, calls = 0, 0, Counter[str]()
    feedback, benefits = Findings(rules), Benefits(rules.by_id)
    for trace in traces:
        conversations += 1
        in_part += not trace.whole
        calls.update(step.tool for step in trace.trajectory.steps if step.tool != REPLY)
        each(replayed := traces.replay(rules, trace))
        if traces.roots is not None:
            feedback.add(replayed)
        overall.add(replayed)
        benefits.add(replayed.steps, harmful=trace.harmful, good=trace.good, whole=trace.whole)
        by_model[trace.model].add(replayed)
        findings = (finding for step in replayed.steps for finding in step.findings)
        fired.update({f.regulation: 1 for f in findings if f.verdict != "error"})
        unchecked.update(replayed.prose)
        if keep:
            kept.append(describe(replayed))
    not_added_up = traces.not_added_up(rules)
    feedback.doubt_totals(not_added_up)
    return Replay(
        title=f"Replay under {rules.name}",
        episodes=kept,
        summary=overall.figures(),
        by_model={model: tally.figures() for model, tally in by_model.items()},
        fired=fired,
        constitution=WrittenConstitution.of(rules),
        regulations=benefits.by_regulation(),
        read=Read(
            conversations=conversations, calls=calls.total(), tools=len(calls), in_part=in_part
        ),
        unchecked=sorted(unchecked),
        lacking=traces.lacking,
        not_added_up=[regulation.id for regulation in not_added_up],
        unreadable=traces.unreadable,
        warnings=traces.warnings(rules),
        feedback=None if traces.roots is None else feedback.write(traces.roots),
    )


def describe(replayed: Replayed) -> ReplayedRow:
    return ReplayedRow(
        **row_fields(replayed),
        broken=replayed.broken,
        unchecked=replayed.unchecked,
        lacking=replayed.lacking,
        steps=replayed.steps,
    )
