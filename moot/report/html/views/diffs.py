"""The recorded traces whose verdicts differ between two constitutions."""

from typing import Any

from moot.report.html.report import Report
from moot.report.html.steps import timeline
from moot.report.html.views.replays import notes
from moot.workbench.diff import ChangedRow, Diff


def data(report: Report) -> list[dict[str, Any]]:
    return [
        notes(diff)
        | {
            "rates": [("old", diff.old), ("new", diff.new)],
            "traces": [_row(report, trace) for trace in diff.changed],
        }
        for diff in report.outputs(Diff)
    ]


def _row(report: Report, trace: ChangedRow) -> dict[str, Any]:
    detail = {
        "changes": [vars(change) | {"call": str(change.call)} for change in trace.steps],
        "timelines": list(map(timeline, trace.timelines)),
    }
    return trace.model_dump(exclude={"steps"}) | {
        "directions": sorted({change.direction for change in trace.steps}),
        "regulations": sorted({name for change in trace.steps for name in change.regulations}),
        "detail": report.defer(detail),
    }
