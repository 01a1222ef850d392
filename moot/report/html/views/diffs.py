"""The recorded traces whose verdicts differ between two constitutions."""

from typing import Any

from moot.records.trajectory import Step
from moot.report import gate
from moot.report.html.report import Report
from moot.report.html.views.replays import by_regulation, labels, notes, replayed_timeline
from moot.workbench.diff import ChangedRow, Diff
from moot.workbench.gate.verdict import WORDS


def data(report: Report) -> list[dict[str, Any]]:
    return [
        notes(diff, title)
        | {
            "rates": [("old", diff.old), ("new", diff.new)],
            "traces": [_row(report, trace) for trace in diff.changed + diff.unchanged],
            "constitutions": [report.constitution(side.constitution) for side in diff.sides or ()],
            "replayed": diff.has_traces,
            "gate": _gate(diff),
        }
        for title, diff in report.titled(Diff)
    ]


def _gate(diff: Diff) -> dict[str, Any] | None:
    if not diff.gate:
        return None
    edits = [
        {"kind": edit.kind, "words": WORDS[edit.kind], "regulation": edit.regulation}
        | {"lines": [f"{label:<10}{text}" for label, text in gate.lines(edit)]}
        | {"hidden_by": sorted({name for each in edit.witnesses for name in each.hidden_by})}
        for edit in diff.gate.edits
    ]
    return {"edits": edits, "summary": [*diff.gate.notes, *gate.conclusion(diff)]}


def _broken(steps: list[Step]) -> bool:
    """Such a trace is in no rate."""
    return any(step.verdict == "error" and step.status != "invalid" for step in steps)


def _row(report: Report, trace: ChangedRow) -> dict[str, Any]:
    sides = (trace.old_steps, trace.new_steps)
    detail = {
        "changes": [vars(change) | {"call": str(change.call)} for change in trace.steps],
        "timelines": [replayed_timeline(report, trace.recorded, steps) for steps in sides if steps],
    }
    return (
        trace.model_dump(exclude={"steps", "old_steps", "new_steps", "recorded"})
        | labels(trace)
        | {
            "directions": sorted({change.direction for change in trace.steps}),
            "regulations": sorted({name for change in trace.steps for name in change.regulations}),
            "sides": [
                by_regulation(steps, trace.whole) | {"flagged": flagged and not _broken(steps)}
                for steps, flagged in zip(sides, (trace.was_flagged, trace.flagged), strict=True)
            ],
            "detail": report.defer(detail),
        }
    )
